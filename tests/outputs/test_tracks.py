"""Posterior tracks, read back by other people's parsers."""

import gzip
import io
from itertools import pairwise

import numpy as np
import pybigtools
import pysam
import pytest

from hmmgene.features import Track, TrackPiece
from hmmgene.io.writers import tracks


def runs_of(values, offsets, start, end):
    edges = np.union1d(np.flatnonzero(np.diff(values)) + 1, [*offsets, start, end])
    edges = edges[(edges >= start) & (edges <= end)]
    kept = values[edges[:-1]] > 0
    return Track(edges[:-1][kept], edges[1:][kept], values[edges[:-1]][kept])


@pytest.mark.parametrize("most_contigs", [100, 5])
@pytest.mark.parametrize("piece_size", [13, 10_000])
def test_tracks_give_every_base_its_value(piece_size, most_contigs, tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "_RUNS_AT_ONCE", 4)
    monkeypatch.setattr("hmmgene.io.writers.bigwig.MAX_CONTIGS", most_contigs)
    rng, writer, expected = np.random.default_rng(0), tracks.TrackWriter(io.BytesIO()), {}
    for batch, levels in enumerate([[0, 0.25, 1], [0], [0.5]]):
        names, offsets = [f"é{9 - batch}.{n}" for n in range(4)], np.array([0, 1, 40, 41, 300])
        values = np.repeat(rng.choice(levels, 100), 3).astype(np.float32)
        expected |= dict(zip(names, np.split(values, offsets[1:-1]), strict=True))
        spans = pairwise([*range(0, 300, piece_size), 300])
        pieces = (TrackPiece(*span, {"t": runs_of(values, offsets, *span)}) for span in spans)
        writer.add(tracks.BatchTracks(names, offsets, pieces))
    writer.write(tmp_path, str)
    (path,) = tmp_path.iterdir()
    found = {name: np.full(len(values), np.nan) for name, values in expected.items()}
    if most_contigs > len(expected):
        bigwig = pybigtools.open(str(path.rename(tmp_path / "t.bw")))
        written = [(name, *run) for name in bigwig.chroms() for run in bigwig.records(name)]
    else:
        written = map(str.split, gzip.decompress(path.read_bytes()).decode().splitlines())
    for name, start, end, value in written:
        found[name][int(start) : int(end)] = float(value)
    np.testing.assert_equal(found, expected)


def test_tabix_finds_rows_in_a_bedgraph_of_many_blocks(tmp_path, monkeypatch):
    monkeypatch.setattr("hmmgene.io.writers.bigwig.MAX_CONTIGS", 1)
    offsets, writer = np.array([0, 30_000, 60_000]), tracks.TrackWriter(io.BytesIO())
    values = (np.arange(60_000) % 100 / 100).astype(np.float32)
    piece = TrackPiece(0, 60_000, {"t": runs_of(values, offsets, 0, 60_000)})
    writer.add(tracks.BatchTracks(["a", "b"], offsets, [piece]))
    writer.write(tmp_path, str)
    path = next(tmp_path.iterdir()).rename(tmp_path / "t.bedGraph.gz")
    with pysam.TabixFile(pysam.tabix_index(str(path), preset="bed")) as index:
        assert list(index.fetch("b", 20_007, 20_008)) == ["b\t20007\t20008\t0.07"]
