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
from hmmgene.io.writers.bedgraph import write_bedgraph

_RUNS_AT_ONCE = 1 << 15


class BatchTracks(NamedTuple):
    names: list[str]
    offsets: NDArray[np.int64]
    pieces: Iterable[TrackPiece]  # can be read only once


class _Group(NamedTuple):
    """Adjacent runs over some of a batch's contigs, in few bytes."""

    names: bytes  # one on each line
    first_contig: int  # counted over the whole sample
    offsets: NDArray[np.int64]
    start: int
    lengths: NDArray[Any]
    values: NDArray[np.float32]

    def runs(self, first_number: int) -> bigwig.Runs:
        """With the group's contigs numbered from `first_number`."""
        lengths = self.lengths.astype(np.int64)
        ends = self.start + np.cumsum(lengths)
        first_runs = np.searchsorted(ends, self.offsets, "right")
        contigs = np.repeat(np.arange(len(first_runs)), np.diff(first_runs, append=len(ends)))
        ends -= self.offsets[contigs]
        return bigwig.Runs(contigs + first_number, ends - lengths, ends, self.values)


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
                named = ((group.names, group.runs(0)) for group in groups)
                write_bedgraph(draft(folder, f"{stem_of(key)}.bedGraph.gz"), named)
                return
            with open(draft(folder, f"{stem_of(key)}.bw"), "wb") as file:
                runs = (group.runs(group.first_contig) for group in groups)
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
        own = slice(group * _RUNS_AT_ONCE, (group + 1) * _RUNS_AT_ONCE)
        # Gaps and runs alternate, and a gap may be empty or span several contigs.
        edges = np.empty(2 * len(track.starts[own]) + 2, np.int64)
        edges[0], edges[-1] = low, high
        edges[1:-1:2], edges[2:-1:2] = track.starts[own], track.ends[own]
        values = np.zeros(len(edges) - 1, np.float32)
        values[1::2] = track.values[own]

        # Cut the gaps where a contig begins.
        first, last = np.searchsorted(batch.offsets, [low + 1, high]).tolist()
        if len(contig_starts := batch.offsets[first:last]):
            after = np.searchsorted(edges, contig_starts, "right")
            edges = np.insert(edges, after, contig_starts)
            values = np.insert(values, after, values[after - 1])

        lengths = np.diff(edges)
        kept = np.flatnonzero(lengths)
        compact = lengths[kept].astype(np.min_scalar_type(lengths.max()))
        contigs = slice(first - 1, last)  # those that the group touches
        names = "\n".join([*batch.names[contigs], ""]).encode()
        first_contig = earlier_contigs + contigs.start
        yield _Group(names, first_contig, batch.offsets[contigs], low, compact, values[kept])
