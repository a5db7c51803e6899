"""A bigWig reader that gives arrays (Kent et al. 2010, Bioinformatics 26:2204, supplement).

The libraries give one Python object for each interval, and lack wheels for some platforms.
"""

import contextlib
import os
import struct
import zlib
from collections.abc import Iterator
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.errors import InputError

BYTE_ORDERS = {b"\x26\xfc\x8f\x88": "<", b"\x88\x8f\xfc\x26": ">"}  # by a file's first bytes

_LARGEST_BLOCK = 1 << 24  # bytes; a block holds at most 65,535 intervals of 12 bytes
_HEADER_SIZE, _ZOOM_HEADER_SIZE, _SECTION_HEADER_SIZE = 64, 24, 24
_CONTIG_TREE_HEADER_SIZE, _INDEX_HEADER_SIZE, _NODE_HEADER_SIZE = 32, 48, 4
_ZOOM_RECORDS_PER_BIN = 4  # at least, so that a record's overhang hardly shifts a bin's mean

_BED_GRAPH, _VARIABLE_STEP, _FIXED_STEP = 1, 2, 3
_ITEM_FIELDS = {
    _BED_GRAPH: {"start": "u4", "end": "u4", "value": "f4"},
    _VARIABLE_STEP: {"start": "u4", "value": "f4"},
    _FIXED_STEP: {"value": "f4"},
}
_ZOOM_FIELDS = dict.fromkeys(["contig", "start", "end", "bases"], "u4")
_ZOOM_FIELDS |= dict.fromkeys(["min", "max", "sum", "squares"], "f4")
_BRANCH_FIELDS = dict.fromkeys(["first_contig", "start", "last_contig", "end"], "u4")
_BRANCH_FIELDS |= {"offset": "u8"}


class Intervals(NamedTuple):
    """Stretches of one contig, 0-based and half-open, each with a value."""

    starts: Indices
    ends: Indices
    values: Floats


@contextlib.contextmanager
def open_bigwig(path: str | os.PathLike[str], name: str | None = None) -> Iterator["BigWig"]:
    """A fault in the file becomes an InputError about `name` or the path."""
    source = name or str(path)
    with contextlib.ExitStack() as stack:
        with _refusing_damage(source):
            file = stack.enter_context(open(path, "rb"))
            bigwig = BigWig(file, source)
        yield bigwig


@contextlib.contextmanager
def _refusing_damage(source: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(source, (error.strerror or str(error)).lower()) from None
    except (ValueError, KeyError, struct.error, zlib.error):
        raise InputError(source, "this bigWig is truncated or damaged") from None


class BigWig:
    """An open file. `sizes` has each contig's length, in the order of the data."""

    def __init__(self, file: IO[bytes], source: str) -> None:
        self._file, self._source = file, source
        self._size = os.fstat(file.fileno()).st_size
        self._order = BYTE_ORDERS[self._read(0, 4)]
        zooms, contigs_at, self._index_at, buffer_size = self._unpack(0, "6xHQ8xQ20xI")
        self._is_compressed = buffer_size > 0
        zoom_places = range(_HEADER_SIZE, _HEADER_SIZE + zooms * _ZOOM_HEADER_SIZE)
        # For each level of summaries: the bases that a record covers, and where its index is.
        self._zooms = [self._unpack(at, "I12xQ") for at in zoom_places[::_ZOOM_HEADER_SIZE]]
        contigs = sorted(self._contigs(contigs_at))
        self._names = {number: name for number, name, _ in contigs}
        self._numbers = {name: number for number, name, _ in contigs}
        self.sizes = {name: size for _, name, size in contigs}

    def blocks(self) -> Iterator[tuple[str, Intervals]]:
        """All the data, about a thousand intervals at a time, with their contig's name."""
        with _refusing_damage(self._source):
            for block in self._data(self._index_at):
                number, intervals = self._section(block)
                yield self._names[number], intervals

    def intervals(self, contig: str, start: int, end: int) -> Intervals:
        """The intervals that touch a span, whole. A contig that the file lacks has none."""
        parts = [Intervals(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
        if (wanted := self._numbers.get(contig)) is not None:
            with _refusing_damage(self._source):
                sections = map(self._section, self._data(self._index_at, (wanted, start, end)))
                parts += [intervals for number, intervals in sections if number == wanted]
        starts, ends, values = map(np.concatenate, zip(*parts, strict=True))
        touches = (starts < end) & (ends > start)
        return Intervals(starts[touches], ends[touches], values[touches])

    def means(self, contig: str, start: int, end: int, bins: int) -> Floats:
        """The mean in each of `bins` equal steps, where a base without a value counts as 0.

        Wide steps are read from the file's summaries, so their edges are approximate.
        """
        widest = (end - start) / bins / _ZOOM_RECORDS_PER_BIN
        usable = [zoom for zoom in self._zooms if zoom[0] <= widest]
        if usable and contig in self._numbers:
            intervals = self._summaries(max(usable)[1], (self._numbers[contig], start, end))
        else:
            intervals = self.intervals(contig, start, end)
        edges = np.linspace(start, end, bins + 1)
        return sums_between(intervals, edges) / np.diff(edges)

    def _summaries(self, index_at: int, span: tuple[int, int, int]) -> Intervals:
        with _refusing_damage(self._source):
            data = b"".join(self._data(index_at, span))
            records = np.frombuffer(data, self._layout(_ZOOM_FIELDS))
        records = records[(records["contig"] == span[0]) & (records["end"] > records["start"])]
        starts, ends = records["start"].astype(np.int64), records["end"].astype(np.int64)
        return Intervals(starts, ends, records["sum"] / (ends - starts))

    def _contigs(self, tree_at: int) -> Iterator[tuple[int, str, int]]:
        """The number, name and length of each, from a B+ tree."""
        (name_size,) = self._unpack(tree_at, "8xI")
        if not 0 < name_size < self._size:
            raise ValueError
        leaf = self._layout({"name": f"S{name_size}", "number": "u4", "size": "u4"})
        branch = self._layout({"name": f"S{name_size}", "offset": "u8"})
        for items in self._leaves(tree_at + _CONTIG_TREE_HEADER_SIZE, leaf, branch):
            for name, number, size in items.tolist():
                yield number, name.decode(), size

    def _data(self, index_at: int, span: tuple[int, int, int] | None = None) -> Iterator[bytes]:
        """The blocks that an R-tree lists: all, or those that touch (contig, start, end)."""
        leaf, branch = self._layout(_BRANCH_FIELDS | {"size": "u8"}), self._layout(_BRANCH_FIELDS)
        unread = self._size
        for items in self._leaves(index_at + _INDEX_HEADER_SIZE, leaf, branch, span):
            for offset, size in items[["offset", "size"]].tolist():
                if (unread := unread - size) < 0:  # the index lists the same bytes again and again
                    raise ValueError
                block = self._read(offset, size)
                yield _inflate(block) if self._is_compressed else block

    def _leaves(
        self, root_at: int, leaf: Any, branch: Any, span: tuple[int, int, int] | None = None
    ) -> Iterator[NDArray[Any]]:
        """The items of a tree's leaves, from left to right."""
        waiting, unread = [root_at], self._size
        while waiting:
            node_at = waiting.pop()
            is_leaf, count = self._unpack(node_at, "?xH")
            layout = leaf if is_leaf else branch
            size = count * layout.itemsize
            if (unread := unread - _NODE_HEADER_SIZE - size) < 0:  # the tree has a cycle
                raise ValueError
            items = np.frombuffer(self._read(node_at + _NODE_HEADER_SIZE, size), layout)
            if span:
                items = items[_touches(items, *span)]
            if is_leaf:
                yield items
            else:
                waiting += items["offset"][::-1].tolist()

    def _section(self, block: bytes) -> tuple[int, Intervals]:
        """A block's contig number and intervals."""
        number, first, step, width, kind, count = struct.unpack_from(
            self._order + "II4xIIBxH", block
        )
        items = np.frombuffer(block, self._layout(_ITEM_FIELDS[kind]), count, _SECTION_HEADER_SIZE)
        if kind == _FIXED_STEP:
            starts = first + step * np.arange(count)
        else:
            starts = items["start"].astype(np.int64)
        ends = items["end"].astype(np.int64) if kind == _BED_GRAPH else starts + width
        with np.errstate(invalid="ignore"):  # of a signalling NaN
            return number, Intervals(starts, ends, items["value"].astype(np.float64))

    def _layout(self, fields: dict[str, str]) -> np.dtype[Any]:
        return np.dtype([(name, self._order + kind) for name, kind in fields.items()])

    def _unpack(self, offset: int, layout: str) -> tuple[Any, ...]:
        fields = struct.Struct(self._order + layout)
        return fields.unpack(self._read(offset, fields.size))

    def _read(self, offset: int, size: int) -> bytes:
        if offset + size > self._size:
            raise ValueError
        self._file.seek(offset)
        return self._file.read(size)


def _touches(items: NDArray[Any], contig: int, start: int, end: int) -> NDArray[np.bool_]:
    first, last = items["first_contig"], items["last_contig"]
    begins_in_time = (first < contig) | ((first == contig) & (items["start"] < end))
    ends_in_time = (last > contig) | ((last == contig) & (items["end"] > start))
    return np.asarray(begins_in_time & ends_in_time)


def _inflate(block: bytes) -> bytes:
    inflater = zlib.decompressobj()
    data = inflater.decompress(block, _LARGEST_BLOCK)
    if not inflater.eof:
        raise ValueError
    return data


def sums_between(intervals: Intervals, edges: NDArray[Any]) -> Floats:
    """The sum over the bases between each two ascending edges, for sorted, disjoint intervals."""
    starts, ends, values = intervals
    if not len(starts):
        return np.zeros(len(edges) - 1)
    area_before = np.append(0.0, np.cumsum((ends - starts) * values))
    current = np.maximum(np.searchsorted(starts, edges, "right") - 1, 0)
    inside = np.clip(edges, starts[current], ends[current]) - starts[current]
    return np.diff(area_before[current]) + np.diff(inside * values[current])
