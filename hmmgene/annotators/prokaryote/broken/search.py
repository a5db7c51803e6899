"""From the finder's calls to the joins that are worth weighing."""

import functools
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.broken import inputs
from hmmgene.annotators.prokaryote.broken.frames import (
    CALL,
    Calls,
    ScoredDna,
)
from hmmgene.annotators.prokaryote.broken.inputs import outline_rows
from hmmgene.annotators.prokaryote.broken.joins import Joins, find_joins, score_starts
from hmmgene.annotators.prokaryote.broken.recoding import slippery_sites
from hmmgene.annotators.prokaryote.broken.words import Words, residue_groups
from hmmgene.annotators.prokaryote.calling import genes as calling
from hmmgene.annotators.prokaryote.candidates.orfs import (
    OPEN_END,
    Candidates,
    GeneRules,
    codon_roles,
)
from hmmgene.annotators.prokaryote.codes import Reading
from hmmgene.annotators.prokaryote.rescoring.input_rows import Rows
from hmmgene.annotators.prokaryote.scoring.content import CODING, Table, span_fit
from hmmgene.annotators.prokaryote.scoring.scorer import Scorer
from hmmgene.annotators.prokaryote.scoring.starts import StartTables
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Flags, Floats, Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.options import GeneOptions
from hmmgene.sequence.genetic_codes import GeneticCode
from hmmgene.sequence.layout import Layout

_BASES_TO_CLASSIFY = 900  # of a gene; more would seldom change its composition class


class Search(NamedTuple):
    """One reading's called genes, and the joins around them."""

    dna: ScoredDna
    scorer: Scorer
    calls: Calls
    joins: Joins
    outlines: Weights  # (joins, inputs.OUTLINE)
    slips: Joins  # at sites where a ribosome might skip a base

    @classmethod
    def of(
        cls, layout: Layout, reading: Reading, listed: calling.Calls, options: GeneOptions
    ) -> Self:
        scorer, parse = reading.scorer, reading.parse
        roles = codon_roles(scorer.code, GeneRules(options.start_codons))
        content = scorer.content.ravel()
        dna = ScoredDna(layout.bases, layout.codons, layout.starts, layout.ends, roles, content)
        calls, joins, outlines, slips = _search(
            dna,
            listed.found,
            listed.found.end.argsort(),
            listed.probability,
            parse.probability[listed.best],
            listed.is_called,
            scorer.content,
            reading.priors,
            scorer.starts,
        )
        matrix = outlines.view(np.float32).reshape(-1, len(inputs.OUTLINE))
        return cls(dna, scorer, calls, joins, matrix, slips)

    def all_inputs(self, joins: Joins, outlines: Weights, words: Words) -> Weights:
        """For some of the joins, with their outlines; see `inputs.all_inputs`."""
        groups = _codon_groups(self.scorer.code)
        return inputs.all_inputs(self.dna, self.calls, joins, outlines, words, groups)


@functools.cache
def _codon_groups(code: GeneticCode) -> NDArray[np.uint8]:
    return residue_groups(code.residues)


@kernel
def _search(
    dna: ScoredDna,
    found: Candidates,
    order: Indices,
    probability: Floats,
    probability_with_start: Floats,
    is_called: Flags,
    content: Table,
    priors: Weights,
    tables: StartTables,
) -> tuple[Calls, Joins, Rows, Joins]:
    """All the steps in one kernel, because each that Python calls costs time to load and enter."""
    calls = _sorted_calls(
        dna.codons, found, order, probability, probability_with_start, is_called, content, priors
    )
    joins, slips = find_joins(dna, calls), slippery_sites(dna, calls)
    score_starts(dna, calls, tables, joins)
    score_starts(dna, calls, tables, slips)
    return calls, joins, outline_rows(dna, calls, joins), slips


@kernel
def _sorted_calls(
    codons: NDArray[np.uint8],
    found: Candidates,
    order: Indices,
    probability: Floats,
    probability_with_start: Floats,
    is_called: Flags,
    content: Table,
    priors: Weights,
) -> Calls:
    """Those of `found` that are called, in the given order."""
    calls, count = np.empty(len(order), CALL), 0
    fits = np.empty(priors.shape[1], np.float32)
    for listed in order:
        if not is_called[listed]:
            continue
        call, count = calls[count], count + 1
        call.start, call.piece = found.start[listed], found.piece[listed]
        call.edges, call.listed = found.edges[listed], listed
        call.stop = found.end[listed] - (0 if call.edges & OPEN_END else 3)
        call.probability = min(probability[listed], 1.0)
        call.start_probability = min(probability_with_start[listed] / probability[listed], 1.0)
        start = max(call.start, call.stop - _BASES_TO_CLASSIFY)
        for block in range(len(content)):
            prior = lanes.load(priors, call.piece * len(content) + block)
            fit = span_fit(codons, content, block, CODING, start, call.stop)
            lanes.store(fits, block, prior + fit)
        call.composition, call.start_class = _best(fits), _best(priors[call.piece])
    return calls[:count]


@inline
def _best(scores: Weights) -> int:
    """Numba's own `argmax` would import SciPy whenever this kernel is loaded."""
    best = 0
    for index in range(1, len(scores)):
        if scores[index] > scores[best]:
            best = index
    return best
