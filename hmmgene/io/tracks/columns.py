"""Splitting a block of text into a contig's name and numbers for each row, in one kernel."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import inline, kernel

Text = NDArray[np.uint8]

# What to make of a column.
IGNORED, NUMBER, WORD = range(3)
# Why parsing stopped.
FINISHED, NOT_A_NUMBER, WRONG_WIDTH = range(3)

_NEWLINE, _SPACE, _HASH, _COMMA, _PLUS, _MINUS, _POINT, _ZERO, _LOWER_E = b"\n #,+-.0e"
_LOWER_CASE_BIT = 32
_EXACT_DIGITS = 10**17  # one more digit still fits in 64 bits
_LARGEST_EXPONENT = 308
_POWERS_OF_TEN = 10.0 ** np.arange(_LARGEST_EXPONENT + 1)
_LONGEST_WORD = 7  # letters that fit in a code


def word_code(word: str) -> int:
    """A short word as a number, as WORD columns give it: in lower case, and up to any comma."""
    letters = word.encode().partition(b",")[0][:_LONGEST_WORD]
    return int.from_bytes(bytes(letter | _LOWER_CASE_BIT for letter in letters))


_MISSING = tuple(map(word_code, (".", "NA", "N/A", "NaN", "-NaN", "#N/A")))
_TRACK, _BROWSER = word_code("track"), word_code("browser")


class Table(NamedTuple):
    """The rows of a block. Lines are counted from 0."""

    numbers: Floats  # (rows, columns that are not ignored); NaN where a value is missing
    lines: Indices  # for each row
    name_changes: Indices  # for each run of one contig: its first row, its name's start and end
    outcome: int
    line: int  # where parsing stopped: the number of lines, if it finished
    column: int


def parse_block(block: bytes, kinds: Indices) -> Table:
    """`block` holds whole lines. `kinds` is IGNORED, NUMBER or WORD for each column."""
    text = np.frombuffer(bytearray(block), np.uint8)
    most = int(np.count_nonzero(text == _NEWLINE))
    numbers = np.empty((most, np.count_nonzero(kinds)))
    lines, changes = np.empty(most, np.int64), np.empty((most, 3), np.int64)
    rows, runs, *stop = _parse(text, kinds, numbers, lines, changes)
    return Table(numbers[:rows], lines[:rows], changes[:runs], *stop)


@kernel
def _parse(
    text: Text, kinds: Indices, numbers: Floats, lines: Indices, changes: Indices
) -> tuple[int, int, int, int, int]:
    """Returns the counts of rows and of runs of one contig, then the outcome, line and column."""
    at = line = rows = runs = 0
    while at < len(text):
        start = _skip_blanks(text, at)
        at = _field_end(text, start)
        is_same_contig = runs > 0 and _equal(text, start, at, changes, runs - 1)
        if not is_same_contig and _is_remark(text, start, at):
            while _byte(text, at) != _NEWLINE:
                at += 1
            at, line = at + 1, line + 1
            continue
        if not is_same_contig:
            changes[runs, 0], changes[runs, 1], changes[runs, 2] = rows, start, at
            runs += 1
        slot = 0
        for column in range(1, len(kinds)):
            start = _skip_blanks(text, at)
            if _byte(text, start) == _NEWLINE:
                return rows, runs, WRONG_WIDTH, line, column
            if kinds[column] == NUMBER:
                at, value = _number(text, start)
                if abs(value) == np.inf:
                    return rows, runs, NOT_A_NUMBER, line, column
            else:
                at = _field_end(text, start)
                value = float(_word(text, start, at)) if kinds[column] == WORD else 0.0
            if kinds[column] != IGNORED:
                numbers[np.uint64(rows), np.uint64(slot)] = value
                slot += 1
        at = _skip_blanks(text, at)
        if _byte(text, at) != _NEWLINE:
            return rows, runs, WRONG_WIDTH, line, len(kinds)
        lines[rows] = line
        at, line, rows = at + 1, line + 1, rows + 1
    return rows, runs, FINISHED, line, 0


@inline
def _byte(text: Text, at: int) -> int:
    """An unsigned index spares the test for a negative one."""
    return np.int64(text[np.uint64(at)])  # type: ignore[return-value]


@inline
def _skip_blanks(text: Text, at: int) -> int:
    while _byte(text, at) <= _SPACE and _byte(text, at) != _NEWLINE:
        at += 1
    return at


@inline
def _field_end(text: Text, at: int) -> int:
    while _byte(text, at) > _SPACE:
        at += 1
    return at


@inline
def _equal(text: Text, start: int, end: int, changes: Indices, run: int) -> bool:
    """Whether a field is the name of that run's contig."""
    other = changes[run, 1]
    if end - start != changes[run, 2] - other:
        return False
    differences = 0
    for offset in range(end - start):
        differences |= _byte(text, start + offset) ^ _byte(text, other + offset)
    return differences == 0


@inline
def _is_remark(text: Text, start: int, end: int) -> bool:
    """Whether a line that opens with this field is blank, a comment or meant for a browser."""
    if start == end or _byte(text, start) == _HASH:
        return True
    word = _word(text, start, end)
    return end - start <= _LONGEST_WORD and (word == _TRACK or word == _BROWSER)  # noqa: SIM109


@inline
def _word(text: Text, start: int, end: int) -> int:
    code = 0
    for at in range(start, min(end, start + _LONGEST_WORD)):
        if _byte(text, at) == _COMMA:
            break
        code = code * 256 + (_byte(text, at) | _LOWER_CASE_BIT)
    return code


@inline
def _is_digit(text: Text, at: int) -> bool:
    return 0 <= _byte(text, at) - _ZERO <= 9


@inline
def _sign(text: Text, at: int) -> tuple[int, int]:
    """Where the digits begin, and 1 or -1."""
    if _byte(text, at) == _MINUS:
        return at + 1, -1
    return at + (_byte(text, at) == _PLUS), 1


@inline
def _number(text: Text, start: int) -> tuple[int, float]:
    """A field's end, and its value: NaN if it is marked as missing, infinity if it is no number."""
    at, sign = _sign(text, start)
    first_digit, digits, exponent = at, 0, 0
    while _is_digit(text, at):
        if digits < _EXACT_DIGITS:
            digits = digits * 10 + _byte(text, at) - _ZERO
        else:
            exponent += 1
        at += 1
    is_number = at > first_digit
    if _byte(text, at) == _POINT:
        at += 1
        while _is_digit(text, at):
            if digits < _EXACT_DIGITS:
                digits, exponent = digits * 10 + _byte(text, at) - _ZERO, exponent - 1
            at, is_number = at + 1, True
    if is_number and _byte(text, at) | _LOWER_CASE_BIT == _LOWER_E:
        at, exponent_sign = _sign(text, at + 1)
        is_number, power = _is_digit(text, at), 0
        while _is_digit(text, at):
            power = min(power * 10 + _byte(text, at) - _ZERO, 10 * _LARGEST_EXPONENT)
            at += 1
        exponent += exponent_sign * power
    if not is_number or _byte(text, at) > _SPACE:
        at = _field_end(text, at)
        return at, np.nan if _word(text, start, at) in _MISSING else np.inf
    if exponent == 0:
        return at, float(sign * digits)
    scale = _POWERS_OF_TEN[abs(exponent)] if abs(exponent) <= _LARGEST_EXPONENT else np.inf
    if exponent < 0 or digits == 0:
        return at, sign * digits / scale
    return at, sign * digits * scale
