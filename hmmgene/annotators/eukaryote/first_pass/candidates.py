"""The first pass: forward-backward over the ends of exons, with the tables alone."""

from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import NamedInputs, ranges, take
from hmmgene.annotators.eukaryote.decoding.grammar import (
    FIRST_PASS_REACH,
    SHORTEST_EXON,
    GeneGrammar,
    exon_kind,
    exon_length_scores,
)
from hmmgene.annotators.eukaryote.decoding.lattice import (
    AFTER_EXON,
    BEFORE_EXON,
    Exons,
    Rows,
    exons_between,
    lattice,
    outer_kinds,
)
from hmmgene.annotators.eukaryote.first_pass.ends import Ends, find_ends
from hmmgene.annotators.eukaryote.first_pass.sites import EDGE_SCORE, FavouredSites, find_signals
from hmmgene.annotators.eukaryote.sequence.layout import Layout
from hmmgene.annotators.eukaryote.tables import lengths
from hmmgene.annotators.eukaryote.tables.content import ContentScorer, Sums
from hmmgene.annotators.eukaryote.tables.signals import ACCEPTOR, exon_types, is_spliced
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.compute.arrays import Flags, Floats, Indices, Weights
from hmmgene.compute.networks import Perceptron
from hmmgene.engines.segment import inference as segment
from hmmgene.engines.segment.lattice import UNBOUNDED

# The tables are far too sure that a weak exon is false, above all a gene's first or last. So they
# drop only the very least likely, and a small network picks from the rest.
_LEAST_POSTERIOR, _LEAST_POSTERIOR_IF_SPARSE = 1e-6, 1e-7
_LEAST_LOG_ODDS = -7.6  # by that network
# The AT-rich parts of a sparse genome have few candidates, and real exons that look much worse.
# There the next best are kept too, down to these odds and up to one in so many bases of a strand.
_LEAST_SPARE_LOG_ODDS, _BASES_PER_SPARE_EXON = -11.0, 60
_NEGLIGIBLE, _NEGLIGIBLE_IF_FAVOURED = 3e-9, 1e-10
_MOST_ONE_SIDED_BONUS = 4.0  # more would keep every partner of a favoured site
_VOUCHING_BONUS = 1.0
_MOST_PARTNERS = 12  # exons that share one end; ties in tandem repeats would be endless
# On one strand of a window. Real sequence stays far below this density.
_BASES_PER_EXON, _EXONS_AT_EDGES = 25, 160

SIDES = "five", "three"
FILTER_INPUTS = NamedInputs(
    type=lengths.EXON_TYPES,
    log_posterior=None,
    log_end_posterior=SIDES,
    signal_score=SIDES,
    log_length=None,
    soft_score=None,
)


class Proposal(NamedTuple):
    """Candidate exons as pairs of ends."""

    sums: Sums
    ends: Ends
    end_posterior: Floats
    pairs: Indices  # (exons, 2): each exon's 5' and 3' end
    posterior: Floats
    score: Floats

    @property
    def types(self) -> Indices:
        return exon_types(*self.ends.signal[self.pairs].T)

    @property
    def bonus(self) -> Floats:
        return _exon_bonus(self.ends, self.pairs[:, 0], self.pairs[:, 1])

    def only(self, rows: Indices) -> tuple["Proposal", Indices]:
        """The given exons, and which of the ends they use."""
        is_used = np.zeros(len(self.end_posterior), np.bool_)
        is_used[self.pairs[rows]] = True
        used, pairs = np.flatnonzero(is_used), (np.cumsum(is_used) - 1)[self.pairs[rows]]
        ends, end_posterior = take(self.ends, used), self.end_posterior[used]
        kept = Proposal(
            self.sums, ends, end_posterior, pairs, self.posterior[rows], self.score[rows]
        )
        return kept, used

    def exons(self, layout: Layout, code: int) -> Exons:
        spans, signals = self.ends.position[self.pairs], self.ends.signal[self.pairs]
        exons = exons_between(layout, code, spans, signals, self.ends.frame[self.pairs[:, 0]])
        return exons._replace(score=self.score)


class FirstPass:
    def __init__(self, tables: Tables, code: int) -> None:
        self._tables, self._code = tables, code
        self._least_posterior = _LEAST_POSTERIOR_IF_SPARSE if tables.is_sparse else _LEAST_POSTERIOR
        self.content = ContentScorer(tables.content, tables.gc_bounds)
        self._grammar = GeneGrammar(tables, code, FIRST_PASS_REACH).over_ends()

    def propose(self, layout: Layout, favoured: FavouredSites | None = None) -> Proposal:
        """All exons that are not hopeless. `favoured` is in the layout's coordinates."""
        sums = self.content.prefix_sums(layout)
        signals = find_signals(layout, self._tables, self._code, favoured)
        ends = find_ends(layout, sums, signals, self._tables.phases)
        sites, places = lattice(self._rows(layout, ends), layout.forward_pieces)
        negligible = negligible_share(favoured)
        result = segment.posterior(sites, self._grammar, negligible=negligible)

        orf = np.cumsum(np.diff(ends.orf_start * 3 + ends.frame, prepend=-1) != 0)
        partner_bonus = np.zeros(len(orf) + 1)
        if favoured is not None:
            np.maximum.at(partner_bonus, orf, ends.bonus)
        most = np.where(_is_vouched_for(ends), np.inf, _MOST_ONE_SIDED_BONUS)
        least = self._least_posterior * np.exp(-ends.bonus - np.minimum(partner_bonus[orf], most))
        alive = np.flatnonzero(result.probability[places] >= least)
        ends, places = take(ends, alive), places[alive]

        five, three = _pairs(ends.signal, orf[alive])
        left, right = (
            np.minimum(places[five], places[three]),
            np.maximum(places[five], places[three]),
        )
        posterior = result.probability[right] * result.predecessor_probability(left, right)
        kept = posterior >= self._least_posterior * np.exp(-_exon_bonus(ends, five, three))
        kept &= ends.position[three] - ends.position[five] >= SHORTEST_EXON
        pairs = np.column_stack([five[kept], three[kept]])
        score = self._scores(layout, ends, pairs)
        return Proposal(sums, ends, result.probability[places], pairs, posterior[kept], score)

    def _rows(self, layout: Layout, ends: Ends) -> Rows:
        at, is_left, outer = outer_kinds(layout, self._code, ends.position, ends.signal, ends.frame)
        reverse = at != ends.position
        frame = np.where(reverse, layout.size - ends.frame, ends.frame) % 3
        inner = exon_kind(reverse, frame, is_spliced(ends.signal))
        orf_left = np.where(reverse, layout.size - ends.orf_end, ends.orf_start)
        return Rows(
            closes=np.where(is_left, outer, inner),
            opens=np.where(is_left, inner, outer),
            left=at,
            right=at,
            earliest=np.where(is_left, UNBOUNDED, orf_left),
            score=ends.score,
            rank=np.where(is_left, AFTER_EXON, BEFORE_EXON),
        )

    def _scores(self, layout: Layout, ends: Ends, pairs: Indices) -> Floats:
        """Each exon's signals and content, and the chance of its type and length."""
        five, three = pairs.T
        sizes = ends.position[three] - ends.position[five]
        types = exon_types(ends.signal[five], ends.signal[three])
        of_length = np.empty(len(pairs))
        for exon_type in range(lengths.INTRON):
            rows = np.flatnonzero(types == exon_type)
            of_length[rows] = exon_length_scores(self._tables, exon_type, sizes[rows])
        is_cut = ends.is_cut(layout)
        rows = np.flatnonzero(is_cut[five] | is_cut[three])
        of_length[rows] = self._cut_scores(types[rows], is_cut[pairs[rows]], sizes[rows])
        return ends.score[five] + ends.score[three] + of_length

    def _cut_scores(self, types: Indices, is_cut: Flags, sizes: Indices) -> Floats:
        """An exon that runs off its piece is at least so long, and of any type that its other end
        allows. That chance replaces the stand-in score of the missing signal."""
        tables, chance = self._tables, np.zeros(len(sizes))
        for real_type in range(lengths.INTRON):
            five_fits = is_cut[:, 0] | (types // 2 == real_type // 2)
            three_fits = is_cut[:, 1] | (types % 2 == real_type % 2)
            survival = np.exp(lengths.log_survival(tables.lengths[real_type], sizes))
            chance += five_fits * three_fits * tables.exon_types[real_type] * survival
        return np.log(chance / tables.exon_types.sum()) - EDGE_SCORE * is_cut.sum(1)


def _is_vouched_for(ends: Ends) -> Flags:
    return (ends.bonus >= _VOUCHING_BONUS) | ~is_spliced(ends.signal)


def _exon_bonus(ends: Ends, five: Indices, three: Indices) -> Floats:
    """The bonuses of both ends, which count in full only if no splice site is unfavoured."""
    total = ends.bonus[five] + ends.bonus[three]
    is_whole = _is_vouched_for(ends)[five] & _is_vouched_for(ends)[three]
    return np.where(is_whole, total, np.minimum(total, _MOST_ONE_SIDED_BONUS))


def negligible_share(favoured: FavouredSites | None) -> float:
    """Shares of probability that cannot add up to what a candidate needs."""
    return _NEGLIGIBLE if favoured is None else _NEGLIGIBLE_IF_FAVOURED


def filter_inputs(found: Proposal) -> Weights:
    spans = found.ends.position[found.pairs]
    # The network has learned from no exon below the usual least posterior.
    return FILTER_INPUTS.matrix(
        type=np.eye(len(lengths.EXON_TYPES), dtype=np.float32)[found.types],
        log_posterior=np.log(np.maximum(found.posterior, _LEAST_POSTERIOR)),
        log_end_posterior=np.log(np.maximum(found.end_posterior, _LEAST_POSTERIOR))[found.pairs],
        signal_score=found.ends.signal_score[found.pairs],
        log_length=np.log(spans[:, 1] - spans[:, 0]),
        soft_score=np.arcsinh(found.score / 5),
    )


def filtered(layout: Layout, found: Proposal, network: Perceptron, is_sparse: bool) -> Proposal:
    """The exons that are worth the screen's time."""
    odds = network(filter_inputs(found)) + found.bonus
    kept = np.flatnonzero(odds > (_LEAST_SPARE_LOG_ODDS if is_sparse else _LEAST_LOG_ODDS))
    kept = kept[_among_best(found.pairs[kept, 1], odds[kept], _MOST_PARTNERS)]
    positions, odds = found.ends.position[found.pairs[kept, 1]], odds[kept]
    is_kept = odds > _LEAST_LOG_ODDS
    if is_sparse:
        is_kept |= best_in_windows(layout, positions, odds, _BASES_PER_SPARE_EXON)
    is_kept &= best_in_windows(layout, positions, odds, _BASES_PER_EXON, _EXONS_AT_EDGES)
    return found.only(kept[is_kept])[0]


def best_in_windows(
    layout: Layout, positions: Indices, odds: Floats, bases_per_exon: int, extra: int = 0
) -> Flags:
    """The likeliest exons on each strand of each window: one for so many bases, and `extra`."""
    window = np.searchsorted(layout.window_ends, positions)
    room = (layout.window_ends - layout.window_starts) // bases_per_exon + extra
    return _among_best(window, odds, room[window])


def _pairs(signal: Indices, orf: Indices) -> tuple[Indices, Indices]:
    """Every 5' end with every later 3' end in its open reading frame."""
    fives, threes = np.flatnonzero(signal <= ACCEPTOR), np.flatnonzero(signal > ACCEPTOR)
    first, last = np.searchsorted(orf[fives], orf[threes]), np.searchsorted(fives, threes)
    return fives[ranges(first, last)], np.repeat(threes, last - first)


def _among_best(group: Indices, odds: Floats, most: Indices | int) -> Flags:
    """Whether each row is among the `most` likeliest of its group."""
    is_kept = np.bincount(group)[group] <= most
    crowded = np.flatnonzero(~is_kept)
    order = crowded[np.lexsort([-odds[crowded], group[crowded]])]
    ranks = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    is_kept[order] = ranks < np.broadcast_to(most, len(group))[order]
    return is_kept
