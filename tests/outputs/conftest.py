"""A made-up sample with every kind of feature, and ways to write and read its files."""

import dataclasses
import random
import shutil
import subprocess
from types import SimpleNamespace
from urllib.parse import unquote

import pytest
from Bio.Seq import Seq

from hmmgene.features import (
    Annotation,
    Break,
    BrokenGene,
    Exon,
    Gene,
    Recoding,
    Region,
    RnaGene,
    Span,
    SplicedGene,
    Start,
    Support,
    Transcript,
)
from hmmgene.io.atomic import staged_folder
from hmmgene.options import GeneOptions
from hmmgene.running.outputs import OUTPUTS
from hmmgene.running.results import render, write_results
from hmmgene.running.summary import describe
from hmmgene.sequence.dna import Contigs, encode

SENSE_CODONS = ["GCT", "AAA", "GGC", "TTT", "CAG", "GAC", "CTG", "TCC", "CGT", "ATC"]


class Builder:
    """Lays features along a contig, from left to right on the forward strand."""

    def __init__(self, name):
        self.name, self.bases, self.features = name, "", []
        self.random = random.Random(0)

    def add(self, bases):
        self.bases += bases
        return Span(len(self.bases) - len(bases), len(self.bases))

    def spacer(self, length=60):
        return self.add("".join(self.random.choices("ACGT", k=length)))

    def codons(self, count):
        return "".join(self.random.choices(SENSE_CODONS, k=count))

    def gene(self, label, start, end, **changes):
        letters = (self.bases * 2)[start:end]
        values = {"probability": 0.9, "start_probability": 0.8, "genetic_code": 11}
        values |= {"partial_left": False, "partial_right": False, "start_codon": "ATG"}
        values |= {"coding_score": 1, "start_score": 2, "rbs_motif": "GGAG", "rbs_spacer": 7}
        values |= {"nucleotides": letters, "protein": str(Seq(letters).translate())}
        return Gene(f"{self.name}_{label}", self.name, start, end, 1, **values | changes)

    def rna(self, label, span, type, product, **more):
        place = f"{self.name}_{label}", self.name, *span, 1
        return RnaGene(*place, type, product, 0.95, **more)

    def broken(self, label, span, pieces, *breaks, protein):
        place = f"{self.name}_{label}", self.name, *span, 1
        return BrokenGene(*place, tuple(pieces), breaks, 0.85, protein)

    def transcript(self, label, spans, **more):
        exons, letters = [], ""
        for start, end in spans:
            exons.append(Exon(start, end, -len(letters) % 3, 0.75))
            letters += self.bases[start:end]
        values = 0.6, False, False, 1, letters, str(Seq(letters).translate())
        return Transcript(f"{self.name}_{label}", self.name, 1, tuple(exons), *values, **more)


def draft_contig(name):
    """Partial genes a base or two short of the ends, and each kind that a prokaryote has."""
    b = Builder(name)
    b.add("CC")
    open_start = {"partial_left": True, "start_codon": None}
    b.features.append(b.gene(1, *b.add(b.codons(60) + "TAA"), **open_start))
    b.spacer()
    start, end = b.add("ATGGTG" + b.codons(70) + "TAA")
    b.features.append(b.gene(2, start, end, alternative_starts=(Start(start + 3, "GTG", 0.1),)))
    b.features.append(b.gene("candidate1", *b.spacer(), probability=0.2, called=False))

    start, end = b.add("ATG" + b.codons(20) + "TGA" + b.codons(60) + "TAA")
    recoded = b.gene(3, start, end, recodings=(Recoding(start + 63, "Sec"),))
    b.features.append(dataclasses.replace(recoded, protein=recoded.protein.replace("*", "U", 1)))
    b.spacer()

    first, _ = b.add("ATG" + b.codons(50) + "TAG"), b.add("C")
    second = b.add("ATG" + b.codons(50) + "TAA")
    pieces = [b.gene(4, *first, interrupted="stop"), b.gene(5, *second, interrupted="frameshift")]
    breaks = Break(first.end - 3, "stop", 0.7), Break(first.end, "frameshift", 0.8)
    protein = f"{pieces[0].protein[:-1]}XX{pieces[1].protein}"
    b.features.append(
        b.broken("broken1", (first.start, second.end), pieces, *breaks, protein=protein)
    )
    b.spacer()

    before, slip = b.add("ATG" + b.codons(24) + "CTT"), b.add("T")  # as in prfB
    b.add("GAC")
    after = b.add("ATG" + b.codons(80) + "TAA")
    protein = str(Seq(b.bases[slice(*before)] + b.bases[slip.end :]).translate())
    piece, shift = (
        b.gene(6, *after, interrupted="frameshift"),
        Break(slip.start, "frameshift", 1, True),
    )
    b.features.append(
        b.broken("broken2", (before.start, after.end), [piece], shift, protein=protein)
    )
    b.spacer()

    start, anticodon, _, intron = b.spacer(33).start, b.add("TGC"), b.spacer(1), b.spacer(20)
    details = {"introns": (intron,), "anticodon": "TGC", "anticodon_spans": (anticodon,)}
    b.features.append(b.rna("trna1", (start, b.spacer(36).end), "tRNA", "tRNA-Ala", **details))
    b.spacer()
    start, anticodon = b.spacer(33).start, b.add("CAT")
    details = {"anticodon": "CAT", "anticodon_spans": (anticodon,)}
    b.features.append(b.rna("trna2", (start, b.spacer(38).end), "tRNA", "tRNA-Ile2", **details))
    b.spacer()
    b.features.append(b.rna("rrna1", b.spacer(1500), "rRNA", "16S ribosomal RNA"))
    b.spacer()
    b.features.append(b.rna("tmrna1", b.spacer(360), "tmRNA", "transfer-messenger RNA"))
    b.spacer()
    repeats = {"rpt_family": "CRISPR", "rpt_type": "direct", "repeats": 4}
    array = Region(f"{name}_crispr1", name, *b.spacer(250), "repeat_region", 0.99, None, repeats)
    b.features.append(array)
    b.spacer()
    b.features.append(b.gene(7, *b.add("ATG" + b.codons(60)), partial_right=True))
    b.add("C")
    return b.bases, b.features


def circular_contig(name):
    """Its one gene crosses the origin in the middle of a codon."""
    b = Builder(name)
    b.add("CT" + b.codons(40) + "TAA")
    end = len(b.bases)
    b.spacer(200)
    start, _ = b.add("ATG" + b.codons(50) + "G")
    return b.bases, [b.gene(1, start, len(b.bases) + end)]


def spliced_contig(name):
    """One gene with two isoforms. The first has a spliced 5' UTR and a 3' UTR."""
    b = Builder(name)

    def intron():
        b.add("GTAAGT" + "C" * 60 + "TTTCAG")

    b.spacer()
    leader, _, inner_leader = b.spacer(30), intron(), b.spacer(20)
    first, _ = b.add("ATG" + b.codons(30) + "G"), intron()
    optional, _ = b.add("CT" + b.codons(20) + "G"), intron()
    last, trailer, _ = b.add("CT" + b.codons(30) + "TAA"), b.spacer(40), b.spacer()
    utrs = {"left_utr": (leader, inner_leader), "right_utr": (trailer,)}
    isoforms = (
        b.transcript(1, [first, optional, last], support=Support(2, 12.5, None), **utrs),
        b.transcript(1, [first, last], support=Support(0, 3.0, None), number=2),
    )
    return b.bases, [SplicedGene(isoforms)]


def mirrored(feature, length):
    """The same feature on the reverse complement of its contig."""

    def flip(spans):
        return tuple(s._replace(start=length - s.end, end=length - s.start) for s in spans[::-1])

    old = {field.name: getattr(feature, field.name) for field in dataclasses.fields(feature)}
    new = {name: flip(old[name]) for name in ("exons", "introns", "anticodon_spans") if name in old}
    if "start" in old:
        start = (length - feature.end) % length
        new |= {"start": start, "end": start + feature.end - feature.start}
    if "strand" in old:
        new |= {"strand": -1, "partial_left": old["partial_right"]}
        new["partial_right"] = old["partial_left"]
    if "left_utr" in old:
        new |= {"left_utr": flip(old["right_utr"]), "right_utr": flip(old["left_utr"])}
    if "transcripts" in old:
        new["transcripts"] = tuple(mirrored(each, length) for each in old["transcripts"])
    if "pieces" in old:
        new["pieces"] = tuple(mirrored(piece, length) for piece in old["pieces"][::-1])
        widths = {"stop": 3, "frameshift": 1}
        new["breaks"] = tuple(
            each._replace(position=length - each.position - widths[each.kind])
            for each in old["breaks"][::-1]
        )
    if "recodings" in old:
        new["recodings"] = tuple(r._replace(start=length - r.start - 3) for r in old["recodings"])
        starts = old["alternative_starts"]
        new["alternative_starts"] = tuple(s._replace(position=length - s.position) for s in starts)
    return dataclasses.replace(feature, **new)


@pytest.fixture
def made_up():
    """An Annotation of the named kinds of contig. Each `kind` comes with a `kind-` mirrored."""
    makers = {"draft": draft_contig, "circle": circular_contig, "spliced": spliced_contig}

    def make(*kinds, prefix=""):
        names, sequences, features = [], [], []
        for kind in kinds or makers:
            bases, forward = makers[kind](f"{prefix}{kind}")
            _, reverse = makers[kind](f"{prefix}{kind}-")
            names += [f"{prefix}{kind}", f"{prefix}{kind}-"]
            sequences += [bases, str(Seq(bases).reverse_complement())]
            features += forward + [mirrored(feature, len(bases)) for feature in reverse[::-1]]
        contigs = Contigs.from_arrays(names, list(map(encode, sequences)))
        contigs.circular[:] = ["circle" in name for name in names]
        return Annotation(contigs, features, {})

    return make


@pytest.fixture
def write(tmp_path):
    """Write every text output of some batches as the sample `s`, and give their folder."""

    def write_batches(*annotations, folder="out", **options):
        outputs = [output for output in OUTPUTS if output != "tracks"]
        annotator = SimpleNamespace(summary=lambda: {"model": "made up", "genetic_code": 11})
        settings = GeneOptions(**{"mode": "prokaryote"} | options)
        description = describe(settings, annotator, "s", [each.contigs for each in annotations])
        shares = (share for each in annotations for share in render(each, outputs, description))
        with staged_folder(tmp_path / folder) as stage:
            write_results(stage, "s", description, shares)
        return tmp_path / folder

    return write_batches


@pytest.fixture
def gff_rows():
    """A GFF3 file's rows, with 1-based positions, and decoded attributes as a dictionary."""

    def read(path):
        rows = []
        for line in path.read_text().partition("##FASTA")[0].splitlines():
            if not line.startswith("#"):
                contig, _, type, start, end, score, strand, phase, text = line.split("\t")
                pairs = (pair.split("=") for pair in text.split(";"))
                row = SimpleNamespace(contig=unquote(contig), type=type, score=score, phase=phase)
                row.start, row.end, row.strand = int(start), int(end), strand
                row.attributes = {key: unquote(value) for key, value in pairs}
                rows.append(row)
        return rows

    return read


@pytest.fixture
def tool(tmp_path):
    """Run another program in the test's folder and give all that it printed, or skip the test."""

    def run(*command):
        if not shutil.which(command[0]):
            pytest.skip(f"needs {command[0]}")
        done = subprocess.run(list(map(str, command)), cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
