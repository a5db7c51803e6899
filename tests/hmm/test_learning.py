import numpy as np
import pytest

from hmmgene.hmm import (
    HMM,
    Categorical,
    DnaContext,
    Emission,
    Gaussian,
    GaussianMixture,
    HMMMixture,
    Poisson,
    choose_states,
)

START, MOVES = [0.5, 0.5], [[0.95, 0.05], [0.1, 0.9]]
FULL = [[[1.0, 0.7], [0.7, 2.0]], [[1.0, -0.3], [-0.3, 0.5]]]
COIN = HMM(START, MOVES, Categorical([[0.5, 0.5], [0.9, 0.1]], "HT"), ["fair", "loaded"])
EMISSIONS = {
    "categorical": Categorical([[0.7, 0.2, 0.1], [0.1, 0.2, 0.7]]),
    "dna": DnaContext([np.roll(np.eye(4), shift, axis=1) * 0.6 + 0.1 for shift in (1, 3)]),
    "scalar": Gaussian([0, 3], [1, 2]),
    "spherical": Gaussian([[0, 0], [3, 1]], [1, 2]),
    "diagonal": Gaussian([[0, 0], [3, 1]], [[1, 2], [2, 1]]),
    "full": Gaussian([[0, 0], [3, 1]], FULL),
    "mixture": GaussianMixture([[0.3, 0.7], [0.5, 0.5]], [[0, 4], [8, 12]], [[1, 1], [1, 0.5]]),
    "poisson": Poisson([[1, 5], [6, 2]]),
}


@pytest.mark.parametrize("family", EMISSIONS)
def test_fitting_recovers_each_family_despite_missing_values(family):
    truth = HMM(START, MOVES, EMISSIONS[family])
    x = truth.sample(30_000, 0)[1]
    x = np.ma.masked_array(x, np.random.default_rng(1).random(x.shape) < 0.1)
    fitted = truth.replace(transitions=[[0.7, 0.3], [0.3, 0.7]]).fit([x[:9000], x[9000:]], 15)
    assert (np.diff(fitted.history.log_likelihoods) > -1e-6).all()
    assert fitted.transitions == pytest.approx(truth.transitions, abs=0.03)
    for name in truth.emission.per_state:
        found, expected = (getattr(model.emission, name) for model in (fitted, truth))
        assert found == pytest.approx(expected, abs=0.05, rel=0.06)
    random = HMM.random(truth.emission, 5, x[:500]).fit(x[:500], 5)
    assert (np.diff(random.history.log_likelihoods) > -1e-6).all()
    assert np.isfinite(random.bic(x[:500]))
    assert len(random.predict_observations(x[:5], 3)) == 3


@pytest.mark.parametrize("method", ["baum-welch", "viterbi"])
@pytest.mark.parametrize("family", EMISSIONS)
def test_an_unvisited_state_keeps_its_parameters(family, method):
    model = HMM([1, 0], [[1, 0], [0.5, 0.5]], EMISSIONS[family])
    fitted = model.fit(model.sample(200, 0)[1], 3, method=method)
    assert fitted.transitions.tolist() == model.transitions.tolist()
    for name in model.emission.per_state:
        assert getattr(fitted.emission, name)[1] == pytest.approx(getattr(model.emission, name)[1])


@pytest.mark.parametrize("family", ["scalar", "diagonal", "full", "mixture", "poisson"])
@pytest.mark.parametrize("value", [0.0, 7.0, 1e9])
def test_constant_data_gives_a_finite_model(family, value):
    model = HMM(START, MOVES, EMISSIONS[family])
    x = np.full((50, *model.emission.shape), value)
    assert np.isfinite(model.fit(x, 5, restarts=1).log_likelihood(x))


def test_a_distant_start_and_a_large_offset_cost_no_digits():
    x = np.random.default_rng(0).normal(1e9, 1.0, 1000)
    fitted = HMM([1], [[1]], Gaussian([0.0], [1.0])).fit(x)
    assert fitted.emission.covariances[0] == pytest.approx(x.var(), rel=1e-6)


def test_supervised_counts_and_pseudocounts():
    data = Categorical(np.full((2, 2), 0.5), "HT"), ["HHT", "TT"], ["aab", "bb"], "ab"
    model = HMM.from_labels(*data)
    assert model.start == pytest.approx([0.5, 0.5])
    assert model.transitions == pytest.approx(np.array([[0.5, 0.5], [0, 1]]))
    assert model.emission.probabilities == pytest.approx(np.eye(2))
    model = HMM.from_labels(*data, pseudocount={"emissions": [1, 2]})
    assert model.transitions[1] == pytest.approx([0, 1])
    assert model.emission.probabilities == pytest.approx(np.array([[3 / 5, 2 / 5], [1 / 6, 5 / 6]]))


def test_partial_labels_decide_which_state_is_which():
    path, x = COIN.sample(20_000, 0)
    known = np.arange(len(x)) % 20 == 0
    swapped = COIN.replace(emission=Categorical([[0.7, 0.3], [0.6, 0.4]], "HT"))
    fitted = swapped.fit(x, 60, labels=np.ma.masked_array(path, ~known))
    assert fitted.emission.probabilities == pytest.approx(COIN.emission.probabilities, abs=0.03)
    allowed = np.eye(2, dtype=bool)[path] | ~known[:, None]
    names = [name if k else None for name, k in zip(COIN.state_names(path), known, strict=True)]
    for labels in allowed, names:
        history = swapped.fit([x], 2, labels=[labels]).history
        assert history.log_likelihoods == fitted.history.log_likelihoods[:2]


def test_viterbi_training_counts_the_best_paths():
    sequences = [COIN.sample(length, length)[1] for length in (300, 0, 500, 1)]
    expected = COIN.fit(sequences, 1, labels=COIN.viterbi_paths(sequences)[0])
    fitted = COIN.fit(sequences, 1, method="viterbi")
    assert fitted.start == pytest.approx(expected.start)
    assert fitted.transitions == pytest.approx(expected.transitions)
    assert fitted.emission.probabilities == pytest.approx(expected.emission.probabilities)


def test_frozen_parameters_and_zeros_survive_restarts():
    model = HMM(START, [[0.9, 0.1], [0, 1]], EMISSIONS["scalar"])
    x = np.random.default_rng(0).normal(1, 3, 200)
    fitted = model.fit(x, 5, frozen=["start", "means"], pseudocount=1, restarts=3)
    assert fitted.start.tolist() == START
    assert fitted.emission.means.tolist() == [0, 3]
    assert fitted.transitions[1, 0] == 0
    assert fitted.emission.covariances.tolist() != [1, 2] == model.emission.covariances.tolist()


def test_seeded_restarts_escape_a_symmetric_start_on_any_thread_count():
    x = HMM(START, MOVES, EMISSIONS["scalar"]).sample(600_000, 0)[1]
    stuck = HMM(START, [START, START], Gaussian([1, 1], [3, 3]), threads=1)
    plain, best = stuck.fit(x, 3), stuck.fit(x, 3, restarts=1, seed=4)
    assert plain.history.converged
    assert best.log_likelihood(x) > plain.log_likelihood(x) + 1000
    assert stuck.replace(threads=3).fit(x, 3, restarts=1, seed=4).history == best.history


class Exponential(Emission):
    def __init__(self, rates):
        self.rates, self.states = np.asarray(rates), len(rates)

    def log_likelihoods(self, x):
        return np.log(self.rates) - x[:, None] * self.rates

    def sample(self, states, generator):
        return generator.exponential(1 / self.rates[states])

    def statistics(self, x, weights):
        return np.array([weights.sum(axis=0), x @ weights])

    def updated(self, statistics, update):
        return Exponential(statistics[0] / statistics[1])


def test_a_family_of_the_users_own_is_fitted():
    x = HMM(START, MOVES, Exponential([1.0, 10.0])).sample(20_000, 0)[1]
    fitted = HMM(START, MOVES, Exponential([2.0, 3.0])).fit([None, *x], 30)
    assert fitted.emission.rates == pytest.approx([1, 10], rel=0.05)


@pytest.mark.parametrize("criterion", ["bic", "cross-validation"])
def test_the_number_of_states_is_found(criterion):
    moves = np.eye(3) * 0.85 + 0.05
    x = HMM(moves[0], moves, Gaussian([0, 3, 6], [1, 1, 1])).sample(900, 0)[1]
    chosen = choose_states(Gaussian([0], [1]), x, [2, 3, 6], criterion, folds=3, iterations=25)
    assert len(chosen.model.start) == 3
    assert list(chosen.scores) == [2, 3, 6]


def test_sequences_are_clustered_by_their_dynamics():
    # Smyth's example: the two models differ only in their transitions.
    emission = Gaussian([0, 3], [1, 1])
    models = [HMM(START, [[p, 1 - p], [1 - p, p]], emission) for p in (0.6, 0.4)]
    truth = np.arange(40) % 2
    sequences = [models[which].sample(400, seed)[1] for seed, which in enumerate(truth)]
    mixture = HMMMixture.cluster(HMM(START, MOVES, Gaussian([1, 2], [2, 2])), sequences, 2)
    found = mixture.assign(sequences)
    assert max((found == truth).mean(), (found != truth).mean()) >= 0.9
    assert (np.diff(mixture.history.log_likelihoods) > -1e-3).all()
    stays = sorted(model.transitions[0, 0] for model in mixture.models)
    assert stays == pytest.approx([0.4, 0.6], abs=0.04)


def test_a_mixture_learns_like_one_model_with_separate_blocks():
    other = COIN.replace(transitions=[[0.9, 0.1], [0.1, 0.9]])
    sequences = [COIN.sample(length, length)[1] for length in (5, 40, 300, 5000)]
    moves = np.zeros((4, 4))
    moves[:2, :2], moves[2:, 2:] = COIN.transitions, other.transitions
    table = Categorical(np.tile(COIN.emission.probabilities, (2, 1)))
    whole = HMM([0.15, 0.15, 0.35, 0.35], moves, table).fit(sequences, 1)
    mixture = HMMMixture([0.3, 0.7], [COIN, other]).fit(sequences, 1)
    assert mixture.weights[1] * mixture.models[1].start == pytest.approx(whole.start[2:])
    assert mixture.models[1].transitions == pytest.approx(whole.transitions[2:, 2:])
    assert mixture.models[0].emission.probabilities == pytest.approx(
        whole.emission.probabilities[:2]
    )


@pytest.mark.parametrize("far", [1e3, 1e7, 1e11])
@pytest.mark.parametrize("covariances", [np.ones(3), np.ones((3, 1, 1))])
def test_a_distant_state_does_not_widen_the_others(far, covariances):
    moves = np.full((3, 3), 0.01) + 0.97 * np.eye(3)
    truth = HMM(np.full(3, 1 / 3), moves, Gaussian([[0], [3], [far]], covariances))
    x = truth.sample(6000, 0)[1]
    for fitted in truth.fit(x), HMM.random(truth.emission, 3, x).fit(x, restarts=2):
        assert fitted.emission.covariances == pytest.approx(covariances, rel=0.15)
        assert fitted.log_likelihood(x) > truth.log_likelihood(x)


def test_a_wide_state_does_not_widen_a_narrow_one():
    truth = HMM(START, MOVES, GaussianMixture([[1], [1]], [[0], [0]], [[1e-6], [1e12]]))
    fitted = truth.fit(truth.sample(6000, 0)[1])
    assert fitted.emission.covariances == pytest.approx(truth.emission.covariances, rel=0.15)
