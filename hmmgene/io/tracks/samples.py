"""A track as a sample: contigs that have measurements in place of bases.

The file is parsed once. Its rows wait in a temporary file in compact form, so that they may come
in any order and memory follows the largest contig.
"""

import logging
import pickle
import re
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.errors import InputError
from hmmgene.io.sequences.samples import BATCH_CONTIGS, Sequences
from hmmgene.io.text import open_binary, open_text
from hmmgene.io.tracks import dialects, rows
from hmmgene.io.tracks.bigwig import BYTE_ORDERS, open_bigwig
from hmmgene.sequence.dna import UNKNOWN, Contigs

BATCH_ROWS = 1 << 20
BATCH_BASES = 1 << 25  # since a few long rows may be cut into many bins

_OPENING = 1 << 17  # characters that are looked at to recognise a file
_MOST_HEADINGS = 10  # lines of titles and column names before the first row
_REMARK = re.compile(r'\s*"?(#|$|(track|browser)\s)', re.IGNORECASE)
_SEQUENCE_FILE = re.compile(r"\s*(>|@|<|LOCUS |ID   |##gff)")
_SPOOL_IN_MEMORY = 1 << 25  # bytes


class Sites(NamedTuple):
    """Measured stretches, sorted and disjoint. Their coordinates index `Contigs.bases`."""

    starts: Indices
    ends: Indices
    values: Floats  # (sites, columns); NaN where missing
    offsets: Indices  # contig i has the sites from offsets[i] up to offsets[i + 1]


@dataclass(frozen=True)
class MeasuredContigs(Contigs):
    """A batch of a track. Its bases are all unknown, and take no memory."""

    sites: Sites = field(kw_only=True)

    @property
    def has_bases(self) -> bool:
        return False


def open_track(sequences: Sequences) -> "MeasuredTrack | None":
    """The same sample as a track, if its content is that of one."""
    if isinstance(sequences, MeasuredTrack):
        return sequences
    if (path := sequences.readable_path) is None:
        return None
    source = sequences.name
    with open_binary(path, source) as binary:
        is_bigwig = binary.peek(4)[:4] in BYTE_ORDERS
    if is_bigwig:
        with open(path, "rb") as file:
            if file.read(4) not in BYTE_ORDERS:
                raise InputError(source, "a bigWig must be decompressed first")
        with open_bigwig(path, source) as bigwig:
            sizes = bigwig.sizes
        return MeasuredTrack(sequences, "bigWig", False, rows.read_bigwig(path, source), sizes)
    with open_text(path, source) as text:
        opening = text.read(_OPENING)
    if _SEQUENCE_FILE.match(opening) or not (found := _recognise(opening, source)):
        return None
    dialect, skipped_lines = found
    blocks = rows.read_text(path, source, dialect, skipped_lines)
    return MeasuredTrack(sequences, dialect.name, dialect.reads is not None, blocks, {})


def _recognise(opening: str, source: str) -> tuple[dialects.Dialect, int] | None:
    """A text's dialect, and the number of lines before its first row."""
    lines = opening.split("\n")[: -1 if len(opening) == _OPENING else None]
    numbered = [(index, line) for index, line in enumerate(lines) if not _REMARK.match(line)]
    for place, (index, line) in enumerate(numbered[: _MOST_HEADINGS + 1]):
        if line.startswith(("fixedStep", "variableStep")):
            raise InputError(source, "this is a wiggle file; convert it to bigWig or bedGraph")
        if dialects.is_row(line):
            try:
                return dialects.recognise([row.split() for _, row in numbered[place:]]), index
            except ValueError as error:
                raise InputError(source, str(error), index + 1) from None
    if opening.startswith("track") and not numbered:
        raise InputError(source, "has a track line, but no rows")
    return None


class MeasuredTrack(Sequences):
    """With `is_methylation`, the two columns of values are the methylated and the total reads."""

    def __init__(
        self,
        opened: Sequences,
        format: str,
        is_methylation: bool,
        blocks: Iterable[rows.Block],
        sizes: Mapping[str, int],
    ) -> None:
        self.name, self.path, self.readable_path = opened.name, opened.path, opened.readable_path
        self.format, self.is_methylation = format, is_methylation
        self.whole = self
        self._opened = opened  # it owns the copy of a stream
        self._blocks, self._sizes = blocks, sizes

    @cached_property
    def _store(self) -> "_Store":
        store = _Store(self._blocks, self.name)
        if not store.names:
            raise InputError(self.name, f"this {self.format} has no rows")
        # Text does not state a contig's length, so there it ends with its last row.
        if self._sizes:
            store.lengths = np.maximum(store.lengths, [self._sizes[name] for name in store.names])
        rows_read = f"{store.row_counts.sum():,}"
        logging.getLogger("hmmgene").info("%s: %s rows of %s", self.name, rows_read, self.format)
        return store

    @property
    def contig_names(self) -> list[str]:
        return self._store.names

    def batches(self, lower_case: bool = False) -> Iterator[MeasuredContigs]:
        """Whole contigs in the order of their first rows: about a million rows at a time."""
        rows_before = np.append(0, np.cumsum(self._store.row_counts))
        bases_before = np.append(0, np.cumsum(self._store.lengths))
        first = 0
        while first < len(self._store.names):
            by_rows = rows_before.searchsorted(rows_before[first] + BATCH_ROWS, "right") - 1
            by_bases = bases_before.searchsorted(bases_before[first] + BATCH_BASES, "right") - 1
            last = max(int(min(by_rows, by_bases, first + BATCH_CONTIGS)), first + 1)
            yield self._batch(first, last)
            first = last

    def _batch(self, first: int, last: int) -> MeasuredContigs:
        names = self._store.names[first:last]
        contig, starts, ends, values = self._store.rows_of(first, last)
        if not _is_sorted(contig, starts):
            order = np.lexsort((starts, contig))
            contig, starts, ends, values = contig[order], starts[order], ends[order], values[order]
        overlaps = np.flatnonzero((starts[1:] < ends[:-1]) & (contig[1:] == contig[:-1]))
        if len(overlaps):
            place = f"{names[contig[overlaps[0]]]}:{starts[overlaps[0] + 1] + 1}"
            raise InputError(self.name, f"two rows cover {place}; give one value for each base")
        site_offsets = np.append(0, np.cumsum(self._store.row_counts[first:last]))
        offsets = np.append(0, np.cumsum(self._store.lengths[first:last]))
        if len(names) > 1:
            starts += offsets[contig]
            ends += offsets[contig]
        unknown = np.broadcast_to(np.uint8(UNKNOWN), int(offsets[-1]))
        linear, sites = np.zeros(len(names), np.bool_), Sites(starts, ends, values, site_offsets)
        return MeasuredContigs(names, [""] * len(names), unknown, offsets, linear, sites=sites)


def _is_sorted(contig: NDArray[Any], starts: Indices) -> bool:
    is_later = (contig[1:] == contig[:-1]) & (starts[1:] >= starts[:-1])
    return bool((is_later | (contig[1:] > contig[:-1])).all())


class _Store:
    """Blocks of rows, each sorted by contig. Contigs are numbered in the order of their coming."""

    def __init__(self, blocks: Iterable[rows.Block], source: str) -> None:
        self._spool = tempfile.SpooledTemporaryFile(_SPOOL_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._spool.close)
        self._reading = threading.Lock()
        # For each block: its place in the spool, its contigs, and the first row of each.
        self._index: list[tuple[int, Indices, Indices]] = []
        self._last_ends: list[Indices] = []  # for each block and contig
        numbers: dict[str, int] = {}
        try:
            for block in blocks:
                self._add(block, numbers)
        except OSError as error:
            raise InputError(source, f"cannot be held in a temporary file: {error}") from None
        self.names = list(numbers)
        self.lengths = np.zeros(len(numbers), np.int64)  # to the end of the last row
        for (_, contigs, _), ends in zip(self._index, self._last_ends, strict=True):
            self.lengths[contigs] = np.maximum(self.lengths[contigs], ends)
        self.row_counts = np.zeros(len(numbers), np.int64)
        for _, contigs, firsts in self._index:
            self.row_counts[contigs] += np.diff(firsts)

    def _add(self, block: rows.Block, numbers: dict[str, int]) -> None:
        filled = np.flatnonzero(block.run_sizes)
        names = (block.run_names[run] for run in filled.tolist())
        run_contigs = np.array([numbers.setdefault(name, len(numbers)) for name in names])
        if not len(run_contigs):
            return
        contig = np.repeat(run_contigs, block.run_sizes[filled])
        columns = [block.starts, block.ends - block.starts, block.values]
        if (run_contigs[1:] < run_contigs[:-1]).any():
            order = np.argsort(contig, kind="stable")
            contig, columns = contig[order], [column[order] for column in columns]
        contigs = np.unique(run_contigs)
        firsts = np.append(np.searchsorted(contig, contigs), len(contig))
        self._last_ends.append(np.maximum.reduceat(columns[0] + columns[1], firsts[:-1]))
        self._index.append((self._spool.tell(), contigs, firsts))
        pickle.dump(list(map(_compact, columns)), self._spool, protocol=5)

    def rows_of(self, first: int, last: int) -> tuple[NDArray[np.int32], Indices, Indices, Floats]:
        """Each row's contig, counted from `first`, its start and end, and its values."""
        parts = []
        for place, contigs, firsts in self._index:
            low, high = contigs.searchsorted([first, last]).tolist()
            if low == high:
                continue
            with self._reading:
                self._spool.seek(place)
                columns = pickle.load(self._spool)
            numbers = (contigs[low:high] - first).astype(np.int32)
            contig = np.repeat(numbers, np.diff(firsts[low : high + 1]))
            # Copies, as views would keep every block of an unsorted file in memory.
            parts.append([contig, *(part[firsts[low] : firsts[high]].copy() for part in columns)])
        contig_parts, start_parts, width_parts, value_parts = zip(*parts, strict=True)
        starts = np.concatenate(start_parts, dtype=np.int64, casting="unsafe")
        ends = np.concatenate(width_parts, dtype=np.int64, casting="unsafe")
        ends += starts
        return np.concatenate(contig_parts), starts, ends, np.concatenate(value_parts, dtype=float)


def _compact(numbers: NDArray[Any]) -> NDArray[Any]:
    """The same numbers in the fewest bytes, if they are whole and not negative."""
    if not numbers.min() >= 0:
        return numbers
    whole = numbers.astype(np.min_scalar_type(int(numbers.max())))
    return whole if numbers.dtype.kind == "i" or np.array_equal(whole, numbers) else numbers
