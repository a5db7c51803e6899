import json
import os
import random
import threading

import pytest

from hmmgene.cli.main import main
from hmmgene.errors import InputError
from hmmgene.evaluate.compare import evaluate
from hmmgene.evaluate.measures import base_rates, calibration, covered_bases


@pytest.fixture
def write(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def row(start, end, strand="+", attributes=".", score=".", kind="CDS", contig="c", phase=0):
    return f"{contig}\ttool\t{kind}\t{start}\t{end}\t{score}\t{strand}\t{phase}\t{attributes}\n"


def counts(result, level):
    return [result["accuracy"][level][key] for key in ("reference", "predicted", "missed", "extra")]


GENES = (
    "##sequence-region c 1 5000\n"
    + row(101, 400)
    + row(501, 800, "-")
    + row(901, 990)
    + row(1001, 1300)
    + row(2001, 2300, attributes="pseudo=true")
    + row(2501, 2800, attributes="ID=dead", kind="pseudogene")
    + row(4941, 5060, "-")
)
CALLS = (
    row(101, 400, score=1.0, attributes="start_probability=1")
    + row(501, 830, "-", score=0.95, attributes="start_probability=0.5")
    + row(1031, 1300, score=0.95, attributes="start_probability=0.5")
    + row(2011, 2190, score=0.6)
    + row(2511, 2690, score=0.6)
    + row(3001, 3300, score=0.5)
    + row(3401, 3700, score=0.1, kind="ORF")
    + row(4941, 5060, "-", score=0.5, attributes="start_probability=1")
)


def test_prokaryote_stops_starts_and_probabilities(write):
    result = evaluate(write("p.gff3", CALLS), write("r.gff3", GENES))
    assert result["mode"] == "prokaryote"
    assert (counts(result, "gene"), counts(result, "exact")) == ([5, 5, 1, 1], [5, 5, 3, 3])
    assert result["accuracy"]["gene"]["f1"] == 80
    assert list(result["details"].values()) == [50, 1, 1, 50, 2]
    assert result["calibration"]["gene"]["brier"] == pytest.approx(100 * (0.005 + 0.5) / 5)
    assert result["calibration"]["gene"]["error"] == pytest.approx(100 * 0.1 / 5)
    assert result["calibration"]["start"]["brier"] == 12.5


def test_prodigals_confidence_is_its_probability_and_other_scores_are_not(write):
    reference = write("r.gff3", GENES)
    with_conf = evaluate(write("p.gff", row(101, 400, "+", "conf=80.00;", 31.5)), reference)
    assert with_conf["calibration"]["gene"]["brier"] == 4
    assert evaluate(write("p.gff", row(101, 400, score=31.5)), reference)["calibration"] == {}


def test_bed_genes_with_one_split_at_the_origin(write):
    bed = "c\t0\t60\tc_2\t900\t-\nc\t100\t400\tc_1\t1000\t+\nc\t4940\t5000\tc_2\t900\t-\n"
    assert counts(evaluate(write("p.bed", bed), write("r.gff3", GENES)), "exact") == [5, 2, 3, 0]


def test_partial_genes_match_with_or_without_their_odd_bases(write):
    reference = write("r.gff3", row(1, 302, "+", "start_range=.,1;end_range=302,.", phase=1))
    result = evaluate(write("p.gff3", row(2, 301, "+", "partial=11")), reference)
    assert counts(result, "exact") == [1, 1, 0, 0]


def spliced(name, gene, *exons, score="."):
    mrna = row(exons[0][0], exons[-1][1], "+", f"ID={name};Parent={gene}", score, "mRNA")
    return mrna + "".join(row(*exon, "+", f"Parent={name}", score) for exon in exons)


ISOFORMS = (
    spliced("a1", "a", (1, 30), (101, 130))
    + spliced("a2", "a", (1, 30), (201, 230))
    + spliced("b1", "b", (501, 530), (601, 630))
)


def test_any_isoform_finds_a_spliced_gene(write):
    calls = spliced("x1", "x", (1, 30), (201, 230), score=0.9) + spliced(
        "y1", "y", (501, 530), (611, 630), (701, 710), score=0.2
    )
    result = evaluate(write("p.gff3", calls), write("r.gff3", ISOFORMS))
    assert result["mode"] == "eukaryote"
    assert counts(result, "base") == [150, 120, 40, 10]
    assert (counts(result, "exon"), counts(result, "gene")) == ([5, 5, 2, 2], [2, 2, 1, 1])
    assert result["details"] == {"exons_wholly_missed": 1, "exons_wholly_extra": 1}
    assert result["calibration"]["gene"]["brier"] == 2.5


def test_isoforms_count_as_transcripts_of_one_gene(write):
    calls = spliced("x1", "x", (1, 30), (201, 230)) + spliced("x2", "x", (1, 30), (151, 180))
    result = evaluate(write("p.gff3", calls), write("r.gff3", ISOFORMS))
    assert (counts(result, "transcript"), counts(result, "gene")) == ([3, 2, 2, 1], [2, 1, 1, 0])
    assert "genes" not in result


def test_each_gene_is_listed_with_what_became_of_it(write, capsys):
    reference = (
        ISOFORMS
        + spliced("c1", "c", (1001, 1030), (1101, 1130))
        + spliced("d1", "d", (2001, 2030))
        + spliced("e1", "e", (2101, 2130))
        + spliced("f1", "=f", (3001, 3090))
    )
    calls = (
        spliced("p1", "p", (1, 30), (201, 230))
        + spliced("q1", "q", (501, 530), (611, 640))
        + spliced("r1", "r", (1001, 1042))
        + spliced("s1", "s", (1089, 1130))
        + spliced("t1", "t", (2001, 2027), (2101, 2130))
        + spliced("u1", "u", (3087, 3200))  # touches =f, but too little
    )
    paths = [str(write("p.gff3", calls)), "--reference", str(write("r.gff3", reference))]
    assert main(["evaluate", *paths, "--list"]) == 0
    assert [line.split("\t") for line in capsys.readouterr().out.splitlines()[1:]] == [
        ["same", "c", "1", "230", "+", "a", "p"],
        ["changed", "c", "501", "630", "+", "b", "q"],
        ["split", "c", "1001", "1130", "+", "c", "r,s"],
        ["fused", "c", "2001", "2030", "+", "d", "t"],
        ["fused", "c", "2101", "2130", "+", "e", "t"],
        ["missing", "c", "3001", "3090", "+", "'=f", "."],
        ["new", "c", "3087", "3200", "+", ".", "u"],
    ]


def test_a_prokaryote_call_in_another_frame_is_a_new_gene(write):
    result = evaluate(write("p.gff3", CALLS + row(902, 991)), write("r.gff3", GENES))
    changes = {"same": 2, "changed": 2, "split": 0, "fused": 0, "missing": 1, "new": 2}
    assert result["changes"] == changes


def test_bed12_is_compared_by_its_thick_blocks(write):
    bed = write("p.bed", "c\t480\t700\tt\t0\t+\t500\t630\t0\t3\t50,40,10,\t0,120,210,\n")
    assert counts(evaluate(bed, write("r.gff3", ISOFORMS)), "gene") == [2, 1, 1, 0]


@pytest.mark.parametrize("side", ["prediction", "reference"])
def test_stop_codons_that_one_file_leaves_out_are_added(write, side):
    names = 'gene_id "g"; transcript_id "t";'
    short = write("short.gtf", row(4, 30, "-", names) + row(101, 130, "-", names))
    whole = write("whole.gff3", row(1, 30, "-", "Parent=t") + row(101, 130, "-", "Parent=t"))
    result = evaluate(*(short, whole)[:: 1 if side == "prediction" else -1])
    assert result["accuracy"]["gene"]["f1"] == 100
    assert side in result["notes"][0]


def test_regions_from_bed_or_gff3(write):
    reference = write("r.bed", "c\t0\t100\nc\t50\t200\nc\t900\t1000\n")
    bed = write("p.bed", "c\t150\t250\ti\t900\t.\nc\t800\t900\ti\t400\t.\n")
    gff = write(
        "p.gff3",
        "##sequence-region c 1 2000\n"
        + row(1, 2000, ".", kind="region")
        + row(151, 250, ".", score=0.9, kind="CpG_island")
        + row(801, 900, ".", score=0.4, kind="CpG_island"),
    )
    for prediction in (bed, gff):
        result = evaluate(prediction, reference)
        assert counts(result, "base") == [300, 200, 250, 150]
        assert counts(result, "region") == [3, 2, 2, 1]
        assert result["calibration"]["region"]["brier"] == 8.5


def test_labels_pick_one_state(write):
    states = write("p.bed", "c\t0\t100\thigh\nc\t100\t300\tlow\n")
    result = evaluate(states, states, label="high", reference_label="low")
    assert counts(result, "base") == [200, 100, 200, 100]
    with pytest.raises(InputError, match="'hihg'; seen: high, low"):
        evaluate(states, states, label="hihg")


@pytest.mark.parametrize(("name", "text"), [("p.gff3", "##gff-version 3\n"), ("p.bed", "")])
def test_an_empty_prediction_misses_everything(write, name, text):
    result = evaluate(write(name, text), write("r.gff3", GENES))
    assert counts(result, "gene") == [5, 0, 5, 0]
    assert (result["accuracy"]["gene"]["precision"], result["accuracy"]["gene"]["f1"]) == (None, 0)


def test_contigs_that_only_one_file_has(write):
    prediction = write("p.gff3", row(101, 400) + row(1, 90, contig="plasmid"))
    reference = write("r.gff3", row(101, 400))
    result = evaluate(prediction, reference)
    assert counts(result, "gene") == [1, 2, 0, 1]
    assert "such as plasmid" in result["notes"][0]
    assert counts(evaluate(prediction, reference, shared_contigs=True), "gene") == [1, 1, 0, 0]


def test_a_pipe_is_read_once(write, tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[CALLS], daemon=True).start()
    assert counts(evaluate(pipe, write("r.gff3", GENES)), "gene") == [5, 5, 1, 1]


def test_the_command_prints_tables_or_json(write, capsys):
    prediction, reference = str(write("p.gff3", CALLS)), str(write("r.gff3", GENES))
    assert main(["evaluate", prediction, "--reference", reference, "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == evaluate(prediction, reference)
    assert main(["evaluate", prediction, "--reference", reference]) == 0
    assert "Genes (same stop) 5 5 1 1 80.00" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (row(1, 90, contig="chr_c"), "(c) match none in"),
        ("", "empty"),
        (">c\nACGT\n", "r.gff3:1: not a GFF3 or GTF row"),
        ("##gff-version 3\n", "has no regions"),
    ],
)
def test_a_bad_reference_gets_one_line(write, capsys, text, cause):
    prediction, reference = str(write("p.gff3", CALLS)), str(write("r.gff3", text))
    assert main(["evaluate", prediction, "--reference", reference]) == 1
    output = capsys.readouterr()
    assert (output.out, output.err.count("\n")) == ("", 1)
    assert cause in output.err


def test_overlaps_equal_a_count_of_each_base():
    generator = random.Random(0)

    def spans():
        starts = [generator.randrange(60) for _ in range(generator.randrange(8))]
        return [(generator.choice("ab"), at, at + generator.randrange(20)) for at in starts]

    def bases(group):
        return {(contig, base) for contig, start, end in group for base in range(start, end)}

    for _ in range(300):
        ours, theirs = spans(), spans()
        shared = [len(bases([span]) & bases(theirs)) for span in ours]
        assert covered_bases(ours, theirs).tolist() == shared
        result = base_rates(ours, theirs)
        assert result["extra"] == len(bases(ours) - bases(theirs))
        assert result["missed"] == len(bases(theirs) - bases(ours))


def test_honest_probabilities_have_a_small_calibration_error():
    generator = random.Random(0)
    stated = [generator.random() for _ in range(20_000)]
    result = calibration(
        {
            "honest": [(p, generator.random() < p) for p in stated],
            "boastful": [(p, generator.random() < p / 2) for p in stated],
        }
    )
    assert result["honest"]["error"] < 1.5
    assert result["boastful"]["error"] == pytest.approx(25, abs=1.5)
