"""A batch's bases as the lines of FASTA, GenBank and EMBL files."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import kernel
from hmmgene.io.writers.digits import digit_count, write_number
from hmmgene.sequence.dna import Bases, Contigs

_LINE_BASES = 60
_LONGEST_LINE = 84  # in any style, with a position of 12 digits
_SPACE, _NEWLINE = b" \n"


class LineStyle(NamedTuple):
    letters: bytes  # for A, C, G, T and an unknown base
    group: int  # bases between spaces
    indent: int  # columns before the first base
    first_position_at: int  # the column where the number of the line's first base ends, or 0
    last_position_at: int  # the same for its last base


FASTA = LineStyle(b"ACGTN", _LINE_BASES, 0, 0, 0)
GENBANK = LineStyle(b"acgtn", 10, 10, 9, 0)
EMBL = LineStyle(b"acgtn", 10, 5, 0, 80)


def sequence_lines(contigs: Contigs, style: LineStyle) -> list[str]:
    """For each contig, its lines as one text."""
    line_count = len(contigs.bases) // _LINE_BASES + len(contigs)
    text = np.full(line_count * _LONGEST_LINE, _SPACE, np.uint8)
    letters = np.array(list(style.letters), np.uint8)
    bounds = _fill(contigs.bases, contigs.offsets, letters, *style[1:], text).tolist()
    whole = str(text.data[: bounds[-1]], "ascii")
    return [whole[start:end] for start, end in pairwise(bounds)]


def format_fasta(contigs: Contigs, headers: list[str]) -> str:
    records = zip(headers, sequence_lines(contigs, FASTA), strict=True)
    return "".join([f">{header}\n{lines}" for header, lines in records])


@kernel
def _fill(
    bases: Bases,
    offsets: Indices,
    letters: NDArray[np.uint8],
    group: int,
    indent: int,
    first_position_at: int,
    last_position_at: int,
    text: NDArray[np.uint8],
) -> Indices:
    """Write into `text`, which holds spaces. Returns the bounds between the contigs' texts."""
    bounds = np.zeros(len(offsets), np.int64)
    at = 0
    for contig in range(len(offsets) - 1):
        origin, end = offsets[contig], offsets[contig + 1]
        for first in range(origin, end, _LINE_BASES):
            line, last = at, min(first + _LINE_BASES, end)
            if first_position_at:
                position = first - origin + 1
                line += max(digit_count(position) - first_position_at, 0)  # past a gigabase
                write_number(text, line + first_position_at, position)
            at = line + indent
            for word in range(first, last, group):
                for base in bases[word : min(word + group, last)]:
                    text[at] = letters[base]
                    at += 1
                at += 1
            at -= 1
            if last_position_at:
                at = line + last_position_at
                write_number(text, at, last - origin)
            text[at] = _NEWLINE
            at += 1
        bounds[contig + 1] = at
    return bounds
