from pathlib import Path

import pytest
from Bio.Seq import Seq
from Bio.SeqRecord import SeqRecord

from hmmgene import find_genes
from hmmgene.io.annotations.genes import read_annotation

EXAMPLE = Path(__file__).parents[2] / "example"


@pytest.fixture(scope="session")
def reference():
    return read_annotation(EXAMPLE / "chlamydia.gff3.gz").transcripts


@pytest.fixture(scope="session")
def records():
    return lambda **contigs: [SeqRecord(Seq(bases), id=name) for name, bases in contigs.items()]


@pytest.fixture(scope="session")
def genome_genes(bacterial_dna):
    return find_genes(bacterial_dna, tracks=True)
