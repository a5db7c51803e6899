"""The workflow under the real Snakemake, on one machine."""

import csv
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

AWKWARD = "=a 'b\" <i>;$(touch x) {y}/../é"

# Sample a exists, and joins a batch. Sample b has yet to be assembled.
IMPORTER = """
module annotation:
    snakefile: "Snakefile"
    config: {"samples": {"a": "genomes/a.fa", "b": "assemblies/b.fa"}, "batch_above": 1}
    prefix: "inner"

use rule * from annotation as annotation_*

rule all:
    default_target: True
    input:
        rules.annotation_all.input,
        expand("counts/{sample}.txt", sample=["a", "b"]),
        "inner/results/b.coding.forward.bw",

rule assemble:
    input: "genomes/{sample}.fa"
    output: temp("assemblies/{sample}.fa")
    shell: "cp {input} {output}"

rule count:
    input: "inner/results/{sample}.proteins.faa"
    output: "counts/{sample}.txt"
    shell: "grep -c '>' {input} > {output}"
"""


def stamps(pattern, folder="results"):
    return {path: path.stat().st_mtime_ns for path in Path(folder).glob(pattern)}


def statuses(folder="results"):
    with open(f"{folder}/summary.tsv", encoding="utf-8") as file:
        return {row["sample"]: row["status"] for row in csv.DictReader(file, delimiter="\t")}


def jobs(output):
    """The number of each rule's jobs, from the table that Snakemake prints first."""
    table = output.partition("Job stats:")[2].partition("total")[0]
    return {rule: int(count) for rule, count in re.findall(r"(\w+) +(\d+)\n", table)}


def test_init_replaces_nothing(snakemake, hmmgene):
    assert hmmgene("init", ".").status == 0
    Path("config/samples.tsv").write_text("mine")
    done = hmmgene("init", ".")
    assert (done.status, Path("config/samples.tsv").read_text()) == (1, "mine")
    assert "samples.tsv: exists already" in done.err


def test_bad_samples_fail_the_run_alone_and_keep_their_earlier_files(snakemake):
    shutil.copy("genomes/b.fa", "late.fa")
    rows = [
        ("sample", "fasta"),
        (AWKWARD, "genomes/a.fa"),
        ("001", "late.fa"),
        ("b", "genomes/b.fa"),
    ]
    with open("config/samples.tsv", "w", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    Path("late.fa").rename("elsewhere.fa")
    assert "sample 001 failed: late.fa: no such file" in snakemake(status=1)
    assert statuses() == {f"'{AWKWARD}": "ok", "001": "failed", "b": "ok"}
    earlier = stamps("[=b]*")
    assert Path("results/b.proteins.faa") in earlier
    assert not Path("x").exists()

    Path("elsewhere.fa").rename("late.fa")
    Path("genomes/b.fa").write_text("<html>")
    printed = snakemake(status=1)
    assert "sample b failed: genomes/b.fa:1: this is a web page" in printed
    assert "Trying to restart" not in printed
    assert statuses() == {f"'{AWKWARD}": "ok", "001": "ok", "b": "failed"}
    assert stamps("[=b]*") == earlier


def test_snakemake_sees_the_files_even_of_a_batch(snakemake):
    """With the results beside the Snakefile, where the rules' patterns match the most."""
    Path("config/config.yaml").write_text("{samples: genomes/a.fa, results: ., batch_above: 0}")
    assert jobs(snakemake()).keys() & {"genes", "annotate"} == {"annotate"}
    written = {path.name for path in stamps("a.*", ".")}
    assert "a.coding.forward.bw" in written

    Path("a.proteins.faa").write_text("")
    rows = [line.split("\t") for line in snakemake("--summary").splitlines()]
    assert written <= {row[0] for row in rows if row[-1] == "update pending"}
    os.utime("genomes/a.fa")
    snakemake("--touch")
    assert "Nothing to be done" in snakemake()
    snakemake("--delete-all-output")
    assert not stamps("a.*", ".")
    assert Path("genomes/a.fa").exists()


def test_a_fault_in_the_configuration_stops_before_any_job(snakemake):
    message = snakemake("--config", "samples=genomes", "mask=results/a.genes.bed", status=1)
    assert "results/a.genes.bed: is an input, but would be replaced" in message
    assert "Traceback" not in message
    assert not Path("results").exists()


def test_a_killed_run_resumes(snakemake):
    os.mkfifo("genomes/z.fa")  # holds the batch up after the other samples
    Path("config/config.yaml").write_text("{samples: genomes, batch_above: 2}")
    command = [sys.executable, "-m", "snakemake", "--cores", "1"]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not Path("results/.hmmgene/z.genes.json").exists():
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
    finished = stamps("[ab].*")
    assert Path("results/b.genes.json") in finished
    Path("genomes/z.fa").unlink()
    shutil.copy("genomes/a.fa", "genomes/z.fa")

    snakemake("--nolock")  # saves the run that --unlock would take
    assert statuses() == dict.fromkeys("abz", "ok")
    assert stamps("[ab].*") == finished


@pytest.mark.parametrize("storage", [[], ["--default-storage-provider", "fs"]], ids=["", "fs"])
def test_another_workflow_makes_the_sequences_and_uses_the_files(
    snakemake, storage, write_fasta, bacterial_dna
):
    if storage:
        pytest.importorskip("snakemake_storage_plugin_fs")
    Path("importer.smk").write_text(IMPORTER)
    arguments = ("--snakefile", "importer.smk", *storage)
    planned = jobs(snakemake(*arguments))
    assert (planned["annotation_annotate"], planned["annotation_genes"]) == (1, 2)
    assert statuses("inner/results") == {"a": "ok", "b": "ok"}
    logs = "".join(path.read_text() for path in Path("inner/logs").glob("*/*.log"))
    assert sorted(re.findall(r"(\w+): annotate", logs)) == ["a", "b"]  # once each
    first, untouched = int(Path("counts/b.txt").read_text()), stamps("a.*", "inner/results")
    assert Path("inner/results/a.coding.forward.bw") in untouched
    if not storage:
        assert "Nothing to be done" in snakemake(*arguments)

    write_fasta("genomes/b.fa", {"c": bacterial_dna[:19_000]})
    snakemake(*arguments)
    assert int(Path("counts/b.txt").read_text()) > first > 0
    assert stamps("a.*", "inner/results") == untouched
