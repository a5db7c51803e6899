"""The layouts of tracks as text, told apart by their first rows."""

import re
from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.io.tracks.columns import IGNORED, NUMBER, WORD

MAX_COLUMNS = 64  # of values

# A name, a position, and an end or a strand. Other separators are matched to be refused by name.
_ROW = re.compile(r'\s*[^\s,;]+[\s,;"]+\d[\d.,eE+]*[\s,;"]+(-?\d|[-+]\s)')
# What is left of a row with a fault in it, which must be refused and not skipped as a heading.
_FAULTY_ROW = re.compile(r"\S+\t([^\t]*\t)?-?\d+(\t|$)|.*\s\d+\s+\d+\s")
_BED_METHYL_WIDTH, _MODKIT_WIDTH = 11, 18
_LOOKED_AT = 1000  # characters of a line
_WIDEST_SITE = 3  # bases, as of a CHG whose strands are merged
_PERCENT_SLACK = 1.01  # MethylDackel rounds percentages down to whole numbers
_MOST = 0.9  # the share of rows that must fit a layout


class Dialect(NamedTuple):
    """How to read the rows of one file."""

    name: str
    width: int  # columns in each row
    end: int | None  # the column of the ends; that of the starts is always 1
    values: tuple[int, ...]  # columns
    is_one_based: bool = False
    # For methylation: the methylated and the total reads, from the value columns.
    reads: Callable[[Floats, Floats], tuple[Floats, Floats]] | None = None
    # If a file mixes kinds of site: the column that names the kind, and the kind to keep.
    only: tuple[int, str] | None = None

    def kinds(self) -> Indices:
        """What the parser should make of each column."""
        kinds = np.full(self.width, IGNORED)
        kinds[[1, self.end or 1, *self.values]] = NUMBER
        if self.only:
            kinds[self.only[0]] = WORD
        return kinds


def is_row(line: str) -> bool:
    return any(pattern.match(line, 0, _LOOKED_AT) for pattern in (_ROW, _FAULTY_ROW))


def recognise(rows: list[list[str]]) -> Dialect:
    """From the fields of a file's first rows. Raises ValueError with the cause if none fits."""
    width = Counter(map(len, rows)).most_common(1)[0][0]
    rows = [row for row in rows if len(row) == width]
    if width < 4:
        if re.search("[,;]", "".join(rows[0])):
            raise ValueError("columns must be separated by tabs or spaces, not by , or ;")
        raise ValueError("a track needs a value after the contig, start and end of each row")
    if rows[0][2].strip('"') in ("+", "-") and width >= 6:
        only = _kind_to_keep(rows, 5, "CG")
        return Dialect(
            f"Bismark cytosine report ({only[1]})", width, None, (3, 4), True, _from_both, only
        )
    if width >= _BED_METHYL_WIDTH and rows[0][5].strip('"') in ("+", "-", "."):
        if width >= _MODKIT_WIDTH:
            only = _kind_to_keep(rows, 3, "m")
            return Dialect(
                f"bedMethyl (code {only[1]})", width, 2, (11, 9), False, _from_total, only
            )
        return Dialect("bedMethyl", width, 2, (10, 9), False, _from_percent)
    if width - 3 > MAX_COLUMNS:
        raise ValueError(f"has {width - 3:,} columns of values, but the limit is {MAX_COLUMNS}")
    numbers = np.array([[_float(field) for field in row[1:]] for row in rows])
    # No half-open interval ends where it starts.
    is_one_based = bool((numbers[:, 0] == numbers[:, 1]).mean() >= _MOST)
    if width == 6 and (reads := _reads_of(numbers)):
        name = "Bismark coverage" if is_one_based else "MethylDackel bedGraph"
        return Dialect(name, width, 2, (4, 5), is_one_based, reads)
    return Dialect("bedGraph", width, 2, tuple(range(3, width)), is_one_based)


def _kind_to_keep(rows: list[list[str]], column: int, preferred: str) -> tuple[int, str]:
    kinds = [row[column].partition(",")[0] for row in rows]
    return column, preferred if preferred in kinds else kinds[0]


def _reads_of(numbers: Floats) -> Callable[[Floats, Floats], tuple[Floats, Floats]] | None:
    """How six columns hold a level and two counts of reads, unless they are three tracks."""
    starts, ends, level, methylated, other = numbers.T
    counts = numbers[:, 3:]
    if ((counts >= 0) & (counts == np.floor(counts))).mean() < _MOST:
        return None
    for reads in _from_both, _from_total:
        total = reads(methylated, other)[1]
        covered = total > 0
        percent = 100 * methylated[covered] / total[covered]
        for scale in 1, 100:
            fits = abs(percent - scale * level[covered]) <= _PERCENT_SLACK
            if fits.sum() >= _MOST * len(fits):
                return reads
    are_sites = (ends - starts <= _WIDEST_SITE) & (level >= 0) & (level <= 100)
    return _from_both if are_sites.all() else None


def _float(field: str) -> float:
    try:
        number = float(field)
    except ValueError:
        return np.nan
    return number if abs(number) < 1e100 else np.nan


def _from_both(methylated: Floats, unmethylated: Floats) -> tuple[Floats, Floats]:
    return methylated, methylated + unmethylated


def _from_total(methylated: Floats, total: Floats) -> tuple[Floats, Floats]:
    return methylated, total


def _from_percent(percent: Floats, total: Floats) -> tuple[Floats, Floats]:
    return np.rint(percent * total / 100), total
