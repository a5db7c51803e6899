"""The part of a parse that the networks look at."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.candidates.orfs import Candidates, Orfs
from hmmgene.annotators.prokaryote.rescoring.neighbours import Neighbours, list_neighbours
from hmmgene.annotators.prokaryote.scoring.content import Table
from hmmgene.annotators.prokaryote.scoring.parsing import Parse
from hmmgene.annotators.prokaryote.scoring.scorer import Scorer
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.sequence.layout import Layout

_HOPELESS_GENE = 1e-4  # the networks almost never raise a probability from below this
_HOPELESS_PARTIAL = 2e-3  # nor from below this for a part of a gene, of which they know less
_HOPELESS_START = 3e-4  # as a share of its gene


class Shortlist(NamedTuple):
    """The candidates that have a chance, with all that kernels need to describe them."""

    layout: Layout
    found: Candidates  # this and the next five are as in Parse
    group: Indices
    content: Weights
    start_terms: Weights
    score: Weights
    probability: Floats
    orfs: Orfs
    called: Neighbours  # the genes that the lattice alone would call
    table: Table  # the scorer's content
    priors: Weights
    gc: Floats  # of each class


def shortlisted(parse: Parse) -> Parse:
    return parse.take(_with_a_chance(parse.probability, parse.found.edges, parse.orfs()))


def describe(layout: Layout, parse: Parse, scorer: Scorer, priors: Weights) -> Shortlist:
    """`parse` is the result of `shortlisted`."""
    orfs = parse.orfs()
    called = list_neighbours(layout, parse.found, orfs.best[orfs.total > 0.5])
    return Shortlist(layout, *parse[:-1], orfs, called, scorer.content, priors, scorer.gc)


@kernel
def _with_a_chance(probability: Floats, edges: NDArray[np.uint8], orfs: Orfs) -> Indices:
    kept, count = np.empty(len(probability), np.int64), 0
    for index in range(len(probability)):
        orf = orfs.number[index]
        total, least = (
            orfs.total[orf],
            _HOPELESS_PARTIAL if edges[orfs.best[orf]] else _HOPELESS_GENE,
        )
        kept[count] = index
        count += total > least and probability[index] > _HOPELESS_START * total
    return kept[:count]
