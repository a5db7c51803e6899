"""Segments as arrays, since a chromosome may have millions."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from hmmgene.annotators.segment.model import LabelledModel
from hmmgene.annotators.segment.placement import OnBases
from hmmgene.annotators.segment.runs import Runs
from hmmgene.compute.arrays import Indices
from hmmgene.features import Region
from hmmgene.sequence.dna import Contigs

_AT_ONCE = 1 << 14


class Regions(Sequence[Region]):
    """Makes each `Region` when it is asked for."""

    def __init__(
        self, model: LabelledModel, contigs: Contigs, placement: OnBases, pieces: list[Runs]
    ) -> None:
        self._model, self._placement = model, placement
        self._names, self._offsets = contigs.names, contigs.offsets
        empty = Runs(np.zeros(0, np.int64), np.zeros(0, np.int16), np.zeros(0))
        starts, labels, sums = map(np.concatenate, zip(empty, *pieces, strict=True))
        # A run that was cut only by the end of a piece continues the one before.
        opens = np.diff(labels, prepend=-1) != 0
        opens[np.searchsorted(starts, placement.breaks[:-1])] = True
        self._steps = np.append(starts[opens], placement.breaks[-1])
        self._labels, self._sums = labels[opens], np.add.reduceat(sums, np.flatnonzero(opens))
        first_bases = placement.bounds(self._steps[:-1], self._steps[1:])[0]
        self._first_of_contig = np.searchsorted(first_bases, contigs.offsets)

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
        contig = np.searchsorted(self._first_of_contig, rows, "right") - 1
        names = list(map(self._names.__getitem__, contig.tolist()))
        numbers = (rows - self._first_of_contig[contig] + 1).tolist()
        ids = [f"{name}_segment{number}" for name, number in zip(names, numbers, strict=True)]
        steps = self._steps[rows], self._steps[rows + 1]
        starts, ends = (np.array(self._placement.bounds(*steps)) - self._offsets[contig]).tolist()
        means = np.minimum(self._sums[rows] / (steps[1] - steps[0]), 1.0).tolist()
        labels = self._labels[rows].tolist()
        types = map(self._model.types.__getitem__, labels)
        label_names = map(self._model.labels.__getitem__, labels)
        attributes = self._placement.attributes(*steps)
        return list(map(Region, ids, names, starts, ends, types, means, label_names, attributes))
