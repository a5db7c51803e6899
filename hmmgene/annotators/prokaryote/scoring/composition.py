"""Which composition classes suit a piece, judged from its DNA before any gene is known."""

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import strand_bounds
from hmmgene.annotators.prokaryote.scoring.content import Table, span_fit
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.sequence.layout import Layout

_STRETCHES, _STRETCH = 32, 900  # a long piece is judged by so many stretches of so many bases
# Long pieces hold foreign genes, so they must not rule the other classes out: a piece counts for
# at most this many bases, and no class has a lower log-weight than this.
_TEMPERING_BASES, _LEAST_PRIOR = 2000, -8.0
# A piece this short holds only a gene or two, so a block of classes this far behind is skipped.
_SHORT_PIECE, _SKIPPED_BELOW = 2000, -4.0


@kernel
def class_fits(layout: Layout, pieces: Indices, table: Table) -> Weights:
    """Log-likelihoods as (all pieces, classes), for `pieces` only, averaged over both strands."""
    blocks = len(table)
    fits = np.zeros((len(layout.starts), blocks * lanes.WIDTH), np.float32)
    for block in range(blocks):
        for piece in pieces:
            total = lanes.spread(0.0)
            for reverse in (False, True):
                first, last = strand_bounds(layout, piece, reverse)
                if last - first <= _STRETCHES * _STRETCH:
                    total += span_fit(layout.codons, table, block, 0, first, last)
                    continue
                step = (last - first) // _STRETCHES
                for start in range(first, first + _STRETCHES * step, step):
                    fit = span_fit(layout.codons, table, block, 0, start, start + _STRETCH)
                    total += fit * (step / _STRETCH)
            lanes.store(fits, piece * blocks + block, total * 0.5)
    return fits


def class_priors(layout: Layout, pieces: Indices, table: Table) -> Weights:
    """The `priors` of `content`, from a table of how well each class predicts any DNA."""
    fits = class_fits(layout, pieces, table)
    _temper(layout.starts, layout.ends, fits)
    return fits


@kernel
def _temper(starts: Indices, ends: Indices, fits: Weights) -> None:
    blocks = fits.shape[1] // lanes.WIDTH
    for piece in range(len(fits)):
        length = ends[piece] - starts[piece]
        rows = range(piece * blocks, (piece + 1) * blocks)
        best = np.float32(-np.inf)
        for row in rows:
            best = max(best, lanes.largest(lanes.load(fits, row)))
        for row in rows:
            prior = (lanes.load(fits, row) - best) * (1 / (1 + length / _TEMPERING_BASES))
            if length < _SHORT_PIECE and lanes.largest(prior) < _SKIPPED_BELOW:
                lanes.store(fits, row, lanes.spread(-np.inf))
            else:
                lanes.store(fits, row, max(prior, _LEAST_PRIOR))
