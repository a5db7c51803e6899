"""What the per-segment engine runs on: candidate sites, and a grammar that links them.

A path is a chain of sites, in their given order, with one segment between each two. Its
score is the sum of its sites' scores and its links' scores, all as natural logarithms.
Content scores belong to the sites: with prefix sums, a site adds the sum of the segment that
it closes and subtracts that of the segment it opens.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

TERMINAL = -1  # as `closes`, a path begins at the site; as `opens`, it ends there
UNBOUNDED = -(2**62)  # as `earliest`


class Sites(NamedTuple):
    """Candidate boundaries. Among the sites that open one kind, `right` never decreases.

    The segment from site u to site v has the length `left[v] - right[u]`. It may be negative,
    which is how genes overlap, but neither may then lie wholly within the other. Each piece,
    such as a contig, has paths of its own.
    """

    closes: NDArray[np.int32]  # which links may lead here: `Link.target`
    opens: NDArray[np.int32]  # which links may leave from here: `Link.source`
    left: NDArray[np.int64]
    right: NDArray[np.int64]
    earliest: NDArray[np.int64]  # the least `right` that a predecessor may have
    score: NDArray[np.float64]
    pieces: NDArray[np.int64]  # piece i is the sites from pieces[i] up to pieces[i + 1]

    def part(self, first: int, last: int) -> "Sites":
        """Pieces `first` up to, but not including, `last`."""
        span = slice(self.pieces[first], self.pieces[last])
        columns = (column[span] for column in self[:-1])
        return Sites._make([*columns, self.pieces[first : last + 1] - self.pieces[first]])


@dataclass(frozen=True, eq=False)
class Durations:
    """Scores of the lengths from `shortest` on; beyond the table, a straight line or nothing.

    A site costs time for each predecessor within the table's reach. The tail costs one step
    in all, unless `earliest` cuts it short.
    """

    shortest: int
    scores: NDArray[np.float64]
    tail_slope: float | None = None


class Link(NamedTuple):
    source: int
    target: int
    durations: Durations
    score: float = 0.0


class LinkTable(NamedTuple):
    """A grammar as kernels read it. Links are sorted by target."""

    first_link: NDArray[np.int64]  # for each target kind, and one past the last
    source: NDArray[np.int64]
    score: NDArray[np.float64]
    shortest: NDArray[np.int64]
    longest: NDArray[np.int64]  # the last length in the link's table
    first_slot: NDArray[np.int64]  # in `durations`; the slot after the table is the tail's
    has_tail: NDArray[np.bool_]
    durations: NDArray[np.float64]
    tail_slope: NDArray[np.float64]  # for each source kind; NaN if it has no tail


class Grammar:
    """The allowed segments between kinds of site, numbered from 0 up to `kinds`."""

    def __init__(self, links: Sequence[Link], kinds: int) -> None:
        self.links = tuple(links)
        self.order = np.argsort([link.target for link in links], kind="stable")
        ordered = [links[index] for index in self.order]
        tables = list(dict.fromkeys(link.durations for link in links))
        slots = np.cumsum([0, *(len(table.scores) + 1 for table in tables)])
        self.slots = {table: slice(*slots[i : i + 2]) for i, table in enumerate(tables)}
        slopes = np.full(kinds, np.nan)
        for source, _, durations, _ in links:
            if durations.tail_slope is not None:
                if durations.shortest + len(durations.scores) < 0:
                    raise ValueError("a tail cannot hold overlaps")
                if not np.isnan(slopes[source]) and slopes[source] != durations.tail_slope:
                    raise ValueError("links from one kind of site must share their tail slope")
                slopes[source] = durations.tail_slope
        used = [link.durations for link in ordered]
        self.table = LinkTable(
            first_link=np.searchsorted([link.target for link in ordered], np.arange(kinds + 1)),
            source=np.array([link.source for link in ordered], np.int64),
            score=np.array([link.score for link in ordered], np.float64),
            shortest=np.array([table.shortest for table in used], np.int64),
            longest=np.array([table.shortest + len(table.scores) - 1 for table in used], np.int64),
            first_slot=np.array([self.slots[table].start for table in used], np.int64),
            has_tail=np.array([table.tail_slope is not None for table in used], np.bool_),
            durations=np.concatenate(
                [np.append(table.scores, table.scores[-1]) for table in tables], dtype=np.float64
            ),
            tail_slope=slopes,
        )
