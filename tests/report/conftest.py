import json

import pytest

from hmmgene.cli.main import main
from hmmgene.report.table import Sample

CONTIG = "c<img/src=x/onerror=document.title=1>;%"


@pytest.fixture(scope="session")
def results(tmp_path_factory, bacterial_dna, human_dna):
    """A folder with the genes of a `microbe`, a `draft`, a `mixture` and a `mammal`, and the
    islands of a `human`."""
    folder = tmp_path_factory.mktemp("results")
    inputs = tmp_path_factory.mktemp("inputs")
    (inputs / "microbe.fa").write_text(f">{CONTIG}\n{bacterial_dna[:15_000]}\n")
    (inputs / "human.fa").write_text(f">chr\n{human_dna[:300_000]}\n")
    assert main(["genes", str(inputs / "microbe.fa"), "-o", str(folder)]) == 0
    assert main(["cpg", str(inputs / "human.fa"), "-o", str(folder)]) == 0
    pieces = [bacterial_dna[start : start + 20_000] for start in range(0, 60_000, 20_000)]
    for name, contigs, options in [
        ("draft", pieces, ["--mode", "prokaryote"]),
        ("mixture", [piece[:4000] for piece in pieces], ["--mode", "metagenome"]),
        ("mammal", [human_dna[:200_000], "ACGT"], ["--mode", "eukaryote", "--model", "human"]),
    ]:
        records = (f">{number}\n{bases}\n" for number, bases in enumerate(contigs, 1))
        (inputs / f"{name}.fa").write_text("".join(records))
        assert main(["genes", str(inputs / f"{name}.fa"), "-o", str(folder), *options]) == 0
    return folder


@pytest.fixture
def sample(results):
    """A sample of any name, with the results of its namesake, or of `microbe` or `human`."""

    def make(name, task="genes", **counts):
        source = name if name in ("draft", "mixture", "mammal") else "microbe"
        path = results / ("human.cpg.json" if task == "cpg" else f"{source}.genes.json")
        summary = json.loads(path.read_text())
        summary["counts"] |= counts
        return Sample(name, {task: summary}, {}, [], [])

    return make


@pytest.fixture(scope="session")
def every_kind(tmp_path_factory):
    """A folder with the sample `kinds`, which has one feature of each kind and no tracks."""
    rows = """
        gene 101 400 0.9 + ID=c_1.gene;locus_tag=TAG_1
        CDS 101 400 0.9 + ID=c_1;Parent=c_1.gene;partial=00;locus_tag=TAG_1
        gene 601 900 0.99 + ID=c_trna1.gene
        tRNA 601 900 0.99 + ID=c_trna1;Parent=c_trna1.gene;product=tRNA-Ala
        gene 1001 1900 0.8 - ID=c_broken1;breaks=1500:frameshift:0.8;pseudo=true
        transcript 1001 1500 0.8 - ID=c_2.piece;Parent=c_broken1
        CDS 1001 1500 0.8 - ID=c_2;Parent=c_2.piece;interrupted=frameshift
        transcript 1502 1900 0.8 - ID=c_3.piece;Parent=c_broken1
        CDS 1502 1900 0.8 - ID=c_3;Parent=c_3.piece;interrupted=frameshift
        repeat_region 2001 2300 1 . ID=c_crispr1;rpt_family=CRISPR
        gene 2501 3500 0.7 + ID=c_4
        mRNA 2501 3500 0.7 + ID=c_4.t1;Parent=c_4;supported_introns=1
        exon 2501 2800 0.75 + Parent=c_4.t1
        five_prime_UTR 2501 2600 . + Parent=c_4.t1
        CDS 2601 2800 0.75 + ID=c_4.t1.cds;Parent=c_4.t1
        exon 3201 3500 0.95 + Parent=c_4.t1
        CDS 3201 3500 0.95 + ID=c_4.t1.cds;Parent=c_4.t1
        mRNA 3001 3500 0.2 + ID=c_4.t2;Parent=c_4
        exon 3001 3500 0.2 + Parent=c_4.t2
        CDS 3001 3500 0.2 + ID=c_4.t2.cds;Parent=c_4.t2
    """
    lines = ["##gff-version 3", "##sequence-region c 1 4000"]
    for *columns, attributes in map(str.split, rows.strip().splitlines()):
        lines.append("\t".join(["c", "hmmgene", *columns, ".", attributes]))
    folder = tmp_path_factory.mktemp("kinds")
    (folder / "kinds.genes.gff3").write_text("\n".join(lines) + "\n")
    summary = {"sample": "kinds", "files": ["kinds.genes.gff3"]}
    (folder / "kinds.genes.json").write_text(json.dumps(summary))
    return folder
