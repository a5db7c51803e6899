"""Finding tRNA, rRNA and tmRNA genes and CRISPR arrays.

One pass finds telling words. Each kind's model runs around them and proposes candidates. Where
candidates overlap, the one with the highest score stands.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.rna.candidates import Candidate
from hmmgene.annotators.rna.crispr.arrays import find_arrays
from hmmgene.annotators.rna.model import RnaModel, stored_model
from hmmgene.annotators.rna.placing import forward_span, place
from hmmgene.annotators.rna.rrna.genes import join_alignments
from hmmgene.annotators.rna.rrna.mitochondrial import PRODUCTS, between_trnas
from hmmgene.annotators.rna.rrna.profiles import find_alignments
from hmmgene.annotators.rna.trna.genes import find_mitochondrial_trnas, find_tmrnas, find_trnas
from hmmgene.annotators.rna.words import every_word, find_words
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.threads import ordered_map
from hmmgene.features import Region, RnaGene
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.layout import Layout, lay_out
from hmmgene.sequence.pieces import Mask
from hmmgene.sequence.sampling import in_parts

THRESHOLD = 0.5  # the probability that a call needs
_MOST_SHARED = 12  # bases; neighbouring tRNAs may share a few, above all in mitochondria


class RnaCalls(NamedTuple):
    """The features, and where they lie for those who weigh proteins against them."""

    features: list[RnaGene | Region]  # in the order of the contigs, then by start
    # (exons, 2): on the layout's forward strand, with the copies in a circle's flanks.
    spans: Indices
    probability: Floats  # (exons,)


_NO_SPANS, _NO_PROBABILITIES = np.empty((0, 2), np.int64), np.empty(0)


def find_rna(
    contigs: Contigs,
    *,
    kinds: Collection[str] | None = None,
    circular: bool = False,
    mask: Mask | None = None,
    threads: int = 1,
    mitochondrial: bool = False,
    model: RnaModel | None = None,
) -> list[RnaGene | Region]:
    """The features of the given `kinds` (all, if None), in the order of the contigs.

    With `mitochondrial`, a slower search also finds the reduced tRNAs of animal mitochondria.
    """

    def find(part: Contigs) -> list[RnaGene | Region]:
        layout = lay_out(part, circular, mask)
        return find_in_layout(part, layout, kinds, mitochondrial, model).features

    parts = in_parts(contigs)
    found = ordered_map(find, parts, min(threads, len(parts)))
    return [feature for features in found for feature in features]


def find_in_layout(
    contigs: Contigs,
    layout: Layout,
    kinds: Collection[str] | None = None,
    mitochondrial: bool = False,
    model: RnaModel | None = None,
) -> RnaCalls:
    """`kinds` selects among the features only. All kinds compete, and all have their spans."""
    model = model or stored_model()
    calls = likely(find_candidates(layout, model, mitochondrial), layout, model)
    if not calls:
        return RnaCalls([], _NO_SPANS, _NO_PROBABILITIES)
    exons = [(exon, probability) for call, probability in calls for exon in call.exons]
    spans = np.array([forward_span(exon, layout) for exon, _ in exons])
    wanted = [pair for pair in calls if kinds is None or pair[0].kind in kinds]
    probabilities = np.array([probability for _, probability in exons])
    return RnaCalls(place(wanted, contigs, layout), spans, probabilities)


def find_candidates(layout: Layout, model: RnaModel, mitochondrial: bool) -> list[Candidate]:
    """Of every kind, however unlikely, and whether or not they overlap."""
    bases, starts, ends = layout.bases, layout.starts, layout.ends
    t_loops, seeds = find_words(bases, starts, ends, model.words)
    alignments = find_alignments(bases, seeds, model.rrna)
    trnas = list(find_trnas(bases, t_loops, model.trna, model.isotypes))
    others = [
        *find_tmrnas(bases, t_loops, model.tmrna),
        *join_alignments(alignments, model.rrna),
        *find_arrays(bases, starts, ends),
    ]
    if not mitochondrial:
        return trnas + others
    trnas += find_mitochondrial_trnas(
        bases, every_word(bases, starts, ends), model.mitochondrial_trna
    )
    spans = [(trna.start, trna.end) for trna, _ in likely(trnas, layout, model)]
    spans += [(layout.size - end, layout.size - start) for start, end in spans]
    others += between_trnas(alignments, sorted(spans))
    return trnas + [rna._replace(product=PRODUCTS.get(rna.product, rna.product)) for rna in others]


def likely(
    candidates: Iterable[Candidate], layout: Layout, model: RnaModel, threshold: float = THRESHOLD
) -> list[tuple[Candidate, float]]:
    """The candidates, with their probabilities, that pass and that no better one overlaps."""
    scored = ((candidate, model.probability(candidate)) for candidate in candidates)
    passing = [pair for pair in scored if pair[1] >= threshold]
    if len(passing) <= 1:
        return passing

    def rank(pair: tuple[Candidate, float]) -> tuple[bool, float, bytes]:
        candidate, probability = pair
        # A tie is broken by the sequence, because a position would depend on the strand.
        sequence = layout.bases[candidate.start : candidate.end].tobytes()
        return probability < THRESHOLD, -candidate.score, sequence

    taken = np.zeros(layout.size // 2, np.bool_)
    calls = []
    for candidate, probability in sorted(passing, key=rank):
        exons = [slice(*forward_span(exon, layout)) for exon in candidate.exons]
        if sum(np.count_nonzero(taken[exon]) for exon in exons) <= _MOST_SHARED:
            calls.append((candidate, probability))
            for exon in exons:
                taken[exon] = True
    return calls
