"""Tables held as named tuples of equally long arrays, and matrices with named columns."""

from collections.abc import Sequence
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices, Weights

Table = TypeVar("Table", bound=tuple[Any, ...])


def take(table: Table, rows: NDArray[Any] | slice) -> Table:
    """The given rows of a table."""
    return type(table)(*(column[rows] for column in table))


def stack(tables: Sequence[Table]) -> Table:
    """The rows of all the tables, one after another."""
    return type(tables[0])(*map(np.concatenate, zip(*tables, strict=True)))


def ranges(first: Indices, last: Indices) -> Indices:
    """All the ranges [first, last), one after another."""
    counts = last - first
    return np.arange(counts.sum()) - np.repeat(np.cumsum(counts) - last, counts)


class NamedInputs:
    """The columns that a network reads. A group with labels is one column for each label."""

    def __init__(self, **groups: Sequence[object] | None) -> None:
        self._places: dict[str, slice] = {}
        names: list[str] = []
        for group, labels in groups.items():
            own = [group] if labels is None else [f"{group}.{label}" for label in labels]
            self._places[group] = slice(len(names), len(names) + len(own))
            names += own
        self.names = tuple(names)

    def __getitem__(self, group: str) -> slice:
        return self._places[group]

    def matrix(self, **values: NDArray[Any]) -> Weights:
        """Each group's values, as (rows,) or (rows, labels), in one (rows, names) matrix."""
        rows = len(next(iter(values.values())))
        matrix = np.empty((rows, len(self.names)), np.float32)
        for group, place in self._places.items():
            matrix[:, place] = values[group].reshape(rows, place.stop - place.start)
        return matrix
