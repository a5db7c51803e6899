"""A project from `hmmgene init`, and the real Snakemake."""

import subprocess
import sys
from pathlib import Path

import pytest

from hmmgene.compute.jit import cache_folder


@pytest.fixture
def snakemake(tmp_path, monkeypatch, hmmgene, write_fasta, bacterial_dna):
    """Runs Snakemake in a project that has two small genomes, and returns all that it printed."""
    assert hmmgene("init", tmp_path).status == 0
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HMMGENE_CACHE", str(cache_folder()))
    Path("genomes").mkdir()
    write_fasta("genomes/a.fa", {"c": bacterial_dna[:8000]})
    write_fasta("genomes/b.fa", {"c": bacterial_dna[8000:16_000]})

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "snakemake", "--cores", "2", "--scheduler", "greedy"]
        done = subprocess.run([*command, *arguments], capture_output=True, text=True, timeout=600)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
