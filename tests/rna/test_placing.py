"""Calls depend on a contig's sequence alone: not on its strand, origin, neighbours or threads."""

from dataclasses import replace

import numpy as np
import pytest
from Bio.Seq import reverse_complement


@pytest.fixture
def contig(chlamydia, bacterial_dna, crispr_array, random_dna):
    """Every kind of feature within a few kilobases."""
    trna, tmrna, rrna = (
        next(f for f in chlamydia if f.type == t) for t in ("tRNA", "tmRNA", "rRNA")
    )
    genes = [bacterial_dna[gene.start - 50 : gene.end + 50] for gene in (trna, tmrna, rrna)]
    return "".join(genes) + crispr_array(8) + random_dna(300)


def described(features, shift=0, length=10**9):
    return sorted(
        ((f.start + shift) % length, f.end - f.start, f.type, f.strand, f.probability)
        for f in features
    )


def test_either_strand_gives_the_same_calls(find, contig, bacterial_dna):
    dna = bacterial_dna + contig
    mirrored = [
        (len(dna) - f.end, f.end - f.start, f.type, -f.strand, f.probability)
        for f in find(reverse_complement(dna))
    ]
    assert len(mirrored) == 48
    assert sorted(mirrored) == described(find(dna))


def test_each_feature_may_cross_the_origin(find, contig):
    linear = find(contig)
    assert len(linear) == 4
    for feature in linear:
        origin = (feature.start + feature.end) // 2
        found = find(contig[origin:] + contig[:origin], circular=True)
        assert found[-1].start < len(contig) < found[-1].end
        assert described(found, origin, len(contig)) == described(linear)


def test_neighbours_and_threads_change_nothing(find, bacterial_dna):
    contigs = [bacterial_dna[start : start + 700] for start in range(850_000, 885_000, 700)]
    contigs += ["A", "N" * 50, bacterial_dna, bacterial_dna[:300_000]]
    alone = [
        replace(feature, id=feature.id.replace("c0", f"c{number}"), contig=f"c{number}")
        for number, dna in enumerate(contigs)
        for feature in find(dna)
    ]
    assert len(alone) > 60
    assert find(*contigs, threads=2) == alone


def test_kinds_select_features_and_keep_their_ids(find, contig):
    everything = find(contig)
    assert [f.id for f in everything] == ["c0_trna1", "c0_tmrna1", "c0_rrna1", "c0_crispr1"]
    assert find(contig, kinds=("cds", "tmrna", "crispr")) == everything[1::2]
    assert find(contig, kinds=("cds",)) == []


def test_no_feature_enters_a_mask(find, contig):
    trna, tmrna, rrna, array = find(contig)
    middle = (rrna.start + rrna.end) // 2
    found = find(contig, mask={"c0": np.array([[trna.start + 30, trna.end], [middle, rrna.end]])})
    expected = [tmrna.span, (rrna.start, middle), (array.start, array.end)]
    assert [(feature.start, feature.end) for feature in found] == expected
