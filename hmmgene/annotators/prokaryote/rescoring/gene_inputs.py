"""What the gene network sees of each open reading frame, scaled to about one."""

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import OPEN_END, OPEN_START
from hmmgene.annotators.prokaryote.rescoring.neighbours import neighbourhood, neighbours
from hmmgene.annotators.prokaryote.rescoring.proteins import LONGEST_READ, ProteinNetwork, peptides
from hmmgene.annotators.prokaryote.rescoring.shortlist import Shortlist
from hmmgene.annotators.prokaryote.rescoring.start_marks import start_marks
from hmmgene.annotators.prokaryote.scoring.content import Table
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.layout import Layout


def _base_kinds() -> Table:
    """For each codon: G or C at each position, a purine at each, T in the middle, and a 1."""
    bases = np.indices((4, 4, 4)).reshape(3, 64)
    kinds = [*np.isin(bases, (1, 2)), *np.isin(bases, (0, 2)), bases[1] == 3, np.ones(64)]
    return np.pad(np.transpose(kinds), [(0, 1), (0, 0)]).astype(np.float32, order="C")


_BASE_KINDS = _base_kinds()
_FRAGMENT = 10_000  # the network learned about shorter pieces from metagenomes only


def gene_inputs(shortlist: Shortlist, proteins: ProteinNetwork) -> Table:
    layout, parse, scorer, priors, _, best, totals, called = shortlist
    genes, gc = parse.found.take(best), scorer.gc[parse.group[best]]
    length = genes.end - genes.start
    read = np.minimum(length, 3 * LONGEST_READ)
    log_odds = np.log((totals + 1e-9) / (1 + 1e-9 - np.minimum(totals, 1)))
    typical = shortlist._replace(priors=np.where(priors < 0, np.float32(-np.inf), priors))

    def rate(start: Indices, under: Shortlist = shortlist) -> Table:
        return 15 * under.content(genes, start, start + read) / read

    antisense = layout.size - genes.start - read
    kinds = _base_shares(layout, genes.start, genes.start + read).T
    left = genes.forward_span(layout)[0]
    first, last = layout.starts[genes.piece], layout.ends[genes.piece]
    around = _base_shares(layout, np.maximum(left - 300, first), np.minimum(left + 450, last))
    closed = genes.edges & OPEN_START == 0
    seen = start_marks(layout, genes.start[closed], scorer.code)
    marks = np.zeros((len(seen), len(best)), np.float32)
    marks[:, closed] = seen
    columns = (
        log_odds / 4,
        np.clip(log_odds, -4, 4) / 2,
        np.arcsinh((parse.score[best] - 7) / 5),
        np.arcsinh(parse.content[best] / 5),
        15 * parse.content[best] / length,
        rate(genes.start),
        rate(genes.start, typical),
        np.maximum(rate(genes.start + 1), rate(genes.start - 1)),
        np.maximum.reduce([rate(antisense + shift) for shift in (-1, 0, 1)]),
        proteins(peptides(layout, genes, scorer.code, LONGEST_READ), gc) / 3,
        np.log(length / 300),
        150 / length,
        # The leader, the bases upstream, the start codon and the bases downstream
        *np.add.reduceat(parse.start_terms[best].T, [0, 1, 4, 5]) / 2,
        parse.probability[best] / totals,
        ~closed,
        genes.edges & OPEN_END != 0,
        5 * (gc - 0.5),
        10 * (around[:, :3].mean(1) - gc),
        *6 * (kinds[:3] - gc),
        *6 * (kinds[3:] - 0.45),
        np.log(np.minimum(last - first, 20_000) / 3000) / 2,
        scorer.mixed | (last - first < _FRAGMENT),
        *np.concatenate(neighbours(layout, genes, called)),
        *neighbourhood(layout, genes, called),
        *marks,
    )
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
