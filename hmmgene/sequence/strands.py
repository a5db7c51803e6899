"""Stretches of sequence as the gene finders read them: padded, on both strands, as codons.

    | pad | piece 0 | pad | piece 1 | pad || pad | piece 1 reversed | pad | piece 0 reversed | pad |

The second half is the reverse complement of the first: the span [a, b) on one strand is
[size - b, size - a) on the other. Every model therefore reads only from 5' to 3'. The padding
is unknown bases, so a window around a site needs no bounds check and never sees a neighbour.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Flags, Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import UNKNOWN, Bases
from hmmgene.sequence.genetic_codes import UNKNOWN_CODON
from hmmgene.sequence.pieces import copy_bases


class Strands(NamedTuple):
    bases: Bases  # (size,)
    codons: NDArray[np.uint8]  # (size,): the triplet that begins at each position
    starts: Indices  # (pieces,): on the forward strand, ascending
    ends: Indices

    @property
    def size(self) -> int:
        return len(self.bases)

    def bounds_on_both_strands(self) -> tuple[Indices, Indices]:
        """The starts and the ends of the pieces and then of their mirror images, ascending."""
        starts = np.append(self.starts, self.size - self.ends[::-1])
        ends = np.append(self.ends, self.size - self.starts[::-1])
        return starts, ends

    def oriented(self, spans: Indices, reverse: Flags | bool) -> Indices:
        """Forward spans, as (spans, 2), turned into spans on their own strand, or back."""
        return np.where(np.reshape(reverse, (-1, 1)), self.size - spans[:, ::-1], spans)

    def mirrored_values(self, values: NDArray[Any], starts: Indices) -> NDArray[Any]:
        """A value for each source base, as (size,), with zeros in the padding.

        `starts` are the pieces' positions in `values`, as they were given to `both_strands`.
        """
        forward = np.zeros(self.size // 2, values.dtype)
        for source, start, end in zip(starts, self.starts, self.ends, strict=True):
            forward[start:end] = values[source : source + end - start]
        return np.append(forward, forward[::-1])


def both_strands(source: Bases, starts: Indices, ends: Indices, padding: int) -> Strands:
    """Lay out the pieces `source[starts[i] : ends[i]]`. No window may be wider than `padding`."""
    # NumPy asks for huge pages, which a kernel's own arrays would not get.
    half = int((ends - starts).sum()) + padding * (len(starts) + 1)
    room = np.empty((2, 2 * half), np.uint8)
    strands = Strands(room[0], room[1], starts.copy(), ends.copy())
    _fill(source, padding, strands)
    return strands


@kernel
def _fill(source: Bases, padding: int, strands: Strands) -> None:
    """The pieces' bounds come in as positions in `source`, and go out as those in the layout."""
    bases, codons, starts, ends = strands
    half = len(bases) // 2
    forward, mirrored = bases[:half], bases[half:]
    position = 0
    for piece in range(len(starts) + 1):
        for offset in range(padding):
            forward[position + offset] = UNKNOWN
        position += padding
        if piece < len(starts):
            length = ends[piece] - starts[piece]
            copy_bases(source[starts[piece] :], forward[position:], length)
            starts[piece], ends[piece] = position, position + length
            position += length
    for index in range(half):
        base = forward[np.uint64(half - 1 - index)]
        mirrored[index] = base if base == UNKNOWN else base ^ 3
    # Shifted views let the compiler vectorise this loop.
    seconds, thirds = bases[1:], bases[2:]
    for index in range(len(thirds)):
        first, second, third = bases[index], seconds[index], thirds[index]
        known = (first | second | third) < UNKNOWN
        codons[index] = first * 16 + second * 4 + third if known else UNKNOWN_CODON
    codons[-2] = codons[-1] = UNKNOWN_CODON
