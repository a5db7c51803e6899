"""Exact posteriors over whole contigs, of exons, of specific introns and of transcripts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import ranges, stack
from hmmgene.annotators.eukaryote.decoding.grammar import SHORTEST_INTRON, GeneGrammar, junctions
from hmmgene.annotators.eukaryote.decoding.intron_content import IntronContent
from hmmgene.annotators.eukaryote.decoding.lattice import BEFORE_EXON, Exons, Rows, lattice
from hmmgene.annotators.eukaryote.sequence.pieces import Pieces
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.engines.segment import inference as segment
from hmmgene.engines.segment.lattice import UNBOUNDED

_WORST_LENGTH_SCORE = -12.0  # an intron that was seen is plausible however long it is
_KIND_BITS = 8
_LEAST_PROBABILITY = 1e-5


def log_odds(probability: Floats) -> Floats:
    """Finite even for 0 and 1."""
    return np.log((probability + _LEAST_PROBABILITY) / (1 + _LEAST_PROBABILITY - probability))


class Candidates(NamedTuple):
    """All that decoding needs, in the coordinates of a batch. Each exon lies within a piece."""

    exons: Exons
    pieces: Pieces
    intron_content: IntronContent


class Introns(NamedTuple):
    """Specific introns that evidence shows."""

    start: Indices
    end: Indices
    reverse: Flags
    bonus: Floats  # log-odds, on top of the score of its length


@dataclass(frozen=True)
class Posteriors:
    exons: Floats  # for each candidate
    introns: Floats  # for each specific intron: that it is used, with its bonus
    engine: segment.Posterior
    exon_sites: Indices  # each candidate's place in the engine's lattice
    intron_sites: Indices  # of all the sites that stand for specific introns, ascending

    @property
    def log_totals(self) -> Floats:
        """For each contig that has a piece."""
        return self.engine.log_totals

    def chain_probability(self, chains: Sequence[Indices]) -> Floats:
        """That each chain of candidates, from left to right, follows one another in the parse."""
        if not len(chains):
            return np.zeros(0)
        sizes = np.array([len(chain) for chain in chains])
        lasts, rows = np.cumsum(sizes) - 1, np.concatenate(chains)
        firsts, after = lasts - sizes + 1, self.exon_sites[rows]
        steps = self._step_probabilities(np.roll(after, 1), after)
        steps[firsts] = 1
        return np.minimum(np.multiply.reduceat(steps, firsts) * self.exons[rows[lasts]], 1)

    def _step_probabilities(self, before: Indices, after: Indices) -> Floats:
        """Given each later exon, that the earlier precedes it, by a plain or a specific intron."""
        precedes, sites = self.engine.predecessor_probability, self.engine.sites
        intron_ends = sites.right[self.intron_sites]
        first, last = np.searchsorted(intron_ends, [sites.left[after], sites.left[after] + 1])
        step = np.repeat(np.arange(len(after)), last - first)
        intron = self.intron_sites[ranges(first, last)]
        through = precedes(before[step], intron) * precedes(intron, after[step])
        return precedes(before, after) + np.bincount(step, through, len(after))


class Decoder:
    def __init__(
        self, tables: Tables, code: int, length_weights: Floats, closed_ends: bool = False
    ) -> None:
        self._code, grammar = code, GeneGrammar(tables, code)
        durations = grammar.corrected(length_weights)
        self._intron_lengths = durations[0].scores
        self._grammar = grammar.over_exons(durations, seen_introns=True, closed_ends=closed_ends)

    def posteriors(
        self, candidates: Candidates, introns: Introns | None = None, threads: int = 1
    ) -> Posteriors:
        """There must be at least one piece."""
        exons = candidates.exons
        if introns is None:
            introns = Introns(exons.start[:0], exons.end[:0], exons.reverse[:0], exons.score[:0])
        intron_rows, intron = self._intron_rows(introns, exons)
        sites, places = lattice(stack([exons.rows(), intron_rows]), candidates.pieces)
        content = candidates.intron_content.site_scores(sites, self._code)
        result = segment.posterior(
            sites._replace(score=sites.score + content), self._grammar, threads
        )
        exon_sites, intron_sites = np.split(places, [len(exons.start)])
        of_introns = np.bincount(intron, result.probability[intron_sites], len(introns.start))
        of_exons = result.probability[exon_sites]
        return Posteriors(
            of_exons, of_introns.astype(float), result, exon_sites, np.sort(intron_sites)
        )

    def _intron_rows(self, introns: Introns, exons: Exons) -> tuple[Rows, Indices]:
        """A site for each intron and each kind of exon before it, and each site's intron."""
        fits = np.isin(introns.end * 2 + introns.reverse, exons.start * 2 + exons.reverse)
        fits &= introns.end - introns.start >= SHORTEST_INTRON
        spliced = exons.right_is_spliced
        keys = np.unique(((exons.end * 2 + exons.reverse) << _KIND_BITS | exons.opens)[spliced])
        wanted = introns.start * 2 + introns.reverse
        first, last = np.searchsorted(keys >> _KIND_BITS, [wanted, wanted + fits])
        intron = np.repeat(np.arange(len(first)), last - first)
        kind = junctions(self._code).seen(keys[ranges(first, last)] % 2**_KIND_BITS)

        start, end = introns.start[intron], introns.end[intron]
        of_length = self._intron_lengths.take(end - start - SHORTEST_INTRON, mode="clip")
        score = np.maximum(of_length, _WORST_LENGTH_SCORE) + introns.bonus[intron]
        unbounded, rank = np.full(len(kind), UNBOUNDED), np.full(len(kind), BEFORE_EXON)
        return Rows(kind, kind, start, end, unbounded, score, rank), intron
