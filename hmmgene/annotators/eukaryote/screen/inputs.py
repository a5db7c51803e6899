"""What the screen's networks see of each candidate end and exon."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.columns import NamedInputs
from hmmgene.annotators.eukaryote.decoding.posteriors import log_odds
from hmmgene.annotators.eukaryote.first_pass.candidates import SIDES, Proposal
from hmmgene.annotators.eukaryote.sequence.layout import Layout
from hmmgene.annotators.eukaryote.tables import lengths
from hmmgene.annotators.eukaryote.tables.content import COLUMNS, OTHER_COLUMN_NAMES, UNIT, Sums
from hmmgene.annotators.eukaryote.tables.signals import is_spliced
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import kernel

CONTENT = "frame", "rival_frame", "opposite_strand", *OTHER_COLUMN_NAMES
_AROUND_END = np.array([-900, -350, -140, -60, -25, 0, 25, 60, 140, 350, 900])
_LETTERS = 20
_LETTER_OFFSETS = np.array([-11, -16, -7, -10])[:, None] + np.arange(_LETTERS)  # by signal
_AROUND_EXON = np.array([-15000, -4000, -800, -150, 0, 0, 150, 800, 4000, 15000])
_LENGTH_KNOTS = [10, 25, 50, 90, 150, 250, 450, 900]
_SPAN_DAMPING = 4  # bases added to a span's length, so that an empty span scores 0
_ORF_DAMPING = 10
_LARGEST_SCORE, _LARGEST_END_SCORE = 60, 12
_FIXED_POINT = 4096


def span_labels(edges: Sequence[int] | Indices) -> list[str]:
    return [f"{low}..{high}" for low, high in pairwise(edges)]


def content_labels(spans: Sequence[str]) -> list[str]:
    return [f"{span}.{column}" for span in spans for column in CONTENT]


NEARBY = [f"{way}.{span}" for way in ("same", "opposite") for span in span_labels(_AROUND_EXON)]
END_INPUTS = NamedInputs(
    content=content_labels(span_labels(_AROUND_END)),
    signal_score=None,
    phase=range(3),
    log_open_frame=("before", "after"),
    gc_class=None,
    letter=[f"{base}{offset}" for base in "ACGT" for offset in range(_LETTERS)],
)
EXON_INPUTS = NamedInputs(
    content=CONTENT,
    type=lengths.EXON_TYPES,
    length_near=_LENGTH_KNOTS,
    at_codon_boundary=SIDES,
    whole_codons=None,
    signal_score=SIDES,
    soft_score=None,
    capped_score=None,
    log_odds=None,
    end_log_odds=SIDES,
    gc_class=None,
    exons_nearby=NEARBY,
    outer_end_score=SIDES,
    splice_site_score=SIDES,
)


def content_scores(sums: Sums, edges: Indices, frames: Indices) -> Weights:
    """The CONTENT of the spans between successive edges, over the root of their length.

    Shapes: edges (rows, spans + 1), frames (rows,); the result is (rows, spans * COLUMNS).
    """
    scores = np.empty((len(edges), (edges.shape[1] - 1) * COLUMNS), np.float32)
    _score_spans(sums, np.ascontiguousarray(edges), frames, scores)
    return scores


@kernel
def _score_spans(sums: Sums, edges: Indices, frames: Indices, scores: Weights) -> None:
    size = len(sums) - 1
    for row in range(len(edges)):
        own, second, third = frames[row], (frames[row] + 1) % 3, (frames[row] + 2) % 3
        for span in range(edges.shape[1] - 1):
            low, high = np.uint64(edges[row, span]), np.uint64(edges[row, span + 1])
            out = scores[row, span * COLUMNS : (span + 1) * COLUMNS]
            scale = np.float32(1 / (UNIT * np.sqrt(np.int64(high - low) + _SPAN_DAMPING)))
            for column in range(COLUMNS):
                out[column] = np.float32(np.int32(sums[high, column] - sums[low, column])) * scale
            mirror_low, mirror_high = np.uint64(size) - high, np.uint64(size) - low
            opposite = np.int32(sums[mirror_high, 0] - sums[mirror_low, 0])
            for frame in range(1, 3):
                opposite = max(
                    opposite, np.int32(sums[mirror_high, frame] - sums[mirror_low, frame])
                )
            out[0], out[1], out[2] = out[own], max(out[second], out[third]), opposite * scale


def end_inputs(layout: Layout, found: Proposal, gc_classes: NDArray[np.uint8]) -> Weights:
    ends = found.ends
    at = ends.position[:, None]
    edges = np.clip(at + _AROUND_END, *layout.window_limits(ends.position))
    letters = layout.strands.bases[at + _LETTER_OFFSETS[ends.signal]]
    open_frame = np.column_stack([ends.position - ends.orf_start, ends.orf_end - ends.position])
    return END_INPUTS.matrix(
        content=content_scores(found.sums, edges, ends.frame),
        signal_score=ends.signal_score,
        phase=np.eye(3)[(ends.position - ends.frame) % 3],
        log_open_frame=np.log(open_frame + _ORF_DAMPING),
        gc_class=gc_classes[layout.gc[ends.position]],
        letter=np.hstack([letters == base for base in range(4)]),
    )


def exon_inputs(layout: Layout, found: Proposal, gc_classes: NDArray[np.uint8]) -> Weights:
    """All but the scores of the ends, which `set_end_scores` fills in."""
    ends, pairs = found.ends, found.pairs
    spans, frames = ends.position[pairs], ends.frame[pairs[:, 0]]
    sizes, knots = spans[:, 1] - spans[:, 0], np.log(_LENGTH_KNOTS)
    knot = np.interp(np.log(sizes), knots, np.arange(len(knots)))
    return EXON_INPUTS.matrix(
        content=content_scores(found.sums, spans, frames),
        type=np.eye(len(lengths.EXON_TYPES))[found.types],
        length_near=np.maximum(1 - np.abs(knot[:, None] - np.arange(len(knots))), 0),
        at_codon_boundary=(spans - frames[:, None]) % 3 == 0,
        whole_codons=sizes % 3 == 0,
        signal_score=ends.signal_score[pairs],
        soft_score=np.arcsinh(found.score / 10),
        capped_score=np.minimum(found.score, _LARGEST_SCORE),
        log_odds=log_odds(found.posterior),
        end_log_odds=log_odds(found.end_posterior)[pairs],
        gc_class=gc_classes[layout.gc[spans[:, 0]]],
        exons_nearby=expected_nearby(layout, spans, found.posterior),
        outer_end_score=np.zeros(pairs.shape),
        splice_site_score=np.zeros(pairs.shape),
    )


def set_end_scores(inputs: Weights, signals: Indices, scores: Weights) -> None:
    """`signals` and `scores` are those of each exon's ends, as (exons, 2)."""
    scores, spliced = np.clip(scores, -_LARGEST_END_SCORE, _LARGEST_END_SCORE), is_spliced(signals)
    inputs[:, EXON_INPUTS["outer_end_score"]] = scores * ~spliced
    inputs[:, EXON_INPUTS["splice_site_score"]] = scores * spliced


def expected_nearby(layout: Layout, spans: Indices, weights: Floats) -> Weights:
    """The log of the exons' summed weights up- and downstream of each, as (exons, NEARBY)."""
    middles = (spans[:, 0] + spans[:, 1]) // 2
    order = np.argsort(middles, kind="stable")
    # In fixed point, so that a difference does not depend on what came before.
    totals = np.cumsum(np.append(0, np.rint(weights[order] * _FIXED_POINT).astype(np.int64)))
    # Sorted edges make the search fast.
    edges = np.repeat(spans[order], len(_AROUND_EXON) // 2, axis=1) + _AROUND_EXON
    edges = np.clip(edges, *layout.window_limits(middles[order])).T
    same = np.diff(totals[np.searchsorted(middles[order], edges)], axis=0)
    opposite = -np.diff(totals[np.searchsorted(middles[order], layout.size - edges)], axis=0)
    nearby = np.empty((len(spans), len(NEARBY)), np.float32)
    nearby[order] = np.vstack([same, opposite]).T
    return np.log1p(nearby * np.float32(2 / _FIXED_POINT))
