"""Segments as arrays, since a chromosome may have millions."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.segment.model import LabelledModel
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.features import Region
from hmmgene.sequence.dna import Contigs

_AT_ONCE = 1 << 14


class Runs(NamedTuple):
    """Stretches of one label that tile a piece of a batch, each inside one contig."""

    starts: Indices
    labels: NDArray[np.int16]
    sums: Floats  # of the label's posterior probability


class Regions(Sequence[Region]):
    """Makes each `Region` when it is asked for."""

    def __init__(self, model: LabelledModel, contigs: Contigs, pieces: list[Runs]) -> None:
        self._model, self._names, self._offsets = model, contigs.names, contigs.offsets
        starts, labels, sums = map(np.concatenate, zip(*pieces, strict=True))
        # A run that was cut only by the end of a piece continues the one before.
        opens = np.append(True, labels[1:] != labels[:-1])
        opens[np.searchsorted(starts, contigs.offsets[:-1])] = True
        self._bounds = np.append(starts[opens], contigs.offsets[-1])
        self._labels, self._sums = labels[opens], np.add.reduceat(sums, np.flatnonzero(opens))
        self._firsts = np.searchsorted(self._bounds, contigs.offsets)

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Region]:
        for first in range(0, len(self), _AT_ONCE):
            yield from self[first : first + _AT_ONCE]

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, slice):
            return self._make(np.array([range(len(self))[index]]))[0]
        return self._make(np.arange(*index.indices(len(self))))

    def _make(self, rows: Indices) -> list[Region]:
        contig = np.searchsorted(self._firsts, rows, "right") - 1
        starts, ends = self._bounds[[rows, rows + 1]] - self._offsets[contig]
        means = np.minimum(self._sums[rows] / (ends - starts), 1.0)
        columns = rows - self._firsts[contig] + 1, starts, ends, self._labels[rows], means
        names = map(self._names.__getitem__, contig.tolist())
        labels, types = self._model.labels, self._model.types
        return [
            Region(f"{name}_{number}", name, start, end, types[label], mean, labels[label])
            for name, number, start, end, label, mean in zip(
                names, *(column.tolist() for column in columns), strict=True
            )
        ]
