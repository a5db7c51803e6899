"""What the networks see of each candidate end and exon."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.candidates import Candidates, exon_types
from hmmgene.annotators.eukaryote.content import COLUMNS, UNIT, Sums
from hmmgene.annotators.eukaryote.ends import Ends
from hmmgene.annotators.eukaryote.signals import STOP
from hmmgene.annotators.eukaryote.strands import Scores, Strands
from hmmgene.compute.arrays import Flags, Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.compute.networks import Perceptron

_CONTEXT = np.array([-900, -350, -140, -60, -25, 0, 25, 60, 140, 350, 900])
_LETTERS = np.array([np.arange(first, first + 20) for first in (-11, -16, -7, -10)])
_NEIGHBOURHOOD = np.array([-15000, -4000, -800, -150, 0, 0, 150, 800, 4000, 15000])
_SIZE_KNOTS = np.log([10, 25, 50, 90, 150, 250, 450, 900])


@kernel
def _span_evidence(sums: Sums, edges: Indices, frames: Indices, out: Weights) -> None:
    """Between successive edges: the frame's score, its best rivals', and the other columns."""
    size = len(sums) - 1
    for row in range(len(edges)):
        own, second, third = frames[row], (frames[row] + 1) % 3, (frames[row] + 2) % 3
        for span in range(edges.shape[1] - 1):
            low, high, first = edges[row, span], edges[row, span + 1], span * COLUMNS
            scale = np.float32(1 / (UNIT * np.sqrt(high - low + 4)))
            for column in range(COLUMNS):
                out[row, first + column] = np.int32(sums[high, column] - sums[low, column]) * scale
            rival = max(out[row, first + second], out[row, first + third])
            opposite = np.int32(sums[size - low, 0] - sums[size - high, 0])
            for frame in range(1, 3):
                change = np.int32(sums[size - low, frame] - sums[size - high, frame])
                opposite = max(opposite, change)
            out[row, first] = out[row, first + own]
            out[row, first + 1], out[row, first + 2] = rival, opposite * scale


def _spans(sums: Sums, edges: Indices, frames: Indices, more: Sequence[NDArray]) -> Weights:
    extra = np.column_stack([column.astype(np.float32) for column in more])
    out = np.empty((len(edges), (edges.shape[1] - 1) * COLUMNS + extra.shape[1]), np.float32)
    out[:, -extra.shape[1] :] = extra
    _span_evidence(sums, edges, frames, out)
    return out


def _limits(strands: Strands, positions: Indices) -> tuple[Indices, Indices]:
    window = np.searchsorted(strands.starts, positions, side="right") - 1
    return strands.starts[window, None], strands.ends[window, None]


def at_edge(strands: Strands, ends: Ends) -> Flags:
    low, high = _limits(strands, ends.position)
    spliced = (ends.signal > 0) & (ends.signal < STOP)
    return spliced & ((ends.position == low[:, 0]) | (ends.position == high[:, 0]))


def end_evidence(strands: Strands, found: Candidates) -> Weights:
    ends = found.ends
    edges = np.clip(ends.position[:, None] + _CONTEXT, *_limits(strands, ends.position))
    letters = strands.bases[ends.position[:, None] + _LETTERS[ends.signal]]
    more = [
        ends.signal_score,
        np.eye(3)[(ends.position - ends.frame) % 3],
        np.log(ends.position - ends.orf_start + 10),
        np.log(ends.orf_end - ends.position + 10),
        found.gc_class,
        *(letters == base for base in range(4)),
    ]
    return _spans(found.sums, edges, ends.frame, more)


def end_scores(networks: Sequence[Perceptron], signal: Indices, evidence: Weights) -> Weights:
    scores = np.empty(len(signal), np.float32)
    for kind, network in enumerate(networks):
        scores[signal == kind] = network(evidence[signal == kind])
    return scores


def log_odds(probability: Scores) -> Scores:
    return np.log((probability + 1e-5) / (1 + 1e-5 - probability))


def exon_evidence(strands: Strands, found: Candidates) -> Weights:
    """All but the networks' scores of the ends, which `with_end_scores` adds."""
    ends, pairs = found.ends, np.column_stack([found.five, found.three])
    spans, frames = ends.position[pairs], ends.frame[found.five]
    sizes = np.log(spans[:, 1] - spans[:, 0])
    more = [
        np.eye(4)[exon_types(*ends.signal[pairs].T)],
        *(np.interp(sizes, _SIZE_KNOTS, unit) for unit in np.eye(len(_SIZE_KNOTS))),
        (spans - frames[:, None]) % 3 == 0,
        (spans[:, 1] - spans[:, 0]) % 3 == 0,
        ends.signal_score[pairs],
        np.arcsinh(found.exons.score / 10),
        np.minimum(found.exons.score, 60),
        log_odds(found.posterior),
        log_odds(found.end_posterior[pairs]),
        found.gc_class[found.five],
        _coding_nearby(strands, spans, found.posterior),
    ]
    return _spans(found.sums, spans, frames, more)


def _coding_nearby(strands: Strands, spans: Indices, posterior: Scores) -> Scores:
    """The exons that the first pass expects up- and downstream, on this strand and the other."""
    middles = spans.sum(1) // 2
    order = np.argsort(middles, kind="stable")
    # In fixed point, so that a difference does not depend on what came before.
    totals = np.cumsum(np.append(0, np.rint(posterior[order] * 4096).astype(np.int64)))
    edges = np.repeat(spans, len(_NEIGHBOURHOOD) // 2, axis=1) + _NEIGHBOURHOOD
    edges = np.clip(edges, *_limits(strands, middles))
    same, opposite = (
        np.diff(totals[np.searchsorted(middles[order], places.T).T])
        for places in (edges, strands.size - edges)
    )
    return np.log1p(np.hstack([same, -opposite]) / 2048)


def with_end_scores(evidence: Weights, five: Weights, three: Weights) -> Weights:
    scores = np.clip(np.column_stack([five, three]), -12, 12)
    initial, terminal = (
        evidence[:, COLUMNS : COLUMNS + 2].sum(1),
        evidence[:, [COLUMNS, COLUMNS + 2]],
    )
    outer = np.column_stack([initial, terminal.sum(1)])
    return np.hstack([evidence, scores * outer, scores * (1 - outer)])
