"""The workflow under the real Snakemake, in a project from `hmmgene init`."""

import csv
import os
import re
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from hmmgene.compute.jit import cache_folder

SNAKEMAKE = (sys.executable, "-m", "snakemake")
AWKWARD = "=a 'b\" <i>;$(touch x) {y}/../é"

IMPORTER = """
module annotation:
    snakefile: "Snakefile"
    config: {"samples": "genomes", "outputs": "proteins"}
    prefix: "inner"

use rule * from annotation as annotation_*

rule count:
    default_target: True
    input: "inner/results/b.proteins.faa"
    output: "inner/results/b.genes.count.json"
    shell: "grep -c '>' {input} > {output}"
"""


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch, hmmgene, write_fasta, bacterial_dna):
    assert hmmgene("init", tmp_path).status == 0
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HMMGENE_CACHE", str(cache_folder()))
    Path("genomes").mkdir()
    write_fasta("genomes/a.fa", {"c": bacterial_dna[:8000]})
    write_fasta("genomes/b.fa", {"c": bacterial_dna[8000:16_000]})


def snakemake(*arguments, status=0):
    done = subprocess.run(
        [*SNAKEMAKE, "--cores", "2", *arguments], capture_output=True, text=True, timeout=600
    )
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout + done.stderr


def stamps(pattern):
    return {path: path.stat().st_mtime_ns for path in Path("results").glob(pattern)}


def summary():
    with open("results/summary.tsv", encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_init_replaces_nothing(hmmgene):
    assert hmmgene("init", ".").status == 0
    Path("config/samples.tsv").write_text("mine")
    done = hmmgene("init", ".")
    assert (done.status, Path("config/samples.tsv").read_text()) == (1, "mine")
    assert "samples.tsv: exists already" in done.err


def test_a_missing_sample_fails_the_run_and_is_mended_alone():
    rows = [("sample", "fasta", "tasks"), (AWKWARD, "genomes/a.fa", "both"), ("001", "late.fa", "")]
    with open("config/samples.tsv", "w", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    assert "sample 001 failed: late.fa: no such file" in snakemake(status=1)
    assert [(row["sample"], row["status"]) for row in summary()] == [
        (f"'{AWKWARD}", "ok"),
        ("001", "failed"),
    ]
    others = stamps("=*")
    assert len(others) == 11
    assert not Path("x").exists()

    Path("genomes/b.fa").rename("late.fa")
    snakemake()
    assert [row["status"] for row in summary()] == ["ok", "ok"]
    assert stamps("=*") == others
    assert "Nothing to be done" in snakemake()
    assert re.search(r"annotate +2\n", snakemake("--forceall", "--dry-run"))


def test_a_misspelt_key_stops_before_any_job():
    message = snakemake("--config", "sample=genomes", status=1)
    assert "unknown key 'sample'; did you mean 'samples'?" in message
    assert "Traceback" not in message
    assert not Path("results").exists()


def test_a_killed_run_resumes():
    os.mkfifo("genomes/z.fa")  # holds the job up after the other samples
    command = [*SNAKEMAKE, "--cores", "1", "--config", "samples=genomes"]
    with subprocess.Popen(command, start_new_session=True, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None and not Path("results/.hmmgene/z.genes.json").exists():
            time.sleep(0.05)
        os.killpg(process.pid, signal.SIGKILL)
    finished = stamps("[ab].*")
    assert len(finished) == 14
    Path("genomes/z.fa").unlink()
    Path("genomes/z.fa").write_bytes(Path("genomes/a.fa").read_bytes())

    snakemake("--unlock")
    snakemake("--config", "samples=genomes")
    assert [row["status"] for row in summary()] == ["ok"] * 3
    assert stamps("[ab].*") == finished
    assert not list(Path("results").glob(".hmmgene-*"))


def test_another_workflow_can_use_a_samples_file(write_fasta, bacterial_dna):
    count = Path("inner/results/b.genes.count.json")
    Path("importer.smk").write_text(IMPORTER)
    snakemake("--snakefile", "importer.smk")
    first = int(count.read_text())
    assert "Nothing to be done" in snakemake("--snakefile", "importer.smk")
    write_fasta("genomes/b.fa", {"c": bacterial_dna[:19_000]})
    snakemake("--snakefile", "importer.smk")
    assert int(count.read_text()) > first > 0


def test_scattered_cluster_jobs_give_the_bytes_of_the_bare_command(
    write_fasta, human_dna, hmmgene, contents
):
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    write_fasta("big.fa", {f"c{number}": human_dna[number:] for number in range(5)})
    Path("submit").write_text(
        '#!/bin/sh\necho "$1" >> submitted\nsh "$1" >&2 2>> jobs.log\necho $$\n'
    )
    Path("submit").chmod(0o755)
    snakemake(
        *(
            "--executor",
            "cluster-generic",
            "--cluster-generic-submit-cmd",
            "./submit",
            "--jobs",
            "4",
        ),
        *("--seconds-between-status-checks", "1"),
        *("--config", "samples=big.fa", "tasks=cpg", "scatter_megabases=3"),
    )
    assert len(Path("submitted").read_text().splitlines()) == 4
    assert hmmgene("cpg", "big.fa", "-o", "bare").status == 0
    for name, content in contents(Path("bare")).items():
        assert Path("results", name).read_bytes() == content


def test_the_slurm_profile_passes_a_dry_run():
    pytest.importorskip("snakemake_executor_plugin_slurm")
    plan = snakemake("--profile", "profiles/slurm", "--dry-run")
    assert re.search(r"annotate +1\n", plan)
    assert re.search(r"resources: .*mem_mb=\d+", plan)
    assert re.search(r"resources: .*runtime=\d+", plan)
    assert not Path("results").exists()
