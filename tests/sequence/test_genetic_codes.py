"""Our copy of NCBI's tables against Biopython's."""

import pytest
from Bio.Data.CodonTable import unambiguous_dna_by_id as tables

from hmmgene.sequence.genetic_codes import CODONS, genetic_code


@pytest.mark.parametrize("number", tables)
def test_every_table(number):
    table, code = tables[number], genetic_code(number)
    expected = ["*" if c in table.stop_codons else table.forward_table[c] for c in CODONS]
    assert (code.residues, code.starts) == ("".join(expected) + "X", tuple(table.start_codons))
