"""Our bigWig files, as two independent libraries read them."""

import numpy as np
import pybigtools
import pytest

from hmmgene.io.writers import bigwig


@pytest.fixture(params=[(1024, 256), (5, 3)], ids=["usual", "deep index"])
def written(request, tmp_path, monkeypatch):
    monkeypatch.setattr(bigwig, "_BLOCK_ITEMS", request.param[0])
    monkeypatch.setattr(bigwig, "_NODE_ITEMS", request.param[1])
    rng = np.random.default_rng(0)
    counts = {"z": 3000, "é long name": 1, "a": 700} | {f"c{i}": 2 for i in range(300)}
    columns, expected = [], {}
    for number, (name, count) in enumerate(counts.items()):
        lengths, values = rng.integers(1, 60, count), rng.random(count, np.float32)
        ends = np.cumsum(lengths)
        columns.append((np.full(count, number), ends - lengths, ends, values))
        expected[name] = np.repeat(values, lengths)
    runs = [np.concatenate(column) for column in zip(*columns, strict=True)]
    groups = map(bigwig.Runs, *(np.array_split(column, 3) for column in runs))
    with open(path := tmp_path / "t.bw", "wb") as file:
        bigwig.write_bigwig(file, {n: len(v) for n, v in expected.items()}, groups, len(runs[0]))
    return str(path), expected


def test_values_and_totals(written):
    path, expected = written
    track = pybigtools.open(path)
    assert track.chroms() == {name: len(values) for name, values in expected.items()}
    for name, values in expected.items():
        np.testing.assert_equal(track.values(name, fillna=None), values)
    for start in range(0, 80_000, 7001):
        found = track.values("z", start, start + 99, fillna=None)
        np.testing.assert_equal(found, expected["z"][start : start + 99])
    everything, totals = np.concatenate(list(expected.values())), track.info()["summary"]
    assert totals["basesCovered"] == len(everything)
    found = [totals[key] for key in ("min", "max", "mean", "std")]
    wanted = [everything.min(), everything.max(), everything.mean(), everything.std()]
    assert found == pytest.approx(wanted, rel=1e-4)


def test_every_zoom_level_summarises_every_base(written):
    path, expected = written
    track = pybigtools.open(path)
    assert len(track.zooms()) > 2
    for width in track.zooms():
        for name in ("z", "a", "c299"):
            covered = 0
            for start, end, summary in track.zoom_records(width, name):
                values = expected[name][start:end]
                assert (start, summary["bases_covered"]) == (covered, len(values))
                assert (summary["min_val"], summary["max_val"]) == (values.min(), values.max())
                assert summary["sum"] == pytest.approx(values.sum(), rel=1e-5)
                covered = end
            assert covered == len(expected[name])


def test_libbigwig_agrees(written):
    path, expected = written
    track = pytest.importorskip("pyBigWig").open(path)
    for name, values in expected.items():
        np.testing.assert_equal(track.values(name, 0, len(values)), values)
        assert track.stats(name)[0] == pytest.approx(values.mean(), rel=1e-4)
