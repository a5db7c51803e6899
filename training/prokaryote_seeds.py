"""Rough first counts, from which the first genomes train themselves."""

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import GeneRules, find_candidates
from hmmgene.annotators.prokaryote.scoring import content
from hmmgene.annotators.prokaryote.scoring.content import normalised
from hmmgene.annotators.prokaryote.scoring.starts import (
    CODON_SLOT,
    LEADER_PARTS,
    MOTIF_TRIPLETS,
    SLOTS,
    SPACERS,
    StartCounts,
)
from hmmgene.annotators.prokaryote.scoring.statistics import DETECTED_CODES, Statistics
from hmmgene.annotators.prokaryote.scoring.structure import DISTANCES, DIVERGENT, TANDEM
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Floats
from hmmgene.sequence.genetic_codes import CODONS, genetic_code
from hmmgene.sequence.layout import lay_out
from training.prokaryote_genomes import Genome

# Where each kind of leader's motif begins, and its likely spacer. A dot is any base.
_LEADERS = (
    (".........", 0),  # no motif
    ("AAGGAGGTG", 5),  # Shine-Dalgarno sites
    (".AAGGA...", 6),
    ("..GGAG...", 6),
    ("..GAGGTGA", 4),
    ("TG.TATAAT", 6),  # the promoter of a leaderless bacterial gene
    (".TTTAAAT.", 22),  # and of an archaeal one
    ("TAAAATTAA", 8),  # A-rich sites, as in Bacteroidetes
)
_CONSERVED, _SPACER_SPREAD = 0.6, 2.0  # the share of a motif's own letter; bases
_START_CODONS = {"ATG": 0.8, "GTG": 0.12, "TTG": 0.08}
_ORIENTATIONS = np.array([[0.7], [0.15], [0.15]])
_MEAN_OVERLAP, _MEAN_GAP, _FAR_WEIGHT = 12, 120, 40  # the last for all distances beyond the table
_UNLIKELY, _RARE = 0.1, 1e-4
_INTERGENIC_SHARE = 0.1


def seed_statistics(genome: Genome, code: int) -> Statistics:
    """One gene's worth: codon pairs from the annotation, and textbook starts and spacing."""
    layout = lay_out(genome.contigs)
    found = find_candidates(layout, genetic_code(code), GeneRules())
    genes = found.take(genome.genes.matching(genome.spans(layout, found)))
    shares = np.full((len(genes.start), lanes.WIDTH), 1 / len(genes.start), np.float32)
    coding = content.count_pairs(layout, genes.start + 3, genes.end - 3, shares)[:1]
    words = content.four_base_words(coding) + _RARE
    starts = _seed_starts(normalised(words.reshape(64, 4).sum(1)), normalised(coding[0].sum(0)))
    return Statistics(
        coding=coding,
        intergenic=words * _INTERGENIC_SHARE,
        composition=words,
        distances=_seed_distances()[None],
        lengths=np.array([[1, 3 * coding.sum()]]),
        codes=np.equal([DETECTED_CODES], 11) * _RARE,
        **starts._asdict(),
    )


def _seed_starts(triplets: Floats, codons: Floats) -> StartCounts:
    slots = np.array([triplets] * CODON_SLOT + [codons] * (SLOTS - CODON_SLOT))
    slots[CODON_SLOT] = [_START_CODONS.get(codon, _RARE) for codon in CODONS]
    spacers = np.empty((SPACERS, lanes.WIDTH))
    motifs = np.empty((LEADER_PARTS, 64, lanes.WIDTH))
    any_base = triplets.reshape(4, 16).sum(1)
    letters = dict(zip("ACGT", (1 - _CONSERVED) * any_base + _CONSERVED * np.eye(4), strict=True))
    for leader, (motif, spacer) in enumerate(_LEADERS):
        deviation = (np.arange(SPACERS) - spacer) / _SPACER_SPREAD
        spacers[:, leader] = np.exp(-0.5 * deviation**2) + _RARE
        columns = [letters.get(letter, any_base) for letter in motif]
        for index, triplet in enumerate(np.reshape(columns, (-1, 3, 4))):
            motifs[index, :, leader] = np.einsum("a,b,c->abc", *triplet).ravel()
    motifs[MOTIF_TRIPLETS:] = slots[CODON_SLOT - 1 : CODON_SLOT + 1, :, None]
    share = 1 / lanes.WIDTH
    return StartCounts(slots[None], normalised(spacers, 0)[None] * share, motifs[None] * share)


def _seed_distances() -> Floats:
    apart = np.exp(-np.abs(DISTANCES) / np.where(DISTANCES < 0, _MEAN_OVERLAP, _MEAN_GAP))
    counts = np.append(apart + 10 * _RARE, _FAR_WEIGHT) * _ORIENTATIONS
    counts[DIVERGENT, :-1][DISTANCES < 20] *= _UNLIKELY  # no room for two promoters
    counts[TANDEM, :-1][DISTANCES < -60] *= _UNLIKELY
    counts[TANDEM, :-1][DISTANCES == -4] *= 15  # ATGA
    return counts / counts.sum()
