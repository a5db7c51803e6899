"""The part of a parse that the networks look at."""

from typing import NamedTuple, Self

import numpy as np

from hmmgene.annotators.prokaryote.candidates.orfs import OPEN_START, Candidates
from hmmgene.annotators.prokaryote.scoring import content
from hmmgene.annotators.prokaryote.scoring.content import Floats, Table
from hmmgene.annotators.prokaryote.scoring.parsing import Parse, Scorer
from hmmgene.compute.arrays import Indices
from hmmgene.sequence.layout import Layout

_HOPELESS_GENE = 1e-4
_HOPELESS_START = 3e-4  # as a share of its gene
_LIKELY_GENE = 0.02


class Shortlist(NamedTuple):
    layout: Layout
    parse: Parse  # only the candidates that have a chance
    scorer: Scorer
    priors: Table
    frame: Indices  # of each candidate
    best: Indices  # each frame's likeliest candidate
    totals: Floats  # each frame's probability
    called: Candidates

    @classmethod
    def of(cls, layout: Layout, parse: Parse, scorer: Scorer, priors: Table) -> Self:
        total = parse.frame_probability()
        hopeful = (total > _HOPELESS_GENE) & (parse.probability > _HOPELESS_START * total)
        parse = parse.take(np.flatnonzero(hopeful))
        best, totals = parse.found.best_of_frames(parse.probability)
        called = parse.found.take(best[totals > 0.5])
        return cls(layout, parse, scorer, priors, parse.found.frame_numbers(), best, totals, called)

    def rival_starts(self) -> Indices:
        """The start codons of those likely genes that have more than one."""
        closed = self.parse.found.edges & OPEN_START == 0
        contested = (np.bincount(self.frame, closed) > 1) & (self.totals > _LIKELY_GENE)
        return np.flatnonzero(closed & contested[self.frame])

    def content(self, near: Candidates, start: Indices, end: Indices) -> Table:
        """The content score of any spans on the pieces of these candidates."""
        spans = near._replace(start=start, end=end)
        return content.score_content(self.layout, spans, self.scorer.content, self.priors)
