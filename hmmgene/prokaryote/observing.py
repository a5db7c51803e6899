"""The counts that a parse, or an annotation, gives."""

import numpy as np

from hmmgene.prokaryote import content, starts
from hmmgene.prokaryote.layout import Indices, Layout
from hmmgene.prokaryote.orfs import OPEN_START
from hmmgene.prokaryote.parsing import Parse, Scorer
from hmmgene.prokaryote.statistics import DETECTED_CODES, Statistics

_LEAST_WEIGHT = 0.02


def observe(
    layout: Layout, parse: Parse, scorer: Scorer, pieces: Indices, piece_group: Indices
) -> Statistics:
    """Counts from a parse of `pieces`, in a layout without flanks, for each piece's class."""
    groups = len(scorer.stop_scores)
    found, weight = parse.found, parse.probability
    best, totals = found.best_of_frames(weight)
    called = totals > 0.5
    genes, group = found.take(best[called]), parse.group[best[called]]
    coding = content.count_pairs(
        layout, genes.start + 3, genes.end - 3, totals[called], group, groups
    )

    left, right, _ = genes.forward_span(layout)
    gap_starts = np.sort(np.append(right, layout.starts[pieces]))
    gap_ends = np.sort(np.append(left, layout.ends[pieces]))
    gap_group = piece_group[np.searchsorted(layout.starts, gap_starts, side="right") - 1]
    intergenic = content.four_base_words(
        content.count_pairs(layout, gap_starts, gap_ends, np.ones(len(gap_ends)), gap_group, groups)
    )

    likely = np.flatnonzero((weight > _LEAST_WEIGHT) & (found.edges & OPEN_START == 0))
    # Each gene has one start, whole or not, so the mean length needs no whole genes.
    begun = np.bincount(parse.group[likely], weight[likely], groups)
    covered = np.bincount(parse.group, weight * (found.end - found.start), groups)
    code = 4 if scorer.code.number == 25 else scorer.code.number
    return Statistics(
        coding,
        intergenic,
        intergenic + content.four_base_words(coding),
        np.multiply.outer(begun / max(begun.sum(), 1), parse.distances),
        np.stack([begun, covered], 1),
        np.outer(begun, np.equal(DETECTED_CODES, code if code in DETECTED_CODES else 11)),
        *starts.count_starts(
            layout, found.start[likely], parse.group[likely], weight[likely], scorer.starts
        ),
    )
