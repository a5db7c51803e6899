"""Long open reading frames: what a genome tells of its genes before there is any model."""

from collections.abc import Sequence

import numpy as np

from hmmgene.annotators.eukaryote.learning.counting import Prior, count, estimate
from hmmgene.annotators.eukaryote.learning.examples import Example, KnownGene, leading
from hmmgene.annotators.eukaryote.sequence.layout import HEXAMERS, Layout
from hmmgene.annotators.eukaryote.tables.content import BACKGROUND, FRAMES
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.arrays import Indices
from hmmgene.sequence.genetic_codes import UNKNOWN_CODON, genetic_code
from hmmgene.sequence.intervals import Intervals, as_intervals, overlapping

OTHER_CODES = (6, 10, 15)  # the nuclear codes' other sets of stop codons
_CHANCE = 1e-4  # that random sequence stays open for as long as a long frame
_SHORTEST = 450  # bases; in an AT-rich genome, simple repeats stay open longer than chance would
_LEAST_VARIETY = 0.6  # different hexamers in a frame's middle, as a share of all there
_MIDDLE = 150
_TRIMMED = 60  # bases at each end, which may lie in an intron
_BASES_FOR_CODE = 1_000_000
# Another code must leave so many times more in long frames, and at least this share of the bases.
_BETTER_CODE, _LEAST_SHARE = 2.0, 0.05


def long_frames(layout: Layout, code: int) -> Intervals:
    """On their own strands. Masked frames and simple repeats are left out."""
    codons = layout.strands.codons
    is_known, is_stop = codons != UNKNOWN_CODON, genetic_code(code).is_stop[codons]
    stop_chance = (is_stop.sum() + 1) / (is_known.sum() + 20)
    shortest = max(3 * np.log(_CHANCE) / np.log1p(-stop_chance), _SHORTEST)
    found = []
    for frame in range(FRAMES):
        ends = np.flatnonzero((is_stop | ~is_known)[frame::3]) * 3 + frame + 3
        spans = np.column_stack([ends[:-1], ends[1:]])
        found += spans[spans[:, 1] - spans[:, 0] > shortest].tolist()

    def is_usable(start: int, end: int) -> bool:
        middle = (start + end - _MIDDLE) // 2
        variety = len(np.unique(layout.words[middle : middle + _MIDDLE] % HEXAMERS)) / _MIDDLE
        return variety >= _LEAST_VARIETY and layout.masked[start:end].mean() < 0.5

    return as_intervals([span for span in found if is_usable(*span)])


def detect_code(examples: Sequence[Example]) -> int:
    """A false stop codon cuts the long frames short."""
    layouts = [example.laid_out() for example in leading(examples, _BASES_FOR_CODE)]
    bases = sum(np.sum(layout.pieces.end - layout.pieces.start) / 2 for layout in layouts)
    shares = {
        code: sum(np.diff(long_frames(layout, code)).sum() for layout in layouts) / bases
        for code in (1, *OTHER_CODES)
    }
    best = max(shares, key=shares.__getitem__)
    return best if shares[best] > max(_BETTER_CODE * shares[1], _LEAST_SHARE) else 1


def with_long_frames(example: Example, code: int) -> Example:
    """The example with the inner part of each long frame as a gene."""
    layout = example.laid_out()
    spans = long_frames(layout, code) + np.array([_TRIMMED, -_TRIMMED])
    reverse = spans[:, 0] > layout.size // 2
    spans = layout.strands.oriented(spans, reverse)
    spans += layout.shift_to_source(spans[:, :1])
    # A gene's shadow on the other strand can be open too, but is usually the shorter.
    order = np.argsort(spans[:, 0] - spans[:, 1], kind="stable")
    kept = [
        row
        for rank, row in enumerate(order)
        if not overlapping(spans[row, :1], spans[row, 1:], spans[order[:rank]])[0]
    ]
    kept.sort(key=lambda row: spans[row, 0])
    genes = [KnownGene(bool(reverse[row]), [spans[row : row + 1]]) for row in kept]
    return Example(example.contigs, example.origins, genes)


def first_tables(examples: Sequence[Example], code: int, bounds: Indices, prior: Prior) -> Tables:
    """Content from the long frames. Signals and lengths are those of the prior."""
    hexamers = count((with_long_frames(example, code) for example in examples), bounds).hexamers
    hexamers[:, FRAMES:BACKGROUND] = 0
    return estimate(count([], bounds)._replace(hexamers=hexamers), bounds, prior)
