"""The writers, on features made up at random, read back by other people's parsers."""

import gzip
import io
import random
import shutil
import subprocess
from itertools import pairwise
from urllib.parse import unquote

import numpy as np
import pybigtools
import pytest
from Bio import SeqIO
from Bio.Seq import Seq

from hmmgene.features import (
    Annotation,
    Exon,
    Gene,
    Region,
    Start,
    Track,
    TrackPiece,
    Transcript,
    coding_genes,
)
from hmmgene.io.writers import seqfeatures, tracks
from hmmgene.io.writers.bed import format_bed
from hmmgene.io.writers.gene_sequences import format_nucleotides, format_proteins
from hmmgene.io.writers.gff3 import HEADER, format_gff3
from hmmgene.io.writers.gtf import format_gtf
from hmmgene.sequence.dna import Contigs, decode, encode

ODD_NAME = "#a;b=c,d%e&'\"<é>"


def needs(program):
    return pytest.mark.skipif(not shutil.which(program), reason=f"needs {program}")


def to_seqrecords(annotation):
    return seqfeatures.to_seqrecords(annotation.contigs, coding_genes(annotation.features))


def rows(text):
    return [line.split("\t") for line in text.splitlines() if not line.startswith("##")]


def gene(contig, number, start, end, strand, **changes):
    values = {"probability": 0.9, "start_probability": 0.8, "genetic_code": 11}
    values |= {"partial_left": False, "partial_right": False, "coding_score": 1, "start_score": 2}
    values |= {"start_codon": "ATG", "rbs_motif": "GGAG", "rbs_spacer": 7}
    values |= {"nucleotides": "ATGTAA", "protein": "M*"}
    return Gene(f"{contig}_{number}", contig, start, end, strand, **values | changes)


@pytest.fixture
def genes():
    contigs = Contigs.from_arrays([ODD_NAME, "bare"], [encode("ACGT" * 25), encode("AC")])
    contigs.circular[0] = True
    features = [
        gene(ODD_NAME, 1, 9, 39, 1, alternative_starts=(Start(15, "GTG", 0.1),)),
        gene(ODD_NAME, 2, 40, 70, 1, probability=0.2, called=False),
        gene(ODD_NAME, 3, 79, 106, -1, alternative_starts=(Start(103, "TTG", 0.2),)),
    ]
    return Annotation(contigs, features, {})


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
def transcripts():
    rng, names = random.Random(0), [f"c{number}" for number in range(200)]
    bases, features = zip(*(spliced_gene(name, rng) for name in names), strict=True)
    return Annotation(Contigs.from_arrays(names, list(map(encode, bases))), features, {})


@pytest.fixture
def regions():
    values = {"cpg_count": 3, "gc_percent": 55.123456, "note": "a;b", "empty": ""}
    features = [Region("c_1", "c", 0, 4, "CpG_island", 0.75, "x=y", values)]
    return Annotation(Contigs.from_arrays(["c"], [encode("CGCGCG")]), features, {})


@needs("gt")
@pytest.mark.parametrize("kind", ["genes", "transcripts", "regions"])
def test_gff3_is_valid(kind, request):
    text = HEADER + format_gff3(request.getfixturevalue(kind))
    command = ["gt", "gff3validator", "-typecheck", "so"]
    checked = subprocess.run(command, input=text, capture_output=True, encoding="utf-8")
    assert (checked.returncode, checked.stderr) == (0, "")


def test_gene_rows(genes):
    region, first, candidate, wrapped = rows(format_gff3(genes))
    assert region[2] == "region" and region[8].endswith(";Is_circular=true")
    assert unquote(first[0]) == ODD_NAME
    assert first[2:8] == ["CDS", "10", "39", "0.9000", "+", "0"]
    attributes = dict(pair.split("=") for pair in first[8].split(";"))
    assert unquote(attributes["ID"]) == f"{ODD_NAME}_1"
    assert attributes["alternative_starts"] == "16:GTG:0.1000"
    assert candidate[2] == "ORF"
    assert wrapped[3:5] == ["80", "106"] and "alternative_starts=103:TTG" in wrapped[8]


def test_candidates_appear_in_no_other_output(genes):
    called = [f"{ODD_NAME}_1", f"{ODD_NAME}_3"]
    for text in (format_proteins(genes), format_nucleotides(genes)):
        assert [record.id for record in SeqIO.parse(io.StringIO(text), "fasta")] == called
    assert [feature.id for feature in to_seqrecords(genes)[0].features] == called


def test_bed_splits_a_gene_at_the_origin(genes):
    places = [(row[1], row[2], row[4], row[5]) for row in rows(format_bed(genes))]
    assert places == [("0", "6", "900", "-"), ("9", "39", "900", "+"), ("79", "100", "900", "-")]


def test_region_rows(regions):
    attributes = "ID=c_1;Name=x%3Dy;cpg_count=3;gc_percent=55.1235;note=a%3Bb"
    assert rows(format_gff3(regions))[0][2:] == [
        "CpG_island",
        *["1", "4", "0.7500", ".", "."],
        attributes,
    ]
    assert format_bed(regions) == "c\t0\t4\tx=y\t750\t.\n"


@needs("gffread")
@pytest.mark.parametrize("format", [format_gff3, format_gtf, format_bed])
def test_gffread_extracts_the_same_proteins(format, transcripts, tmp_path, write_fasta):
    contigs = transcripts.contigs
    genome = write_fasta("genome.fa", dict(zip(contigs.names, map(decode, contigs), strict=True)))
    (path := tmp_path / f"genes.{format.__name__[7:]}").write_text(format(transcripts))
    subprocess.run(["gffread", "-g", genome, "-y", tmp_path / "out.faa", path], check=True)
    extracted = {r.id: str(r.seq) for r in SeqIO.parse(tmp_path / "out.faa", "fasta")}
    ours = SeqIO.parse(io.StringIO(format_proteins(transcripts)), "fasta")
    assert extracted == {record.id: str(record.seq).rstrip("*") for record in ours}


def test_gtf_has_whole_start_and_stop_codons_outside_open_ends(transcripts):
    for transcript, record in zip(
        coding_genes(transcripts.features), to_seqrecords(transcripts), strict=True
    ):
        found = {"start_codon": "", "stop_codon": "", "CDS": "", "exon": "", "transcript": ""}
        for row in rows(format_gtf(Annotation(transcripts.contigs, [transcript], {}))):
            found[row[2]] += record.seq[int(row[3]) - 1 : int(row[4])]
        if transcript.strand < 0:
            found = {kind: Seq(bases).reverse_complement() for kind, bases in found.items()}
        assert found["start_codon"] == "ATG" * transcript.protein.startswith("M")
        assert found["stop_codon"] == "TAA" * transcript.protein.endswith("*")
        assert found["CDS"] + found["stop_codon"] == found["exon"]


def test_seqfeatures_extract_their_genes(transcripts, genes):
    for transcript, record in zip(
        coding_genes(transcripts.features), to_seqrecords(transcripts), strict=True
    ):
        (feature,) = record.features
        assert feature.translate(record.seq, cds=False) == transcript.protein
        assert ("<" in str(feature.location)) == transcript.partial_left
    record = to_seqrecords(genes)[0]
    assert record.features[1].extract(record.seq) == (record.seq * 2)[79:106].reverse_complement()


def runs_of(values, offsets, start, end):
    edges = np.union1d(np.flatnonzero(np.diff(values)) + 1, [*offsets, start, end])
    edges = edges[(edges >= start) & (edges <= end)]
    kept = values[edges[:-1]] > 0
    return Track(edges[:-1][kept], edges[1:][kept], values[edges[:-1]][kept])


@pytest.mark.parametrize("most_contigs", [100, 5])
@pytest.mark.parametrize("piece_size", [13, 10_000])
def test_tracks_give_every_base_its_value(piece_size, most_contigs, tmp_path, monkeypatch):
    monkeypatch.setattr(tracks, "_RUNS_AT_ONCE", 4)
    monkeypatch.setattr("hmmgene.io.writers.bigwig.MAX_CONTIGS", most_contigs)
    rng, writer, expected = np.random.default_rng(0), tracks.TrackWriter(io.BytesIO()), {}
    for batch, levels in enumerate([[0, 0.25, 1], [0], [0.5]]):
        names, offsets = [f"é{9 - batch}.{n}" for n in range(4)], np.array([0, 1, 40, 41, 300])
        values = np.repeat(rng.choice(levels, 100), 3).astype(np.float32)
        expected |= dict(zip(names, np.split(values, offsets[1:-1]), strict=True))
        spans = pairwise([*range(0, 300, piece_size), 300])
        pieces = (TrackPiece(*span, {"t": runs_of(values, offsets, *span)}) for span in spans)
        writer.add(tracks.BatchTracks(names, offsets, pieces))
    writer.write(tmp_path, str)
    (path,) = tmp_path.iterdir()
    found = {name: np.full(len(values), np.nan) for name, values in expected.items()}
    if most_contigs > len(expected):
        bigwig = pybigtools.open(str(path.rename(tmp_path / "t.bw")))
        written = [(name, *run) for name in bigwig.chroms() for run in bigwig.records(name)]
    else:
        written = rows(gzip.decompress(path.read_bytes()).decode())
    for name, start, end, value in written:
        found[name][int(start) : int(end)] = float(value)
    np.testing.assert_equal(found, expected)
