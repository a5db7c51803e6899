"""The semi-Markov recursions, in log space.

`_gather` lists the ways into a site. The forward sweep sums or maximises over that list, the
backward sweep shares a site's probability out over it, and the traceback picks its best entry.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.jit import inline, kernel
from hmmgene.engines.segment.lattice import TERMINAL, LinkTable, Sites

NEGLIGIBLE = 1e-17  # below the rounding error of a sum that holds a 1
_LOG_NEGLIGIBLE = float(np.log(NEGLIGIBLE))


class Openings(NamedTuple):
    """The sites grouped by the kind that they open, so that a look back reads adjacent memory."""

    floor: NDArray[np.int64]  # for each kind: its first entry in the current piece
    top: NDArray[np.int64]  # for each kind: one past its last entry before the current site
    site: NDArray[np.int64]
    position: NDArray[np.int64]
    forward: NDArray[np.float64]
    tail: NDArray[np.float64]  # this entry and all before it, carried to this entry's position


class Ways(NamedTuple):
    """Scratch space for the ways into one site."""

    score: NDArray[np.float64]
    entry: NDArray[np.int64]  # in `Openings`; ~entry stands for that entry's whole tail
    link: NDArray[np.int64]
    slot: NDArray[np.int64]


@inline
def _slot(links: LinkTable, link: int, length: int) -> int:
    return links.first_slot[link] + min(length, links.longest[link] + 1) - links.shortest[link]


@inline
def _link_score(links: LinkTable, link: int, length: int) -> float:
    score = links.score[link] + links.durations[_slot(links, link, length)]
    excess = length - links.longest[link]
    return score + excess * links.tail_slope[links.source[link]] if excess > 0 else score


@inline
def _is_nested(sites: Sites, before: int, after: int) -> bool:
    """For two sites that overlap: whether one lies wholly within the other."""
    return sites.left[before] >= sites.left[after] or sites.right[before] >= sites.right[after]


@kernel
def _workspace(sites: Sites, links: LinkTable) -> tuple[Openings, Ways]:
    """Most of the room for ways is never touched, so it costs no memory."""
    size, kinds = len(sites.score), len(links.tail_slope)
    counts, floor, top = (
        np.zeros(kinds, np.int64),
        np.zeros(kinds, np.int64),
        np.zeros(kinds, np.int64),
    )
    for kind in sites.opens:
        if kind != TERMINAL:
            counts[kind] += 1
    most_ways = 0
    for kind in range(kinds):
        if kind:
            floor[kind] = top[kind] = floor[kind - 1] + counts[kind - 1]
        reachable = 0
        for link in range(links.first_link[kind], links.first_link[kind + 1]):
            reachable += counts[links.source[link]]
        most_ways = max(most_ways, reachable)
    site, position = np.empty(size, np.int64), np.empty(size, np.int64)
    entry, link_used = np.empty(most_ways, np.int64), np.empty(most_ways, np.int64)
    return (
        Openings(floor, top, site, position, np.empty(size), np.empty(size)),
        Ways(np.empty(most_ways), entry, link_used, np.empty(most_ways, np.int64)),
    )


@inline
def _gather(sites: Sites, links: LinkTable, openings: Openings, site: int, ways: Ways) -> int:
    count = 0
    left, earliest, kind = sites.left[site], sites.earliest[site], sites.closes[site]
    for link in range(links.first_link[kind], links.first_link[kind + 1]):
        floor = openings.floor[links.source[link]]
        for entry in range(openings.top[links.source[link]] - 1, floor - 1, -1):
            length = left - openings.position[entry]
            if length < links.shortest[link]:
                continue
            if length < 0 and _is_nested(sites, openings.site[entry], site):
                continue
            in_tail = length > links.longest[link]
            if openings.position[entry] < earliest or (in_tail and not links.has_tail[link]):
                break
            whole_tail = in_tail and openings.position[floor] >= earliest
            before = openings.tail[entry] if whole_tail else openings.forward[entry]
            ways.score[count] = before + _link_score(links, link, length)
            ways.entry[count] = ~entry if whole_tail else entry
            ways.link[count] = link
            ways.slot[count] = _slot(links, link, length)
            count += 1
            if whole_tail:
                break
    return count


@inline
def _add(first: float, second: float, maximise: bool) -> float:
    high, low = max(first, second), min(first, second)
    if maximise or not low - high > _LOG_NEGLIGIBLE:
        return high
    return high + np.log(1.0 + np.exp(low - high))


@inline
def _total(scores: NDArray[np.float64], count: int, maximise: bool) -> float:
    best = -np.inf
    for way in range(count):
        best = max(best, scores[way])
    if maximise or count <= 1 or best == -np.inf:
        return best
    total = 0.0
    for way in range(count):
        gap = scores[way] - best
        if gap > _LOG_NEGLIGIBLE:
            total += np.exp(gap)
    return best + np.log(total)


@inline
def _carried(links: LinkTable, openings: Openings, kind: int, entry: int) -> float:
    """The tail of the entries before this one, carried to its position."""
    if entry == openings.floor[kind]:
        return -np.inf
    step = openings.position[entry] - openings.position[entry - 1]
    return openings.tail[entry - 1] + step * links.tail_slope[kind]


@inline
def sweep_forward(
    sites: Sites,
    links: LinkTable,
    piece: int,
    maximise: bool,
    openings: Openings,
    ways: Ways,
    forward: NDArray[np.float64],
) -> float:
    """Fill `forward` for one piece, and return the total or the best score of its paths."""
    for kind in range(len(openings.floor)):
        openings.floor[kind] = openings.top[kind]
    total = -np.inf
    for site in range(sites.pieces[piece], sites.pieces[piece + 1]):
        value = sites.score[site]
        if sites.closes[site] != TERMINAL and value > -np.inf:
            value += _total(ways.score, _gather(sites, links, openings, site, ways), maximise)
        forward[site] = value
        kind = sites.opens[site]
        if kind == TERMINAL:
            total = _add(total, value, maximise)
        elif value > -np.inf:
            entry = openings.top[kind]
            openings.top[kind] += 1
            openings.site[entry] = site
            openings.position[entry] = sites.right[site]
            openings.forward[entry] = value
            if not np.isnan(links.tail_slope[kind]):
                openings.tail[entry] = _add(_carried(links, openings, kind, entry), value, maximise)
    return total


@kernel
def forward_backward(
    sites: Sites, links: LinkTable, negligible: float
) -> tuple[NDArray[np.float64], ...]:
    """Each piece's total, each site's probability and forward score, and the expected uses of
    each link and of each slot in the tables of durations.

    The backward sweep drops every share of probability that is below `negligible`.
    """
    openings, ways = _workspace(sites, links)
    size = len(sites.score)
    tail_mass, forward, probability = np.zeros(size), np.empty(size), np.zeros(size)
    log_totals = np.empty(len(sites.pieces) - 1)
    link_counts, slot_counts = np.zeros(len(links.source)), np.zeros(len(links.durations))
    for piece in range(len(sites.pieces) - 1):
        total = log_totals[piece] = sweep_forward(
            sites, links, piece, False, openings, ways, forward
        )
        for site in range(sites.pieces[piece + 1] - 1, sites.pieces[piece] - 1, -1):
            if forward[site] == -np.inf:
                continue
            kind = sites.opens[site]
            if kind == TERMINAL:
                probability[site] = np.exp(forward[site] - total)
            else:
                openings.top[kind] -= 1
                entry = openings.top[kind]
                mass, tail_mass[entry] = tail_mass[entry], 0.0
                if mass > negligible:
                    own = mass * np.exp(forward[site] - openings.tail[entry])
                    probability[site] += own
                    if entry > openings.floor[kind]:
                        tail_mass[entry - 1] += mass - own
            if probability[site] < negligible or sites.closes[site] == TERMINAL:
                continue
            least_gap = np.log(negligible / probability[site])
            arriving = forward[site] - sites.score[site]
            for way in range(_gather(sites, links, openings, site, ways)):
                gap = ways.score[way] - arriving
                if gap > least_gap:
                    share = probability[site] * np.exp(gap)
                    link_counts[ways.link[way]] += share
                    slot_counts[ways.slot[way]] += share
                    if ways.entry[way] < 0:
                        tail_mass[~ways.entry[way]] += share
                    else:
                        probability[openings.site[ways.entry[way]]] += share
    for site in range(size):
        probability[site] = min(probability[site], 1.0)
    return log_totals, probability, forward, link_counts, slot_counts


@kernel
def viterbi(sites: Sites, links: LinkTable) -> tuple[NDArray[np.bool_], NDArray[np.float64]]:
    """Whether each site is on its piece's best path, and the scores of those paths."""
    openings, ways = _workspace(sites, links)
    forward, on_path = np.empty(len(sites.score)), np.zeros(len(sites.score), np.bool_)
    best_scores = np.empty(len(sites.pieces) - 1)
    for piece in range(len(sites.pieces) - 1):
        best = best_scores[piece] = sweep_forward(
            sites, links, piece, True, openings, ways, forward
        )
        ended = False
        for site in range(sites.pieces[piece + 1] - 1, sites.pieces[piece] - 1, -1):
            if forward[site] == -np.inf:
                continue
            if sites.opens[site] != TERMINAL:
                openings.top[sites.opens[site]] -= 1
            elif not ended and forward[site] == best:
                on_path[site] = ended = True
            if not on_path[site] or sites.closes[site] == TERMINAL:
                continue
            chosen = 0
            for way in range(_gather(sites, links, openings, site, ways)):
                if ways.score[way] > ways.score[chosen]:
                    chosen = way
            entry = ways.entry[chosen]
            if entry < 0:
                entry = ~entry
                while openings.forward[entry] != openings.tail[entry]:
                    entry -= 1
            on_path[openings.site[entry]] = True
    return on_path, best_scores


@kernel
def predecessor_probabilities(
    sites: Sites,
    links: LinkTable,
    forward: NDArray[np.float64],
    before: NDArray[np.int64],
    after: NDArray[np.int64],
    result: NDArray[np.float64],
) -> None:
    for pair in range(len(before)):
        source, site = before[pair], after[pair]
        kind, length = sites.closes[site], sites.left[site] - sites.right[source]
        if kind == TERMINAL or source >= site or sites.right[source] < sites.earliest[site]:
            continue
        if forward[site] == -np.inf or (length < 0 and _is_nested(sites, source, site)):
            continue
        arriving = forward[site] - sites.score[site]
        for link in range(links.first_link[kind], links.first_link[kind + 1]):
            reaches = length <= links.longest[link] or links.has_tail[link]
            fits = reaches and length >= links.shortest[link]
            if fits and links.source[link] == sites.opens[source]:
                result[pair] += np.exp(
                    forward[source] + _link_score(links, link, length) - arriving
                )
