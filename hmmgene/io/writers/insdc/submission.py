"""The two files from which NCBI's table2asn makes a submission: a feature table and a FASTA."""

import hashlib
import re

from hmmgene.features import Annotation
from hmmgene.io.writers.contig_table import contig_kinds, genetic_codes
from hmmgene.io.writers.insdc.entries import Entry, Qualifiers, entries_by_contig
from hmmgene.io.writers.layout import Sample
from hmmgene.io.writers.sequence_lines import format_fasta

_NO_ORGANISM = "unidentified"  # a name in NCBI's taxonomy; without any, nothing validates
_LONGEST_NAME = 50
_NOT_IN_NAME = re.compile(r"[^A-Za-z0-9_.:*#-]")
_NOT_IN_MODIFIER = re.compile(r"[\[\]=\s]+")
_DIGEST_LENGTH = 8
_CODE_MODIFIERS = {None: "gcode", "mitochondrion": "mgcode", "plastid": "pgcode"}


def format_table(annotation: Annotation) -> str:
    texts: list[str] = []
    for name, entries in zip(annotation.contigs.names, entries_by_contig(annotation), strict=True):
        if entries:
            texts += f">Feature {sequence_id(name)}\n", *map(_entry, entries)
    return "".join(texts)


def format_sequences(annotation: Annotation, sample: Sample) -> str:
    """Each header carries what the table cannot: the organism, the code and the topology."""
    contigs = annotation.contigs
    organism = _NOT_IN_MODIFIER.sub(" ", sample.organism or _NO_ORGANISM).strip()
    kinds, codes = contig_kinds(annotation, sample), genetic_codes(annotation, sample)
    headers = []
    for name, circular, kind, code in zip(
        contigs.names, contigs.circular.tolist(), kinds, codes, strict=True
    ):
        header = f"{sequence_id(name)} [organism={organism}]"
        if kind.organelle:
            header += f" [location={kind.organelle}]"
        header += f" [{_CODE_MODIFIERS[kind.organelle]}={code}]"
        if circular:  # the validator wants a circle to be complete, and its title to say so
            header += " [topology=circular] [completeness=complete] complete sequence"
        headers.append(header)
    return format_fasta(contigs, headers)


def sequence_id(name: str) -> str:
    """The contig's name if NCBI allows it, or else a similar one that no other contig gets."""
    if len(name) <= _LONGEST_NAME and not _NOT_IN_NAME.search(name):
        return name
    digest = hashlib.sha256(name.encode()).hexdigest()[:_DIGEST_LENGTH]
    return f"{_NOT_IN_NAME.sub('_', name)[: _LONGEST_NAME - _DIGEST_LENGTH - 1]}_{digest}"


def _entry(entry: Entry) -> str:
    """The spans run from the 5' end, and < and > mark an open 5' and 3' end on either strand."""
    spans, strand, open_left, open_right = entry.location
    lines = ["{}\t{}".format(*(start + 1, end)[::strand]) for start, end in spans[::strand]]
    open_start, open_stop = (open_left, open_right)[::strand]
    if open_start:
        lines[0] = f"<{lines[0]}"
    if open_stop:
        lines[-1] = lines[-1].replace("\t", "\t>")
    lines[0] += f"\t{entry.key}"
    for name, value in _qualifiers(entry):
        lines.append(f"\t\t\t{name}" if value is None else f"\t\t\t{name}\t{value}")
    return "\n".join(lines) + "\n"


def _qualifiers(entry: Entry) -> Qualifiers:
    """Only a gene has the locus tag. Its mRNA and its CDS are tied together by their IDs."""
    if entry.key == "gene":
        return [("locus_tag", entry.locus_tag), *entry.qualifiers]
    qualifiers = list(entry.qualifiers)
    if entry.translation or entry.isoform:
        qualifiers.append(("protein_id", f"gnl|hmmgene|{entry.locus_tag}{entry.isoform}"))
    if entry.isoform:
        qualifiers.append(("transcript_id", f"gnl|hmmgene|mrna.{entry.locus_tag}{entry.isoform}"))
    return qualifiers
