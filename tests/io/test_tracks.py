"""Reading measured tracks."""

import contextlib
import gzip

import numpy as np
import pybigtools
import pytest

from hmmgene.errors import InputError
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.io.tracks import rows, samples
from hmmgene.io.tracks.bigwig import open_bigwig

# Contig, start, methylated reads, total reads.
SITES = [("chr1", 9, 3, 4), ("chr1", 20, 0, 7), ("chr1", 35, 12, 13), ("chr2", 4, 1, 3)]
LAYOUTS = {
    "MethylDackel": lambda c, s, m, n: (c, s, s + 1, 100 * m // n, m, n - m),
    "Bismark": lambda c, s, m, n: (c, s + 1, s + 1, 100 * m / n, m, n - m),
    "totals": lambda c, s, m, n: (c, s, s + 1, round(m / n, 3), m, n),
    "cytosine report": lambda c, s, m, n: (c, s + 1, "+", m, n - m, "CG", "CGA"),
    "ENCODE": lambda c, s, m, n: (
        c,
        s,
        s + 1,
        ".",
        n,
        "-",
        s,
        s + 1,
        "0,0,0",
        n,
        round(100 * m / n),
    ),
    "modkit": lambda c, s, m, n: modkit(c, s, m, n, "h", 0) + modkit(c, s, m, n, "m", m),
}


def modkit(contig, start, _, total, code, count):
    bed = contig, start, start + 1, code, total, ".", start, start + 1, "255,0,0"
    return (*bed, f"{total} {100 * count / total:.2f} {count} {total - count} 0 0 0 0 0\n")


def text(layout):
    lines = ("\t".join(map(str, LAYOUTS[layout](*site))) for site in SITES)
    return "\n".join(lines).replace("\n\t", "\n") + "\n"


def read(path):
    """Each row as (contig, start, end, *values)."""
    found = []
    for batch in samples.open_track(open_sequences(path)).batches():
        starts, ends, values, offsets = batch.sites
        for index, name in enumerate(batch.names):
            own, origin = slice(*offsets[index : index + 2]), batch.offsets[index]
            columns = starts[own] - origin, ends[own] - origin, *values[own].T
            found += [(name, *row) for row in zip(*(c.tolist() for c in columns), strict=True)]
    return found


@pytest.fixture
def track(tmp_path):
    def write(content):
        path = tmp_path / "track"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_reads(track, layout):
    assert read(track(text(layout))) == [(c, s, s + 1, m, n) for c, s, m, n in SITES]


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: f'track type="bedGraph"\nbrowser hide all\n# note\n\n{text}\n\n',
        lambda text: f"Sample A\nchrom\tstart\tend\tlevel\tM\tU\n{text}",
        lambda text: text.replace("chr1", '"chr1"'),
        lambda text: text.replace("\n", "\r\n").encode("utf-16"),
        lambda text: gzip.compress(text.rstrip().replace("\t", "  ").encode()),
        lambda text: text.replace("\t20\t", "\t2e+01\t").replace("\t7\n", "\t7.0\t\n"),
        lambda text: "".join(text.splitlines(True)[i] for i in (2, 3, 0, 1)),
    ],
)
def test_files_as_users_save_them(track, saved, monkeypatch):
    clean = read(track(text("MethylDackel")))
    monkeypatch.setattr(rows, "_BLOCK_SIZE", 30)
    monkeypatch.setattr(samples, "BATCH_ROWS", 2)
    assert read(track(saved(text("MethylDackel")))) == clean


def test_numbers_are_read_as_python_reads_them(track):
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=300) * 10.0 ** rng.integers(-30, 14, 300)
    fields = [form % number for number in numbers.tolist() for form in ("%r", "%.3f", "%+.2E")]
    fields += [".5", "5.", "NA", "nan", "."]
    path = track("".join(f"c {row} {row + 1} {field}\n" for row, field in enumerate(fields)))
    expected = [np.nan if field in ("NA", ".") else float(field) for field in fields]
    assert [row[3] for row in read(path)] == pytest.approx(expected, rel=1e-14, abs=0, nan_ok=True)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("c 0 5 1\nc 5 9 1,5\n", ":2: column 4 of a bedGraph needs a number, not '1,5'"),
        ("c 0 5 1\nc 5 9 inf\n", ":2: column 4"),
        ("c\t1O\t20\t1\nc\t20\t30\t1\n", ":1: column 2"),
        ("c 0 5 1\n\nc 5 9\n", ":3: has 3 columns"),
        ("c 0 5 1\nc 9 7 1\n", ":2: the row ends before it starts"),
        ("c 0 5 1\nc 5.5 7 1\n", ":2: positions must be whole"),
        ("c 0 5 1\nc 5 1e20 1\n", ":2: positions must be numbers from 0"),
        ("c 0 5 1\nc 4 9 1\n", "two rows cover c:5"),
        ("c 0 5\n", ":1: a track needs a value"),
        ("c,0,5,1\n", ":1: columns must be separated by tabs or spaces"),
        ("chr X\t0\t5\t1\nc\t5\t9\t1\nc\t9\t12\t1\n", ":1: column 2"),
        ("c 0 1 50 1 1\n" * 20 + "c 5 6 50 -1 2\n", ":21: the methylated reads"),
        ("c 0 5 1\nc 5 9 1\nTotal 5 14 2\n", ":3: 'Total' is a spreadsheet's summary"),
        ("fixedStep chrom=c start=1 step=1\n3\n", "wiggle"),
        ("track type=bedGraph\n", "no rows"),
    ],
)
def test_faults_name_their_line_and_cause(track, content, message):
    with pytest.raises(InputError, match=message):
        read(track(content))


def test_sequences_are_no_tracks(track):
    assert samples.open_track(open_sequences(track(">c 1 2 3\nACGT\n"))) is None
    assert samples.open_track(open_sequences("ACGT")) is None


@pytest.fixture(scope="module")
def bigwig(tmp_path_factory):
    rng, path = np.random.default_rng(0), tmp_path_factory.mktemp("bigwig") / "track.bw"
    edges = np.cumsum(rng.integers(1, 40, (6000, 2))).reshape(-1, 2).tolist()
    written = [(name, *pair, pair[0] % 64 / 4) for name in ("a", "bb") for pair in edges]
    pybigtools.open(str(path), "w").write({"a": 300_000, "bb": 400_000}, iter(written))
    return path, written


def test_a_bigwig_gives_what_another_library_wrote(bigwig):
    path, written = bigwig
    assert read(path) == written
    assert next(samples.open_track(open_sequences(path)).batches()).lengths[1] == 400_000
    values = np.zeros(400_000)
    for _, start, end, value in written:
        values[start:end] = value
    with open_bigwig(path) as file:
        touching = [row[1] for row in written[6000:] if row[1] < 90_000 and row[2] > 50_000]
        assert file.intervals("bb", 50_000, 90_000).starts.tolist() == touching
        assert file.means("bb", 1000, 2000, 100) == pytest.approx(
            values[1000:2000].reshape(100, -1).mean(1)
        )
        assert file.means("bb", 0, 400_000, 8) == pytest.approx(
            values.reshape(8, -1).mean(1), abs=0.2
        )


def test_a_bigwig_of_steps(tmp_path):
    library = pytest.importorskip("pyBigWig")
    file = library.open(str(path := tmp_path / "steps.bw"), "w")
    file.addHeader([("a", 100), ("b", 100)])
    file.addEntries("a", [5, 20], values=[1.0, 2.0], span=3)
    file.addEntries("b", 10, values=[3.0, 4.0], span=2, step=5)
    file.close()
    assert read(path) == [("a", 5, 8, 1), ("a", 20, 23, 2), ("b", 10, 12, 3), ("b", 15, 17, 4)]


@pytest.mark.parametrize("layout", ["bigWig", *LAYOUTS])
def test_damage_is_read_or_refused_but_never_crashes(track, bigwig, layout):
    rng, refused = np.random.default_rng(0), 0
    clean = bigwig[0].read_bytes() if layout == "bigWig" else text(layout).encode()
    for _ in range(40):
        damaged = bytearray(clean[: None if rng.random() < 0.8 else rng.integers(20, len(clean))])
        for place in rng.integers(4, min(len(damaged), 450), 3):
            damaged[place] = rng.choice(list(b"\0\t\n -.9e\xff"))
        refused += 1
        with contextlib.suppress(InputError):
            if found := samples.open_track(open_sequences(track(bytes(damaged)))):
                assert all((b.sites.starts < b.sites.ends).all() for b in found.batches())
            refused -= 1
    assert refused
