"""No run may replace or remove a file that it reads."""

import json
from pathlib import Path

import pytest

from hmmgene.errors import InputError
from hmmgene.workflow.config import read_config
from hmmgene.workflow.overwrites import refuse_overwrites
from hmmgene.workflow.receipts import Receipt, Receipts, Written
from hmmgene.workflow.samples import requested_work


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()


def check(sheets=(), **settings):
    config = read_config({"samples": {"a": "data/a.fna"}, "results": "data"} | settings)
    results = Path(config.results)
    return refuse_overwrites(requested_work(config, results), sheets, results)


@pytest.mark.parametrize(
    "settings",
    [
        {"samples": {"a": "data/a.fna", "b": "data/a.genes.fna"}},
        {"samples": {"a": "a.fna", "b": "a.genes.fna"}, "results": "."},
        {"mask": "data/../data/a.genes.bed"},
        {"reference": "data/a.genes.gff3", "outputs": "proteins"},
        {"mode": "eukaryote", "hints": ["x.bam", "data/a.genes.gtf"]},
        {"model": "data/a.genes.json"},
        {"mask": "data/a.genes.evaluation.json"},
        {"tasks": "segment,cpg", "segment_model": "x", "samples": {"a": "data/a.cpg.bw"}},
        {"models": {"m": {"fasta": "m.fna", "annotation": "data/a.genes.gff3"}}},
        {"models": {"m": {"fasta": "m.fna", "model": "data/models/m.model"}}},
        {"sheets": ["data/summary.tsv"]},
    ],
    ids=str,
)
def test_an_input_that_would_be_written_is_refused(settings):
    with pytest.raises(InputError, match="is an input, but would be replaced or removed"):
        check(**settings)


def test_links_hide_nothing():
    Path("data/a.genes.bed").symlink_to("../elsewhere.bed")
    Path("mask.bed").symlink_to("data/a.genes.bed")
    Path("linked").symlink_to("data")
    for settings in ({"mask": "mask.bed"}, {"mask": "data/a.genes.bed", "results": "linked"}):
        with pytest.raises(InputError, match="as a result of sample a"):
            check(**settings)


@pytest.mark.parametrize("record", ["receipt", "summary"])
def test_an_earlier_result_that_would_be_removed_is_refused(record):
    settings = {"mask": "data/a.genes.bed", "outputs": "gff3"}
    assert check(**settings) == ["a.fna", "a.genes.bed"]
    if record == "receipt":
        Receipts(Path("data"))["a.genes"] = Receipt(files={"a.genes.bed": Written(0, 0, 0)})
    else:
        Path("data/a.genes.json").write_text(json.dumps({"files": ["a.genes.bed"]}))
    with pytest.raises(InputError, match=r"^data/a\.genes\.bed: is an input"):
        check(**settings)
