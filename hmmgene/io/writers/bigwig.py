"""A bigWig writer that takes arrays (Kent et al. 2010, Bioinformatics 26:2204, supplement).

The libraries take one Python object for each run, which costs more than computing the track,
and they report a full disk by printing.
"""

import struct
import zlib
from collections.abc import Iterable, Iterator
from itertools import pairwise
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

MAX_CONTIGS = 30_000  # readers load the whole list of contigs
MAX_LENGTH = 2**32 - 1

_MAGIC = 0x888FFC26
_HEADER = struct.Struct("<IHHQQQHHQQIQ")
_ZOOM_HEADER = struct.Struct("<IIQQ")
_TOTALS = struct.Struct("<Qdddd")
_SECTION = struct.Struct("<IIIIIBBH")
_NODE = struct.Struct("<BBH")
_BLOCK_ITEMS = 1024
_NODE_ITEMS = 256
_MOST_ZOOMS = 10
_MOST_ZOOM_RECORDS = 500_000


def _layout(**fields: str) -> np.dtype[Any]:
    return np.dtype([(name, "<" + kind) for name, kind in fields.items()])


_RUN = _layout(start="u4", end="u4", value="f4")
_ZOOM = _layout(
    contig="u4", start="u4", end="u4", bases="u4", min="f4", max="f4", sum="f4", squares="f4"
)
_SPAN = {"first_contig": "u4", "start": "u4", "last_contig": "u4", "end": "u4", "offset": "u8"}
_LEAF, _BRANCH = _layout(**_SPAN, size="u8"), _layout(**_SPAN)


class Runs(NamedTuple):
    """Sorted runs without gaps between them. Contigs are numbered in the order of `sizes`."""

    contigs: NDArray[np.int64]
    starts: NDArray[np.int64]
    ends: NDArray[np.int64]
    values: NDArray[np.float32]


def write_bigwig(
    file: IO[bytes], sizes: dict[str, int], groups: Iterable[Runs], run_count: int
) -> None:
    """The groups must cover every base once, with `run_count` runs in all."""
    totals_at = _HEADER.size + _MOST_ZOOMS * _ZOOM_HEADER.size
    contigs_at = totals_at + _TOTALS.size
    file.write(bytes(contigs_at) + _contig_list(sizes))
    data_at = file.tell()
    file.write(bytes(8))

    bases, longest = sum(sizes.values()), max(sizes.values())
    width = min(max(16 * bases // run_count, bases // _MOST_ZOOM_RECORDS), longest)
    sections, finest = [], []
    for runs in groups:
        sections.append(_write_blocks(file, runs[:3], *_sections(runs)))
        finest.append(_zoomed(runs, width))
    index = np.concatenate(sections)
    index_at = _write_index(file, index)

    records = np.concatenate(finest)
    sums = (records[field].sum(dtype=np.float64) for field in ("sum", "squares"))
    totals = _TOTALS.pack(bases, records["min"].min(), records["max"].max(), *sums)
    zooms = [_write_zoom(file, records, width)]
    while (width := width * 4) < longest and len(zooms) < _MOST_ZOOMS:
        records = _merged(records, width)
        zooms.append(_write_zoom(file, records, width))
    file.write(struct.pack("<I", _MAGIC))

    places = contigs_at, data_at, index_at, 0, 0, 0, totals_at
    header = _HEADER.pack(_MAGIC, 4, len(zooms), *places, _BLOCK_ITEMS * _ZOOM.itemsize, 0)
    file.seek(0)
    file.write(b"".join([header, *zooms]).ljust(totals_at, b"\0") + totals)
    file.seek(data_at)
    file.write(struct.pack("<Q", len(index)))


def _contig_list(sizes: dict[str, int]) -> bytes:
    """A B+ tree of one leaf."""
    names = np.array([name.encode() for name in sizes])
    items = np.empty(len(names), _layout(name=f"S{names.itemsize}", number="u4", size="u4"))
    items["name"], items["number"], items["size"] = names, range(len(names)), list(sizes.values())
    header = struct.pack("<IIIIQQ", 0x78CA8C91, len(names), names.itemsize, 8, len(names), 0)
    return header + _NODE.pack(True, 0, len(names)) + items[np.argsort(names)].tobytes()


def _sections(runs: Runs) -> tuple[NDArray[np.int64], Iterator[bytes]]:
    """Blocks in the bedGraph layout, each within one contig, and the bounds between them."""
    items = np.empty(len(runs.starts), _RUN)
    items["start"], items["end"], items["value"] = runs[1:]
    is_bound = np.append(runs.starts == 0, True)
    is_bound[::_BLOCK_ITEMS] = True
    bounds = np.flatnonzero(is_bound)
    columns = runs.contigs[bounds[:-1]], runs.starts[bounds[:-1]], runs.ends[bounds[1:] - 1]
    spans = zip(*(column.tolist() for column in columns), strict=True)
    data, size = items.tobytes(), _RUN.itemsize
    return bounds, (
        _SECTION.pack(*span, 0, 0, 1, 0, last - first) + data[first * size : last * size]
        for span, (first, last) in zip(spans, pairwise(bounds.tolist()), strict=True)
    )


def _write_blocks(
    file: IO[bytes], places: tuple[Any, ...], bounds: NDArray[np.int64], blocks: Iterable[bytes]
) -> NDArray[Any]:
    """Compress and write the blocks, and return their entries for the index."""
    contigs, starts, ends = places
    # ISA-L is faster than zlib, but its bytes differ from one run to the next.
    packed = [zlib.compress(block, 1) for block in blocks]
    first, last = bounds[:-1], bounds[1:] - 1
    entries = np.empty(len(packed), _LEAF)
    entries["first_contig"], entries["start"] = contigs[first], starts[first]
    entries["last_contig"], entries["end"] = contigs[last], ends[last]
    entries["size"] = list(map(len, packed))
    entries["offset"] = file.tell() + np.cumsum(entries["size"]) - entries["size"]
    file.write(b"".join(packed))
    return entries


def _write_index(file: IO[bytes], entries: NDArray[Any]) -> int:
    """An R-tree, root first. Returns where it begins."""
    levels = [entries]
    while len(below := levels[0]) > _NODE_ITEMS:
        above = below[::_NODE_ITEMS][list(_SPAN)].astype(_BRANCH)
        lasts = below[np.minimum(np.arange(1, len(above) + 1) * _NODE_ITEMS, len(below)) - 1]
        above["last_contig"], above["end"] = lasts["last_contig"], lasts["end"]
        levels.insert(0, above)
    begins = file.tell()
    span = *entries[0].tolist()[:2], *entries[-1].tolist()[2:4]
    header = 0x2468ACE0, _NODE_ITEMS, len(entries), *span, begins, _BLOCK_ITEMS, 0
    file.write(struct.pack("<IIQIIIIQII", *header))
    for level, children in zip(levels, [*levels[1:], None], strict=True):
        firsts = range(0, len(level), _NODE_ITEMS)
        if children is not None:
            children_at = file.tell() + len(firsts) * _node_size(level)
            level["offset"] = children_at + np.arange(len(level)) * _node_size(children)
        for first in firsts:
            items = level[first : first + _NODE_ITEMS]
            node = _NODE.pack(children is None, 0, len(items)) + items.tobytes()
            file.write(node.ljust(_node_size(level), b"\0"))
    return begins


def _node_size(level: NDArray[Any]) -> int:
    """Nodes are padded to their full size, which some readers fetch without looking."""
    return _NODE.size + _NODE_ITEMS * level.itemsize


def _write_zoom(file: IO[bytes], records: NDArray[Any], width: int) -> bytes:
    """Returns the level's header."""
    data_at = file.tell()
    file.write(struct.pack("<I", len(records)))
    bounds = np.append(np.arange(0, len(records), _BLOCK_ITEMS), len(records))
    blocks = (records[first:last].tobytes() for first, last in pairwise(bounds))
    places = records["contig"], records["start"], records["end"]
    index_at = _write_index(file, _write_blocks(file, places, bounds, blocks))
    return _ZOOM_HEADER.pack(width, 0, data_at, index_at)


def _zoomed(runs: Runs, width: int) -> NDArray[Any]:
    """A summary of each window of `width` bases."""
    first_window = runs.starts // width
    windows = (runs.ends - 1) // width - first_window + 1
    run = np.repeat(np.arange(len(windows)), windows)
    edges = (np.arange(len(run)) + (first_window + windows - np.cumsum(windows))[run]) * width
    starts, ends = np.maximum(runs.starts[run], edges), np.minimum(runs.ends[run], edges + width)
    values = runs.values[run]
    sums = values * (ends - starts)
    pieces = {"contig": runs.contigs[run], "start": starts, "end": ends, "min": values}
    return _merged(pieces | {"max": values, "sum": sums, "squares": sums * values}, width)


def _merged(pieces: Any, width: int) -> NDArray[Any]:
    """Join the adjacent summaries that share a window."""
    opens_window = pieces["start"] // width * width == pieces["start"]
    opens_window[0] = True
    firsts = np.flatnonzero(opens_window)
    records = np.empty(len(firsts), _ZOOM)
    records["contig"], records["start"] = pieces["contig"][firsts], pieces["start"][firsts]
    records["end"] = pieces["end"][np.append(firsts[1:], 0) - 1]
    records["bases"] = records["end"] - records["start"]
    joins: dict[str, Any] = {"min": np.minimum, "max": np.maximum, "sum": np.add, "squares": np.add}
    for field, join in joins.items():
        records[field] = join.reduceat(pieces[field], firsts)
    return records
