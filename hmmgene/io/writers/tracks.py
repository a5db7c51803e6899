"""Posterior tracks as bigWig, or as bgzipped bedGraph when there are too many contigs for it."""

import pickle
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from threading import Lock
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.threads import ordered_map
from hmmgene.features import Track, TrackPiece
from hmmgene.io.atomic import draft
from hmmgene.io.writers import bigwig

_RUNS_AT_ONCE = 1 << 15


class BatchTracks(NamedTuple):
    names: list[str]
    offsets: NDArray[np.int64]
    pieces: Iterable[TrackPiece]  # can be read only once


class _Group(NamedTuple):
    """Adjacent runs over some of a batch's contigs, in few bytes."""

    names: list[str]
    first_contig: int  # counted over the whole sample
    offsets: NDArray[np.int64]
    start: int
    lengths: NDArray[Any]
    values: NDArray[np.float32]

    def runs(self) -> bigwig.Runs:
        lengths = self.lengths.astype(np.int64)
        ends = self.start + np.cumsum(lengths)
        contigs = np.searchsorted(self.offsets, ends) - 1
        ends -= self.offsets[contigs]
        return bigwig.Runs(contigs + self.first_contig, ends - lengths, ends, self.values)


class TrackWriter:
    """Holds batches on disk until the end, as a bigWig needs every contig's length first."""

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._reading = spool, Lock()
        self._places: dict[str, list[int]] = {}
        self._run_counts: Counter[str] = Counter()
        self._contig_count = 0
        self._sizes: dict[str, int] | None = {}  # None once a bigWig cannot hold them

    def add(self, batch: BatchTracks) -> None:
        for piece in batch.pieces:
            for key, track in piece.tracks.items():
                for group in _covering(batch, self._contig_count, piece, track):
                    self._places.setdefault(key, []).append(self._spool.tell())
                    self._run_counts[key] += len(group.values)
                    pickle.dump(group, self._spool)
        self._contig_count += len(batch.names)
        lengths = np.diff(batch.offsets)
        if self._contig_count > bigwig.MAX_CONTIGS or lengths.max() > bigwig.MAX_LENGTH:
            self._sizes = None
        if self._sizes is not None:
            self._sizes.update(zip(batch.names, lengths.tolist(), strict=True))

    def write(self, folder: Path, stem_of: Callable[[str], str], threads: int = 1) -> None:
        def write_track(key: str) -> None:
            groups = map(self._load, self._places[key])
            if self._sizes is None:
                _write_bedgraph(draft(folder, f"{stem_of(key)}.bedGraph.gz"), groups)
                return
            with open(draft(folder, f"{stem_of(key)}.bw"), "wb") as file:
                runs = map(_Group.runs, groups)
                bigwig.write_bigwig(file, self._sizes, runs, self._run_counts[key])

        list(ordered_map(write_track, self._places, min(threads, len(self._places))))

    def _load(self, place: int) -> _Group:
        with self._reading:
            self._spool.seek(place)
            group: _Group = pickle.load(self._spool)
        return group


def _covering(
    batch: BatchTracks, earlier_contigs: int, piece: TrackPiece, track: Track
) -> Iterator[_Group]:
    """Runs that give every base a value, since readers show a gap as unknown and not as 0."""
    bounds = [piece.start, *track.starts[_RUNS_AT_ONCE::_RUNS_AT_ONCE].tolist(), piece.end]
    for group, (low, high) in enumerate(pairwise(bounds)):
        starts, ends, given = (column[group * _RUNS_AT_ONCE :][:_RUNS_AT_ONCE] for column in track)
        # Gaps and runs alternate, and a gap may be empty or span several contigs.
        edges = np.empty(2 * len(starts) + 2, np.int64)
        edges[0], edges[1:-1:2], edges[2:-1:2], edges[-1] = low, starts, ends, high
        values = np.zeros(len(edges) - 1, np.float32)
        values[1::2] = given
        first, last = np.searchsorted(batch.offsets, [low + 1, high]).tolist()
        if len(seams := batch.offsets[first:last]):
            after = np.searchsorted(edges, seams, "right")
            edges, values = (
                np.insert(edges, after, seams),
                np.insert(values, after, values[after - 1]),
            )
        lengths = np.diff(edges)
        kept = np.flatnonzero(lengths)
        compact = lengths[kept].astype(np.min_scalar_type(lengths.max()))
        names, offsets = batch.names[first - 1 : last], batch.offsets[first - 1 : last]
        yield _Group(names, earlier_contigs + first - 1, offsets, low, compact, values[kept])


def _write_bedgraph(path: Path, groups: Iterable[_Group]) -> None:
    from Bio.bgzf import BgzfWriter

    with BgzfWriter(path, "wb", compresslevel=1) as file:
        for group in groups:
            contigs, starts, ends, values = group.runs()
            levels, level = np.unique(values, return_inverse=True)
            texts = np.array([f"{value:.4g}" for value in levels], object)[level]
            names = np.array(group.names, object)[contigs - group.first_contig]
            rows = zip(*(column.tolist() for column in (names, starts, ends, texts)), strict=True)
            text = "".join([f"{n}\t{start}\t{end}\t{v}\n" for n, start, end, v in rows]).encode()
            for start in range(0, len(text), 1 << 16):  # larger writes take quadratic time
                file.write(text[start : start + (1 << 16)])
