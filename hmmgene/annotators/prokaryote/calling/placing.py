"""From positions in a layout back to positions in contigs."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates
from hmmgene.compute.arrays import Indices
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.layout import Layout


class Placed(NamedTuple):
    contig: Indices
    start: Indices
    end: Indices
    reverse: NDArray[np.bool_]
    valid: NDArray[np.bool_]  # False for the copies in a circle's flanks


def placed(contigs: Contigs, layout: Layout, found: Candidates) -> Placed:
    left, right, reverse = found.forward_span(layout)
    stop, contig = np.where(reverse, left, right - 1), layout.contig[found.piece]
    length = contigs.lengths[contig]
    in_core = (layout.core_starts[found.piece] <= stop) & (stop < layout.core_ends[found.piece])
    start = (left + layout.shift[found.piece]) % length
    return Placed(contig, start, start + right - left, reverse, in_core & (right - left <= length))
