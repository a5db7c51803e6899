import json

import numpy as np
import pybigtools
import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from hmmgene import find_segments, hmm
from hmmgene.sequence import dna

MODEL = """\
format = "hmmgene-hmm"
version = 1
emission = "categorical"
symbols = ["T", "G", "C", "A"]

[states.weak]
transitions = { weak = 0.998, strong = 0.002 }
probabilities = { A = 0.4, C = 0.1, G = 0.15, T = 0.35 }

[states.strong]
type = "CpG_island"
transitions = { weak = 0.004, strong = 0.996 }
probabilities = [0.15, 0.35, 0.35, 0.15]
"""
TRUTH = hmm.HMM(
    [0.5, 0.5],
    [[0.998, 0.002], [0.004, 0.996]],
    hmm.Categorical([[0.4, 0.1, 0.15, 0.35], [0.15, 0.35, 0.35, 0.15]], "ACGT"),
    ["weak", "strong"],
)


def letters(codes):
    return dna.decode(codes.astype(np.uint8))


def bed_rows(path):
    rows = (line.split("\t") for line in path.read_text().splitlines())
    return [(row[0], int(row[1]), int(row[2]), row[3], int(row[4])) for row in rows]


def runs(path):
    starts = np.flatnonzero(np.diff(path, prepend=-1))
    return zip(starts, [*starts[1:], len(path)], path[starts], strict=True)


@pytest.fixture
def model(tmp_path):
    (path := tmp_path / "model.toml").write_text(MODEL)
    return path


@pytest.fixture
def labelled(tmp_path, write_fasta):
    """A FASTA file, and a function that writes its true strong runs in some format."""
    path, x = TRUTH.sample(100_000, 0)

    def annotation(name, row):
        rows = [row(start, end) for start, end, state in runs(path) if state]
        (tmp_path / name).write_text("\n".join(rows))
        return tmp_path / name

    return write_fasta("s.fa", {"c": letters(x)}), annotation


@pytest.mark.parametrize("decoding", ["posterior", "viterbi"])
def test_files_agree_with_the_library(hmmgene, write_fasta, contents, tmp_path, model, decoding):
    lengths = {"long": 600_000, "one": 1, "short": 300}
    contigs = {name: TRUTH.sample(length, 0)[1] for name, length in lengths.items()}
    fasta = write_fasta("s.fa", {name: letters(x) for name, x in contigs.items()})
    for threads in "1", "3":
        options = "--model", model, "--decoding", decoding, "--threads", threads
        assert hmmgene("segment", fasta, "-o", tmp_path / threads, *options).status == 0
    assert contents(tmp_path / "1") == contents(tmp_path / "3")
    expected = []
    for name, x in contigs.items():
        posterior = TRUTH.posterior(x)
        for index, state in enumerate(TRUTH.states):
            track = pybigtools.open(str(tmp_path / f"1/s.{state}.bw")).values(name, fillna=None)
            np.testing.assert_allclose(track, posterior[:, index], atol=0.00501)
        path = TRUTH.viterbi(x)[0] if decoding == "viterbi" else posterior.argmax(axis=1)
        for start, end, state in runs(path):
            score = round(1000 * posterior[start:end, state].mean())
            expected.append((name, start, end, TRUTH.states[state], score))
    assert bed_rows(tmp_path / "1/s.segments.bed") == expected
    assert "\tCpG_island\t" in (tmp_path / "1/s.segments.gff3").read_text()


def test_the_library_call_numbers_segments_within_each_contig(model):
    records = [SeqRecord(Seq("AT" * 30 + "GC" * 30), name) for name in "ab"]
    found = find_segments(records, model=str(model))
    expected = [
        ("a_segment1", 0, "weak"),
        ("a_segment2", 60, "strong"),
        ("b_segment1", 0, "weak"),
        ("b_segment2", 60, "strong"),
    ]
    assert [(region.id, region.start, region.name) for region in found] == expected


def test_the_examples_work_on_real_dna(hmmgene, write_fasta, tmp_path, human_dna, bacterial_dna):
    fasta = write_fasta("b.fa", {"c": bacterial_dna[:30_000] + "N" * 500})
    assert hmmgene("segment", fasta, "-o", tmp_path, "--model", "coding").status == 0
    bases = json.loads((tmp_path / "b.segments.json").read_text())["tallies"]["state_bases"]
    assert bases["coding"] > bases["noncoding"] > 500
    assert len(list(tmp_path.glob("b.*.bw"))) == 8
    fasta = write_fasta("h.fa", {"c": human_dna})
    hmmgene("segment", fasta, "-o", tmp_path, "--model", "cpg8", "--outputs", "bed")
    rows = bed_rows(tmp_path / "h.segments.bed")
    islands = "|".join(human_dna[row[1] : row[2]] for row in rows if row[3] == "island").upper()
    assert islands.count("CG") / len(islands) > 0.06


def test_explicit_durations_bound_the_segments(hmmgene, write_fasta, tmp_path):
    timed = hmm.HSMM([1, 0], [[0, 1], [1, 0]], TRUTH.emission, [[0, 0, 1], [0.5, 0.5]])
    hmm.save(timed, tmp_path / "timed.toml")
    fasta = write_fasta("s.fa", {"c": "ATAGCTTACAAT"})
    options = "--model", tmp_path / "timed.toml", "--decoding", "viterbi"
    assert hmmgene("segment", fasta, "-o", tmp_path, *options).status == 0
    assert [row[2] for row in bed_rows(tmp_path / "s.segments.bed")] == [3, 5, 8, 9, 12]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({'"A"]': '"X"]', "A = ": "X = "}, "the emission must be"),
        ({'type = "CpG_island"': 'label = "weak"'}, "both a state and a group"),
        ({"strong": "WEAK"}, "would share a file"),
        ({"CpG_island": "CpG island"}, "is not one word"),
        (
            {"A = 0.4, C = 0.1": "C = 0.5", "0.35, 0.15]": "0.5, 0]"},
            "c is impossible under this model: every allowed path has probability zero by base 3",
        ),
    ],
)
def test_an_unusable_model_is_refused(hmmgene, write_fasta, tmp_path, model, changes, message):
    for old, new in changes.items():
        model.write_text(model.read_text().replace(old, new))
    fasta = write_fasta("s.fa", {"b": "GGC", "c": "CGAT"})
    result = hmmgene("segment", fasta, "-o", tmp_path / "out", "--model", model)
    assert result.status == 1
    assert message in result.err
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize(
    ("name", "row", "states"),
    [
        ("a.bed", "c\t{}\t{}\tstrong".format, ("strong", "background")),
        ("a.bed", "c\t{}\t{}".format, ("region", "background")),
        ("a.bed", "c\t{0}\t{1}\tisland_{0}".format, ("region", "background")),
        ("a.gff3", lambda a, b: f"c\t.\tCDS\t{a + 1}\t{b}\t.\t+\t0\tID=x", ("coding", "noncoding")),
        ("a.gff3", lambda a, b: f"c\t.\tgap\t{a + 1}\t{b}\t.\t.\t.\tID=x", ("gap", "background")),
    ],
)
def test_training_on_an_annotation(hmmgene, labelled, tmp_path, name, row, states):
    options = "--mode", "segment", "--annotation", labelled[1](name, row), "--order", 0
    assert hmmgene("train", labelled[0], "-o", tmp_path / "new.toml", *options).status == 0
    fitted = hmm.load(tmp_path / "new.toml")
    assert fitted.states == states
    assert fitted.emission.probabilities[::-1, 0] == pytest.approx(
        TRUTH.emission.probabilities, abs=0.01
    )
    assert fitted.transitions[::-1, ::-1] == pytest.approx(TRUTH.transitions, abs=0.001)


def test_training_without_labels_finds_the_states(hmmgene, labelled, tmp_path):
    result = hmmgene("train", labelled[0], "-o", tmp_path / "new.toml", "--mode", "segment")
    assert json.loads(result.out)["converged"]
    weakness = sorted(hmm.load(tmp_path / "new.toml").emission.probabilities[..., 0].mean(axis=1))
    assert weakness == pytest.approx([0.15, 0.4], abs=0.02)


def test_training_a_given_model_keeps_its_names_and_types(hmmgene, labelled, tmp_path, model):
    fasta, annotation = labelled
    command = "train", fasta, "-o", tmp_path / "new.toml", "--mode", "segment", "--model", model
    strong = annotation("a.bed", "c\t{}\t{}\tstrong".format)
    assert hmmgene(*command, "--annotation", strong).status == 0
    assert 'type = "CpG_island"' in (tmp_path / "new.toml").read_text()
    for row, message in [
        ("c\t{}\t{}\tstrnog", "did you mean 'strong'"),
        ("chr1\t{}\t{}\tstrong", "match none"),
        ("c\t{}\t{}000000\tstrong", "a.bed:1: the row ends after c"),
    ]:
        result = hmmgene(*command, "--annotation", annotation("a.bed", row.format))
        assert result.status == 1
        assert message in result.err
