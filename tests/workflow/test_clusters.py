"""Snakemake's real executor plugins, on scripts that stand in for a scheduler."""

import os
import re
from pathlib import Path

import pytest

# Each job runs at once, inside sbatch. Its request goes to `submitted` and its fate to `states`.
SLURM = {
    "sbatch": """
        for word; do case $word in --wrap=*) script=${word#--wrap=};; esac; done
        echo "$*" >> submitted
        export SLURM_JOB_ID=$$
        if sh -c "$script" >> jobs.log 2>&1; then state=COMPLETED; else state=FAILED; fi
        echo "$$|$state" >> states
        echo $$
    """,
    "srun": 'while [ "${1#-}" != "$1" ]; do shift; done; exec "$@"',
    "sacct": 'case "$*" in *JobIdRaw*) cat states;; *) echo none;; esac',
    "sinfo": "echo 'normal*'",
    "squeue": "",
    "scancel": "",
}
# As the SLURM plugin's documentation sets it up.
STORAGE = (
    *("--default-storage-provider", "fs", "--local-storage-prefix", "node"),
    *("--shared-fs-usage", "persistence", "software-deployment", "sources", "source-cache"),
)


def write_script(path, body):
    Path(path).write_text(f"#!/bin/sh\n{body}\n")
    Path(path).chmod(0o755)


def assert_same_bytes(results, bare):
    assert list(bare.iterdir())
    for path in bare.iterdir():
        assert (results / path.name).read_bytes() == path.read_bytes()


def test_slurm_with_a_storage_provider(snakemake, hmmgene, monkeypatch, tmp_path):
    pytest.importorskip("snakemake_executor_plugin_slurm")
    pytest.importorskip("snakemake_storage_plugin_fs")
    Path("bin").mkdir()
    for name, body in SLURM.items():
        write_script(f"bin/{name}", body)
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    snakemake(
        *("--profile", "profiles/slurm", *STORAGE, "--set-resources", "annotate:runtime=77"),
        *("--slurm-init-seconds-before-status-checks", "1", "--slurm-status-command", "sacct"),
        *("--config", "samples=genomes/a.fa"),
    )
    [request] = Path("submitted").read_text().splitlines()
    assert " -t 77 " in request
    assert int(re.search(r"--mem (\d+)", request)[1]) > 350 + 200
    assert hmmgene("genes", "genomes/a.fa", "-o", "bare").status == 0
    assert_same_bytes(Path("results"), Path("bare"))
    assert "\na\tok\t" in Path("results/summary.tsv").read_text()


def test_scattered_jobs_give_the_bytes_of_the_bare_command(
    snakemake, hmmgene, write_fasta, human_dna
):
    pytest.importorskip("snakemake_executor_plugin_cluster_generic")
    write_fasta("big.fa", {f"c{number}": human_dna[number:] for number in range(5)})
    write_script("submit", 'echo "$1" >> submitted; sh "$1" >&2 2>> jobs.log; echo $$')
    snakemake(
        *("--executor", "cluster-generic", "--cluster-generic-submit-cmd", "./submit"),
        *("--jobs", "4", "--seconds-between-status-checks", "1"),
        *("--config", "samples=big.fa", "tasks=cpg", "scatter_megabases=3"),
    )
    rules = re.findall(r"snakejob\.(\w+)\.", Path("submitted").read_text())
    assert rules == ["prepare", "part", "part", "gather", "cpg"]
    assert hmmgene("cpg", "big.fa", "-o", "bare").status == 0
    assert_same_bytes(Path("results"), Path("bare"))
