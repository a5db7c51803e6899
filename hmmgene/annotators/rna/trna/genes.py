"""From folded candidates to named tRNA and tmRNA genes."""

from collections.abc import Iterator

import numpy as np

from hmmgene.annotators.rna.candidates import Candidate
from hmmgene.annotators.rna.trna import naming
from hmmgene.annotators.rna.trna.cloverleaf import Filters, find_cloverleaves
from hmmgene.annotators.rna.trna.grammar import (
    ARM_LENGTH,
    Grammar,
    composition_bias,
)
from hmmgene.annotators.rna.trna.mature import MatureTrna, mature_trna
from hmmgene.annotators.rna.trna.tmrna import find_half_cloverleaves
from hmmgene.annotators.rna.words import Hits
from hmmgene.compute.arrays import Weights
from hmmgene.features import Attributes
from hmmgene.sequence.dna import Bases

FILTERS = Filters(
    shortest_t_arm=ARM_LENGTH,
    longest_t_arm=ARM_LENGTH,
    t_pairing=7,
    acceptor_pairing=9,
    t_arm=5.0,
    frame=13.0,
    three_arms=18.0,
    whole=22.0,
    allow_introns=True,
)
# The tRNAs of animal mitochondria have T-loops of 3 to 9 bases, and few conserved bases.
MITOCHONDRIAL_FILTERS = Filters(
    shortest_t_arm=ARM_LENGTH - 4,
    longest_t_arm=ARM_LENGTH + 2,
    t_pairing=5,
    acceptor_pairing=9,
    t_arm=-4.0,
    frame=2.0,
    three_arms=4.0,
    whole=12.0,
    allow_introns=False,
)
_ANIMAL_MITOCHONDRION = 16_500  # bases; in a longer one, a weak fold is likelier to be chance


def find_trnas(
    bases: Bases, hits: Hits, grammar: Grammar, isotypes: Weights
) -> Iterator[Candidate]:
    for fold in find_cloverleaves(bases, hits, grammar, FILTERS):
        trna = mature_trna(bases, fold, grammar)
        isotype = naming.isotype(trna, fold.family, isotypes)
        score = fold.score - composition_bias(trna.bases)
        yield _trna(trna, isotype, "tRNA", score)._replace(fold=fold)


def find_mitochondrial_trnas(bases: Bases, hits: Hits, grammar: Grammar) -> Iterator[Candidate]:
    """`hits` must hold every position, because these T-loops share no word."""
    for fold in find_cloverleaves(bases, hits, grammar, MITOCHONDRIAL_FILTERS):
        trna = mature_trna(bases, fold, grammar)
        hit = np.searchsorted(hits.position, fold.start)
        length = max(hits.piece_end[hit] - hits.piece_start[hit], _ANIMAL_MITOCHONDRION)
        score = fold.score - composition_bias(trna.bases) - np.log2(length / _ANIMAL_MITOCHONDRION)
        isotype = naming.mitochondrial_isotype(trna)
        yield _trna(trna, isotype, "mitochondrial tRNA", float(score))


def _trna(trna: MatureTrna, isotype: str, model: str, score: float) -> Candidate:
    return Candidate(
        kind="trna",
        model=model,
        evidence={"score": score},
        score=score,
        start=int(trna.positions[0]),
        end=int(trna.positions[-1]) + 1,
        product=f"tRNA-{isotype}",
        introns=trna.introns,
        anticodon=tuple(trna.positions[trna.anticodon_offsets].tolist()),
    )


def find_tmrnas(bases: Bases, hits: Hits, grammar: Grammar) -> Iterator[Candidate]:
    for fold in find_half_cloverleaves(bases, hits, grammar):
        first, last = int(hits.piece_start[fold.hit]), int(hits.piece_end[fold.hit])
        is_permuted = fold.acceptor_start > fold.t_start
        attributes: Attributes = {"form": "two-piece"} if is_permuted else {}
        yield Candidate(
            kind="tmrna",
            model="tmRNA",
            evidence={"score": fold.score},
            score=fold.score,
            start=max(fold.start, first),
            end=min(fold.end, last),
            product="transfer-messenger RNA",
            lacks_5_prime=fold.start < first,
            lacks_3_prime=fold.end > last,
            attributes=attributes,
            fold=fold,
        )
