"""Posterior tracks as bigWig, or as bgzipped bedGraph when there are too many contigs for it."""

import errno
import os
import pickle
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.features import Track, TrackPiece
from hmmgene.io.atomic import draft, final_name

MAX_BIGWIG_CONTIGS = 30_000
MAX_BIGWIG_LENGTH = 2**32 - 1

_RUNS_AT_ONCE = 1 << 16
_BIGWIG_MAGIC = (0x888FFC26).to_bytes(4, "little")

Row = tuple[str, int, int, float]


class BatchTracks(NamedTuple):
    names: list[str]
    offsets: NDArray[np.int64]
    pieces: Iterable[TrackPiece]  # can be read only once


class TrackWriter:
    """Holds batches on disk until the end, as a bigWig needs every contig's length first."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool = spool
        self._places: dict[str, list[int]] = {}
        self._sizes: dict[str, int] | None = {}  # None once a bigWig cannot hold them

    def add(self, batch: BatchTracks) -> None:
        for piece in batch.pieces:
            for key, track in piece.tracks.items():
                for runs in _covering_runs(batch, piece, track):
                    self._places.setdefault(key, []).append(self._spool.tell())
                    pickle.dump(runs, self._spool)
        if self._sizes is not None:
            lengths = np.diff(batch.offsets).tolist()
            self._sizes.update(zip(batch.names, lengths, strict=True))
            if len(self._sizes) > MAX_BIGWIG_CONTIGS or max(lengths) > MAX_BIGWIG_LENGTH:
                self._sizes = None

    def write(self, folder: Path, stem_of: Callable[[str], str]) -> None:
        for key in self._places:
            stem = stem_of(key)
            if self._sizes is None:
                _write_bedgraph(draft(folder, f"{stem}.bedGraph.gz"), self._rows(key))
            else:
                _write_bigwig(draft(folder, f"{stem}.bw"), self._sizes, self._rows(key))

    def _rows(self, key: str) -> Iterator[Iterator[Row]]:
        for place in self._places[key]:
            self._spool.seek(place)
            yield pickle.load(self._spool).rows()


class _Runs(NamedTuple):
    """Adjacent runs over some of a batch's contigs, in few bytes."""

    names: list[str]
    offsets: NDArray[np.int64]
    start: int
    lengths: NDArray[Any]
    values: NDArray[np.float32]

    def rows(self) -> Iterator[Row]:
        ends = self.start + np.cumsum(self.lengths, dtype=np.int64)
        contig = np.searchsorted(self.offsets, ends) - 1
        ends -= self.offsets[contig]
        names = np.array(self.names, object)[contig]
        columns = names, ends - self.lengths.astype(np.int64), ends, self.values
        return zip(*(column.tolist() for column in columns), strict=True)


def _covering_runs(batch: BatchTracks, piece: TrackPiece, track: Track) -> Iterator[_Runs]:
    """Runs that give every base a value, since readers show a gap as unknown and not as 0."""
    bounds = [piece.start, *track.starts[_RUNS_AT_ONCE::_RUNS_AT_ONCE].tolist(), piece.end]
    for group, (low, high) in enumerate(pairwise(bounds)):
        starts, ends, given = (column[group * _RUNS_AT_ONCE :][:_RUNS_AT_ONCE] for column in track)
        first, last = np.searchsorted(batch.offsets, [low + 1, high])
        edges = np.concatenate([[low, high], starts, ends, batch.offsets[first:last]])
        edges.sort(kind="stable")
        edges = edges[np.diff(edges, prepend=-1) > 0]
        values = np.zeros(len(edges) - 1, np.float32)
        values[np.searchsorted(edges, starts)] = given
        lengths = np.diff(edges)
        lengths = lengths.astype(np.min_scalar_type(lengths.max()))
        contigs = slice(first - 1, last)
        yield _Runs(batch.names[contigs], batch.offsets[contigs], low, lengths, values)


def _write_bigwig(path: Path, sizes: dict[str, int], groups: Iterator[Iterator[Row]]) -> None:
    import pybigtools

    unfinished = path.with_name(".unfinished.bw")  # the library insists on the suffix
    pybigtools.open(str(unfinished), "w").write(sizes, chain.from_iterable(groups))
    unfinished.rename(path)
    with open(path, "rb") as written:  # pybigtools prints its errors and does not raise them
        opening = written.read(4)
        written.seek(max(os.path.getsize(path) - 4, 0))
        if not opening == written.read() == _BIGWIG_MAGIC:
            raise OSError(
                errno.EIO, f"{final_name(path)} could not be completed; is the disk full?"
            )


def _write_bedgraph(path: Path, groups: Iterator[Iterator[Row]]) -> None:
    from Bio.bgzf import BgzfWriter

    with BgzfWriter(path, "wb", compresslevel=1) as file:
        for rows in groups:
            text = "".join(["%s\t%d\t%d\t%.4g\n" % row for row in rows]).encode()  # noqa: UP031
            for start in range(0, len(text), 1 << 16):  # larger writes take quadratic time
                file.write(text[start : start + (1 << 16)])
