"""Marking the broken genes among one reading's calls, and merging the pieces of recoded ones.

No call is added or dropped on the way, except that the pieces of a recoded gene become one.
"""

from collections.abc import Collection, Iterator

import numpy as np

from hmmgene.annotators.prokaryote.broken import recoding, weighing
from hmmgene.annotators.prokaryote.broken.frames import (
    Calls,
    ScoredDna,
)
from hmmgene.annotators.prokaryote.broken.genes import Builder, Link, called_frames, chains
from hmmgene.annotators.prokaryote.broken.joins import STOP, Joins
from hmmgene.annotators.prokaryote.broken.model import BreakModel, stored_model
from hmmgene.annotators.prokaryote.broken.search import Search
from hmmgene.annotators.prokaryote.calling import genes as calling
from hmmgene.annotators.prokaryote.candidates.orfs import (
    START_CODON,
    STOP_CODON,
)
from hmmgene.annotators.prokaryote.codes import Reading
from hmmgene.compute.arrays import Indices
from hmmgene.features import BrokenGene, Gene
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import Contigs
from hmmgene.sequence.genetic_codes import CODONS
from hmmgene.sequence.layout import Layout

_PROGRAMMED_PROBABILITY = 0.99  # the site and the family of protein hardly ever meet by chance
# Methanogens that make pyrrolysine have all but given TAG up as a stop: at most this share of
# their genes end in it. There, a TAG inside any gene is read through.
_RARE_STOP = 0.1
_JOIN_FIELDS = list(Link._fields[: Link._fields.index("probability")])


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
    for index, join in enumerate(search.slips):
        if recoding.is_release_factor(search.dna, search.scorer.code, join):
            yield from _links(search.slips[index : index + 1], _PROGRAMMED_PROBABILITY)


def _family_links(search: Search, model: BreakModel, recoded: Collection[str]) -> Iterator[Link]:
    for amino_acid in recoding.RECODED:
        if amino_acid in recoded:
            contexts = model.contexts[amino_acid]
            joins = recoding.read_through(
                search.dna, search.calls, search.scorer, amino_acid, contexts
            )
            yield from _links(joins, 1.0, amino_acid)


def _likely_links(
    search: Search,
    model: BreakModel,
    layout: Layout,
    genes: list[Gene | None],
    recoded: Collection[str],
) -> Iterator[Link]:
    """The joins that the networks believe, likeliest first."""
    if not len(search.joins):
        return
    if not len(kept := (model.screen(search.outlines) > weighing.LEAST_SCREENED).nonzero()[0]):
        return
    joins = search.joins[kept]
    rows = search.all_inputs(joins, search.outlines[kept], model.words)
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
