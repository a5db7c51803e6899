"""Runs of a posterior probability as bgzipped bedGraph, which tabix can index."""

import struct
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import inline, kernel
from hmmgene.features import TRACK_STEPS
from hmmgene.io.writers.bigwig import Runs
from hmmgene.io.writers.digits import digit_count, write_number

Text = NDArray[np.uint8]

_TAB, _NEWLINE = b"\t\n"
_VALUES = "".join(f"{step / TRACK_STEPS:g}\n" for step in range(TRACK_STEPS + 1)).encode()
_LONGEST_NUMBERS = 48  # bytes for two positions, a value and their separators

# BGZF (SAM specification, section 4.1) is a series of gzip members that each state their size.
_BLOCK_BYTES = 56_000  # of text; a block may have 64 kB, and the fastest coding can add an eighth
_BLOCK_HEADER = bytes.fromhex("1f8b08040000000000ff060042430200")
_BLOCK_FRAME = len(_BLOCK_HEADER) + 10  # bytes around the compressed data
_END_MARKER = _BLOCK_HEADER + bytes.fromhex("1b0003000000000000000000")


def write_bedgraph(path: Path, groups: Iterable[tuple[bytes, Runs]]) -> None:
    """Each group has its contigs' names, one on each line, and runs that number them from 0."""
    with open(path, "wb") as file:
        for names, runs in groups:
            text = _format_runs(names, runs).data
            for start in range(0, len(text), _BLOCK_BYTES):
                file.write(_bgzf_block(text[start : start + _BLOCK_BYTES]))
        file.write(_END_MARKER)


def _bgzf_block(text: memoryview) -> bytes:
    """Compressing is most of the work, and zlib-ng takes under half as long as Biopython's zlib."""
    from zlib_ng import zlib_ng

    data = zlib_ng.compress(text, level=1, wbits=-zlib_ng.MAX_WBITS)
    size = struct.pack("<H", len(data) + _BLOCK_FRAME - 1)
    return _BLOCK_HEADER + size + data + struct.pack("<II", zlib_ng.crc32(text), len(text))


def _format_runs(names: bytes, runs: Runs) -> Text:
    name_text, name_bounds = _lines(names)
    steps = np.rint(runs.values * TRACK_STEPS).astype(np.int64).clip(0, TRACK_STEPS)
    size = np.diff(name_bounds)[runs.contigs].sum() + _LONGEST_NUMBERS * len(steps)
    text = np.empty(size, np.uint8)
    end = _fill(name_text, name_bounds, *runs[:3], *_lines(_VALUES), steps, text)
    return text[:end]


def _lines(text: bytes) -> tuple[Text, Indices]:
    """The text as an array, and the bounds between its lines."""
    letters = np.frombuffer(bytearray(text), np.uint8)
    return letters, np.append(0, np.flatnonzero(letters == _NEWLINE) + 1)


@inline
def _copy_line(lines: Text, bounds: Indices, number: int, text: Text, at: int) -> int:
    for index in range(bounds[number], bounds[number + 1]):
        text[np.uint64(at)] = lines[np.uint64(index)]
        at += 1
    return at


@kernel
def _fill(
    names: Text,
    name_bounds: Indices,
    contigs: Indices,
    starts: Indices,
    ends: Indices,
    values: Text,
    value_bounds: Indices,
    steps: Indices,
    text: Text,
) -> int:
    """Write a row for each run, and return how much of `text` they take."""
    at = 0
    for run in range(len(starts)):
        at = _copy_line(names, name_bounds, contigs[run], text, at)
        text[at - 1] = _TAB
        for position in (starts[run], ends[run]):
            at += digit_count(position)
            write_number(text, at, position)
            text[at] = _TAB
            at += 1
        at = _copy_line(values, value_bounds, steps[run], text, at)
    return at
