"""Evidence in GFF or GTF: assembled transcripts, aligned proteins, and AUGUSTUS's hints.

Each row is judged by itself, because users join such files end to end.
"""

import re
from collections import defaultdict
from dataclasses import dataclass, field
from itertools import pairwise

from hmmgene.io.annotations.gff_rows import GffRow, GffRows, raw_attribute
from hmmgene.io.evidence.hints import (
    NO_PHASE,
    UNSTATED_DEPTH,
    EvidenceFile,
    HintRow,
    Kind,
    hint_tables,
    parse_count,
    transcript_hints,
)
from hmmgene.io.text import FilePath

# ProtHint filters its hints, and states no identity. AUGUSTUS must obey those of source M.
_UNSTATED_IDENTITY, _MANUAL_IDENTITY = 0.6, 0.8
_PROTEIN_SOURCES = {"P", "C", "M", "XNT"}  # the values of `src` in BRAKER and AUGUSTUS
_HINT_KINDS = {
    "intron": Kind.JUNCTION,
    **dict.fromkeys(["exon", "exonpart", "ep", "utr", "utrpart", "up"], Kind.TRANSCRIBED),
    **dict.fromkeys(["cds", "cdspart", "cp"], Kind.PROTEIN_EXON),
    **dict.fromkeys(["start", "start_codon"], Kind.START),
    **dict.fromkeys(["stop", "stop_codon"], Kind.STOP),
}
_HEADS = {"mrna", "transcript"}
_EXONS = {"exon", "cdna_match", "est_match"}
_PARTS = _EXONS | {"cds", "start_codon", "stop_codon"}
_IMPLIED = {"gene", "five_prime_utr", "three_prime_utr"}  # they add nothing to the other rows
_IDENTITY = re.compile(r'Identity[= ]"?([0-9]+(?:\.[0-9]*)?)')
_CODON = 3
_MOST_CAUSES = 20  # kinds of row that are named as left out


@dataclass(slots=True)
class _Alignment:
    """The rows of one transcript or one protein."""

    head: GffRow | None = None
    exons: list[GffRow] = field(default_factory=list)
    coding: list[GffRow] = field(default_factory=list)
    stops: list[GffRow] = field(default_factory=list)


def read_gff(path: FilePath) -> EvidenceFile:
    reader = _Reader(EvidenceFile(path, "GFF"))
    for row in GffRows(path):
        reader.add(row)
    return reader.finish()


class _Reader:
    def __init__(self, file: EvidenceFile) -> None:
        self._file = file
        self._hints: dict[str, list[HintRow]] = defaultdict(list)
        self._open: dict[tuple[str, str], _Alignment] = defaultdict(_Alignment)
        self._formats: dict[str, None] = {}  # a set that keeps its order

    def add(self, row: GffRow) -> None:
        kind, text = row.type.lower(), row.attributes
        if kind in _HEADS:
            self._add_head(row)
        elif kind in _PARTS and "src=" not in text and (names := _parents(row, kind)):
            for name in names.split(","):
                self._add_part(self._open[row.contig, name], row, kind)
        elif kind in _HINT_KINDS:
            self._add_hint(row, _HINT_KINDS[kind])
        elif kind not in _IMPLIED:
            is_named = len(self._file.left_out) < _MOST_CAUSES
            self._file.left_out[f"{row.type[:40]} rows" if is_named else "other rows"] += 1

    def _add_head(self, row: GffRow) -> None:
        name = raw_attribute(row.attributes, "ID") or raw_attribute(row.attributes, "transcript_id")
        key = row.contig, name or ""
        if self._open[key].head:  # files that were joined use the same names again
            self._add_alignment(row.contig, self._open.pop(key))
        self._open[key].head = row

    def _add_part(self, alignment: _Alignment, row: GffRow, kind: str) -> None:
        if kind == "cds":
            alignment.coding.append(row)
        elif kind == "stop_codon":
            alignment.stops.append(row)
        elif kind in _EXONS and row.source != "miniprot":  # whose GTF repeats each CDS as an exon
            alignment.exons.append(row)

    def _add_hint(self, row: GffRow, kind: Kind) -> None:
        text = row.attributes
        source = raw_attribute(text, "src") or raw_attribute(text, "source")
        if kind == Kind.JUNCTION and (source in _PROTEIN_SOURCES or row.source == "ProtHint"):
            kind = Kind.PROTEIN_INTRON
        count = parse_count(raw_attribute(text, "mult") or row.score)
        identity = _MANUAL_IDENTITY if source == "M" else _UNSTATED_IDENTITY
        phase = NO_PHASE if row.phase is None else row.phase
        hint = kind, row.start, row.end, row.strand, count, identity, phase
        self._hints[row.contig].append(hint)
        self._formats["AUGUSTUS or ProtHint hints"] = None

    def _add_alignment(self, contig: str, alignment: _Alignment) -> None:
        if alignment.exons:
            self._add_transcript(contig, alignment)
            self._formats["transcripts"] = None
        if alignment.coding:
            self._add_protein(contig, alignment)
            self._formats["protein alignments"] = None

    def _add_transcript(self, contig: str, alignment: _Alignment) -> None:
        described = alignment.head or alignment.exons[0]
        depth = parse_count(raw_attribute(described.attributes, "cov"), UNSTATED_DEPTH)
        exons = sorted({(row.start, row.end) for row in alignment.exons})
        self._hints[contig] += transcript_hints(exons, described.strand, depth, depth)

    def _add_protein(self, contig: str, alignment: _Alignment) -> None:
        """An exon's identity is the mean of its own and the whole alignment's, since a short
        exon can match well by chance. An intron has that of its weaker side."""
        hints, head = self._hints[contig], alignment.head
        rows = sorted(alignment.coding, key=lambda row: row.start)
        strand = rows[0].strand
        overall = _identity(head, _UNSTATED_IDENTITY) if head else _UNSTATED_IDENTITY
        exons = [(row, (overall + _identity(row, overall)) / 2) for row in rows]
        for row, identity in exons:
            if "Frameshift=" in row.attributes or "StopCodon=" in row.attributes:
                self._file.left_out["protein exons with a frameshift or a stop codon"] += 1
            else:
                phase = NO_PHASE if row.phase is None else row.phase
                hints.append((Kind.PROTEIN_EXON, row.start, row.end, strand, 1, identity, phase))
        for (left, before), (right, after) in pairwise(exons):
            identity = min(before, after)
            hints.append(
                (Kind.PROTEIN_INTRON, left.end, right.start, strand, 1, identity, NO_PHASE)
            )

        (first, first_identity), (_, last_identity) = (exons[0], exons[-1])[:: strand or 1]
        if _begins_protein(first):
            start = first.start if strand == 1 else first.end - _CODON
            hints.append((Kind.START, start, start + _CODON, strand, 1, first_identity, NO_PHASE))
        for row in alignment.stops:
            hints.append((Kind.STOP, row.start, row.end, strand, 1, last_identity, NO_PHASE))

    def finish(self) -> EvidenceFile:
        while self._open:
            (contig, _), alignment = self._open.popitem()
            self._add_alignment(contig, alignment)
        self._file.hints = hint_tables(self._hints)
        self._file.format = " and ".join(self._formats) or self._file.format
        return self._file


def _parents(row: GffRow, kind: str) -> str | None:
    """What joins a row to the others of its alignment. Rows of a match share their ID."""
    text = row.attributes
    if kind.endswith("_match"):
        return raw_attribute(text, "ID")
    return raw_attribute(text, "Parent") or raw_attribute(text, "transcript_id")


def _identity(row: GffRow, default: float) -> float:
    """Given as a share, or as a percentage."""
    if not (match := _IDENTITY.search(row.attributes)):
        return default
    identity = float(match[1])
    return identity if identity <= 1 else min(identity / 100, 1)


def _begins_protein(row: GffRow) -> bool:
    """`Target` holds a protein's name, and the first and last of its residues that align."""
    target = (raw_attribute(row.attributes, "Target") or "").split()
    return len(target) < 3 or target[1] == "1"
