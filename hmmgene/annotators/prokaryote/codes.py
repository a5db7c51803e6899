"""Parsing contigs in a genetic code, and finding out which code a contig or a genome uses."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.prokaryote.candidates.evidence import Evidence
from hmmgene.annotators.prokaryote.candidates.orfs import Candidates, GeneRules, find_candidates
from hmmgene.annotators.prokaryote.model import Model
from hmmgene.annotators.prokaryote.scoring.parsing import (
    FOR_A_GENOME,
    FOR_A_MIXTURE,
    FOR_LEARNING,
    Cuts,
    Parse,
    parse,
)
from hmmgene.annotators.prokaryote.scoring.scorer import Scorer
from hmmgene.annotators.prokaryote.scoring.statistics import DETECTED_CODES
from hmmgene.compute.arrays import Flags, Floats, Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.layout import Layout, lay_out

_COMMON = 3.0  # a code at least e**-3 times as frequent as code 11 in its class is always tried
_MARGIN = (
    0.0002  # nats for each base; true users of code 11 lose five times this in code 4, or more
)
_GLYCINE_MARGIN = 15.0  # nats by which code 25 must beat code 4
_LEAST_FOR_RARE = 1000  # bases; fewer cannot make up the rarity of codes 15 and 25
# Under the wrong code, genes cover less than this share, or are shorter than this on average.
_USUAL_DENSITY, _USUAL_LENGTH = 0.8, 600
# The most nats that another code could gain: for each base outside genes, and for each gene.
_GAIN_PER_BASE, _GAIN_PER_GENE = 0.06, 10.0


class Reading(NamedTuple):
    """The parse of those pieces that share a model and a genetic code."""

    pieces: Indices
    scorer: Scorer
    priors: Weights
    parse: Parse

    @property
    def code(self) -> int:
        return self.scorer.code.number

    def only(self, is_wanted: Flags) -> "Reading":
        """Of some pieces. `is_wanted` has an entry for every piece of the layout."""
        parsed = self.parse.take(np.flatnonzero(is_wanted[self.parse.found.piece]))
        return self._replace(pieces=self.pieces[is_wanted[self.pieces]], parse=parsed)


class Reader(NamedTuple):
    """One model, ready to read some of a layout's pieces."""

    layout: Layout
    pieces: Indices
    model: Model
    priors: Weights
    rules: GeneRules
    evidence: Evidence
    cuts: Cuts

    @classmethod
    def of(
        cls,
        layout: Layout,
        model: Model,
        rules: GeneRules,
        evidence: Evidence | None = None,
        pieces: Indices | None = None,
    ) -> "Reader":
        """By default all pieces are read, with the evidence that the sequence itself gives."""
        pieces = np.arange(len(layout.starts)) if pieces is None else pieces
        evidence = evidence or Evidence.gather(layout)
        cuts = FOR_A_GENOME if model.scope == "genome" else FOR_A_MIXTURE
        return cls(layout, pieces, model, model.class_priors(layout, pieces), rules, evidence, cuts)

    @classmethod
    def for_learning(cls, contigs: Contigs, model: Model, rules: GeneRules) -> "Reader":
        """A quicker reader, whose unlikely genes and starts are not to be trusted."""
        return cls.of(lay_out(contigs), model, rules, Evidence())._replace(cuts=FOR_LEARNING)

    def read(self, code: int | None) -> list[Reading]:
        """In the given code, or else in the model's, or else in each contig's own."""
        if code := code or self.model.fixed_code:
            return [self._read(code, self.pieces)]
        return self.in_own_codes(self.layout.contig)

    def _read(self, code: int, pieces: Indices) -> Reading:
        scorer = self.model.scorer(code)
        found = find_candidates(self.layout, scorer.code, self.rules, pieces)
        parsed = parse(self.layout, found, scorer, self.priors, self.evidence, self.cuts)
        return Reading(pieces, scorer, self.priors, parsed)

    def in_own_codes(self, owner: Indices) -> list[Reading]:
        """Pieces with the same `owner` share a code. Only those that code 11 fits badly try others.

        `owner` is ascending, and has an entry for every piece of the layout.
        """
        readings = [self._read(DETECTED_CODES[0], self.pieces)]
        usual = readings[0].parse
        rarity = self.model.code_rarity[self.priors.argmax(1)]
        size, handicaps, worth_trying = _weigh_codes(
            self.layout, self.pieces, owner, rarity, usual.found, usual.probability
        )
        if not np.count_nonzero(worth_trying):
            return readings

        best = np.bincount(owner, usual.posterior.log_totals)
        codes = np.full(len(best), DETECTED_CODES[0])

        def challenge(code: int, owners: Flags, handicap: Floats) -> None:
            pieces = np.flatnonzero(owners[owner])
            if len(pieces):
                readings.append(self._read(code, pieces))
                total = np.bincount(owner, readings[-1].parse.posterior.log_totals) - handicap
                better = owners & (total > best)
                codes[better], best[better] = code, total[better]

        challenge(4, worth_trying[1], handicaps[1])
        challenge(15, worth_trying[2] & (size >= _LEAST_FOR_RARE), handicaps[2])
        # The genes are the same, so this asks whether TGA is used like tryptophan or like glycine.
        challenge(25, (codes == 4) & (size >= _LEAST_FOR_RARE), handicaps[1] + _GLYCINE_MARGIN)

        chosen = (reading.only(codes[owner] == reading.code) for reading in readings)
        return [reading for reading in chosen if len(reading.pieces)]


@kernel
def _weigh_codes(
    layout: Layout,
    pieces: Indices,
    owner: Indices,
    rarity: Floats,
    found: Candidates,
    probability: Floats,
) -> tuple[Floats, Floats, Flags]:
    """From a parse in code 11: each owner's bases, and then as (DETECTED_CODES, owners), the nats
    by which a code must win and whether it might. `rarity` is (pieces, DETECTED_CODES), in nats."""
    owners, codes = owner[-1] + 1 if len(owner) else 0, rarity.shape[1]
    size, coding, genes = np.zeros(owners), np.zeros(owners), np.zeros(owners)
    handicaps, worth_trying = np.zeros((codes, owners)), np.zeros((codes, owners), np.bool_)
    for piece in pieces:
        length = layout.ends[piece] - layout.starts[piece]
        size[owner[piece]] += length
        for code in range(codes):
            handicaps[code, owner[piece]] += rarity[piece, code] * length
    for index in range(len(probability)):
        whose = owner[found.piece[index]]
        coding[whose] += probability[index] * (found.end[index] - found.start[index])
        genes[whose] += probability[index] * (found.edges[index] == 0)
    for whose in range(owners):
        if not size[whose]:
            continue
        fits_badly = coding[whose] < max(_USUAL_DENSITY * size[whose], _USUAL_LENGTH * genes[whose])
        most_gain = _GAIN_PER_BASE * (size[whose] - coding[whose]) + _GAIN_PER_GENE * genes[whose]
        for code in range(1, codes):
            mean_rarity = handicaps[code, whose] / size[whose]
            handicaps[code, whose] = mean_rarity + _MARGIN * size[whose]
            may_win = fits_badly and most_gain > handicaps[code, whose]
            worth_trying[code, whose] = may_win or mean_rarity < _COMMON
    return size, handicaps, worth_trying
