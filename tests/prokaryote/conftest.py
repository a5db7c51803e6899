import gzip
from pathlib import Path

import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from hmmgene import find_genes
from hmmgene.io.annotations.genes import read_annotation

EXAMPLE = Path(__file__).parents[2] / "example"
PINNED = Path(__file__).parents[1] / "pinned" / "data"


@pytest.fixture(scope="session")
def reference():
    return read_annotation(EXAMPLE / "chlamydia.gff3.gz").transcripts


@pytest.fixture(scope="session")
def gc_rich_dna():
    """A stretch of Streptomyces that the stored model never saw."""
    text = gzip.decompress((PINNED / "streptomyces.fna.gz").read_bytes()).decode()
    return "".join(text.splitlines()[1:]).upper()


@pytest.fixture(scope="session")
def records():
    return lambda **contigs: [SeqRecord(Seq(bases), id=name) for name, bases in contigs.items()]


@pytest.fixture(scope="session")
def genome_genes(bacterial_dna):
    return find_genes(bacterial_dna, mode="prokaryote", features="cds", tracks=True)
