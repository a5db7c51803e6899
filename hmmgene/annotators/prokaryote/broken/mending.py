"""Marking the broken genes among one reading's calls, and merging the pieces of recoded ones.

No call is added or dropped on the way, except that the pieces of a recoded gene become one.
"""

import functools
from collections.abc import Collection, Iterator
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.broken import inputs, recoding, weighing
from hmmgene.annotators.prokaryote.broken.frames import (
    CALL,
    Calls,
    ScoredDna,
)
from hmmgene.annotators.prokaryote.broken.genes import Builder, Link, called_frames, chains
from hmmgene.annotators.prokaryote.broken.joins import STOP, Joins, find_joins, score_starts
from hmmgene.annotators.prokaryote.broken.model import BreakModel, stored_model
from hmmgene.annotators.prokaryote.broken.words import Words, residue_groups
from hmmgene.annotators.prokaryote.calling import genes as calling
from hmmgene.annotators.prokaryote.candidates.orfs import (
    OPEN_END,
    START_CODON,
    STOP_CODON,
    Candidates,
    GeneRules,
    codon_roles,
)
from hmmgene.annotators.prokaryote.codes import Reading
from hmmgene.annotators.prokaryote.scoring.content import CODING, Table, span_fit
from hmmgene.annotators.prokaryote.scoring.scorer import Scorer
from hmmgene.compute import lanes
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.features import BrokenGene, Gene
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.genetic_codes import CODONS, GeneticCode
from hmmgene.sequence.layout import Layout

_BASES_TO_CLASSIFY = 900  # of a gene; more would seldom change its composition class
_PROGRAMMED_PROBABILITY = 0.99  # the site and the family of protein hardly ever meet by chance
# Methanogens that make pyrrolysine have all but given TAG up as a stop: at most this share of
# their genes end in it. There, a TAG inside any gene is read through.
_RARE_STOP = 0.1
_JOIN_FIELDS = list(Link._fields[: Link._fields.index("probability")])


class Search(NamedTuple):
    """One reading's called genes, as the kernels need them."""

    dna: ScoredDna
    calls: Calls
    scorer: Scorer

    @classmethod
    def of(
        cls, layout: Layout, reading: Reading, listed: calling.Calls, options: GeneOptions
    ) -> Self:
        scorer, parse = reading.scorer, reading.parse
        roles = codon_roles(scorer.code, GeneRules(options.start_codons))
        content = scorer.content.ravel()
        dna = ScoredDna(layout.bases, layout.codons, layout.starts, layout.ends, roles, content)
        threshold = 0.0  # only with `alternatives` are uncalled genes listed
        if options.alternatives:
            threshold = (
                calling.DEFAULT_THRESHOLD if options.threshold is None else options.threshold
            )
        calls = _sorted_calls(
            layout.codons,
            listed.found,
            listed.found.end.argsort(),
            listed.probability,
            parse.probability[listed.best],
            threshold,
            scorer.content,
            reading.priors,
        )
        return cls(dna, calls, scorer)

    def joins(self) -> Joins:
        joins = find_joins(self.dna, self.calls)
        return self.with_starts(joins)

    def with_starts(self, joins: Joins) -> Joins:
        if len(joins):
            score_starts(self.dna, self.calls, self.scorer.starts, joins)
        return joins

    def all_inputs(self, joins: Joins, outlines: Weights, words: Words) -> Weights:
        groups = _codon_groups(self.scorer.code)
        return inputs.all_inputs(self.dna, self.calls, joins, outlines, words, groups)


def mend(
    contigs: Contigs,
    layout: Layout,
    reading: Reading,
    listed: calling.Calls,
    options: GeneOptions,
    recoded: Collection[str],
) -> list[Gene | BrokenGene | None]:
    """`listed.genes`, with each broken or recoded gene in place of one piece, and None for others.

    `recoded` names those of "Sec" and "Pyl" whose tRNA the sample has.
    """
    features: list[Gene | BrokenGene | None] = list(listed.genes)
    if not features:
        return features
    search, model = Search.of(layout, reading, listed, options), stored_model()
    genes = [listed.genes[index] for index in search.calls["listed"].tolist()]
    links = [
        *_programmed_links(search),
        *_family_links(search, model, recoded),
        *_likely_links(search, model, layout, genes, recoded),
    ]
    if options.closed_ends:
        links = [link for link in links if _has_both_ends(search.dna, link)]
    if not links:
        return features

    builder = Builder(search.dna, search.scorer.code, options.stop_symbol)
    for chain in chains(links):
        calls = [call for call, _ in called_frames(chain)]
        if genes[calls[0]] is None:
            continue  # another copy of this chain lies outside the circle's flanks
        length = int(contigs.lengths[layout.contig[search.calls["piece"][calls[0]]]])
        originals = [_original(layout, search.calls, genes, call, length) for call in calls]
        places = dict.fromkeys(search.calls["listed"][originals].tolist())
        pieces = [gene for place in places if isinstance(gene := features[place], Gene)]
        if len(pieces) < len(calls):
            continue  # it runs round a small circle, into itself or another chain
        if feature := builder.feature(chain, pieces, search.calls["start"][calls].tolist(), length):
            for place in places:
                features[place] = None
            features[next(iter(places))] = feature
    return features


def _has_both_ends(dna: ScoredDna, link: Link) -> bool:
    first, last = dna.roles[dna.codons[[link.start, link.stop]]]
    return bool(first == START_CODON and last == STOP_CODON)


def _original(
    layout: Layout, calls: Calls, genes: list[Gene | None], call: int, circle_length: int
) -> int:
    """The call that a copy in a circle's flank stands for; any other call stands for itself."""
    if genes[call]:
        return call
    contig = layout.contig[calls["piece"]]
    is_one_turn_away = np.abs(calls["stop"] - calls["stop"][call]) == circle_length
    same_strand = (calls["stop"] < layout.size // 2) == (calls["stop"][call] < layout.size // 2)
    twins = np.flatnonzero(is_one_turn_away & same_strand & (contig == contig[call]))
    return next((twin for twin in twins.tolist() if genes[twin]), call)


def _links(
    joins: Joins, probability: float, amino_acid: recoding.AminoAcid | None = None
) -> Iterator[Link]:
    for fields in joins[_JOIN_FIELDS].tolist():
        yield Link._make([*fields, probability, amino_acid])


def _programmed_links(search: Search) -> Iterator[Link]:
    if len(joins := recoding.programmed_frameshifts(search.dna, search.calls, search.scorer.code)):
        yield from _links(search.with_starts(joins), _PROGRAMMED_PROBABILITY)


def _family_links(search: Search, model: BreakModel, recoded: Collection[str]) -> Iterator[Link]:
    for amino_acid in recoding.RECODED:
        if amino_acid in recoded:
            contexts, code = model.contexts[amino_acid], search.scorer.code
            joins = recoding.read_through(search.dna, search.calls, code, amino_acid, contexts)
            yield from _links(search.with_starts(joins), 1.0, amino_acid)


def _likely_links(
    search: Search,
    model: BreakModel,
    layout: Layout,
    genes: list[Gene | None],
    recoded: Collection[str],
) -> Iterator[Link]:
    """The joins that the networks believe, likeliest first."""
    if not len(joins := search.joins()):
        return
    outlines = inputs.outlines(search.dna, search.calls, joins)
    if not len(kept := (model.screen(outlines) > weighing.LEAST_SCREENED).nonzero()[0]):
        return
    joins = joins[kept]
    rows = search.all_inputs(joins, outlines[kept], model.words)
    contig, anchor = layout.contig[search.calls["piece"]], joins["anchor"]
    counts = np.array([gene is not None for gene in genes], np.float64)
    probability = weighing.join_probabilities(
        np.column_stack([model.decay(rows), model.error(rows)]),
        contig[anchor],
        counts[anchor],
        np.bincount(contig, counts).astype(np.float64),
    )
    likely = (probability > weighing.LEAST_PROBABILITY).nonzero()[0]
    for index in likely[np.argsort(-probability[likely], kind="stable")].tolist():
        (link,) = _links(joins[index : index + 1], float(probability[index]))
        if recoded and link.width == STOP:
            stops = search.calls["stop"][contig == contig[anchor[index]]]
            link = link._replace(amino_acid=_amino_acid(search, link, stops, recoded))
        yield link


def _amino_acid(
    search: Search, link: Link, contig_stops: Indices, recoded: Collection[str]
) -> recoding.AminoAcid | None:
    """What is read at a stop codon inside a gene of no known family, if anything."""
    codons, stop = search.dna.codons, link.position
    if "Sec" in recoded and codons[stop] == CODONS.index(recoding.RECODED["Sec"][0]):
        is_redox = recoding.has_redox_site(search.dna, search.scorer.code, link.start, stop)
        return "Sec" if is_redox else None
    if "Pyl" in recoded and codons[stop] == CODONS.index(recoding.RECODED["Pyl"][0]):
        return "Pyl" if np.mean(codons[contig_stops] == codons[stop]) <= _RARE_STOP else None
    return None


@functools.cache
def _codon_groups(code: GeneticCode) -> NDArray[np.uint8]:
    return residue_groups(code.residues)


@kernel
def _sorted_calls(
    codons: NDArray[np.uint8],
    found: Candidates,
    order: Indices,
    probability: Floats,
    probability_with_start: Floats,
    threshold: float,
    content: Table,
    priors: Weights,
) -> Calls:
    """Those of `found` that pass the threshold, in the given order."""
    calls, count = np.empty(len(order), CALL), 0
    fits = np.empty(priors.shape[1], np.float32)
    for listed in order:
        if probability[listed] <= threshold:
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
        call.composition, call.start_class = fits.argmax(), priors[call.piece].argmax()
    return calls[:count]
