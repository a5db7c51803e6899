"""Keeping what is learned apart from what it is tried on."""

from collections.abc import Sequence
from typing import TypeVar

from hmmgene.annotators.eukaryote.learning.counting import Prior, count, estimate, total
from hmmgene.annotators.eukaryote.learning.examples import Example
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.arrays import Indices

Item = TypeVar("Item")

_FOLDS = 5
_SET_ASIDE = 10  # the network never learns from one example in so many


def fold_tables(
    examples: Sequence[Example], bounds: Indices, prior: Prior
) -> tuple[Tables, list[Tables]]:
    """The tables of all the examples, and for each example those that were counted without it."""
    counts = [count(examples[fold::_FOLDS], bounds) for fold in range(_FOLDS)]
    others = (counts[:fold] + counts[fold + 1 :] for fold in range(_FOLDS))
    without = [estimate(total(rest), bounds, prior) for rest in others]
    of_examples = [without[index % _FOLDS] for index in range(len(examples))]
    return estimate(total(counts), bounds, prior), of_examples


def split_off(items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """Those to learn from, and those that are set aside for the calibration and the report."""
    learned = [item for index, item in enumerate(items) if index % _SET_ASIDE]
    return learned, list(items[::_SET_ASIDE])
