import csv
import json
import random

from hmmgene.report.table import Sample, summarise, write_multiqc, write_summary


def test_outliers_are_judged_among_samples_of_one_kind(sample):
    rng = random.Random(0)
    samples = [sample(f"s{n}", genes=round(rng.gauss(4000, 100))) for n in range(50)]
    samples += [sample("mixed", genes=8000), sample("empty", genes=0), sample("human", "cpg")]
    marked = {row["sample"]: row["outliers"] for row in summarise(samples) if row["outliers"]}
    assert marked == {"mixed": ["genes"], "empty": ["genes"]}


def test_a_small_difference_among_identical_isolates_is_no_outlier(sample):
    samples = [sample(f"s{n}", genes=4000 + (n == 0) * 20, contigs=1 + (n == 1)) for n in range(9)]
    assert not any(row["outliers"] for row in summarise(samples))


def test_the_summary_keeps_names_and_errors_as_text(sample, tmp_path):
    samples = [sample("=1+1", genes=0), sample('a"b'), Sample("001", {}, {}, ["@x\ty\nz"], [])]
    write_summary(summarise(samples), tmp_path / "summary.tsv")
    with open(tmp_path / "summary.tsv") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    assert [row["sample"] for row in rows] == ["'=1+1", 'a"b', "001"]
    assert (rows[0]["genes"], rows[0]["bases"], rows[0]["islands"]) == ("0", "15000", "")
    assert (rows[2]["status"], rows[2]["error"]) == ("failed", "'@x y z")


def test_contamination_is_given_only_where_the_contigs_were_judged(sample):
    fungus, named = sample("fungus", bases=1000), sample("draft")
    kinds = {"eukaryote": 850, "prokaryote": 100, "organelle": 50}
    fungus.summaries["genes"] |= {
        "mode": "eukaryote",
        "contig_kinds": {kind: {"contigs": 2, "bases": bases} for kind, bases in kinds.items()},
    }
    judged, settled = summarise([fungus, named])
    keys = ("contamination_percent", "contaminant_contigs", "organelle_contigs")
    assert [judged[key] for key in keys] == [10, 2, 2]
    assert not settled.keys() & keys
    assert (settled["mimag_rnas"], settled["needs_polishing"]) == ("no", "no")


def test_the_multiqc_table_has_a_header_for_every_value(sample, tmp_path):
    write_multiqc(summarise([sample("a"), sample("b", "cpg")]), tmp_path / "x_mqc.json")
    content = json.loads((tmp_path / "x_mqc.json").read_text())
    assert content["plot_type"] == "table"
    assert content["data"]["a"]["bases"] == 15_000
    assert {*content["data"]["a"], *content["data"]["b"]} == {*content["headers"]}
