"""The cells of a sample sheet, as an editor or a spreadsheet saved it."""

import csv
import logging
import re
import zipfile
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from hmmgene.errors import InputError
from hmmgene.io.text import read_lines

_DELIMITERS = "\t,;| "
_MOST_TITLE_LINES = 100
_LONGEST_HEADER = 100_000

logger = logging.getLogger("hmmgene")


class Row(NamedTuple):
    line: int
    cells: dict[str, str]  # by column; empty cells are left out


class Sheet(NamedTuple):
    header_line: int
    columns: list[str]
    rows: list[Row]


def key_name(text: str) -> str:
    """`Min length`, `min-length` and `--min-length` are all `min_length`."""
    name = re.sub(r"[\s-]+", "_", text.strip().lstrip("#-").strip().lower())
    return "fasta" if name == "track" else name  # `segment` takes either


def read_sheet(path: Path, required: Sequence[str]) -> Sheet:
    """The header is the first line that names the `required` columns. Cells stay text."""
    if path.suffix.lower() == ".xls" or zipfile.is_zipfile(path):
        raise InputError(path, "a workbook; save the sheet as CSV or tab-separated text")
    source = (line for _, line in read_lines(path))
    lines = list(islice(source, _MOST_TITLE_LINES))  # a wrong file may be huge
    header_line, delimiter, columns = _find_header(path, lines, required)
    lines += source
    for index, column in enumerate(columns):
        if column and column in columns[:index]:
            raise InputError(path, f"the column {column} appears twice", header_line)
    rows = []
    for line, cells in _records(path, lines, header_line, delimiter):
        if any(cells[len(columns) :]):
            cause = "more cells than the header has; quote a cell that holds the separator"
            raise InputError(path, cause, line)
        is_header = list(map(key_name, cells[: len(columns)])) == columns  # in joined sheets
        if any(cells) and not is_header:
            named = zip(columns, cells, strict=False)
            rows.append(Row(line, {column: cell for column, cell in named if column and cell}))
    return Sheet(header_line, [column for column in columns if column], rows)


def _find_header(
    path: Path, lines: list[str], required: Sequence[str]
) -> tuple[int, str, list[str]]:
    candidates = [
        (number, delimiter, _columns(line, delimiter))
        for number, line in enumerate(lines, 1)
        for delimiter in _DELIMITERS
        if delimiter != " " or not line.startswith("#")  # a comment may mention the columns
    ]
    needed = f"the columns {' and '.join(required)}"
    if not any(map(str.strip, lines)):
        raise InputError(path, f"the file is empty, but a sample sheet needs {needed}")
    # Of the lines that qualify, a title has other words, and a comment comes second to a header.
    number, delimiter, columns = max(
        candidates,
        key=lambda c: (len({*required} & {*c[2]}), c[1] != " ", lines[c[0] - 1][:1] != "#"),
    )
    if not {*required} <= {*columns}:
        found = ", ".join(columns)[:200]
        raise InputError(path, f"a sample sheet needs {needed}, but found: {found}", number)
    return number, delimiter, columns


def _columns(line: str, delimiter: str) -> list[str]:
    text = line[:_LONGEST_HEADER].rstrip()
    return list(map(key_name, next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))))


def _records(
    path: Path, lines: list[str], header_line: int, delimiter: str
) -> Iterator[tuple[int, list[str]]]:
    def body() -> Iterator[str]:
        for number, line in enumerate(lines[header_line:], header_line + 1):
            if line.lstrip().startswith("#"):
                if delimiter != " " and delimiter in line:
                    logger.warning("%s:%d: skipping a row that begins with #", path, number)
                yield "\n"
            else:
                yield line.strip() + "\n" if delimiter == " " else line.rstrip(" ") + "\n"

    reader = csv.reader(body(), delimiter=delimiter, skipinitialspace=True, strict=True)
    line = header_line + 1
    try:
        for cells in reader:
            yield line, [cell.strip() for cell in cells]
            line = header_line + reader.line_num + 1
    except csv.Error as error:
        cause = f'cannot split this row ({error}); inside quotes, write a quote as ""'
        raise InputError(path, cause, line) from None
