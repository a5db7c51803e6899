"""Where a model's steps lie on the contigs: one at each base, or one at each site of a track."""

import numpy as np

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.features import Attributes
from hmmgene.io.tracks.samples import Sites


class OnBases:
    """Steps and coordinates both count through the whole batch."""

    def __init__(self, offsets: Indices) -> None:
        self.breaks = offsets  # the steps that no run continues into, then the number of steps

    def bounds(self, firsts: Indices, ends: Indices) -> tuple[Indices, Indices]:
        """The coordinates of segments, from their first steps and those after their last."""
        return firsts, ends

    def painted(self, firsts: Indices, ends: Indices) -> tuple[Indices, Indices]:
        """Like `bounds`, for the runs of a posterior track."""
        return firsts, ends

    def piece(self, span: slice) -> tuple[int, int]:
        """The coordinates of consecutive spans of steps, which together cover the batch."""
        return span.start, span.stop

    def attributes(self, firsts: Indices, ends: Indices) -> list[Attributes]:
        return [{} for _ in range(len(firsts))]


class OnSites(OnBases):
    """A segment runs from its first site to its last. A posterior also covers half of each gap."""

    def __init__(self, sites: Sites, breaks: Indices, size: int, *, are_reads: bool) -> None:
        super().__init__(breaks)
        self._sites, self._size, self._are_reads = sites, size, are_reads
        self._is_break = np.zeros(len(sites.starts) + 1, np.bool_)
        self._is_break[breaks] = True

    def bounds(self, firsts: Indices, ends: Indices) -> tuple[Indices, Indices]:
        return self._sites.starts[firsts], self._sites.ends[ends - 1]

    def painted(self, firsts: Indices, ends: Indices) -> tuple[Indices, Indices]:
        left, right = self.bounds(firsts, ends)
        before, after = self._sites.ends[firsts - 1], self._sites.starts.take(ends, mode="clip")
        return (
            np.where(self._is_break[firsts], left, (before + left) // 2),
            np.where(self._is_break[ends], right, (right + after) // 2),
        )

    def piece(self, span: slice) -> tuple[int, int]:
        def border(step: int) -> int:
            return int(self.painted(np.array([step]), np.array([step + 1]))[0][0])

        is_last = span.stop == len(self._sites.starts)
        return border(span.start) if span.start else 0, self._size if is_last else border(span.stop)

    def attributes(self, firsts: Indices, ends: Indices) -> list[Attributes]:
        """The number of sites, and the mean of each column or the share of methylated reads."""
        if not len(firsts):
            return []
        first, end = firsts.min(), ends.max()
        values = self._sites.values[first:end]
        sums = _sums(np.nan_to_num(values), firsts - first, ends - first)
        if self._are_reads:
            sums, weights = sums[:, :1], sums[:, 1:]
        else:
            weights = _sums(~np.isnan(values), firsts - first, ends - first)
        means = np.divide(sums, weights, np.full(sums.shape, np.nan), where=weights > 0)
        columns = means.shape[1]
        keys = ["mean"] if columns == 1 else [f"mean_{number + 1}" for number in range(columns)]
        return [
            {"sites": count}
            | {key: mean for key, mean in zip(keys, row, strict=True) if mean == mean}
            for count, row in zip((ends - firsts).tolist(), means.tolist(), strict=True)
        ]


def _sums(values: np.ndarray, firsts: Indices, ends: Indices) -> Floats:
    padded = np.vstack([values, values[:1]], dtype=np.float64)
    return np.add.reduceat(padded, np.column_stack([firsts, ends]).ravel())[::2]
