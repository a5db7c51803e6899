import json

import pytest

from hmmgene.cli.main import main
from hmmgene.report.table import Sample

CONTIG = "c<img/src=x/onerror=document.title=1>;%"


@pytest.fixture(scope="session")
def results(tmp_path_factory, bacterial_dna, human_dna):
    """A folder with the genes of `microbe` and the islands of `human`."""
    folder = tmp_path_factory.mktemp("results")
    inputs = tmp_path_factory.mktemp("inputs")
    (inputs / "microbe.fa").write_text(f">{CONTIG}\n{bacterial_dna[:15_000]}\n")
    (inputs / "human.fa").write_text(f">chr\n{human_dna[:300_000]}\n")
    assert main(["genes", str(inputs / "microbe.fa"), "-o", str(folder)]) == 0
    assert main(["cpg", str(inputs / "human.fa"), "-o", str(folder)]) == 0
    return folder


@pytest.fixture
def sample(results):
    """A sample of any name, with the results of `microbe` or `human`."""

    def make(name, task="genes", **counts):
        [path] = results.glob(f"*.{task}.json")
        summary = json.loads(path.read_text())
        summary["counts"] |= counts
        return Sample(name, {task: summary}, {}, [], [])

    return make
