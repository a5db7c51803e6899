"""Fit the networks that weigh joins."""

from collections.abc import Sequence

import numpy as np
import torch

from hmmgene.annotators.prokaryote.broken.inputs import OUTLINE
from hmmgene.annotators.prokaryote.broken.weighing import RATE_WEIGHTS, USUAL_RATE
from hmmgene.compute.arrays import Weights
from hmmgene.compute.networks import InputScaling, Perceptron
from training.broken_examples import NO_BREAK, Examples

_STEPS, _BATCH, _RATE, _DECAY = 2000, 512, 0.015, 0.1
_NOISE = 0.3  # on standardised inputs, so that the few real pseudogenes are not learned by heart
_WIDTH, _MEMBERS, _SCREEN_WIDTH = 48, 3, 32
# The three kinds of break share one output, and each has a correction that learns more slowly.
_OUTPUT_MIX = torch.tensor([[1, 1, 1], [0.2, 0, 0], [0, 0.2, 0], [0, 0, 0.2]])
_FIRST_LOG_ODDS = -4.0
_LEAST_RATES = np.array([1e-3, 3e-5, 3e-6])  # keep the logarithms finite


def fit_screen(sets: Sequence[Examples]) -> Perceptron:
    """Log-odds of any break, in the mixture of whole and damaged genomes that `sets` is."""
    inputs = np.vstack([each.inputs[:, : len(OUTLINE)] for each in sets])
    labels = np.concatenate([each.labels != NO_BREAK for each in sets]).astype(np.int64)
    offsets = np.zeros((len(labels), 1), np.float32)
    (network,) = _fit(inputs, labels, offsets, torch.ones(1, 1), _SCREEN_WIDTH, noise=0.1, seed=0)
    return network


def fit_causes(sets: Sequence[Examples], screen: Perceptron, least: float) -> list[Perceptron]:
    """Log-odds of decay and of an error, for the joins that pass the screen.

    Each set's true rates are given, so that the networks learn only what a join itself shows.
    """
    inputs = np.vstack([each.inputs for each in sets])
    labels = np.concatenate([each.labels for each in sets])
    rates = np.log(np.maximum([each.rates for each in sets], _LEAST_RATES) / USUAL_RATE)
    rates[:, : len(RATE_WEIGHTS)] *= RATE_WEIGHTS
    offsets = np.repeat(rates, [len(each.labels) for each in sets], axis=0).astype(np.float32)
    kept = screen(inputs[:, : len(OUTLINE)]) > least
    members = [
        _fit(inputs[kept], labels[kept], offsets[kept], _OUTPUT_MIX, _WIDTH, _NOISE, seed)
        for seed in range(_MEMBERS)
    ]
    decay, error, _ = map(Perceptron.mean, zip(*members, strict=True))
    return [decay, error]


def _fit(
    inputs: Weights,
    labels: np.ndarray,
    offsets: Weights,
    mix: torch.Tensor,
    width: int,
    noise: float,
    seed: int,
) -> list[Perceptron]:
    """Softmax regression against label 0. Each other label gets a perceptron."""
    torch.manual_seed(seed)
    scaling = InputScaling(inputs, least_spread=0.1)
    rows, answers, shifts = map(torch.from_numpy, (scaling(inputs), labels, offsets))
    hidden, output = torch.nn.Linear(rows.shape[1], width), torch.nn.Linear(width, len(mix))
    weights = [*hidden.parameters(), *output.parameters()]
    optimiser = torch.optim.AdamW(weights, _RATE, weight_decay=_DECAY, fused=True)
    for step in range(_STEPS):
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / _STEPS)
        batch = torch.randint(len(rows), (_BATCH,))
        noisy = rows[batch] + noise * torch.randn(_BATCH, rows.shape[1])
        log_odds = output(hidden(noisy).relu()) @ mix + shifts[batch] + _FIRST_LOG_ODDS
        against_none = torch.nn.functional.pad(log_odds, (1, 0))
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(against_none, answers[batch]).backward()
        optimiser.step()

    with torch.no_grad():
        first = torch.vstack([hidden.weight.T, hidden.bias]).numpy()
        seconds, biases = (mix.T @ output.weight).numpy(), (output.bias @ mix).numpy()
    lines = np.zeros((len(biases), len(first)), np.float32)
    lines[:, -1] = biases + _FIRST_LOG_ODDS
    parts = zip(seconds, lines, strict=True)
    return [scaling.absorbed(Perceptron(first, second, line)) for second, line in parts]
