"""The rows of a track in either format, block by block and checked."""

from collections.abc import Iterator
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np

from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.errors import InputError
from hmmgene.io.text import open_text
from hmmgene.io.tracks import columns
from hmmgene.io.tracks.bigwig import Intervals, open_bigwig
from hmmgene.io.tracks.dialects import Dialect

MAX_POSITION = 2**36  # far beyond the longest known chromosome
MAX_VALUE = 1e15  # counts stay exact, and their squares finite
MAX_LINE = 1 << 16

_BLOCK_SIZE = 1 << 21  # characters
_BLOCK_ROWS = 1 << 16  # of a bigWig
_SPREADSHEET_ROWS = {"total", "totals", "subtotal", "sum", "mean", "average"}


class Block(NamedTuple):
    """Rows in the order of the file. The first `run_sizes[0]` are on `run_names[0]`, and so on."""

    run_names: list[str]
    run_sizes: Indices
    starts: Indices
    ends: Indices
    values: Floats  # (rows, columns); for methylation, the methylated and the total reads


def read_text(path: Path, source: str, dialect: Dialect, skipped_lines: int) -> Iterator[Block]:
    kinds, line = dialect.kinds(), skipped_lines + 1
    with open_text(path, source) as text:
        for _ in range(skipped_lines):
            text.readline()
        while block := _whole_lines(text):
            table = columns.parse_block(block, kinds)
            if table.outcome != columns.FINISHED:
                cause = _why_stopped(table, block, dialect)
                raise InputError(source, cause, line + table.line)
            if len(table.numbers):
                yield _interpret(table, block, dialect, source, line)
            line += table.line


def _whole_lines(text: IO[str]) -> bytes:
    """A line over the limit is cut, which leaves rows that are refused for their width."""
    block = text.read(_BLOCK_SIZE)
    if block and not block.endswith("\n"):
        block += text.readline(MAX_LINE).removesuffix("\n") + "\n"
    return block.encode()


def _why_stopped(table: columns.Table, block: bytes, dialect: Dialect) -> str:
    fields = block.split(b"\n")[table.line].decode().split()
    if table.outcome == columns.WRONG_WIDTH or table.column >= len(fields):
        cause = f"has {len(fields)} columns, but this {dialect.name} has {dialect.width}"
        return cause + "; write NA for a missing value" * (len(fields) < dialect.width)
    field = fields[table.column]
    advice = "; write decimals with a point, and no separators of thousands" * ("," in field)
    return (
        f"column {table.column + 1} of a {dialect.name} needs a number, not {field!r:.40}{advice}"
    )


def _interpret(
    table: columns.Table, block: bytes, dialect: Dialect, source: str, first_line: int
) -> Block:
    def require(is_right: Flags, cause: str) -> None:
        if not is_right.all():
            row = np.nonzero(~is_right)[0].min()
            raise InputError(source, cause, first_line + int(table.lines[row]))

    column = dict(zip(np.flatnonzero(dialect.kinds()).tolist(), table.numbers.T, strict=True))
    starts, ends = column[1] - dialect.is_one_based, column[dialect.end or 1]
    require(
        (starts >= 0) & (ends <= MAX_POSITION),
        f"positions must be numbers from 0 to {MAX_POSITION:,}",
    )
    require((starts == np.floor(starts)) & (ends == np.floor(ends)), "positions must be whole")
    require(starts < ends, "the row ends before it starts")

    values = np.column_stack([column[index] for index in dialect.values])
    require(~(abs(values) > MAX_VALUE), f"values are limited to {MAX_VALUE:g} in size")
    if dialect.reads:
        values[:, 0], values[:, 1] = dialect.reads(values[:, 0], values[:, 1])
        if np.isnan(values).any():
            values[np.isnan(values).any(axis=1)] = 0  # as a site without reads
        require(values == np.floor(values), "counts of reads must be whole numbers")
        is_possible = (values[:, 0] >= 0) & (values[:, 0] <= values[:, 1])
        require(is_possible, "the methylated reads must be from none to all of the reads")

    firsts = table.name_changes[:, 0]
    # R writes names in quotes.
    names = [
        block[start:end].decode().strip('"') or '""'
        for _, start, end in table.name_changes.tolist()
    ]
    sizes = np.diff(firsts, append=len(starts))
    for run in np.flatnonzero(sizes == 1).tolist():
        if names[run].lower().removesuffix(":") in _SPREADSHEET_ROWS:
            cause = f"{names[run]!r} is a spreadsheet's summary, not a contig; delete the row"
            raise InputError(source, cause, first_line + int(table.lines[firsts[run]]))
    kept: Flags | slice = slice(None)
    if dialect.only:
        kept = column[dialect.only[0]] == float(columns.word_code(dialect.only[1]))
        sizes = np.add.reduceat(kept, firsts, dtype=np.int64)
    return Block(names, sizes, starts[kept].astype(int), ends[kept].astype(int), values[kept])


def read_bigwig(path: Path, source: str) -> Iterator[Block]:
    names: list[str] = []
    parts: list[Intervals] = []
    rows = 0
    with open_bigwig(path, source) as bigwig:
        for name, intervals in bigwig.blocks():
            names.append(name)
            parts.append(intervals)
            if (rows := rows + len(intervals.starts)) >= _BLOCK_ROWS:
                yield _joined(names, parts, source)
                names, parts, rows = [], [], 0
    if rows:
        yield _joined(names, parts, source)


def _joined(names: list[str], parts: list[Intervals], source: str) -> Block:
    starts, ends, values = map(np.concatenate, zip(*parts, strict=True))
    if (starts >= ends).any() or ends.max() > MAX_POSITION:
        raise InputError(source, "this bigWig is damaged: an interval has impossible ends")
    if any(name.split() != [name] for name in set(names)):
        raise InputError(source, "has a contig whose name is empty or has white space")
    if (abs(values) > MAX_VALUE).any():
        raise InputError(source, f"has a value that is infinite, or over {MAX_VALUE:g} in size")
    sizes = np.array([len(part.starts) for part in parts])
    return Block(names, sizes, starts, ends, values[:, None])
