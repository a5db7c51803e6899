"""Dense layers against NumPy, and hand-derived gradients against finite differences."""

import numpy as np
import pytest

from hmmgene.compute.descent import descend, minibatches
from hmmgene.compute.networks import InputScaling, NamedNetwork, Perceptron, dense, logistic

RNG = np.random.default_rng


def normal(rng, *shape):
    return rng.normal(size=shape).astype(np.float32)


def reference(network, inputs):
    padded = np.column_stack([inputs, np.ones(len(inputs))]).astype(np.float64)
    return np.maximum(padded @ network.hidden, 0) @ network.output + padded @ network.linear


@pytest.mark.parametrize("rows", [0, 1, 3, 4, 5, 131])
@pytest.mark.parametrize("rectify", [False, True])
def test_dense_layer_matches_numpy_and_no_row_depends_on_another(rows, rectify):
    rng = RNG(rows)
    inputs, weights, bias = normal(rng, rows, 23), normal(rng, 23, 48), normal(rng, 48)
    expected = inputs.astype(np.float64) @ weights + bias
    found = dense(inputs, weights, bias, rectify=rectify)
    np.testing.assert_allclose(found, expected.clip(0) if rectify else expected, atol=1e-4)
    assert np.array_equal(dense(inputs[1:], weights, bias, rectify=rectify), found[1:])


def test_perceptron_matches_numpy():
    rng = RNG(1)
    network = Perceptron(normal(rng, 8, 32), normal(rng, 32), normal(rng, 8))
    inputs = normal(rng, 201, 7)
    np.testing.assert_allclose(network(inputs), reference(network, inputs), atol=1e-4)
    assert np.array_equal(network(inputs[67:]), network(inputs)[67:])


def test_perceptron_gradients_match_finite_differences():
    rng = RNG(2)
    network = Perceptron._make(part.astype(np.float64) for part in Perceptron.random(5, 16, rng))
    inputs, at_outputs = normal(rng, 9, 5), normal(rng, 9)
    for weights, gradient in zip(network, network.gradients(inputs, at_outputs)[0], strict=True):
        for index in np.ndindex(weights.shape):
            before = reference(network, inputs) @ at_outputs
            weights[index] += 1e-6
            change = reference(network, inputs) @ at_outputs - before
            weights[index] -= 1e-6
            assert gradient[index] == pytest.approx(change / 1e-6, abs=1e-4)


def test_scaling_can_be_absorbed_and_ignores_a_constant_input():
    rng = RNG(3)
    inputs = normal(rng, 50, 4) * np.float32([1, 30, 0.01, 0]) + np.float32(5)
    scaling, network = InputScaling(inputs), Perceptron.random(4, 16, rng)
    absorbed = scaling.absorbed(network)
    np.testing.assert_allclose(absorbed(inputs), network(scaling(inputs)), atol=1e-4)
    assert not absorbed.hidden[3].any()


def test_a_named_network_ignores_inputs_that_were_added_later():
    rng = RNG(4)
    network = NamedNetwork(("b", "a"), Perceptron.random(2, 16, rng))
    columns = {name: normal(rng, 6) for name in "abc"}
    expected = network.perceptron(np.column_stack([columns["b"], columns["a"]]))
    assert np.array_equal(network(columns), expected)
    widened = network.over("abc")(np.column_stack(list(columns.values())))
    np.testing.assert_allclose(widened, expected, atol=1e-6)


def test_descent_learns_a_rule_that_no_line_can():
    rng = RNG(5)
    inputs = normal(rng, 2000, 2)
    labels = (inputs.prod(axis=1) > 0).astype(np.float32)
    network = Perceptron.random(2, 16, rng)

    def gradients(rows):
        return network.gradients(inputs[rows], logistic(network(inputs[rows])) - labels[rows])[0]

    descend(network, gradients, minibatches(len(inputs), 64, rng), steps=500, rate=0.03)
    assert np.mean((network(inputs) > 0) == labels) > 0.95


def test_minibatches_follow_the_weights():
    batch = next(iter(minibatches(3, 8000, RNG(6), np.array([1.0, 0.0, 3.0]))))
    np.testing.assert_allclose(np.bincount(batch) / 8000, [0.25, 0, 0.75], atol=0.02)
