"""The tables, counted from examples."""

from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.learning.examples import Example, known_exons
from hmmgene.annotators.eukaryote.sequence.layout import HEXAMERS, Layout
from hmmgene.annotators.eukaryote.tables import content, lengths, signals
from hmmgene.annotators.eukaryote.tables.signals import ACCEPTOR, START, STOP
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.sequence.dna import UNKNOWN
from hmmgene.sequence.intervals import Intervals, as_intervals, complement, overlapping

_MOST_BRANCH_WINDOWS = 4000
_CLASS_QUANTILES = 0.12, 0.37, 0.63, 0.88
_FEWEST_EXONS_FOR_CLASSES, _GC_STEP, _EXAMPLES_FOR_CLASSES = 100, 97, 24
_PRIOR_EXON_TYPES = np.array([1, 2, 2, 4])  # as if three genes had been seen already
_PRIOR_PHASES = 10
_NO_TYPE = -1  # of an exon that runs off its piece

# The regions that have chains of their own, in bases from their signals.
_IN_SIGNAL, _IN_SPLICE_SITE, _IN_ACCEPTOR = 3, 6, 4
_HEAD, _TAIL, _LEADER, _PROMOTER, _TRAILER = 100, 60, 120, 500, 250


class Counts(NamedTuple):
    hexamers: Floats  # by GC class and column
    triplets: Floats  # by signal and offset
    lengths: Floats  # by kind of segment
    phases: Floats
    branch_windows: NDArray[np.uint16]


class Prior(NamedTuple):
    """What is expected before anything has been counted."""

    coding: Floats
    triplets: Floats
    lengths: Floats

    @classmethod
    def like(cls, tables: Tables) -> "Prior":
        return cls(tables.coding.astype(float), tables.triplets, tables.lengths)

    @classmethod
    def flat(cls) -> "Prior":
        triplets = np.full((len(signals.SIGNAL_NAMES), signals.WIDEST, 64), 1e-4)
        return cls(np.ones((content.FRAMES, HEXAMERS)), triplets, lengths.broad_lengths())


def gc_bounds(examples: Sequence[Example]) -> Indices:
    """Classes that share the coding exons, or else the bases, about equally."""
    of_exons, of_bases = [], []
    for example in examples[:: len(examples) // _EXAMPLES_FOR_CLASSES + 1]:
        layout = example.laid_out()
        exons = known_exons(example.genes)
        of_exons.append(layout.gc[exons.on_own_strands(layout)[0][:, 0]])
        of_bases.append(layout.gc[::_GC_STEP][layout.strands.bases[::_GC_STEP] < UNKNOWN])
    seen = np.concatenate(of_exons)
    if len(seen) < _FEWEST_EXONS_FOR_CLASSES:
        seen = np.concatenate([*of_bases, [50]])
    return np.rint(np.quantile(seen, _CLASS_QUANTILES) + 0.5).astype(np.int64)


def count(examples: Iterable[Example], bounds: Indices) -> Counts:
    """Each gene counts with its longest isoform."""
    hexamers = np.zeros((content.GC_CLASSES, content.BACKGROUND + 1, HEXAMERS))
    triplets = np.zeros((len(signals.SIGNAL_NAMES), signals.WIDEST, 64))
    sizes, phases = np.zeros((lengths.KINDS, len(lengths.GRID))), np.zeros(3)
    windows = [np.zeros((0, signals.BRANCH_PLACES), np.uint16)]
    for example in examples:
        layout = example.laid_out()
        exons = known_exons(example.genes)
        spans, frame = exons.on_own_strands(layout)
        is_cut = signals.is_spliced(exons.signals) & layout.is_piece_edge(spans)
        sites = [spans[(exons.signals == signal) & ~is_cut] for signal in range(len(triplets))]
        is_joined = np.diff(exons.transcript) == 0
        introns = np.column_stack([spans[:-1, 1], spans[1:, 0]])[is_joined]
        unclear = example.unclear + layout.shift_from_source(example.unclear[:, :1])

        regions = _regions(layout, spans, frame, introns, sites[START], sites[STOP], unclear)
        content.count_hexamers(layout, content.gc_classes(bounds), regions, hexamers)
        triplets += [signals.count_triplets(layout, *of_signal) for of_signal in enumerate(sites)]
        windows.append(signals.branch_windows(layout, sites[ACCEPTOR]))
        phases += np.bincount((introns[:, 0] - frame[:-1][is_joined]) % 3, minlength=3)
        types = np.where(is_cut.any(1), _NO_TYPE, signals.exon_types(*exons.signals.T))
        of_exons = [np.diff(spans)[types == kind, 0] for kind in range(lengths.INTRON)]
        seen = *of_exons, introns[:, 1] - introns[:, 0], *_gaps(example)
        sizes += [lengths.count_lengths(of_kind) for of_kind in seen]
    return Counts(hexamers, triplets, sizes, phases, np.concatenate(windows))


def _gaps(example: Example) -> list[Indices]:
    """The distances between tandem, between convergent and between divergent neighbours."""
    neighbours = list(pairwise(example.genes))
    gaps = as_intervals([(a.isoforms[0][-1, 1], b.isoforms[0][0, 0]) for a, b in neighbours])
    kinds = np.array([0 if a.reverse == b.reverse else 1 + a.reverse for a, b in neighbours])
    stretches = np.searchsorted(example.contigs.offsets, gaps - [1, 0], side="right")
    is_known = (stretches[:, 0] == stretches[:, 1]) & ~overlapping(
        gaps[:, 0], gaps[:, 1], example.unclear
    )
    return [np.diff(gaps)[is_known & (kinds == kind), 0] for kind in range(3)]


def _regions(
    layout: Layout,
    spans: Intervals,
    frame: Indices,
    introns: Intervals,
    starts: Indices,
    stops: Indices,
    unclear: Intervals,
) -> Indices:
    """Rows of a start, an end and a column, for `content.count_hexamers`."""
    donors, acceptors = introns.T
    taken = np.concatenate([spans, unclear])
    rest = complement(np.concatenate([taken, layout.size - taken[:, ::-1]]), 0, layout.size)
    middles = (donors + acceptors) // 2
    regions: list[tuple[Indices, Indices, Indices | int]] = [
        (spans[:, 0] + _IN_SIGNAL, spans[:, 1] - _IN_SIGNAL, (spans[:, 0] - frame) % 3),
        (donors + _IN_SPLICE_SITE, acceptors - _IN_SPLICE_SITE, content.INTRON),
        (donors + _IN_SPLICE_SITE, np.minimum(donors + _HEAD, middles), content.INTRON_HEAD),
        (np.maximum(acceptors - _TAIL, middles), acceptors - _IN_ACCEPTOR, content.INTRON_TAIL),
        (starts - _LEADER, starts, content.LEADER),
        (starts - _PROMOTER, starts - _LEADER, content.PROMOTER),
        (stops + _IN_SIGNAL, stops + _TRAILER, content.TRAILER),
        (rest[:, 0], rest[:, 1], content.BACKGROUND),
    ]
    return np.concatenate([np.column_stack(np.broadcast_arrays(*region)) for region in regions])


def total(parts: Sequence[Counts]) -> Counts:
    *sums, windows = zip(*parts, strict=True)
    return Counts._make([*(np.sum(part, axis=0) for part in sums), np.concatenate(windows)])


def tetramers(hexamers: Floats) -> Floats:
    """Of the whole sequence on both strands, as (GC classes, 256)."""
    words = hexamers.reshape(*hexamers.shape[:2], -1, 4, 4, 4, 4).sum(2)
    coding = words[:, : content.FRAMES].sum(1)
    opposite = coding[:, ::-1, ::-1, ::-1, ::-1].transpose(0, 4, 3, 2, 1)
    return (words[:, content.BACKGROUND] + coding + opposite).reshape(len(words), -1) + 1


def estimate(counts: Counts, bounds: Indices, prior: Prior) -> Tables:
    coding, odds = content.estimate_content(counts.hexamers, prior.coding)
    background = counts.hexamers[:, content.BACKGROUND].reshape(-1, 64).sum(0)
    windows = counts.branch_windows[:: len(counts.branch_windows) // _MOST_BRANCH_WINDOWS + 1]
    types = counts.lengths[: lengths.INTRON].sum(1) + _PRIOR_EXON_TYPES
    phases = counts.phases + _PRIOR_PHASES
    return Tables(
        bounds,
        odds,
        tetramers(counts.hexamers),
        coding.astype(np.float32),
        *signals.estimate_signals(counts.triplets, prior.triplets, background),
        *signals.estimate_branch(windows),
        lengths.estimate_lengths(counts.lengths, prior.lengths),
        types / types[: lengths.TERMINAL].sum(),
        phases / phases.sum(),
    )
