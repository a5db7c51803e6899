"""The rows of a BED file. Coordinates are 0-based and half-open."""

import csv
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

import numpy as np

from hmmgene.errors import InputError
from hmmgene.io.text import FilePath, read_lines
from hmmgene.sequence.intervals import Intervals

Lines = Iterable[tuple[int, str]]  # given beside a path when that is a pipe, already read

MAX_POSITION = 10**12
_BED12_COLUMNS = 12
_NOT_A_ROW = re.compile(r'[\s",;]*(#|$)|"?(track|browser)($|\s+\D)')
_START_HEADING = re.compile("start|begin|from", re.IGNORECASE)
_GROUPED = re.compile(r"\d{1,3}([,' \u00a0\u202f]\d{3})+", re.ASCII)
# R writes 1e+05 and pandas 100.0. Three decimals are left out: 1.000 may be one or a thousand.
_DECIMAL = re.compile(r"\d{1,20}(\.0{1,2})?|\d(\.\d{1,20})?[eE]\+?\d{1,2}", re.ASCII)


class BedRow(NamedTuple):
    contig: str
    start: int
    end: int
    extra: list[str]  # the columns after the third: name, score, strand and so on
    line: int

    @property
    def name(self) -> str | None:
        return self.extra[0] if self.extra and self.extra[0] not in ("", ".") else None

    @property
    def strand(self) -> int:
        """1, -1, or 0 for none."""
        return {"+": 1, "-": -1}.get(self.extra[2], 0) if len(self.extra) > 2 else 0

    @property
    def has_blocks(self) -> bool:
        return len(self.extra) >= _BED12_COLUMNS - 3

    def blocks(self, source: FilePath) -> list[tuple[int, int]]:
        """The blocks of a BED12 row, from left to right. Any other row is one block."""
        if not self.has_blocks:
            return [(self.start, self.end)]
        sizes, offsets = self._numbers(11, source), self._numbers(12, source)
        if len(sizes) != len(offsets):
            raise InputError(source, "columns 11 and 12 must list the same blocks", self.line)
        starts = [self.start + offset for offset in offsets]
        return sorted((start, start + size) for start, size in zip(starts, sizes, strict=True))

    def thick_span(self, source: FilePath) -> tuple[int, int]:
        """The coding part of a BED12 row, and the whole of any other."""
        if not self.has_blocks:
            return self.start, self.end
        return self._numbers(7, source)[0], self._numbers(8, source)[0]

    def _numbers(self, column: int, source: FilePath) -> list[int]:
        words = self.extra[column - 4].strip(",").split(",")  # `extra` begins at column 4
        return [parse_position(word, source, self.line) for word in words]


def parse_position(text: str, source: FilePath, line: int) -> int:
    """A coordinate, also as spreadsheets and data frames write whole numbers."""
    if len(text) <= 12 and text.isdecimal():
        return int(text)
    digits = text.strip().strip('"')
    if _GROUPED.fullmatch(digits):
        digits = re.sub(r"\D", "", digits)
    if not _DECIMAL.fullmatch(digits) or (value := Decimal(digits)) != int(value):
        cause = f"{text[:40]!r} is not a position; write a whole number such as 1200"
        raise InputError(source, cause, line)
    if value > MAX_POSITION:
        raise InputError(source, f"position {text} is above the limit of {MAX_POSITION:,}", line)
    return int(value)


def read_bed_rows(path: FilePath, lines: Lines | None = None) -> Iterator[BedRow]:
    """Rows in file order. Columns may be separated by tabs, spaces, commas or semicolons."""
    is_first = True
    for line, text in read_lines(path) if lines is None else lines:
        if _NOT_A_ROW.match(text):
            continue
        columns = _split(text.rstrip())
        if len(columns) < 3 or not columns[0]:
            raise InputError(path, "not a BED row: it needs a contig, a start and an end", line)
        is_heading, is_first = is_first and _START_HEADING.search(columns[1]), False
        if is_heading:
            continue
        start, end = parse_position(columns[1], path, line), parse_position(columns[2], path, line)
        if start > end:
            raise InputError(path, f"start {start} is after end {end}", line)
        yield BedRow(columns[0], start, end, columns[3:], line)


def _split(text: str) -> list[str]:
    columns = text.split("\t")
    if len(columns) >= 3 and columns[1].isdecimal() and columns[2].isdecimal() and '"' not in text:
        return [column.strip() for column in columns]
    spaced = " ".join(text.split())
    for separator, row in (("\t", text), (";", spaced), (",", spaced), (" ", spaced)):
        try:
            columns = next(csv.reader([row], delimiter=separator, skipinitialspace=True))
        except csv.Error:
            continue
        columns = [column.strip() for column in columns]
        # A separator that first occurs in a later column leaves spaces in the contig's name.
        if len(columns) >= 3 and len(columns[0].split()) < 3:
            return columns
    return []


def read_bed(path: FilePath) -> dict[str, Intervals]:
    """Each contig's intervals, sorted. They may overlap."""
    return by_contig(row[:3] for row in read_bed_rows(path))


def by_contig(intervals: Iterable[tuple[str, int, int]]) -> dict[str, Intervals]:
    grouped = defaultdict(list)
    for contig, start, end in intervals:
        grouped[contig].append((start, end))
    return {contig: np.array(sorted(pairs), np.int64) for contig, pairs in grouped.items()}


def require_shared_contigs(
    source: FilePath, names: Collection[str], other_source: FilePath, other_names: Collection[str]
) -> None:
    """Refuse a file that names contigs, none of which the other file has."""
    if names and other_names and set(names).isdisjoint(other_names):
        ours, theirs = (", ".join(islice(group, 3)) for group in (names, other_names))
        cause = f"its contig names ({ours}) match none in {other_source} ({theirs})"
        raise InputError(source, cause)
