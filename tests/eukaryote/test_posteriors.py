"""The grammar and the posteriors, against enumeration."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
from Bio.Seq import reverse_complement, translate

from hmmgene.annotators.eukaryote.columns import take
from hmmgene.annotators.eukaryote.decoding.grammar import FIRST_PASS_REACH, GeneGrammar, junctions
from hmmgene.annotators.eukaryote.decoding.lattice import lattice
from hmmgene.annotators.eukaryote.decoding.posteriors import Introns
from hmmgene.annotators.eukaryote.finder import Finder
from hmmgene.annotators.eukaryote.first_pass.candidates import FirstPass
from hmmgene.annotators.eukaryote.first_pass.sites import FavouredSites
from hmmgene.annotators.eukaryote.model import load_model
from hmmgene.annotators.eukaryote.sequence.layout import lay_out
from hmmgene.annotators.eukaryote.sequence.pieces import gap_free_pieces
from hmmgene.annotators.eukaryote.tables.signals import ACCEPTOR, DONOR
from hmmgene.engines.segment import inference as segment
from hmmgene.sequence.dna import Contigs, encode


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
            return (
                score
                + table.scores[index - excess]
                + (excess * table.tail_slope if table.tail_slope else -1e9 * excess)
            )
    return -np.inf


def _contig(bases):
    return Contigs.from_arrays(["chr"], [encode(bases)])


def _proposed(trained, bases):
    tables, contigs = load_model(trained[0]).tables, _contig(bases)
    layout = lay_out(contigs, gap_free_pieces(contigs))
    found = FirstPass(tables, 1).propose(layout)
    return tables, layout, found, found.exons(layout, 1)


@pytest.fixture(scope="module")
def finder(trained):
    return Finder(load_model(trained[0]))


def test_exon_and_transcript_posteriors_match_a_sum_over_all_parses(finder, genome):
    spans = next(exons for _, exons in genome.genes if len(exons) == 3)
    found = finder.candidates(_contig(genome.bases[spans[0][0] - 150 : spans[-1][1] + 150]))
    exons = take(found.exons, np.argsort(-finder.posteriors(found).exons)[:8])
    (call,), result = finder.decode(found._replace(exons=exons))
    sites, places, grammar = result.engine.sites, result.exon_sites, result.engine.grammar
    weights, last = {}, len(sites.score)
    for size in range(len(places) + 1):
        for chosen in combinations(np.argsort(places).tolist(), size):
            edges = product(range(3), range(last - 3, last))
            weights[chosen] = sum(
                np.exp(
                    sites.score[path].sum()
                    + sum(_link_score(grammar, sites, *step) for step in pairwise(path))
                )
                for path in ([a, *places[list(chosen)], b] for a, b in edges)
            )
    total = sum(weights.values())
    expected = [sum(w for c, w in weights.items() if e in c) / total for e in range(len(places))]
    assert result.exons == pytest.approx(expected, abs=1e-9)
    chain = set(call.exons.tolist())
    inside = (exons.end > exons.start[call.exons[0]]) & (exons.start < exons.end[call.exons[-1]])
    matching = sum(w for c, w in weights.items() if {e for e in c if inside[e]} == chain)
    assert len(chain) == 3 and call.probability == pytest.approx(matching / total, abs=1e-9)


def test_intron_content_is_summed_over_each_intron_of_its_strand(finder, genome):
    found = finder.candidates(_contig(genome.bases[:20_000]))
    calls, _ = finder.decode(found)
    rates = np.random.default_rng(0).normal(0, 0.01, (2, len(found.intron_content.bins)))
    content = found.intron_content.from_scores(found.intron_content.bins, rates.ravel())
    of_bases = np.repeat(rates, np.diff(content.bins)[:, 0], axis=1)
    spliced = [c for c in calls if len(c.exons) > 1 and not (c.partial_left or c.partial_right)]
    assert {found.exons.reverse[call.exons[0]] for call in spliced} == {False, True}
    for call in spliced:
        exons = take(found.exons, call.exons)
        introns = map(slice, exons.end[:-1], exons.start[1:])
        expected = sum(of_bases[int(exons.reverse[0]), span].sum() for span in introns)
        sites, places = lattice(exons.rows(), found.pieces)
        assert content.site_scores(sites, 1)[places].sum() == pytest.approx(expected, abs=1e-6)


def test_favoured_sites_and_specific_introns_rescue_an_unusual_intron(finder, genome):
    spans = next(e for s, e in genome.genes if s == 1 and len(e) == 2 and np.diff(e).min() > 250)
    start, end = spans[0][1], spans[1][0]
    bases = genome.bases
    contig = _contig(bases[:start] + "AT" + bases[start + 2 : end - 2] + "AC" + bases[end:])
    forward, bonus = np.zeros(2, np.bool_), np.full(2, 8.0)
    sites = FavouredSites(np.array([start, end]), forward, np.array([DONOR, ACCEPTOR]), bonus)
    assert start not in finder.candidates(contig).exons.end
    found = finder.candidates(contig, favoured=sites)
    intron = Introns(sites.position[:1], sites.position[1:], forward[:1], np.array([25.0]))
    calls, result = finder.decode(found, intron)
    (call,) = [call for call in calls if start in found.exons.end[call.exons]]
    assert end in found.exons.start[call.exons]
    assert 0.3 < call.probability <= result.introns[0] + 1e-6


def test_a_gene_that_ends_with_its_contig_is_counted_once(trained, genome):
    spans = next(exons for strand, exons in genome.genes if strand == 1)
    *_, exons = _proposed(trained, genome.bases[spans[0][0] : spans[-1][1]])
    rows = list(zip(*(column.tolist() for column in exons[:6]), strict=True))
    assert len(rows) == len(set(rows)) > 0


def test_lattices_of_ends_and_of_exons_agree(trained, genome):
    tables, layout, found, exons = _proposed(trained, genome.bases[:30_000])
    grammar = GeneGrammar(tables, 1, FIRST_PASS_REACH)
    sites, places = lattice(exons.rows(), layout.forward_pieces)
    second = segment.posterior(sites, grammar.over_exons(grammar.durations)).probability[places]
    # Only long exons, and those that run off the contig, have other length scores.
    inner = (exons.end - exons.start < 1000) & (exons.start > 3000) & (exons.end < 27_000)
    assert second[inner] == pytest.approx(found.posterior[inner], abs=0.05)
