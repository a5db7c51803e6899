"""Stretches of sequence with known genes, and the tables that are counted from them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote import content, lengths, signals
from hmmgene.annotators.eukaryote.candidates import exon_types
from hmmgene.annotators.eukaryote.model import Tables
from hmmgene.annotators.eukaryote.signals import ACCEPTOR, DONOR, START, STOP
from hmmgene.annotators.eukaryote.strands import HEXAMERS, Scores, Strands
from hmmgene.compute.arrays import Indices

_MOST_BRANCH_WINDOWS = 4000


class Structure(NamedTuple):
    """A complete gene's coding sequences, in forward coordinates."""

    reverse: bool
    isoforms: list[Indices]  # each has its exons' spans from left to right; the longest is first

    @property
    def span(self) -> tuple[int, int]:
        return min(i[0, 0] for i in self.isoforms), max(i[-1, 1] for i in self.isoforms)


class KnownExons(NamedTuple):
    """On their own strands, with each transcript's exons together and from 5' to 3'."""

    spans: Indices
    signals: Indices  # at the 5' and the 3' end
    frame: Indices


@dataclass
class Example:
    strands: Strands
    genes: list[Structure]  # from left to right, without overlaps
    # Forward spans that may or may not hold genes.
    unclear: Indices = field(default_factory=lambda: np.zeros((0, 2), np.int64))

    def exons(self, transcripts: Iterable[tuple[bool, Indices]]) -> KnownExons:
        parts = [self.strands.size - s[::-1, ::-1] if rev else s for rev, s in transcripts]
        spans = np.concatenate([np.zeros((0, 2), np.int64), *parts])
        counts = np.array([len(part) for part in parts], np.int64)
        firsts = np.cumsum(counts) - counts
        kinds = np.tile([ACCEPTOR, DONOR], (len(spans), 1))
        kinds[firsts, 0], kinds[firsts + counts - 1, 1] = START, STOP
        sizes = spans[:, 1] - spans[:, 0]
        before = np.cumsum(sizes) - sizes  # whole transcripts are whole codons
        return KnownExons(spans, kinds, (spans[:, 0] - before) % 3)

    def main_exons(self) -> KnownExons:
        return self.exons((gene.reverse, gene.isoforms[0]) for gene in self.genes)

    def all_exons(self) -> KnownExons:
        return self.exons((gene.reverse, i) for gene in self.genes for i in gene.isoforms)


class Tally(NamedTuple):
    hexamers: Scores  # by GC class and column
    triplets: Scores  # by signal and offset
    lengths: Scores
    phases: Scores
    branch_windows: NDArray[np.uint16]


class Prior(NamedTuple):
    """What other species have in common."""

    coding: Scores
    triplets: Scores
    lengths: Scores


def shared_prior(others: Sequence[Tables]) -> Prior:
    if not others:
        flat = np.full((4, signals.WIDEST, 64), 1e-4)
        return Prior(np.ones((3, HEXAMERS)), flat, lengths.broad_lengths())
    return Prior._make(np.mean([getattr(t, name) for t in others], 0) for name in Prior._fields)


def gc_bounds(examples: Sequence[Example]) -> Indices:
    """Classes that share the coding exons, or else the bases, about equally."""
    seen = np.concatenate([e.strands.gc[e.main_exons().spans[:, 0]] for e in examples])
    if len(seen) < 100:
        seen = np.concatenate(
            [e.strands.gc[::97][e.strands.gc[::97] > 0] for e in examples] + [[50]]
        )
    return np.rint(np.quantile(seen, [0.12, 0.37, 0.63, 0.88]) + 0.5).astype(np.int64)


def count(examples: Iterable[Example], bounds: Indices) -> Tally:
    hexamers = np.zeros((content.GC_CLASSES, content.BACKGROUND + 1, HEXAMERS))
    triplets = np.zeros((4, signals.WIDEST, 64))
    sizes, phases = np.zeros((lengths.KINDS, len(lengths.GRID))), np.zeros(3)
    windows = [np.zeros((0, signals.BRANCH_PLACES), np.uint16)]
    for example in examples:
        strands, exons = example.strands, example.main_exons()
        spans, kinds, frame = exons
        content.count_hexamers(
            strands, content.gc_classes(bounds), _regions(example, exons), hexamers
        )
        for signal in range(4):
            triplets[signal] += signals.count_triplets(strands, signal, spans[kinds == signal])
        acceptors, donors = spans[kinds == ACCEPTOR], spans[kinds == DONOR]
        windows.append(signals.branch_windows(strands, acceptors))
        phases += np.bincount((donors - frame[kinds[:, 1] == DONOR]) % 3, minlength=3)
        types = exon_types(*kinds.T)
        seen = [np.diff(spans)[types == kind, 0] for kind in range(lengths.INTRON)]
        sizes += [lengths.count_lengths(s) for s in (*seen, acceptors - donors, *_gaps(example))]
    return Tally(hexamers, triplets, sizes, phases, np.concatenate(windows))


def _gaps(example: Example) -> list[Indices]:
    """Between tandem, convergent and divergent neighbours."""
    found: list[list[int]] = [[], [], []]
    for left, right in pairwise(example.genes):
        gap = left.isoforms[0][-1, 1], right.isoforms[0][0, 0]
        same_window = np.ptp(np.searchsorted(example.strands.starts, gap, side="right")) == 0
        clear = not ((example.unclear[:, 0] < gap[1]) & (example.unclear[:, 1] > gap[0])).any()
        if same_window and clear:
            found[0 if left.reverse == right.reverse else 1 + left.reverse].append(gap[1] - gap[0])
    return [np.array(sizes, np.int64) for sizes in found]


def outside(spans: Indices, size: int) -> Indices:
    """The rest of [0, size)."""
    spans = spans[np.argsort(spans[:, 0])]
    reach = np.maximum.accumulate(spans[:, 1])
    return np.column_stack([np.append(0, reach), np.append(spans[:, 0], size)])


def _regions(example: Example, exons: KnownExons) -> Indices:
    spans, kinds, frame = exons
    starts, acceptors, donors, stops = (spans[kinds == signal] for signal in range(4))
    size, taken = example.strands.size, np.concatenate([spans, example.unclear])
    rest = outside(np.concatenate([taken, size - taken[:, ::-1]]), size)
    middles = (donors + acceptors) // 2
    regions: list[tuple[Indices, Indices, Indices | int]] = [
        (spans[:, 0] + 3, spans[:, 1] - 3, (spans[:, 0] - frame) % 3),
        (donors + 6, acceptors - 6, content.INTRON),
        (donors + 6, np.minimum(donors + 100, middles), content.INTRON_HEAD),
        (np.maximum(acceptors - 60, middles), acceptors - 4, content.INTRON_TAIL),
        (starts - 120, starts, content.LEADER),
        (starts - 500, starts - 120, content.PROMOTER),
        (stops + 3, stops + 250, content.TRAILER),
        (rest[:, 0], rest[:, 1], content.BACKGROUND),
    ]
    return np.concatenate([np.column_stack(np.broadcast_arrays(*region)) for region in regions])


def _tetramers(hexamers: Scores) -> Scores:
    """Of the whole sequence on both strands, by GC class."""
    words = hexamers.reshape(*hexamers.shape[:2], -1, 4, 4, 4, 4).sum(2)
    coding = words[:, :3].sum(1)
    opposite = coding[:, ::-1, ::-1, ::-1, ::-1].transpose(0, 4, 3, 2, 1)
    return (words[:, content.BACKGROUND] + coding + opposite).reshape(-1, 256) + 1


def estimate(tallies: Sequence[Tally], bounds: Indices, prior: Prior) -> Tables:
    hexamers, triplets, sizes, phases = (np.sum(p, 0) for p in list(zip(*tallies, strict=True))[:4])
    windows = np.concatenate([tally.branch_windows for tally in tallies])
    coding, odds = content.estimate_content(hexamers, prior.coding)
    background = hexamers[:, content.BACKGROUND].reshape(-1, 64).sum(0)
    types = sizes[: lengths.INTRON].sum(1) + np.array([1, 2, 2, 4])
    return Tables(
        bounds,
        odds,
        _tetramers(hexamers),
        coding.astype(np.float32),
        *signals.estimate_signals(triplets, prior.triplets, background),
        *signals.estimate_branch(windows[:: len(windows) // _MOST_BRANCH_WINDOWS + 1]),
        lengths.estimate_lengths(sizes, prior.lengths),
        types / types[: lengths.TERMINAL].sum(),
        (phases + 10) / (phases + 10).sum(),
    )
