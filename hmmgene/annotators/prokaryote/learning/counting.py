"""The counts that a parse, or an annotation, gives."""

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import OPEN_START
from hmmgene.annotators.prokaryote.scoring import content, starts
from hmmgene.annotators.prokaryote.scoring.content import CODING, INTERGENIC, Floats, Table
from hmmgene.annotators.prokaryote.scoring.parsing import Parse, Scorer, start_scores
from hmmgene.annotators.prokaryote.scoring.statistics import DETECTED_CODES, Statistics
from hmmgene.compute.arrays import Indices
from hmmgene.sequence.layout import Layout

_SURE = 0.7
_DOUBT = 0.5
_GAP_REACH = 200  # bases from each end
# A genome's own class fits nearly every gene best. This head start, in nats for each codon,
# lets the other classes learn from the genes at its fringes.
_FOREIGN_BONUS = 0.1
_SCRAP = 2000  # bases


def observe(
    layout: Layout, parse: Parse, scorer: Scorer, priors: Table, pieces: Indices
) -> Statistics:
    """Counts for each class from a parse of `pieces`, in a layout without flanks."""
    classes = priors.shape[1]

    def count(starts: Indices, ends: Indices, piece: Indices, step: int) -> Floats:
        fits = content.score_spans(layout, starts, ends, scorer.content, step) + priors[piece]
        if not scorer.mixed and step == CODING:
            fits[:, 0] -= _FOREIGN_BONUS * (ends - starts) / 3
            # On a scrap, a gene's shadow can pass for a foreign gene, and must not teach a class.
            fits[(layout.ends - layout.starts)[piece] < _SCRAP, 0] = np.inf
        counts = content.count_pairs(layout, starts, ends, fits.argmax(1), classes)
        if not scorer.mixed:
            counts[0] = counts.sum(0)
        return counts

    found, weight = parse.found, parse.probability
    best, totals = found.best_of_frames(weight)
    genes = found.take(best[totals > 0.5])
    coding = count(genes.start + 3, genes.end - 3, genes.piece, CODING)
    left, right, _ = genes.forward_span(layout)
    gap_starts = np.sort(np.append(right, layout.starts[pieces]))
    gap_ends = np.sort(np.append(left, layout.ends[pieces]))
    gap_pieces = np.searchsorted(layout.starts, gap_starts, side="right") - 1
    # The middle of a long gap may be a missed gene, which must not come to look intergenic.
    reach = np.clip((gap_ends - gap_starts) // 2, 0, _GAP_REACH)
    ends = np.append(gap_starts + reach + 3 * (reach > 0), gap_ends)
    begins = np.append(gap_starts, gap_ends - reach)
    intergenic = content.four_base_words(count(begins, ends, np.tile(gap_pieces, 2), INTERGENIC))

    closed = found.edges & OPEN_START == 0
    sure = np.flatnonzero(closed & (_cautious(parse) > _SURE))
    at_starts = starts.count_starts(
        layout, found.start[sure], parse.group[sure], scorer.starts, classes
    )
    # Each gene has one start, so the mean length needs no whole genes.
    begun = np.bincount(parse.group, weight * closed, classes)
    covered = np.bincount(parse.group, weight * (found.end - found.start), classes)
    code = {4: 4, 25: 4, 15: 15}.get(scorer.code.number, 11)
    return Statistics(
        coding,
        intergenic,
        intergenic + content.four_base_words(coding),
        np.multiply.outer(begun / max(begun.sum(), 1), parse.distances),
        np.stack([begun, covered], 1),
        np.outer(begun, np.equal(DETECTED_CODES, code)),
        *at_starts,
    )


def _cautious(parse: Parse) -> Floats:
    """Each start's probability if the signals around it are only half believed.

    Signals that learn from their own choices drift further from the truth with each round.
    """
    frame = parse.found.frame_numbers()
    odds = (
        parse.probability * np.exp(-_DOUBT * start_scores(parse.start_terms, codon=False)) + 1e-300
    )
    return odds / np.bincount(frame, odds)[frame] * parse.frame_probability()
