"""Which genetic code a contig or a genome uses."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import GeneRules, find_candidates
from hmmgene.annotators.prokaryote.model import Model
from hmmgene.annotators.prokaryote.scoring.content import Floats, Table, normalised
from hmmgene.annotators.prokaryote.scoring.parsing import Parse, parse
from hmmgene.annotators.prokaryote.scoring.statistics import DETECTED_CODES
from hmmgene.compute.arrays import Indices
from hmmgene.sequence.layout import Layout

_COMMON = 3.0  # a code at least e**-3 times as frequent as code 11 in its class is always tried
_MARGIN = 0.002  # nats for each base: dropping a stop lengthens reading frames in any DNA
_GLYCINE_MARGIN = 15.0  # nats by which code 25 must beat code 4
_LEAST_BASES = {4: 0, 15: 1000, 25: 1000}  # fewer cannot make up these codes' rarity
_RAREST = 1e-6
# Under the wrong code, genes cover less than this share, or are shorter than this on average.
_USUAL_DENSITY, _USUAL_LENGTH = 0.8, 600


class Reading(NamedTuple):
    """The parse of those pieces that use one genetic code."""

    code: int
    pieces: Indices
    parse: Parse


def read(
    layout: Layout, model: Model, rules: GeneRules, priors: Table, code: int, pieces: Indices
) -> Reading:
    scorer = model.scorer(code)
    found = find_candidates(layout, scorer.code, rules, pieces)
    return Reading(code, pieces, parse(layout, found, scorer, priors))


def read_contigs(
    layout: Layout, model: Model, rules: GeneRules, priors: Table, code: int | None
) -> list[Reading]:
    """In the given code, or else in the model's, or else in each contig's own."""
    if code := code or model.only_code:
        return [read(layout, model, rules, priors, code, np.arange(len(priors)))]
    return read_in_own_codes(layout, model, rules, priors, layout.contig)


def read_in_own_codes(
    layout: Layout, model: Model, rules: GeneRules, priors: Table, owner: Indices
) -> list[Reading]:
    """Pieces with the same `owner` share a code. Only those that code 11 fits badly try others."""

    def by_owner(values: Floats, pieces: Indices | slice = slice(None)) -> Floats:
        return np.bincount(owner[pieces], values, owner.max(initial=0) + 1)

    def challenge(code: int, owners: NDArray[np.bool_], handicap: Floats) -> None:
        pieces = np.flatnonzero(owners[owner])
        if len(pieces):
            readings.append(read(layout, model, rules, priors, code, pieces))
            total = by_owner(readings[-1].parse.log_totals) - handicap
            better = owners & (total > best)
            codes[better], best[better] = code, total[better]

    readings = [read(layout, model, rules, priors, DETECTED_CODES[0], np.arange(len(owner)))]
    usual = readings[0].parse
    best = by_owner(usual.log_totals)
    codes = np.full(len(best), DETECTED_CODES[0])

    lengths = layout.ends - layout.starts
    size = by_owner(lengths)
    coding = by_owner(usual.probability * (usual.found.end - usual.found.start), usual.found.piece)
    whole = by_owner(usual.probability * (usual.found.edges == 0), usual.found.piece)
    doubtful = (coding < _USUAL_DENSITY * size) | (coding < _USUAL_LENGTH * whole)
    most_gain = 0.1 * (size - coding) + 10 * whole
    shares = np.log(normalised(model.statistics.codes) + _RAREST)
    rarity = (shares[:, :1] - shares)[priors.argmax(1)]
    handicaps = {
        code: _MARGIN * size + by_owner(rarity[:, index] * lengths) / np.maximum(size, 1)
        for index, code in enumerate(DETECTED_CODES)
    }
    for code in DETECTED_CODES[1:]:
        common = handicaps[code] - handicaps[DETECTED_CODES[0]] < _COMMON
        hopeful = doubtful & (most_gain > handicaps[code]) & (size >= _LEAST_BASES[code])
        challenge(code, common | hopeful, handicaps[code])
    # The genes are the same, so this asks whether TGA is used like tryptophan or like glycine.
    challenge(25, (codes == 4) & (size >= _LEAST_BASES[25]), handicaps[4] + _GLYCINE_MARGIN)

    chosen = []
    for code, _, parsed in readings:
        wanted = codes[owner] == code
        if wanted.any():
            keep = np.flatnonzero(wanted[parsed.found.piece])
            chosen.append(Reading(code, np.flatnonzero(wanted), parsed.take(keep)))
    return chosen
