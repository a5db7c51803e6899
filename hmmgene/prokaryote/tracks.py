"""Coding tracks: for each strand, the summed probability of the candidates that cover a base."""

from collections.abc import Sequence

import numpy as np

from hmmgene.dna import Contigs
from hmmgene.features import TRACK_STEPS, Track
from hmmgene.prokaryote.codes import Reading
from hmmgene.prokaryote.layout import Indices, Layout
from hmmgene.prokaryote.placing import placed

Spans = Indices  # rows of start and end in `Contigs.bases`, weight, and 1 for the reverse strand

_TRACK_UNIT = 1 << 24  # whole numbers, so that no rounding error passes from gene to gene


def coding_spans(contigs: Contigs, layout: Layout, readings: list[Reading]) -> Spans:
    spans = [np.empty((4, 0), np.int64)]
    for _, _, parse in readings:
        contig, start, end, reverse, valid = placed(contigs, layout, parse.found)
        weight = (parse.probability * _TRACK_UNIT).astype(np.int64)
        first, length = contigs.offsets[contig], contigs.lengths[contig]
        up_to_origin = np.array([first + start, first + np.minimum(end, length), weight, reverse])
        past_origin = np.array([first, first + end - length, weight, reverse])
        spans += [up_to_origin[:, valid], past_origin[:, valid & (end > length)]]
    return np.hstack(spans)


def coding_tracks(
    contigs: Contigs, parts: Sequence[Contigs], spans: Sequence[Spans]
) -> dict[str, Track]:
    """`parts` are the contigs in order, and `spans` are those of each part."""
    every = np.hstack(spans)
    origins = np.cumsum([0, *(len(part.bases) for part in parts[:-1])])
    every[:2] += np.repeat(origins, [part.shape[1] for part in spans])
    return {
        f"coding.{name}": _summed(contigs, *every[:3, every[3] == reverse])
        for reverse, name in enumerate(("forward", "reverse"))
    }


def _summed(contigs: Contigs, starts: Indices, ends: Indices, weights: Indices) -> Track:
    positions = np.concatenate([starts, ends, contigs.offsets])
    order = np.argsort(positions)
    heights = np.cumsum(np.concatenate([weights, -weights, 0 * contigs.offsets])[order])
    last = np.flatnonzero(np.diff(positions[order], append=-1))
    positions = positions[order[last]]
    steps = np.minimum(np.rint(heights[last] * (TRACK_STEPS / _TRACK_UNIT)), TRACK_STEPS)
    breaks = np.diff(steps, prepend=-1) != 0
    breaks[np.searchsorted(positions, contigs.offsets)] = True
    positions, steps = positions[breaks], steps[breaks]
    runs = np.flatnonzero(steps[:-1])
    return Track(positions[runs], positions[runs + 1], (steps[runs] / TRACK_STEPS).astype("f4"))
