"""The counts that a parse gives.

No gene or start is simply in or out: its weight rises smoothly with its probability. A hard
choice would let one changed base tip it, and each round of learning would spread the change.
"""

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import OPEN_START, Orfs
from hmmgene.annotators.prokaryote.scoring import content, starts
from hmmgene.annotators.prokaryote.scoring.content import CODING, INTERGENIC
from hmmgene.annotators.prokaryote.scoring.parsing import Parse
from hmmgene.annotators.prokaryote.scoring.scorer import Scorer
from hmmgene.annotators.prokaryote.scoring.statistics import DETECTED_CODES, Statistics
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.sequence.layout import Layout

# Weights rise from 0 to 1 between these probabilities.
_GENE_RAMP, _START_RAMP = (0.2, 0.8), (0.45, 0.95)
_SIGNAL_DISCOUNT = 0.5  # of a start's signals, when deciding whether to learn from it
_DISCOUNTS = _SIGNAL_DISCOUNT * starts.TERM_WEIGHTS * np.not_equal(starts.TERMS, "codon")
_GAP_REACH = 200  # bases from each end of a gap between genes that count as intergenic
_CLASS_TEMPERATURE = 3.0  # nats; a span is shared among classes that fit it about this closely
_NEGLIGIBLE_SHARE = 1e-3
# A genome's own class fits nearly every gene best. This head start, in nats for each codon,
# lets the other classes learn from the genes at its fringes.
_FOREIGN_BONUS = 0.14
_SHORT_PIECE = 2000  # bases; here a gene's antisense can pass for a foreign gene
_COUNTED_AS = {4: 4, 25: 4, 15: 15}  # other codes are counted as 11


def count(
    layout: Layout, parse: Parse, scorer: Scorer, priors: Weights, pieces: Indices
) -> Statistics:
    """Counts for each class from a parse of `pieces`, in a layout without flanks."""
    classes, orfs = priors.shape[1], parse.orfs()
    coding = _count_codons(layout, parse, orfs, scorer, priors)
    intergenic = _count_gaps(layout, parse, orfs, scorer, priors, pieces)

    found = parse.found
    has_start = found.edges & OPEN_START == 0
    weight = has_start * _ramp(_without_signals(parse, orfs), *_START_RAMP)
    used = np.flatnonzero(weight)
    at_starts = starts.count_starts(
        layout, found.start[used], weight[used], parse.group[used], scorer.starts, classes
    )
    # Each gene has one start, so the mean length needs no whole genes.
    genes = np.bincount(parse.group, parse.probability * has_start, classes)
    bases = np.bincount(parse.group, parse.probability * (found.end - found.start), classes)
    code = _COUNTED_AS.get(scorer.code.number, 11)
    distances = scorer.spacing.counts(parse.posterior)
    return Statistics(
        coding=coding,
        intergenic=intergenic,
        composition=intergenic + content.four_base_words(coding),
        distances=np.multiply.outer(genes / max(genes.sum(), 1), distances),
        lengths=np.stack([genes, bases], 1, dtype=np.float64),
        codes=np.outer(genes, np.equal(DETECTED_CODES, code)).astype(np.float64),
        **at_starts._asdict(),
    )


def _ramp(probability: Floats, low: float, high: float) -> Floats:
    return np.clip((probability - low) / (high - low), 0, 1)


def _class_shares(fits: Weights) -> Weights:
    """How much of each span goes to each class, from log-likelihoods as (spans, classes)."""
    odds = np.exp((fits - fits.max(1, keepdims=True)) / _CLASS_TEMPERATURE)
    odds[odds < _NEGLIGIBLE_SHARE] = 0
    return odds / odds.sum(1, keepdims=True)


def _count_codons(
    layout: Layout, parse: Parse, orfs: Orfs, scorer: Scorer, priors: Weights
) -> Floats:
    """Pairs of codons between the start and the stop of each likely gene."""
    weight = _ramp(orfs.total, *_GENE_RAMP)
    genes = parse.found.take(orfs.best[weight > 0])
    firsts, lasts = genes.start + 3, genes.end - 3
    fits = content.score_spans(layout, firsts, lasts, scorer.content, CODING) + priors[genes.piece]
    if not scorer.mixed:
        fits[:, 0] -= _FOREIGN_BONUS * (lasts - firsts) / 3
        fits[(layout.ends - layout.starts)[genes.piece] < _SHORT_PIECE, 1:] = -np.inf
    shares = _class_shares(fits)
    if not scorer.mixed:
        shares[:, 0] = 1
    return content.count_pairs(layout, firsts, lasts, shares * weight[weight > 0, None])


def _count_gaps(
    layout: Layout, parse: Parse, orfs: Orfs, scorer: Scorer, priors: Weights, pieces: Indices
) -> Floats:
    """Four-base words between the called genes."""
    left, right, _ = parse.found.take(orfs.best[orfs.total > 0.5]).forward_span(layout)
    gap_starts = np.sort(np.append(right, layout.starts[pieces]))
    gap_ends = np.sort(np.append(left, layout.ends[pieces]))
    # The middle of a long gap may be a missed gene, which must not come to look intergenic.
    reach = np.clip((gap_ends - gap_starts) // 2, 0, _GAP_REACH)
    gap_starts, gap_ends, reach = gap_starts[reach > 0], gap_ends[reach > 0], reach[reach > 0]
    firsts = np.append(gap_starts, gap_ends - reach)
    lasts = np.append(gap_starts + reach + 3, gap_ends)
    piece = np.searchsorted(layout.starts, firsts, side="right") - 1
    fits = content.score_spans(layout, firsts, lasts, scorer.content, INTERGENIC) + priors[piece]
    shares = _class_shares(fits)
    if not scorer.mixed:
        shares[:, 0] = 1
    return content.four_base_words(content.count_pairs(layout, firsts, lasts, shares))


def _without_signals(parse: Parse, orfs: Orfs) -> Floats:
    """Each start's probability if the signals around it are only half believed.

    Signals that learn from their own choices drift further from the truth with each round.
    """
    discount = np.einsum("ct,t->c", parse.start_terms, _DISCOUNTS)
    odds = parse.probability * np.exp(-discount) + 1e-300
    return odds * (orfs.total / np.bincount(orfs.number, odds))[orfs.number]
