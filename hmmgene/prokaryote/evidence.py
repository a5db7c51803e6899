"""What the networks see of each gene and each start, scaled to about one."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene import lanes
from hmmgene._jit import kernel
from hmmgene.prokaryote import content
from hmmgene.prokaryote.content import Floats, Table
from hmmgene.prokaryote.layout import Indices, Layout
from hmmgene.prokaryote.orfs import OPEN_END, OPEN_START, Candidates
from hmmgene.prokaryote.parsing import Parse, Scorer
from hmmgene.prokaryote.proteins import LONGEST_READ

_DISTRICT = 4000  # bases on each side
_FAR = 2000  # bases; neighbours further away than this all look alike


def squashed(values: NDArray[np.number], scale: float) -> Floats:
    """Linear up to about `scale`, and logarithmic beyond."""
    return np.arcsinh(values / scale)


def log_odds(probability: Floats) -> Floats:
    return np.log((probability + 1e-9) / (1 + 1e-9 - np.minimum(probability, 1)))


def _base_kinds() -> Table:
    """For each codon: G or C at each position, a purine at each, T in the middle, and a 1."""
    bases = np.indices((4, 4, 4)).reshape(3, 64)
    kinds = np.vstack(
        [np.isin(bases, (1, 2)), np.isin(bases, (0, 2)), bases[1] == 3, bases[0] >= 0]
    )
    return np.pad(kinds.T, [(0, 1), (0, 0)]).astype(np.float32, order="C")


_BASE_KINDS = _base_kinds()


def neighbours(layout: Layout, genes: Candidates, called: Candidates) -> NDArray[np.float64]:
    """Columns for the nearest other called gene: those at the start, then those at the stop."""
    left, right, reverse = genes.forward_span(layout)
    lefts, rights, reverses = called.forward_span(layout)
    sides = []
    # Mirroring turns the neighbour on the right into one on the left.
    for own_near, own_far, near, far, edge in (
        (left, right, rights, lefts, layout.starts[genes.piece]),
        (-right, -left, -lefts, -rights, -layout.ends[genes.piece]),
    ):
        order = np.argsort(far + near, kind="stable")
        index = np.searchsorted((far + near)[order], own_near + own_far)
        order = np.append(-1, order)
        ends, pieces = np.append(called.end, -1), np.append(called.piece, -1)
        index -= ends[order[index]] == genes.end
        other = order[index]
        present = pieces[other] == genes.piece
        gap = own_near - np.where(present, np.append(near, 0)[other], edge)
        same = present & (np.append(reverses, False)[other] == reverse)
        size = np.log(np.append(near - far, 600)[other] / 600) * present
        overlap = np.clip(-gap / (right - left), 0, 1)
        touching = same & ((gap == -4) | (gap == -1))
        gap = squashed(np.clip(gap, -_FAR, _FAR), 15) / 2
        sides.append([gap, same, present & ~same, size, 3 * overlap, same * gap, touching])
    return np.where(reverse, sides[::-1], sides)


def _district(layout: Layout, genes: Candidates, called: Candidates) -> list[Floats]:
    """Whether the called genes around are short, packed and on this strand, as in a phage."""
    left, right, reverse = genes.forward_span(layout)
    lefts, rights, reverses = called.forward_span(layout)
    order = np.argsort(lefts + rights, kind="stable")
    first = np.maximum((left + right) // 2 - _DISTRICT, layout.starts[genes.piece])
    last = np.minimum((left + right) // 2 + _DISTRICT, layout.ends[genes.piece])
    low, high = np.searchsorted((lefts + rights)[order], [2 * first, 2 * last])

    def total(values: NDArray[Any]) -> Indices:
        sums = np.cumsum(np.append(0, values[order]))
        return sums[high] - sums[low]

    count = high - low + 2
    return [
        4 * total(rights - lefts < 300) / count,
        np.where(reverse, 2, -2) * total(2 * reverses - 1) / count,
        4 * ((total(rights - lefts) + 1700) / (last - first + 2000) - 0.85),
    ]


def of_starts(
    layout: Layout,
    parse: Parse,
    scorer: Scorer,
    priors: Table,
    rivals: Indices,
    leader: Indices,
    share: Floats,
    called: Candidates,
) -> Table:
    """`leader` is the likeliest candidate in each rival's frame."""
    found = parse.found.take(rivals)
    length, leading = found.end - found.start, found.end - parse.found.start[leader]
    placing = np.log(parse.probability) - parse.score  # what the neighbours add to the score
    same_frame = np.diff(found.end, prepend=-1, append=-1) == 0
    codons_apart = np.where(same_frame, -np.diff(found.start, prepend=0, append=0) / 3, np.inf)

    def window(first: int, last: int) -> Floats:
        span = found._replace(
            start=found.start + first, end=np.minimum(found.start + last, found.end)
        )
        return content.score_content(layout, span, scorer.content, priors) / 4

    return _matrix(
        np.log(share) / 3,
        *parse.start_terms[rivals].T / 2,
        squashed(parse.content[rivals] - parse.content[leader], 3),
        np.clip(placing[rivals] - placing[leader], -8, 8) / 2,
        window(-33, 3),
        window(0, 36),
        window(30, 96),
        *(apart == 1 for apart in (codons_apart[1:], codons_apart[:-1])),
        *(apart**-0.5 for apart in (codons_apart[1:], codons_apart[:-1])),
        *neighbours(layout, found, called)[0],
        squashed(length - leading, 30),
        3 * np.log(length / leading),
        10 * parse.content[leader] / leading,
        5 * (scorer.gc[parse.group[rivals]] - 0.5),
    )


def of_genes(
    layout: Layout,
    parse: Parse,
    scorer: Scorer,
    priors: Table,
    best: Indices,
    totals: Floats,
    protein: Table,
    called: Candidates,
) -> Table:
    """`best` is each frame's likeliest candidate, and `totals` the frame's probability."""
    genes, terms = parse.found.take(best), parse.start_terms[best].T
    length, gc = genes.end - genes.start, scorer.gc[parse.group[best]]
    read = np.minimum(length, 3 * LONGEST_READ)

    def rate(start: Indices, weights: Table = priors) -> Floats:
        span = genes._replace(start=start, end=start + read)
        return 15 * content.score_content(layout, span, scorer.content, weights) / read

    antisense = layout.size - genes.start - read
    kinds = _base_shares(layout, genes.start, genes.start + read).T
    left, first, last = (
        genes.forward_span(layout)[0],
        *(edge[genes.piece] for edge in (layout.starts, layout.ends)),
    )
    around = _base_shares(layout, np.maximum(left - 300, first), np.minimum(left + 450, last))
    return _matrix(
        log_odds(totals) / 4,
        np.clip(log_odds(totals), -4, 4) / 2,
        squashed(parse.score[best] - 7, 5),
        squashed(parse.content[best], 5),
        15 * parse.content[best] / length,
        rate(genes.start),
        rate(genes.start, np.where(priors < 0, np.float32(-1e4), priors)),  # the best class alone
        np.maximum(rate(genes.start + 1), rate(genes.start - 1)),
        np.maximum.reduce([rate(antisense + shift) for shift in (-1, 0, 1)]),
        protein / 3,
        np.log(length / 300),
        150 / length,
        *np.add.reduceat(terms, [0, 1, 4, 5]) / 2,  # leader, upstream, codon, downstream
        parse.probability[best] / totals,
        genes.edges & OPEN_START != 0,
        genes.edges & OPEN_END != 0,
        5 * (gc - 0.5),
        10 * (around[:, :3].mean(1) - gc),
        *6 * (kinds[:3] - gc),
        *6 * (kinds[3:] - 0.45),
        np.log(np.minimum(last - first, 20_000) / 3000) / 2,
        np.full(len(best), scorer.mixed),
        *np.concatenate(neighbours(layout, genes, called)),
        *_district(layout, genes, called),
    )


def _matrix(*columns: NDArray[Any]) -> Table:
    return np.array(columns, np.float32).T


def _base_shares(layout: Layout, starts: Indices, ends: Indices) -> Table:
    sums = np.empty((len(starts), lanes.WIDTH), np.float32)
    _sum_codons(layout.codons, starts, ends, _BASE_KINDS, sums)
    return sums[:, :-1] / (sums[:, -1:] + 1)


@kernel
def _sum_codons(
    codons: NDArray[np.uint8], starts: Indices, ends: Indices, table: Table, sums: Table
) -> None:
    for span in range(len(starts)):
        total = lanes.spread(0.0)
        for position in range(starts[span], ends[span] - 2, 3):
            total += lanes.load(table, codons[np.uint64(position)])
        lanes.store(sums, span, total)
