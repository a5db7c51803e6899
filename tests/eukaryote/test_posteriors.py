"""The grammar and the posteriors, against enumeration."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
from Bio.Seq import reverse_complement, translate

from hmmgene.annotators.eukaryote.candidates import FIRST_REACH, SECOND_REACH, FirstPass
from hmmgene.annotators.eukaryote.decoding import decode, exon_posteriors
from hmmgene.annotators.eukaryote.grammar import GeneGrammar, junctions, lattice
from hmmgene.annotators.eukaryote.model import load_model
from hmmgene.annotators.eukaryote.strands import Window, both_strands, take
from hmmgene.sequence.dna import encode


@pytest.mark.parametrize("code", [1, 2, 6, 14, 22, 23])
def test_introns_are_allowed_exactly_where_no_stop_forms(code):
    known = junctions(code)
    for strand, split, letters in product(range(2), range(3), product("ACGT", repeat=4)):
        text = "".join(letters)  # two bases on each side of the intron
        codon = text[2 - split : 5 - split]
        stops = split and translate(reverse_complement(codon) if strand else codon, code) == "*"
        left, right = encode(text).reshape(2, 2) @ [5, 1]
        link = [known.opens[strand, split, left], known.closes[strand, split, right]]
        assert (link in known.allowed) != bool(stops)


def _link_score(grammar, sites, before, after):
    length = sites.left[after] - sites.right[before]
    for source, target, table, score in grammar.links:
        index = length - table.shortest
        if (source, target) == (sites.opens[before], sites.closes[after]) and index >= 0:
            excess = max(index - len(table.scores) + 1, 0)
            return score + table.scores[index - excess] + excess * table.tail_slope
    return -np.inf


def _candidates(trained, bases, reach):
    tables, strands = load_model(trained[0]).tables, both_strands([Window(encode(bases), None)])
    grammar = GeneGrammar(tables, 1, reach)
    return strands, FirstPass(tables, 1)(strands), grammar.over_exons(grammar.durations)


def test_exon_and_transcript_posteriors_match_a_sum_over_all_parses(trained, genome):
    exons = next(exons for _, exons in genome.genes if len(exons) == 3)
    bases = genome.bases[exons[0][0] - 150 : exons[-1][1] + 150]
    strands, found, grammar = _candidates(trained, bases, SECOND_REACH)
    exons = take(found.exons, np.argsort(-found.posterior)[:9])
    sites, places = lattice(exons.rows(), strands.bounds)
    weights = {}
    for size in range(len(places) + 1):
        for chosen in combinations(np.argsort(places).tolist(), size):
            last = len(sites.score) - 1
            paths = [[a, *places[list(chosen)], b] for a in (0, 1) for b in (last - 1, last)]
            weights[chosen] = sum(
                np.exp(
                    sites.score[path].sum()
                    + sum(_link_score(grammar, sites, *step) for step in pairwise(path))
                )
                for path in paths
            )
    total, result = sum(weights.values()), decode(exons, strands.bounds, grammar)
    expected = [sum(w for c, w in weights.items() if e in c) / total for e in range(len(places))]
    assert result.posterior == pytest.approx(expected, abs=1e-9)
    (call,) = result.calls
    chain = set(call.exons.tolist())
    inside = (exons.end > exons.start[call.exons[0]]) & (exons.start < exons.end[call.exons[-1]])
    matching = sum(w for c, w in weights.items() if {e for e in c if inside[e]} == chain)
    assert call.probability == pytest.approx(matching / total, abs=1e-9)


def test_a_gene_that_ends_with_its_contig_is_counted_once(trained, genome):
    exons = next(exons for strand, exons in genome.genes if strand == 1)
    _, found, _ = _candidates(trained, genome.bases[exons[0][0] : exons[-1][1]], FIRST_REACH)
    rows = list(zip(*(column.tolist() for column in found.exons[:6]), strict=True))
    assert len(rows) == len(set(rows)) > 0


def test_both_passes_agree_on_the_generative_model(trained, genome):
    strands, found, grammar = _candidates(trained, genome.bases[:30_000], FIRST_REACH)
    short = found.exons.end - found.exons.start < 1000
    second = exon_posteriors(found.exons, strands.bounds, grammar)
    assert second[short] == pytest.approx(
        found.posterior[short], abs=0.05
    )  # pruning moves a little
