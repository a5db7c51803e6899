"""The rows of a GFF3 or GTF file, and their attributes."""

import functools
import re
from collections.abc import Callable, Collection, Iterator
from sys import intern
from typing import NamedTuple
from urllib.parse import unquote

from hmmgene.errors import InputError
from hmmgene.io.annotations.bed_rows import Lines, parse_position
from hmmgene.io.text import FilePath, read_lines

_SEQUENCE_REGION = re.compile(r"##sequence-region\s+(?P<name>\S+)\s+1\s+(?P<length>\d{1,12})\b")
_PRODIGAL_CONTIG = re.compile(
    r'# Sequence Data: seqnum=\d+;seqlen=(?P<length>\d{1,12});seqhdr="(?P<name>[^\s"]+)'
)
_STRANDS = {"+": 1, "-": -1, ".": 0, "?": 0, "1": 1, "+1": 1, "-1": -1}
# FlyBase places the bands of unassembled telomeres at negative positions.
_MAY_BEGIN_BEFORE_CONTIG = {"chromosome_band", "breakpoint", "chromosome_breakpoint"}
_PHASES = {"0": 0, "1": 1, "2": 2, ".": None}


class GffRow(NamedTuple):
    contig: str
    source: str
    type: str
    start: int  # 0-based, half-open
    end: int
    score: float | None
    strand: int  # 1, -1, or 0 for none
    phase: int | None
    attributes: str  # column 9 as written; see `attribute`
    line: int


class GffRows:
    """Iterates over a file's rows, and meanwhile notes what it says about its contigs."""

    def __init__(
        self,
        path: FilePath,
        skip: Collection[str] = (),
        lines: Lines | None = None,
        wanted: Callable[[str], bool] = lambda kind: True,
    ) -> None:
        self.path = path
        self.lines = read_lines(path) if lines is None else lines
        # Rows of other types are not parsed, so a flaw in one cannot cost the whole file.
        self._is_wanted = functools.cache(lambda kind: kind not in skip and wanted(_cell(kind)))
        self.lengths: dict[str, int] = {}
        self.circular: set[str] = set()

    def __iter__(self) -> Iterator[GffRow]:
        is_empty = True
        for line, text in self.lines:
            columns = text.split("\t", 8)
            if len(columns) < 9 or text[0] in '#"\t ':
                text = text.strip()
                if text.startswith("##FASTA") or (text.startswith(">") and not is_empty):
                    return
                if text.lstrip('"').startswith("#"):
                    self._note_length(text)
                    is_empty = False
                    continue
                if not text:
                    continue
                columns = self._untidy_columns(text, line)
            is_empty = False
            if not (self._is_wanted(columns[2]) or "Is_circular" in columns[8]):
                continue
            if columns[2] in _MAY_BEGIN_BEFORE_CONTIG and columns[3].startswith("-"):
                if columns[4].startswith("-"):
                    continue
                columns[3] = "1"
            yield self._row(columns, line)
        if is_empty:
            raise InputError(self.path, "the file is empty")

    def _note_length(self, comment: str) -> None:
        if match := _SEQUENCE_REGION.match(comment) or _PRODIGAL_CONTIG.match(comment):
            self.lengths[unquote(match["name"])] = int(match["length"])

    def _untidy_columns(self, text: str, line: int) -> list[str]:
        columns = text.split("\t", 8)
        if len(columns) < 8:
            columns = text.split(None, 8)  # an editor has turned the tabs into spaces
        if len(columns) < 8:
            cause = f"not a GFF3 or GTF row, which has 9 tab-separated columns: {text[:40]!r}"
            raise InputError(self.path, cause, line)
        return [*map(_cell, columns), ""][:9]

    def _row(self, columns: list[str], line: int) -> GffRow:
        contig, source, kind, first, last, score, strand, phase, attributes = columns
        if strand not in _STRANDS or phase not in _PHASES or " " in contig or " " in kind:
            contig, source, kind, first, last, score, strand, phase, _ = map(_cell, columns)
        start, end = parse_position(first, self.path, line), parse_position(last, self.path, line)
        if not 1 <= start <= end:
            cause = f"positions {start} to {end} must count from 1, with the smaller first"
            raise InputError(self.path, cause, line)
        if strand not in _STRANDS:
            raise InputError(self.path, f"strand {strand[:40]!r} is not +, - or .", line)
        if phase not in _PHASES:
            raise InputError(self.path, f"phase {phase[:40]!r} is not 0, 1, 2 or .", line)
        contig, attributes = unquote(contig), _cell(attributes).replace("\u00a0", " ")
        if "Is_circular=true" in attributes and start == 1:
            self.circular.add(contig)
            self.lengths[contig] = end
        value = None if score == "." else self._score(score, line)
        return GffRow(
            intern(contig), intern(source), intern(kind), start - 1, end, value,
            _STRANDS[strand], _PHASES[phase], attributes, line,
        )  # fmt: skip

    def _score(self, text: str, line: int) -> float | None:
        try:
            return None if _cell(text) in ("", ".") else float(_cell(text))
        except ValueError:
            raise InputError(self.path, f"score {text[:40]!r} is not a number", line) from None


def _cell(text: str) -> str:
    """Without the padding and the quotes that a spreadsheet adds."""
    text = text.strip()
    return text[1:-1].replace('""', '"') if text[:1] == '"' == text[-1] else text


@functools.cache
def _attribute_pattern(name: str) -> re.Pattern[str]:
    # The name comes before the test of what precedes it, so that the search can skip to it.
    key = f"{name}(?:(?<=^{name})|(?<=;{name})|(?<=; {name})|(?<=;  {name}))"
    return re.compile(key + r'(?:=([^;]*)| +"([^"]*)"| +([^;\s]+))')


def raw_attribute(attributes: str, name: str) -> str | None:
    """A value from column 9, as `name=value` or `name "value"`, still percent-encoded."""
    match = name in attributes and _attribute_pattern(name).search(attributes)
    return match[match.lastindex or 0].strip() if match else None


def attribute(attributes: str, name: str) -> str | None:
    value = raw_attribute(attributes, name)
    return value and unquote(value)
