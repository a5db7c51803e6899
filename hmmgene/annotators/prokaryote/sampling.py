"""A bounded, even sample of an input of any size, to learn from."""

from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from hmmgene.sequence.dna import Bases, Contigs
from hmmgene.sequence.pieces import Mask, split

GENOME_WINDOW, METAGENOME_WINDOW = 50_000, 10_000

_PART = 1_000_000  # fixed, so that the thread count cannot change the order of a sum
_GOLDEN_RATIO = (5**0.5 - 1) / 2


def sample_windows(
    batches: Iterable[Contigs], circular: bool, mask: Mask | None, window: int, limit: int
) -> Contigs:
    """About `limit` bases or all there are, ordered so that every prefix is an even sample too."""
    keys, kept = np.empty(0), list[Bases]()
    seen, bar = 0, 1.0
    for batch in batches:
        pieces = split(batch, circular, mask, flank=0)
        counts = -((pieces.starts - pieces.ends) // window)
        piece = np.repeat(np.arange(len(counts)), counts)
        number = np.arange(len(piece))
        starts = pieces.starts[piece] + window * (number - (np.cumsum(counts) - counts)[piece])
        ends = np.minimum(starts + window, pieces.ends[piece])
        # Multiples of the golden ratio spread evenly, whatever the order or period of the input.
        fresh = (seen + number) * _GOLDEN_RATIO % 1
        seen += len(number)
        wanted = np.flatnonzero(fresh < bar)
        spans = zip(starts[wanted].tolist(), ends[wanted].tolist(), strict=True)
        kept += [pieces.bases[start:end].copy() for start, end in spans]
        keys = np.append(keys, fresh[wanted])
        order = np.argsort(keys)
        fitting = (
            np.searchsorted(np.cumsum(np.array([len(part) for part in kept])[order]), limit) + 1
        )
        if fitting < len(order):
            bar = keys[order[fitting]]
        keys, kept = keys[order[:fitting]], [kept[index] for index in order[:fitting].tolist()]
    kept = kept or [np.empty(0, np.uint8)]
    return Contigs.from_arrays([""] * len(kept), kept)


def in_parts(contigs: Contigs, limit: int | None = None) -> list[Contigs]:
    """Jobs for threads, from the fewest whole contigs that hold `limit` bases."""
    starts = contigs.offsets[:-1]
    starts = starts[: np.searchsorted(starts, limit)] if limit else starts
    cuts = np.flatnonzero(np.diff(starts // _PART)) + 1
    return [contigs.part(*bounds) for bounds in pairwise([0, *cuts, len(starts)])]
