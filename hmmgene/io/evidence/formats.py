"""Telling evidence files apart by their content, and saying what to do with the wrong ones."""

import re
import shlex
from collections.abc import Mapping
from itertools import islice

from hmmgene.errors import InputError
from hmmgene.io.annotations.feature_file import FeatureFile
from hmmgene.io.evidence import bam
from hmmgene.io.evidence.gff import read_gff
from hmmgene.io.evidence.hints import EvidenceFile
from hmmgene.io.evidence.tables import read_table
from hmmgene.io.text import FilePath, open_binary, read_lines

_SNIFFED_LINES = 50
_SAM_ROW = re.compile(r"@(HD|SQ|PG|RG)\t|\S+\t\d+\t\S+\t\d+\t\d+\t(\*|(\d+[MIDNSHP=X])+)\t")
_PAF_ROW = re.compile(r"\S+\t\d+\t\d+\t\d+\t[-+*]\t\S+(\t\d+){6}")
_AMINO_ACID = re.compile("[EFILPQ]", re.IGNORECASE)  # letters that are no code for bases


def read_file(path: FilePath, lengths: Mapping[str, int], sample: str) -> EvidenceFile:
    """`lengths` are those of the contigs of `sample`."""
    with open_binary(path) as stream:
        magic = stream.read(len(bam.MAGIC))
    if magic == bam.MAGIC:
        return bam.read_bam(path, lengths, sample)
    if advice := _advice(path, magic, sample):
        raise InputError(path, advice)
    return read_table(path) if FeatureFile(path).is_bed else read_gff(path)


def _advice(path: FilePath, magic: bytes, sample: str) -> str | None:
    """For a file that must first go through another program, the command to run."""
    file, genome = shlex.quote(str(path)), shlex.quote(sample)
    if magic == b"CRAM":
        return f"convert CRAM to BAM first: samtools view -b -T {genome} -o reads.bam {file}"
    if magic in (b"BAI\1", b"CSI\1"):
        return "this is an index; give the BAM file itself"
    head = [text.strip() for _, text in islice(read_lines(path), _SNIFFED_LINES) if text.strip()]
    if not head:
        return None
    if _SAM_ROW.match(head[0]):
        return f"convert SAM to BAM first: samtools view -b -o reads.bam {file}"
    if _PAF_ROW.match(head[0]):
        return "this is PAF; run miniprot with --gff, or minimap2 with -a and convert to BAM"
    is_fasta = head[0].startswith(">")
    if is_fasta and any(_AMINO_ACID.search(text) for text in head if not text.startswith(">")):
        command = f"miniprot -I --gff {genome} {file} > proteins.gff"
        return f"align these proteins first, and give the result to --hints: {command}"
    if is_fasta or head[0].startswith("@"):
        command = f"minimap2 -ax splice {genome} {file} | samtools view -b -o reads.bam"
        return f"align these sequences first: short reads with STAR or HISAT2, others by {command}"
    return None
