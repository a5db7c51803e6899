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

_STANDARD_CODE = "KNKNTTTTRSRSIIMIQHQHPPPPRRRRLLLLEDEDAAAAGGGGVVVV*Y*YSSSS*CWCLFLF"
# For each of NCBI's tables: where it differs from the standard code, and its start codons.
# Biopython has them too, but takes as long to import them as we take to annotate a phage.
_TABLES = {
    1: ("", "TTG CTG ATG"),
    2: ("AGA=* AGG=* ATA=M TGA=W", "ATT ATC ATA ATG GTG"),
    3: ("ATA=M CTA=T CTC=T CTG=T CTT=T TGA=W", "ATA ATG GTG"),
    4: ("TGA=W", "TTA TTG CTG ATT ATC ATA ATG GTG"),
    5: ("AGA=S AGG=S ATA=M TGA=W", "TTG ATT ATC ATA ATG GTG"),
    6: ("TAA=Q TAG=Q", "ATG"),
    9: ("AAA=N AGA=S AGG=S TGA=W", "ATG GTG"),
    10: ("TGA=C", "ATG"),
    11: ("", "TTG CTG ATT ATC ATA ATG GTG"),
    12: ("CTG=S", "CTG ATG"),
    13: ("AGA=G AGG=G ATA=M TGA=W", "TTG ATA ATG GTG"),
    14: ("AAA=N AGA=S AGG=S TAA=Y TGA=W", "ATG"),
    15: ("TAG=Q", "ATG"),
    16: ("TAG=L", "ATG"),
    21: ("AAA=N AGA=S AGG=S ATA=M TGA=W", "ATG GTG"),
    22: ("TAG=L TCA=*", "ATG"),
    23: ("TTA=*", "ATT ATG GTG"),
    24: ("AGA=S AGG=K TGA=W", "TTG CTG ATG GTG"),
    25: ("TGA=G", "TTG ATG GTG"),
    26: ("CTG=A", "CTG ATG"),
    27: ("TAA=Q TAG=Q", "ATG"),
    28: ("", "ATG"),
    29: ("TAA=Y TAG=Y", "ATG"),
    30: ("TAA=E TAG=E", "ATG"),
    31: ("TGA=W", "ATG"),
    32: ("TAG=W", "TTG CTG ATT ATC ATA ATG GTG"),
    33: ("AGA=S AGG=K TAA=Y TGA=W", "TTG CTG ATG GTG"),
}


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
    if number not in _TABLES:
        known = ", ".join(map(str, _TABLES))
        raise UsageError(f"{number} is not an NCBI genetic code; choose from {known}")
    differences, starts = _TABLES[number]
    residues = dict(zip(CODONS, _STANDARD_CODE, strict=True))
    residues |= dict(difference.split("=") for difference in differences.split())
    return GeneticCode(number, "".join(residues.values()) + "X", tuple(starts.split()))


def residue_numbers(letters: str) -> NDArray[np.uint8]:
    """Each letter's index in AMINO_ACIDS, or else NO_RESIDUE."""
    return np.array([f"{AMINO_ACIDS}{letter}".index(letter) for letter in letters], np.uint8)


@functools.cache
def residue_table(code: int) -> NDArray[np.uint8]:
    """The residue number of each codon."""
    return residue_numbers(genetic_code(code).residues)
