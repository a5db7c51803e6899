"""Ribosome binding sites under Prodigal's names, which VirSorter2 and others count as features."""

import functools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.features import Gene
from hmmgene.sequence.dna import UNKNOWN, Bases, encode, reverse_complement


class BindingSite(NamedTuple):
    motif: str  # alternatives are divided by /, and x is any base
    spacer: str  # the range of distances from the motif to the start codon


NO_SITE = BindingSite("None", "None")

# From the weakest to the strongest: a longer match, at 5 to 10 bases, binds best.
SITES = (
    NO_SITE,
    BindingSite("GGA/GAG/AGG", "3-4bp"),
    BindingSite("3Base/5BMM", "13-15bp"),
    BindingSite("4Base/6BMM", "13-15bp"),
    BindingSite("AGxAG", "11-12bp"),
    BindingSite("AGxAG", "3-4bp"),
    BindingSite("GGA/GAG/AGG", "11-12bp"),
    BindingSite("GGxGG", "11-12bp"),
    BindingSite("GGxGG", "3-4bp"),
    BindingSite("AGGAG(G)/GGAGG", "13-15bp"),
    BindingSite("AGGA/GGAG/GAGG", "3-4bp"),
    BindingSite("AGGA/GGAG/GAGG", "11-12bp"),
    BindingSite("AGxAGG/AGGxGG", "11-12bp"),
    BindingSite("AGxAGG/AGGxGG", "3-4bp"),
    BindingSite("AGxAG", "5-10bp"),
    BindingSite("GGxGG", "5-10bp"),
    BindingSite("GGA/GAG/AGG", "5-10bp"),
    BindingSite("AGxAGG/AGGxGG", "5-10bp"),
    BindingSite("AGGA", "5-10bp"),
    BindingSite("GGAG/GAGG", "5-10bp"),
    BindingSite("AGGAG/GGAGG", "11-12bp"),
    BindingSite("AGGAG", "3-4bp"),
    BindingSite("GGAGG", "3-4bp"),
    BindingSite("AGGAGG", "11-12bp"),
    BindingSite("AGGAGG", "3-4bp"),
    BindingSite("AGGAG", "5-10bp"),
    BindingSite("GGAGG", "5-10bp"),
    BindingSite("AGGAGG", "5-10bp"),
)
# The names that do not spell out their motifs. MM stands for one mismatch.
_MOTIFS = {
    "3Base/5BMM": "GGA/GAG/AGG/AGxAG/GGxGG",
    "4Base/6BMM": "AGGA/GGAG/GAGG/AGxAGG/AGGxGG",
    "AGGAG(G)/GGAGG": "AGGAG/GGAGG",
}
_LONGEST_MOTIF, _LONGEST_SPACER = 6, 15
_UPSTREAM = _LONGEST_MOTIF + _LONGEST_SPACER
_SYMBOLS = UNKNOWN + 1


def binding_sites(bases: Bases, genes: Sequence[Gene]) -> list[BindingSite]:
    """The strongest site before the start codon of each gene of one linear contig."""
    upstream = np.full((len(genes), _UPSTREAM), UNKNOWN, np.uint8)
    for row, gene in zip(upstream, genes, strict=True):
        if gene.start_codon is None:
            continue
        if gene.strand > 0:
            leader = bases[max(gene.start - _UPSTREAM, 0) : gene.start]
        else:
            leader = reverse_complement(bases[gene.end : gene.end + _UPSTREAM])
        row[_UPSTREAM - len(leader) :] = leader
    words = upstream[:, _word_columns()] @ _SYMBOLS ** np.arange(_LONGEST_MOTIF)[::-1]
    strongest = _strongest_sites()[np.arange(_LONGEST_SPACER + 1), words].max(axis=1)
    return [SITES[index] for index in strongest.tolist()]


@functools.cache
def _word_columns() -> NDArray[np.int64]:
    """For each spacer, which upstream bases make the word before it."""
    firsts = _LONGEST_SPACER - np.arange(_LONGEST_SPACER + 1)
    return firsts[:, None] + np.arange(_LONGEST_MOTIF)


@functools.cache
def _strongest_sites() -> NDArray[np.uint8]:
    """An index of SITES, as (spacer, six-base word that ends with the motif)."""
    table = np.zeros((_LONGEST_SPACER + 1, *[_SYMBOLS] * _LONGEST_MOTIF), np.uint8)
    for index, site in enumerate(SITES[1:], 1):
        nearest, farthest = map(int, site.spacer.removesuffix("bp").split("-"))
        for motif in _MOTIFS.get(site.motif, site.motif).split("/"):
            padded = motif.rjust(_LONGEST_MOTIF, "x")
            word = (slice(None) if letter == "x" else encode(letter)[0] for letter in padded)
            table[nearest : farthest + 1, *word] = index
    return table.reshape(len(table), -1)
