"""From positions in a layout back to positions in contigs."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates, forward_span
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.layout import Layout


class Placed(NamedTuple):
    contig: Indices
    start: Indices
    end: Indices  # past the contig's length for a gene that crosses the origin
    reverse: Flags
    valid: Flags  # False for the copies in a circle's flanks


def placed(contigs: Contigs, layout: Layout, found: Candidates) -> Placed:
    return Placed(*_place(contigs.offsets, layout, found))


@kernel
def _place(offsets: Indices, layout: Layout, found: Candidates) -> tuple:
    count = len(found.end)
    contig, start, end = (
        np.empty(count, np.int64),
        np.empty(count, np.int64),
        np.empty(count, np.int64),
    )
    reverse, valid = np.empty(count, np.bool_), np.empty(count, np.bool_)
    for index, piece in enumerate(found.piece):
        left, right, reverse[index] = forward_span(
            found.start[index], found.end[index], len(layout.codons)
        )
        contig[index] = layout.contig[piece]
        length = offsets[contig[index] + 1] - offsets[contig[index]]
        start[index] = (left + layout.shift[piece]) % length
        end[index] = start[index] + right - left
        # Of a gene's copies, the one whose last base lies outside the flanks counts.
        last_base = left if reverse[index] else right - 1
        is_in_core = layout.core_starts[piece] <= last_base < layout.core_ends[piece]
        valid[index] = is_in_core and right - left <= length
    return contig, start, end, reverse, valid
