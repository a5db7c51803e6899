"""`train` and `segment` on measured tracks with known states."""

import json
from itertools import groupby

import numpy as np
import pytest

from hmmgene import find_segments, hmm
from hmmgene.io.tracks import samples
from hmmgene.io.tracks.bigwig import open_bigwig


def hidden_path(rng, size, lengths):
    """States take turns, and last about `lengths` steps."""
    states = np.arange(3 * size // min(lengths)) % len(lengths)
    return np.repeat(states, rng.geometric(1 / np.array(lengths)[states]).clip(5))[:size]


def write_rows(path, *columns, contigs="chr1"):
    columns = np.broadcast_to(contigs, len(columns[0])), *columns
    rows = zip(*(column.tolist() for column in columns), strict=True)
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in rows))
    return path


def methylome(levels, lengths, size=20_000):
    """Positions, states, methylated reads and total reads. State 0 is dense in CpGs."""
    rng = np.random.default_rng(0)
    states = hidden_path(rng, size, lengths)
    positions = np.cumsum(1 + rng.geometric(np.where(states == 0, 0.1, 0.01)))
    depth, means = 1 + rng.negative_binomial(2, 0.2, size), np.array(levels)[states]
    return positions, states, rng.binomial(depth, rng.beta(8 * means, 8 - 8 * means)), depth


def write_reads(path, positions, methylated, depth, **keywords):
    columns = 100 * methylated // depth, methylated, depth - methylated
    return write_rows(path, positions, positions + 1, *columns, **keywords)


@pytest.fixture
def two_commands(hmmgene, tmp_path):
    """Train on a track and segment it. Gives the report, and the state at each position."""

    def run(track, positions, *options):
        model = tmp_path / "model.toml"
        trained = hmmgene("train", track, "--mode", "segment", "-o", model, *options)
        assert trained.status == 0, trained.err
        segmented = hmmgene("segment", track, "--model", model, "-o", tmp_path / "out")
        assert segmented.status == 0, segmented.err
        report, found = json.loads(trained.out), np.full(len(positions), -1)
        for line in next((tmp_path / "out").glob("*.bed")).read_text().splitlines():
            _, start, end, name, *_ = line.split("\t")
            inside = slice(*np.searchsorted(positions, [int(start), int(end)]))
            found[inside] = report["labels"].index(name)
        return report, found

    return run


def test_two_commands_find_the_unmethylated_regions(two_commands, tmp_path):
    # The states change along the bases, whether or not there are sites to see it.
    rng = np.random.default_rng(0)
    positions = np.cumsum(np.ceil(rng.lognormal(3, 1.5, 20_000)).astype(int).clip(2, 4000))
    states = hidden_path(rng, positions[-1] + 1, [2000, 9000])[positions]
    depth = 1 + rng.negative_binomial(2, 0.2, len(states))
    methylated = rng.binomial(depth, rng.beta(*np.array([[0.4, 7.6], [6.4, 1.6]])[states].T))
    track = write_reads(tmp_path / "sample.bedGraph", positions, methylated, depth)
    report, found = two_commands(track, positions)
    assert (report["emission"], report["per_base"]) == ("beta-binomial", True)
    assert report["means"] == pytest.approx([0.05, 0.8], abs=0.01)
    assert (found == states).mean() > 0.995

    model = hmm.load(tmp_path / "model.toml")
    expected = model.posterior(hmm.Spaced(positions, np.column_stack([methylated, depth])))[:, 0]
    with open_bigwig(tmp_path / "out" / "sample.state_1.bw") as file:
        _, ends, values = file.intervals("chr1", 0, positions[-1] + 1)
    assert values[np.searchsorted(ends, positions, "right")] == pytest.approx(expected, abs=0.0051)

    results = find_segments(track, tmp_path / "model.toml", tracks=True)
    assert results.posterior("chr1", "state_1")[positions] == pytest.approx(expected, abs=0.0051)
    region = results[1]
    own = (positions >= region.start) & (positions < region.end)
    assert (region.start, region.end - 1) == (positions[own][0], positions[own][-1])
    level = methylated[own].sum() / depth[own].sum()
    assert region.attributes == {"sites": own.sum(), "mean": pytest.approx(level)}


def test_partially_methylated_domains_do_not_take_the_first_state(two_commands, tmp_path):
    positions, states, *reads = methylome([0.03, 0.9, 0.5, 0.9, 0.5], [40, 300, 300, 300, 300])
    _, found = two_commands(write_reads(tmp_path / "sample.cov", positions, *reads), positions)
    assert ((found == 0) == (states == 0)).mean() > 0.99


def test_two_methylated_states_are_left_as_they_are(two_commands, tmp_path):
    positions, _, *reads = methylome([0.22, 0.8], [100, 100])
    report, _ = two_commands(write_reads(tmp_path / "sample.cov", positions, *reads), positions)
    assert report["means"] == pytest.approx([0.22, 0.8], abs=0.02)
    assert not report["per_base"]  # these states change from site to site


@pytest.mark.parametrize("scale", [1, 100])
def test_levels_without_counts(two_commands, tmp_path, scale):
    positions, states, methylated, depth = methylome([0.05, 0.8], [40, 300])
    track = write_rows(tmp_path / "a.bg", positions, positions + 1, scale * methylated / depth)
    report, found = two_commands(track, positions)
    assert report["emission"] == "beta-binomial"
    assert (found == states).mean() > 0.99


@pytest.mark.parametrize(
    ("columns", "emission"),
    [
        (["counts"], "negative-binomial"),
        (["scaled"], "negative-binomial"),
        (["ratios"], "gaussian"),
        (["ratios", "counts", "counts"], "gaussian, negative-binomial, negative-binomial"),
    ],
)
def test_binned_signals(two_commands, tmp_path, columns, emission):
    rng = np.random.default_rng(1)
    states, starts = hidden_path(rng, 9000, [100, 60, 60]), np.arange(9000) * 200
    counts = rng.negative_binomial(10, 10 / (10 + np.array([1, 10, 45])[states]))
    signals = {"counts": counts, "scaled": counts * 0.037, "ratios": rng.normal(states - 1, 0.4)}
    track = write_rows(tmp_path / "a.bg", starts, starts + 200, *map(signals.get, columns))
    report, found = two_commands(track, starts, "--states", 3)
    assert (report["emission"], report["bin_size"], report["per_base"]) == (emission, 200, False)
    assert (found == states).mean() > 0.99


def test_joined_rows_and_omitted_zeros_mean_the_same_as_every_bin(two_commands, tmp_path):
    rng = np.random.default_rng(2)
    counts = rng.poisson(np.array([0.4, 6])[hidden_path(rng, 5000, [100, 30])])
    counts[-1], starts = 1, np.arange(5000) * 50
    expected = two_commands(write_rows(tmp_path / "a.bg", starts, starts + 50, counts), starts)
    values, sizes = np.array([(value, len(list(run))) for value, run in groupby(counts)]).T
    ends, kept = np.cumsum(sizes) * 50, values > 0
    joined = write_rows(tmp_path / "a.bg", (ends - 50 * sizes)[kept], ends[kept], values[kept])
    report, found = two_commands(joined, starts)
    assert report["means"] == expected[0]["means"]
    assert np.array_equal(found, expected[1])


def test_an_annotation_names_the_states(two_commands, tmp_path):
    positions, states, *reads = methylome([0.05, 0.8], [40, 300], 5000)
    firsts, ends = np.flatnonzero(np.diff(states == 0, prepend=0, append=0)).reshape(-1, 2).T
    names = np.full(len(firsts), "open")
    bed = write_rows(tmp_path / "known.bed", positions[firsts], positions[ends - 1] + 1, names)
    track = write_reads(tmp_path / "a.cov", positions, *reads)
    report, found = two_commands(track, positions, "--annotation", bed)
    assert report["states"] == ["open", "background"]
    assert (found == states).mean() > 0.99


@pytest.fixture
def model(tmp_path):
    emission = hmm.BetaBinomial([0.05, 0.8], [0.1, 0.1])
    moves = [[0.998, 0.002], [0.0001, 0.9999]]
    hmm.save(
        hmm.HMM([0.1, 0.9], moves, emission, ["low", "high"]), tmp_path / "m.toml", per_base=True
    )
    return tmp_path / "m.toml"


def test_batches_and_threads_change_no_byte(hmmgene, model, tmp_path, contents, monkeypatch):
    positions, _, *reads = methylome([0.05, 0.8], [40, 300], 12_000)
    contigs = np.repeat(["b", "a", "c", "d"], [9000, 1, 999, 2000])
    track = write_reads(tmp_path / "a.cov", positions, *reads, contigs=contigs)
    assert hmmgene("segment", track, "--model", model, "-o", tmp_path / "1", "-t", 1).status == 0
    monkeypatch.setattr(samples, "BATCH_ROWS", 1)
    monkeypatch.setattr("hmmgene.annotators.segment.annotator._KEPT_CELLS", 0)
    assert hmmgene("segment", track, "--model", model, "-o", tmp_path / "2", "-t", 3).status == 0
    one, other = contents(tmp_path / "1"), contents(tmp_path / "2")
    assert (one["a.segments.gff3"], len(one)) == (other["a.segments.gff3"], 5)
    for name in "abcd":
        with (
            open_bigwig(tmp_path / "1/a.low.bw") as left,
            open_bigwig(tmp_path / "2/a.low.bw") as right,
        ):
            assert np.array_equal(left.intervals(name, 0, 10**7), right.intervals(name, 0, 10**7))


@pytest.mark.parametrize("decoding", ["posterior", "viterbi"])
def test_no_segment_spans_a_long_gap(model, tmp_path, decoding):
    positions = np.array([10, 20, 30, 3_000_000, 3_000_010])
    track = write_reads(tmp_path / "a.cov", positions, np.zeros(5, int), np.full(5, 30))
    found = [(r.start, r.end, r.name) for r in find_segments(track, model, decoding=decoding)]
    assert found == [(10, 31, "low"), (3_000_000, 3_000_011, "low")]


def test_a_model_and_an_input_that_do_not_belong_together(hmmgene, model, tmp_path, write_fasta):
    fasta, signal = write_fasta("a.fa", {"a": "ACGT" * 9}), tmp_path / "b.bg"
    signal.write_text("c 0 50 -3.5\nc 50 100 2\n")
    hmm.save(hmm.HMM([1], [[1]], hmm.Poisson([1])), counts := tmp_path / "counts.toml")
    for message, arguments in {
        "reads DNA": ("segment", signal, "--model", "cpg8"),
        "to read sequences": ("segment", fasta, "--model", model),
        "no reads or levels": ("segment", signal, "--model", model),
        "-3.5 at c:1 is not a count": ("segment", signal, "--model", counts),
        "another input is a sequence": ("train", signal, fasta, "--mode", "segment"),
        "order applies only": ("train", signal, "--mode", "segment", "--order", 1),
        "bin_size applies only": ("train", fasta, "--mode", "segment", "--bin-size", 9),
    }.items():
        result = hmmgene(*arguments, "-o", tmp_path / arguments[0])
        assert result.status > 0
        assert message in result.err


@pytest.mark.parametrize(
    "text",
    [
        "c 0 1 50 1 1\n",
        "c 0 100 -2.5\n",
        "".join(f"c {n * 100} {n * 100 + 100} 0\n" for n in range(50)),
        "".join(f"c {n * 9} {n * 9 + 1} 0 0 0\n" for n in range(50)),
        "".join(f"c{n} 5 6 50 {n} {n}\n" for n in range(50)),
        "".join(f"c {n * 100} {n * 100 + 100} {n % 7}\n" for n in range(50)) + "d 0 900 NA\n",
        "".join(f"c {n * 100} {n * 100 + 100} {n % 7} NA\n" for n in range(50)),
        "c 0 10 1e15\nc 10 20 -1e15\nc 20 68000000000 1e-300\n",
        "c 0 10 NA\n",
    ],
    ids=lambda text: text[:16],
)
def test_degenerate_tracks_give_a_result_or_a_message(hmmgene, tmp_path, text, monkeypatch):
    monkeypatch.setattr(samples, "BATCH_ROWS", 50)
    (track := tmp_path / "a.bg").write_text(text)
    result = hmmgene("train", track, "--mode", "segment", "--states", 3, "-o", tmp_path / "m.toml")
    if "NA\n" in text[:20] or "1e15" in text:
        assert result.status == 1
        assert "no observations" in result.err or "bins of" in result.err
        return
    assert result.status == 0, result.err
    result = hmmgene("segment", track, "--model", tmp_path / "m.toml", "-o", tmp_path / "out")
    assert result.status == 0, result.err
    assert (tmp_path / "out" / "a.segments.bed").read_text().startswith("c")
