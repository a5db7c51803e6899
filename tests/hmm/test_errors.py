import re

import numpy as np
import pytest

from hmmgene.hmm import (
    HMM,
    HSMM,
    Categorical,
    DnaContext,
    Emission,
    Gaussian,
    GaussianMixture,
    HMMMixture,
    LogLikelihoods,
    MarkovChain,
    ModelError,
    ObservationError,
    Poisson,
)

HALF, EYE = [0.5, 0.5], np.eye(2)
COIN = Categorical([HALF, HALF], "HT")
MODEL = HMM(HALF, EYE, COIN)


class Broken(Emission):
    states = 2

    def log_likelihoods(self, x):
        return np.full((len(x), int(x[0])), np.nan)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: HMM([0.5, 0.6], EYE, COIN), "start sums to 1.1, but must sum to 1"),
        (lambda: HMM(HALF, [HALF, [0.2, 0.7]], COIN), "row 1 of transitions sums to 0.9"),
        (lambda: HMM(HALF, [HALF, [1.5, -0.5]], COIN), "transitions[1, 1] is -0.5"),
        (lambda: HMM([np.nan, 1], EYE, COIN), "start[0] is NaN"),
        (lambda: HMM(HALF, np.eye(3), COIN), "shape (3, 3), but needs (2, 2)"),
        (lambda: HMM(HALF, [HALF, [1]], COIN), "rows of equal length"),
        (lambda: HMM([1], [[1]], COIN), "emission has 2 states, but start has 1"),
        (lambda: HMM(HALF, EYE, EYE), "such as Categorical"),
        (lambda: HMM(HALF, EYE, COIN, "aa"), "2 states have the name 'a'"),
        (lambda: Categorical([HALF], "abc"), "3 names for 2 symbols"),
        (lambda: DnaContext(np.full((2, 5, 4), 0.25)), "a row for each context"),
        (lambda: Gaussian([0, 1], [1, 0]), "covariances[1] is 0, but must be positive"),
        (lambda: Gaussian([0, 1], [1, 1, 1]), "to match the means"),
        (lambda: Gaussian([[0, 0]], [[[1, 2], [2, 1]]]), "not positive definite"),
        (lambda: Gaussian([[0, 0]], [[[1, 0.5], [0, 1]]]), "symmetric"),
        (lambda: GaussianMixture([HALF], [[0, 1, 2]], [[1, 1, 1]]), "to match the weights"),
        (lambda: Poisson([1, -1]), "rates[1] is -1"),
        (lambda: HSMM(HALF, EYE, COIN, [[1]]), "durations for 1 of 2 states"),
        (lambda: MarkovChain.fit("ACGT", "ACGT", 40), "limit"),
        (lambda: MODEL.fit("HT", frozen=["transition"]), "did you mean 'transitions'"),
        (lambda: MODEL.fit("HT", method="em"), "unknown method"),
        (lambda: MODEL.fit("HT", pseudocount=-1), "pseudocount is -1"),
        (lambda: MODEL.fit("HT", pseudocount={"start": [1, 2, 3]}), "need the shape (2,)"),
        (lambda: HMMMixture(HALF, [MODEL, MODEL.replace(emission=Poisson(HALF))]), "same family"),
        (lambda: MODEL.sample(-1), "length must be a whole number"),
        (lambda: HMM(HALF, EYE, Broken()).posterior([2]), "gave NaN"),
        (lambda: HMM(HALF, EYE, Broken()).posterior([3]), "shape (1, 3), not (1, 2)"),
        (lambda: HMM(HALF, EYE, Broken()).sample(1), "needs a method `sample`"),
    ],
)
def test_bad_models_name_the_cause(make, message):
    with pytest.raises(ModelError, match=re.escape(message)):
        make()


@pytest.mark.parametrize("query", ["log_likelihood", "filter", "posterior", "viterbi", "fit"])
@pytest.mark.parametrize(
    ("emission", "x", "message"),
    [
        (COIN, "HTX", "unknown symbol 'X' at position 2"),
        (COIN, [0, 2], "unknown symbol 2 at position 1"),
        (COIN, np.array([0, -1], np.int8), "unknown symbol -1"),
        (COIN, [0, 2**32], "unknown symbol 4294967296"),
        (COIN, [0, 0.5], "unknown symbol 0.5"),
        (COIN, [0, np.nan], "NaN at position 1"),
        (COIN, np.zeros((2, 2, 2), int), "shape"),
        (COIN, 3, "sequence"),
        (COIN, None, "sequence"),
        (Categorical(EYE), [0] * 5000 + [1, 0], "probability zero by position 5000"),
        (DnaContext.uniform(2, 1), "AC-T", "unknown base '-' at position 2"),
        (Gaussian([0, 1], [1, 1]), [0.0, np.nan], "NaN at position 1"),
        (Gaussian([0, 1], [1, 1]), [np.inf], "inf at position 0"),
        (Gaussian([0, 1], [1, 1]), [1e200], "impossible"),
        (Gaussian([0, 1], [1, 1]), "12", "real numbers"),
        (Gaussian(EYE, [1, 1]), np.zeros((4, 3)), "shape (T, 2)"),
        (Gaussian(EYE, [EYE + 0.5] * 2), [[1.7e308, -1.7e308]], "impossible"),
        (Poisson([1, 2]), [1, 2.5], "2.5 at position 1 is not a count"),
        (Poisson([1, 2]), [-1], "-1 at position 0 is not a count"),
        (Poisson([0, 0]), [0, 1], "impossible"),
        (LogLikelihoods(2), [[0, np.inf]], "not a log-likelihood"),
        (LogLikelihoods(2), [[0, 0], [-np.inf, -np.inf]], "by position 1"),
    ],
)
def test_bad_observations_name_the_cause(emission, x, message, query):
    with pytest.raises(ObservationError, match=re.escape(message)):
        getattr(HMM(HALF, EYE, emission), query)(x)


def test_errors_name_the_sequence():
    strict = HMM(HALF, EYE, Categorical(EYE))
    good, odd, impossible = np.array([[0, 0], [0, 7], [0, 1]])
    for data, labels, message in [
        ([good, odd], None, "sequence 1: unknown symbol 7 at position 1"),
        ([good, impossible], None, "sequence 1 is impossible"),
        ([good], [[0, 1]], "with these labels"),
        ([good], [[0]], "2 steps but 1 labels"),
        ([], None, "no sequences"),
    ]:
        with pytest.raises(ObservationError, match=message):
            strict.fit(data, labels=labels)
    assert strict.log_likelihood(impossible, allow_impossible=True) == -np.inf
