"""The families of counts, tied covariances and several tracks, against formulas and hmmlearn."""

import math

import numpy as np
import pytest
from hmmlearn import hmm as hmmlearn

from hmmgene import hmm
from hmmgene.hmm import HMM, ladder

START, MOVES = [0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]]
TIED = [[1.0, 0.6], [0.6, 2.0]]
FAMILIES = {
    "binomial": hmm.Binomial([0.1, 0.7], trials=8),
    "beta-binomial": hmm.BetaBinomial([0.1, 0.7], [0.05, 0.2], trials=12),
    "deep beta-binomial": hmm.BetaBinomial([0.1, 0.7], [0.05, 0.2], trials=5000),
    "negative binomial": hmm.NegativeBinomial([2, 30], [0.5, 0.1]),
    "deep negative binomial": hmm.NegativeBinomial([2e4, 3e5], [0.5, 0.1]),
    "multinomial": hmm.Multinomial([[0.7, 0.3, 0], [0.2, 0.3, 0.5]], trials=6),
    "tied": hmm.TiedGaussian([[0, 0], [3, 1]], TIED),
    "tied variance": hmm.TiedGaussian([0, 3], 1.5),
    "tied mixture": hmm.TiedGaussianMixture([[0.3, 0.7]] * 2, [[0, 4], [9, 13]], [1, 0.5]),
}
SEVERAL = hmm.Independent(
    [
        FAMILIES["beta-binomial"],
        hmm.Gaussian([0, 1], [1, 2]),
        hmm.Categorical([[0.9, 0.1], [0.4, 0.6]]),
    ]
)


def with_gaps(x):
    return np.ma.masked_array(x, np.random.default_rng(1).random(x.shape) < 0.05)


def assert_close(found, expected, **tolerance):
    for name in expected.parameter_names():
        assert getattr(found, name) == pytest.approx(getattr(expected, name), **tolerance), name


def test_masses_match_their_formulas():
    def log_beta(a, b):
        return math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)

    for k, n in (0, 0), (3, 10), (700, 2000):
        ways, x = math.log(math.comb(n, k)), np.array([[k, n]], float)
        expected = ways + k * math.log(0.3) + (n - k) * math.log(0.7)
        assert hmm.Binomial([0.3]).log_likelihoods(x)[0, 0] == pytest.approx(expected)
        # Alpha is 1.2 and beta 2.8.
        expected = ways + log_beta(k + 1.2, n - k + 2.8) - log_beta(1.2, 2.8)
        assert hmm.BetaBinomial([0.3], [0.2]).log_likelihoods(x)[0, 0] == pytest.approx(expected)
        # The failures before the fourth success, of probability 0.4.
        expected = math.log(math.comb(k + 3, k)) + 4 * math.log(0.4) + k * math.log(0.6)
        found = hmm.NegativeBinomial([6], [0.25]).log_likelihoods(x[:, 0])
        assert found[0, 0] == pytest.approx(expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_fitting_recovers_each_family_from_a_random_start(family):
    truth = HMM(START, MOVES, FAMILIES[family])
    x = with_gaps(truth.sample(12_000, 0)[1])
    fitted = truth.replace(transitions=[[0.7, 0.3], [0.3, 0.7]]).fit([x], 8)
    assert_close(fitted.emission, truth.emission, abs=0.04, rel=0.08)
    random = HMM.random(truth.emission, 3, [x[:400]]).fit([x[:400]], 4)
    for model in fitted, random:
        assert (np.diff(model.history.log_likelihoods) > -1e-3).all()
    assert np.isfinite(random.bic([x[:400]]))


@pytest.mark.parametrize("family", FAMILIES)
def test_frozen_parameters_stay_through_restarts(family):
    model = HMM(START, MOVES, FAMILIES[family])
    x = model.sample(200, 0)[1]
    for name in model.emission.parameter_names():
        fitted = model.fit([x], 2, frozen=[name], restarts=1)
        assert np.array_equal(getattr(fitted.emission, name), getattr(model.emission, name))


def test_one_step_equals_hmmlearn_for_multinomial_counts_and_tied_covariances():
    settings = {"init_params": "", "n_iter": 1}
    counts = hmmlearn.MultinomialHMM(2, n_trials=6, **settings)
    counts.emissionprob_ = FAMILIES["multinomial"].probabilities.copy()
    tied = hmmlearn.GaussianHMM(2, "tied", covars_prior=0, covars_weight=0, **settings)
    tied.means_, tied.covars_ = FAMILIES["tied"].means.copy(), np.array(TIED)
    fitted = {}
    for family, peer in ("multinomial", counts), ("tied", tied):
        model = HMM(START, MOVES, FAMILIES[family])
        x = model.sample(500, 0)[1]
        peer.startprob_, peer.transmat_ = np.array(START), np.array(MOVES)
        assert model.log_likelihood(x) == pytest.approx(peer.score(x))
        fitted[family] = model.fit([x], 1).emission
        peer.fit(x)
    assert fitted["multinomial"].probabilities == pytest.approx(counts.emissionprob_)
    assert fitted["tied"].covariance == pytest.approx(tied.covars_[0])


def test_several_tracks_add_their_evidence_and_may_be_missing_apart():
    model = HMM(START, MOVES, SEVERAL)
    x = with_gaps(model.sample(12_000, 0)[1])
    columns = x[:, :2], x[:, 2], x[:, 3]
    logs = sum(
        track.evidence(track.encode(column)).log_likelihoods(slice(None))
        for track, column in zip(SEVERAL.tracks, columns, strict=True)
    )
    by_hand = model.replace(emission=hmm.LogLikelihoods(2))
    assert model.posterior(x) == pytest.approx(by_hand.posterior(logs))
    fitted = model.fit([x], 3)
    for found, expected in zip(fitted.emission.tracks, SEVERAL.tracks, strict=True):
        assert_close(found, expected, abs=0.04, rel=0.08)
    held = model.fit([x[:300]], 2, frozen=["means"], restarts=1).emission.tracks[1]
    assert held.means.tolist() == [0, 1]


@pytest.mark.parametrize("emission", [*FAMILIES.values(), SEVERAL])
def test_each_family_survives_its_file(tmp_path, emission):
    model = HMM(START, MOVES, emission)
    hmm.save(model, tmp_path / "model.toml")
    loaded, x = hmm.load(tmp_path / "model.toml"), model.sample(50, 0)[1]
    assert loaded.log_likelihood(x) == model.log_likelihood(x)
    assert np.array_equal(loaded.sample(50, 0)[1], x)


@pytest.mark.parametrize(
    ("family", "x", "message"),
    [
        ("binomial", [[3, 2]], "at most its trials"),
        ("beta-binomial", [[0.5, 2]], "not a count"),
        ("negative binomial", [-1], "not a count"),
        ("negative binomial", [1e300], "not a count"),
    ],
)
def test_impossible_counts_are_refused(family, x, message):
    with pytest.raises(hmm.ObservationError, match=message):
        HMM(START, MOVES, FAMILIES[family]).posterior(x)


def test_the_ladder_keeps_totals_and_means():
    counts = np.floor(np.exp(np.random.default_rng(0).uniform(0, 36, 1000)))
    histogram = ladder.histogram(counts, np.ones((1000, 1)))[:, 0]
    assert [histogram.sum(), histogram @ ladder.RUNGS] == pytest.approx([1000, counts.sum()])
    assert ladder.RUNGS[ladder.nearest_rungs(counts)] == pytest.approx(counts, rel=0.004)
