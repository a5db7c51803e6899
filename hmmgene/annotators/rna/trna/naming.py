"""The amino acid that a tRNA carries.

The anticodon settles it, except that CAT serves three different tRNAs, and that tRNAs which read
a stop codon descend from various others. The rest of the molecule tells those apart.
"""

import functools

import numpy as np

from hmmgene.annotators.rna.trna.cloverleaf import ARCHAEAL, PYRROLYSINE, SELENOCYSTEINE
from hmmgene.annotators.rna.trna.grammar import ACCEPTOR_PAIRS, ARM_LENGTH
from hmmgene.annotators.rna.trna.mature import MatureTrna
from hmmgene.compute.arrays import Weights
from hmmgene.sequence.dna import UNKNOWN, Bases

UNDETERMINED = "Xxx"
# The isotypes that have a profile, by the anticodon for which they compete. TCA serves
# tryptophan in code 4 and glycine in code 25.
RIVALS = {"CAT": ("Met", "fMet", "Ile2"), "TCA": ("Trp", "Gly")}
PROFILED = [isotype for rivals in RIVALS.values() for isotype in rivals]

_FIRST_COLUMNS = 15  # up to the D-loop's variable part
_BEFORE_ANTICODON_ARM = 6  # bases 21 to 26
_LAST_COLUMNS = ARM_LENGTH + ACCEPTOR_PAIRS + 1  # from the T-arm to the discriminator base
COLUMNS = _FIRST_COLUMNS + _BEFORE_ANTICODON_ARM + ARM_LENGTH + _LAST_COLUMNS

# The standard code's amino acids by the codon's first two bases, and then by its third.
_CODE = {
    **{"AA": "Lys Asn Lys Asn", "AC": "Thr", "AG": "Arg Ser Arg Ser", "AT": "Ile Ile Met Ile"},
    **{"CA": "Gln His Gln His", "CC": "Pro", "CG": "Arg", "CT": "Leu"},
    **{"GA": "Glu Asp Glu Asp", "GC": "Ala", "GG": "Gly", "GT": "Val"},
    **{"TA": "Xxx Tyr Xxx Tyr", "TC": "Ser", "TG": "Xxx Cys Trp Cys", "TT": "Leu Phe Leu Phe"},
}


def shared_columns(trna: MatureTrna) -> Bases:
    """The bases, as (COLUMNS,), at the places that all usual tRNAs have, less the anticodon."""
    bases, arm = trna.bases.copy(), trna.anticodon_start
    bases[trna.anticodon_offsets] = UNKNOWN
    middle = bases[arm - _BEFORE_ANTICODON_ARM : arm + ARM_LENGTH]
    return np.concatenate([bases[:_FIRST_COLUMNS], middle, bases[trna.t_start :][:_LAST_COLUMNS]])


def isotype(trna: MatureTrna, family: int, profiles: Weights) -> str:
    """`profiles` are log-probabilities, as (bacteria or archaea, PROFILED, COLUMNS, 5)."""
    anticodon = trna.anticodon
    if family == SELENOCYSTEINE and anticodon == "TCA":
        return "Sec"
    if family == PYRROLYSINE and anticodon == "CTA":
        return "Pyl"
    if anticodon not in RIVALS:
        return _by_standard_code(anticodon)
    domain = profiles[int(family == ARCHAEAL)]
    scores = domain[:, np.arange(COLUMNS), shared_columns(trna)].sum(axis=1)
    return max(RIVALS[anticodon], key=lambda rival: scores[PROFILED.index(rival)])


def mitochondrial_isotype(trna: MatureTrna) -> str:
    return "Trp" if trna.anticodon == "TCA" else _by_standard_code(trna.anticodon)


@functools.cache
def _by_standard_code(anticodon: str) -> str:
    if "N" in anticodon:
        return UNDETERMINED
    codon = anticodon[::-1].translate(str.maketrans("ACGT", "TGCA"))
    names = _CODE[codon[:2]].split()
    return names["ACGT".index(codon[2]) % len(names)]
