"""Junctions and depth from a BAM file, sorted or not, in memory that only the genome sets.

pysam checks the file and reads its header. A Python object for each read would take five times as
long as `samtools view -c`, so a kernel reads the fixed fields and the CIGAR straight from the
decompressed records (SAM specification, section 4.2).
"""

import os
from collections.abc import Mapping
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.errors import InputError
from hmmgene.io.annotations.bed_rows import require_shared_contigs
from hmmgene.io.evidence.hints import (
    DEPTH_STEP,
    LONGEST_INTRON,
    MOST_DEPTH,
    MOST_READS,
    Coverage,
    EvidenceFile,
    Kind,
    depth_points,
    hint_table,
)
from hmmgene.io.pipes import rereadable
from hmmgene.io.text import FilePath, open_binary

MAGIC = b"BAM\1"
LONGEST_RECORD = 1 << 26  # bytes; the longest reads take a tenth of this

_SHORTEST_ANCHOR = 8  # aligned bases on each side of a junction; fewer often match by chance
_BYTES_AT_ONCE = 1 << 20
_JUNCTIONS_AT_ONCE = 1 << 20
_LENGTH_BITS = LONGEST_INTRON.bit_length()

# Offsets in a record, which begins with its size.
_CONTIG, _POSITION, _NAME_SIZE, _CIGAR_SIZE, _FLAG, _NAME = 4, 8, 12, 16, 18, 36
_UNMAPPED, _REVERSE, _SECOND_OF_PAIR, _SECONDARY, _FAILED = 0x4, 0x10, 0x80, 0x100, 0x200
_SUPPLEMENTARY = 0x800
_MATCH, _DELETION, _INTRON, _SAME, _DIFFERENT = 0, 2, 3, 7, 8  # CIGAR's M, D, N, = and X

_USED, _NOT_ALIGNED, _NOT_PRIMARY, _ELSEWHERE = range(4)
_CAUSES = {
    _NOT_ALIGNED: "unmapped or failed reads",
    _NOT_PRIMARY: "secondary or supplementary alignments",
    _ELSEWHERE: "reads on other contigs",
}
_DAMAGED = -1

Bytes = NDArray[np.uint8]


class _Pileup(NamedTuple):
    """The header's contigs, laid end to end. One that the sample lacks has length 0."""

    lengths: Indices
    first_points: Indices  # of each contig in `depth`, and one past the last
    depth: Coverage
    fates: Indices  # how many records were used, or left out for each cause


def read_bam(path: FilePath, lengths: Mapping[str, int], sample: str) -> EvidenceFile:
    """`lengths` are those of the sample's contigs."""
    names = _contig_names(path)
    require_shared_contigs(path, names, sample, lengths)
    sizes = np.array([lengths.get(name, 0) for name in names], np.int64)
    first_points = np.append(0, np.cumsum(depth_points(sizes)))
    depth = np.zeros((2, first_points[-1]), np.uint16)
    pileup = _Pileup(sizes, first_points, depth, np.zeros(len(_CAUSES) + 1, np.int64))
    with open_binary(path) as stream:
        _skip_header(stream)
        keys, counts = _read_records(stream, pileup, path)

    file = EvidenceFile(path, "BAM", reads=int(pileup.fates[_USED]))
    file.left_out.update({cause: int(pileup.fates[fate]) for fate, cause in _CAUSES.items()})
    starts = keys >> _LENGTH_BITS + 1
    ends = starts + (keys >> 1 & (1 << _LENGTH_BITS) - 1)
    strands = np.where(keys & 1, -1, 1)
    junctions = hint_table(Kind.JUNCTION, starts, ends, strands, np.minimum(counts, MOST_READS))
    first_rows = np.searchsorted(starts, first_points * DEPTH_STEP)
    for index in np.flatnonzero(sizes).tolist():
        own = junctions[first_rows[index] : first_rows[index + 1]]
        own["start"] -= first_points[index] * DEPTH_STEP
        own["end"] -= first_points[index] * DEPTH_STEP
        file.hints[names[index]] = own
        file.coverage[names[index]] = depth[:, first_points[index] : first_points[index + 1]]
    return file


def _contig_names(path: FilePath) -> tuple[str, ...]:
    import pysam  # slow to import, and only BAM needs it

    verbosity = pysam.set_verbosity(0)  # htslib would print its own account of a fault
    try:
        with pysam.AlignmentFile(os.fspath(rereadable(path)), "rb", check_sq=False) as alignments:
            names = alignments.references
    except (OSError, ValueError) as error:
        raise InputError(path, f"the BAM file is damaged ({error})") from None
    finally:
        pysam.set_verbosity(verbosity)
    if not names:
        raise InputError(path, "the reads are not aligned; align them to the genome first")
    return names


def _skip_header(stream: IO[bytes]) -> None:
    def number() -> int:
        return int.from_bytes(stream.read(4), "little")

    stream.read(len(MAGIC))
    stream.read(number())  # the text
    for _ in range(number()):
        stream.read(number() + 4)  # a contig's name and its length


def _read_records(stream: IO[bytes], pileup: _Pileup, path: FilePath) -> tuple[Indices, Indices]:
    """Fills `pileup`, and returns the distinct junctions' sorted keys with their counts."""
    keys = counts = np.zeros(0, np.int64)
    pending: list[Indices] = []
    waiting, rest = 0, b""
    while block := stream.read(max(_BYTES_AT_ONCE, len(rest))):
        data = np.frombuffer(rest + block, np.uint8)
        found = np.empty(len(data) // 4, np.int64)  # a CIGAR operation takes four bytes
        consumed, junctions = _add_records(data, pileup, found)
        if consumed == _DAMAGED:
            raise InputError(path, f"the BAM file is damaged at record {pileup.fates.sum() + 1:,}")
        rest = data[consumed:].tobytes()
        pending.append(found[:junctions].copy())
        waiting += junctions
        if waiting > max(_JUNCTIONS_AT_ONCE, len(keys)):
            keys, counts = _tallied(keys, counts, pending)
            pending, waiting = [], 0
    if rest:
        raise InputError(path, "the BAM file is truncated")
    return _tallied(keys, counts, pending)


def _tallied(keys: Indices, counts: Indices, more: list[Indices]) -> tuple[Indices, Indices]:
    new_keys, new_counts = np.unique(np.concatenate([keys[:0], *more]), return_counts=True)
    merged, rows = np.unique(np.append(keys, new_keys), return_inverse=True)
    return merged, np.bincount(rows, np.append(counts, new_counts)).astype(np.int64)


@inline
def _uint16(data: Bytes, at: int) -> int:
    return int(np.int64(data[at]) | np.int64(data[at + 1]) << 8)


@inline
def _uint32(data: Bytes, at: int) -> int:
    return _uint16(data, at) | _uint16(data, at + 2) << 16


@kernel
def _add_records(data: Bytes, pileup: _Pileup, junctions: Indices) -> tuple[int, int]:
    """Returns the bytes in whole records, or _DAMAGED, and the number of junctions written."""
    at = written = 0
    while at + _NAME <= len(data):
        size = 4 + _uint32(data, at)
        cigar = at + _NAME + data[at + _NAME_SIZE]
        cigar_end = cigar + 4 * _uint16(data, at + _CIGAR_SIZE)
        if size > LONGEST_RECORD or cigar_end > at + size:
            return _DAMAGED, 0
        if at + size > len(data):
            break
        flag, contig = _uint16(data, at + _FLAG), _uint32(data, at + _CONTIG)
        if flag & (_UNMAPPED | _FAILED) or contig >= len(pileup.lengths):
            pileup.fates[_NOT_ALIGNED] += 1
        elif flag & (_SECONDARY | _SUPPLEMENTARY):
            pileup.fates[_NOT_PRIMARY] += 1
        elif pileup.lengths[contig] == 0:
            pileup.fates[_ELSEWHERE] += 1
        else:
            pileup.fates[_USED] += 1
            side = int((flag & _REVERSE > 0) != (flag & _SECOND_OF_PAIR > 0))
            origin = pileup.first_points[contig] * DEPTH_STEP
            start, limit = origin + _uint32(data, at + _POSITION), origin + pileup.lengths[contig]
            written = _add_alignment(
                data, cigar, cigar_end, start, limit, side, pileup.depth, junctions, written
            )
        at += size
    return at, written


@inline
def _add_alignment(
    data: Bytes,
    cigar: int,
    cigar_end: int,
    position: int,
    limit: int,
    side: int,
    depth: Coverage,
    junctions: Indices,
    written: int,
) -> int:
    """A junction's key holds its start, its length and the side, from the highest bits down."""
    aligned = passed = 0
    for at in range(cigar, cigar_end, 4):
        if data[at] & 15 in (_MATCH, _SAME, _DIFFERENT):
            aligned += _uint32(data, at) >> 4
    for at in range(cigar, cigar_end, 4):
        operation, length = data[at] & 15, _uint32(data, at) >> 4
        if operation == _INTRON:
            is_anchored = min(passed, aligned - passed) >= _SHORTEST_ANCHOR
            if is_anchored and length <= LONGEST_INTRON and position < limit:
                junctions[written] = (position << _LENGTH_BITS | length) << 1 | side
                written += 1
            position += length
        elif operation in (_MATCH, _DELETION, _SAME, _DIFFERENT):
            first = (position + DEPTH_STEP - 1) // DEPTH_STEP
            last = (min(position + length, limit) + DEPTH_STEP - 1) // DEPTH_STEP
            for point in range(first, last):
                depth[side, point] = min(depth[side, point] + 1, MOST_DEPTH)
            passed += 0 if operation == _DELETION else length
            position += length
    return written
