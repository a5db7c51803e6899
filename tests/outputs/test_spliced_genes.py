"""Spliced genes made up at random, whose introns split every codon in every way."""

import random
from collections import defaultdict
from itertools import pairwise

import pytest
from Bio import SeqIO
from Bio.Seq import Seq

from hmmgene.features import Annotation, Exon, SplicedGene, Transcript, coding_genes
from hmmgene.io.writers.seqfeatures import to_seqfeature
from hmmgene.sequence.dna import Contigs, decode, encode


def spliced_gene(name, rng):
    """A contig with one gene, whose introns may split any codon and whose ends may be open."""
    codons = rng.choices(["GCT", "AAA", "GGC", "TTT", "CAG"], k=6)
    no_start, no_stop, strand = rng.random() < 0.4, rng.random() < 0.4, rng.choice([1, -1])
    coding = "".join(["ATG"] * (not no_start) + codons + ["TAA"] * (not no_stop))
    phase = rng.randrange(3) if no_start else 0
    whole = "C" * phase + coding
    cuts = [0, *sorted(rng.sample(range(phase + 1, len(whole)), rng.randrange(5))), len(whole)]
    bases, exons = "CC", []
    for first, last in pairwise(cuts):
        exons.append(Exon(len(bases), len(bases) + last - first, (phase - first) % 3, 0.5))
        bases += whole[first:last] + "GT" + "C" * 30 + "AG"
    if strand < 0:
        size, bases = len(bases), str(Seq(bases).reverse_complement())
        exons = [e._replace(start=size - e.end, end=size - e.start) for e in reversed(exons)]
    partial, protein = (no_start, no_stop)[::strand], str(Seq(coding).translate())
    return bases, Transcript(
        f"{name}_1", name, strand, tuple(exons), 1, *partial, 1, coding, protein
    )


@pytest.fixture
def annotation():
    rng, names = random.Random(0), [f"c{number}" for number in range(200)]
    bases, transcripts = zip(*(spliced_gene(name, rng) for name in names), strict=True)
    genes = [SplicedGene((transcript,)) for transcript in transcripts]
    return Annotation(Contigs.from_arrays(names, list(map(encode, bases))), genes, {})


@pytest.fixture
def bases(annotation):
    return dict(zip(annotation.contigs.names, map(decode, annotation.contigs), strict=True))


@pytest.fixture
def folder(annotation, write):
    return write(annotation, mode="eukaryote")


def test_gff3_is_valid(folder, tool):
    tool("gt", "gff3validator", "-typecheck", "so", folder / "s.genes.gff3")


@pytest.mark.parametrize("suffix", ["gff3", "gtf", "bed"])
def test_gffread_extracts_the_same_proteins(suffix, bases, folder, tool, write_fasta):
    genome, proteins = write_fasta("genome.fa", bases), folder / "extracted.faa"
    tool("gffread", "-g", genome, "-y", proteins, folder / f"s.genes.{suffix}")
    extracted = {record.id: str(record.seq) for record in SeqIO.parse(proteins, "fasta")}
    ours = SeqIO.parse(folder / "s.proteins.faa", "fasta")
    assert extracted == {record.id: str(record.seq).rstrip("*") for record in ours}


def test_gtf_has_whole_start_and_stop_codons_outside_open_ends(annotation, bases, folder):
    letters = defaultdict(lambda: defaultdict(str))
    for line in (folder / "s.genes.gtf").read_text().splitlines():
        contig, _, kind, start, end, *_ = line.split("\t")
        letters[contig][kind] += bases[contig][int(start) - 1 : int(end)]
    for transcript in coding_genes(annotation.features):
        found = letters[transcript.contig]
        if transcript.strand < 0:
            found |= {kind: str(Seq(text).reverse_complement()) for kind, text in found.items()}
        assert found["start_codon"] == "ATG" * transcript.protein.startswith("M")
        assert found["stop_codon"] == "TAA" * transcript.protein.endswith("*")
        assert found["CDS"] + found["stop_codon"] == found["exon"]


def test_seqfeatures_extract_their_genes(annotation, bases):
    for transcript in coding_genes(annotation.features):
        letters = Seq(bases[transcript.contig])
        feature = to_seqfeature(transcript, len(letters))
        assert feature.translate(letters, cds=False) == transcript.protein
        assert ("<" in str(feature.location)) == transcript.partial_left


def test_genbank_features_translate_to_their_proteins(annotation, folder):
    records = SeqIO.parse(folder / "s.genes.gbk", "genbank")
    for record, transcript in zip(records, coding_genes(annotation.features), strict=True):
        assert [feature.type for feature in record.features] == ["source", "gene", "mRNA", "CDS"]
        assert record.features[-1].translate(record.seq, cds=False) == transcript.protein
