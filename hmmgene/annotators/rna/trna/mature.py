"""A folded tRNA as the cell uses it."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.rna.trna.cloverleaf import Cloverleaf
from hmmgene.annotators.rna.trna.grammar import ACCEPTOR_TAIL, ANTICODON_OFFSET, ARM_LENGTH, Grammar
from hmmgene.compute.arrays import Indices
from hmmgene.features import Span
from hmmgene.sequence.dna import Bases, decode


class MatureTrna(NamedTuple):
    """A tRNA without its introns."""

    positions: Indices  # (length,): of its bases in the layout
    bases: Bases
    introns: tuple[Span, ...]
    d_start: int  # offsets in `bases`
    anticodon_start: int  # of the arm
    t_start: int
    t_end: int

    @property
    def anticodon_offsets(self) -> slice:
        first = self.anticodon_start + ANTICODON_OFFSET
        return slice(first, first + 3)

    @property
    def anticodon(self) -> str:
        return decode(self.bases[self.anticodon_offsets])


def mature_trna(bases: Bases, fold: Cloverleaf, grammar: Grammar) -> MatureTrna:
    def length(variant: int) -> int:
        return int(grammar.first_column[variant + 1] - grammar.first_column[variant])

    introns = sorted(Span(*span) for span in (fold.loop_intron, fold.other_intron) if span[1])
    positions = np.arange(fold.start, fold.end)
    for start, end in introns:
        positions = positions[(positions < start) | (positions >= end)]
    d_start = (length(fold.acceptor) - ACCEPTOR_TAIL) // 2
    anticodon_start = d_start + length(fold.d_arm)
    t_start = anticodon_start + ARM_LENGTH + length(fold.variable_loop)
    offsets = d_start, anticodon_start, t_start, t_start + length(fold.t_arm)
    return MatureTrna(positions, bases[positions], tuple(introns), *offsets)
