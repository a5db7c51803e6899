from itertools import product

import numpy as np
import pytest

from hmmgene.hmm import ImpossibleSequenceError, MarkovChain, ModelError


def test_counts_become_probabilities():
    chain = MarkovChain.fit(["aab", "ba"], "ab")
    assert chain.transitions.tolist() == [[0.5, 0.5], [1, 0]]
    assert chain.log_probability("aab") == pytest.approx(np.log(0.6 * 0.25))
    with pytest.raises(ImpossibleSequenceError, match="position 2"):
        chain.log_probability("abb")
    smooth = MarkovChain.from_counts([[1, 1], [1, 0]], "ab", pseudocount=1)
    assert smooth.transitions == pytest.approx(np.array([[0.5, 0.5], [2 / 3, 1 / 3]]))
    assert chain.log_odds("ba", smooth) == pytest.approx(np.log(0.4 / (0.5 * 2 / 3)))


@pytest.mark.parametrize("order", range(4))
def test_any_order_agrees_with_enumeration_and_with_its_samples(order):
    chain = MarkovChain(np.random.default_rng(order).dirichlet(np.ones(3) * 3, 3**order))
    words = product(range(3), repeat=order + 3)
    joint = np.exp([chain.log_probability(word) for word in words]).reshape(-1, 9, 3)
    assert joint.sum() == pytest.approx(1)
    assert chain.n_step(3) == pytest.approx(joint.sum(1) / joint.sum((1, 2))[:, None])
    assert chain.n_step(200)[0] == pytest.approx(chain.stationary())
    refitted = MarkovChain.fit(chain.sample(200_000, 0), 3, order)
    assert refitted.transitions == pytest.approx(chain.transitions, abs=0.04)


def test_interpolation_beats_a_fixed_order_on_little_data(bacterial_dna):
    seen, unseen = bacterial_dna[:20_000], bacterial_dna[50_000:70_000]
    fixed = MarkovChain.fit(seen, "ACGT", 6, pseudocount=1)
    variable = MarkovChain.fit(seen.lower(), "ACGT", 6, interpolation=100)
    assert variable.log_odds(unseen, fixed) > 500
    assert variable.log_probability("ACNGT") == pytest.approx(
        variable.log_probability("AC") + variable.log_probability("GT")
    )


@pytest.mark.parametrize(
    ("transitions", "expected"),
    [
        ([[0, 1], [1, 0]], [0.5, 0.5]),
        ([[0.5, 0.5, 0], [0, 0.5, 0.5], [0, 0, 1]], [0, 0, 1]),
        ([[1, 1e-20], [3e-20, 1]], [0.75, 0.25]),
    ],
)
def test_stationary_distribution_of_awkward_chains(transitions, expected):
    assert MarkovChain(transitions).stationary() == pytest.approx(expected)


def test_two_closed_classes_have_no_single_stationary_distribution():
    with pytest.raises(ModelError, match="not unique"):
        MarkovChain([[0, 0.5, 0.5], [0, 1, 0], [0, 0, 1]]).stationary()
