"""NCBI's genetic codes as tables over codons. A codon's index is 16a + 4b + c."""

import functools
from dataclasses import dataclass
from itertools import product

import numpy as np
from numpy.typing import NDArray

from hmmgene.errors import UsageError
from hmmgene.sequence.dna import UNKNOWN, Bases

CODONS = ["".join(letters) for letters in product("ACGT", repeat=3)]
UNKNOWN_CODON = 64
AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"
NO_RESIDUE = len(AMINO_ACIDS)  # the number for a stop, or for a codon with an unknown base


@dataclass(frozen=True)
class GeneticCode:
    number: int
    residues: str  # one letter for each codon, * for a stop, then X for UNKNOWN_CODON
    starts: tuple[str, ...]  # every codon that NCBI lists as a possible start

    @functools.cached_property
    def is_stop(self) -> NDArray[np.bool_]:
        return np.array([residue == "*" for residue in self.residues])

    def translate(self, bases: Bases) -> str:
        """One letter for each whole codon, stops included."""
        table = self.residues.encode().ljust(256, b"X")
        return codon_indices(bases).tobytes().translate(table).decode()


def codon_indices(bases: Bases) -> NDArray[np.uint8]:
    """The index of each whole codon in the first frame."""
    end = len(bases) // 3 * 3
    first, second, third = bases[0:end:3], bases[1:end:3], bases[2:end:3]
    codons = first * np.uint8(16) + second * np.uint8(4) + third
    codons[(first | second | third) >= UNKNOWN] = UNKNOWN_CODON
    return codons


@functools.cache
def genetic_code(number: int) -> GeneticCode:
    """Codons that some tables list as both residue and stop (27, 28, 31) count as stops."""
    from Bio.Data.CodonTable import unambiguous_dna_by_id as tables

    if number not in tables:
        known = ", ".join(map(str, tables))
        raise UsageError(f"{number} is not an NCBI genetic code; choose from {known}")
    table = tables[number]
    residues = ("*" if c in table.stop_codons else table.forward_table[c] for c in CODONS)
    return GeneticCode(number, "".join(residues) + "X", tuple(table.start_codons))


def residue_numbers(letters: str) -> NDArray[np.uint8]:
    """Each letter's index in AMINO_ACIDS, or else NO_RESIDUE."""
    return np.array([f"{AMINO_ACIDS}{letter}".index(letter) for letter in letters], np.uint8)


@functools.cache
def residue_table(code: int) -> NDArray[np.uint8]:
    """The residue number of each codon."""
    return residue_numbers(genetic_code(code).residues)
