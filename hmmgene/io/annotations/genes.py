"""The genes of a GFF3 or GTF file. Coordinates are 0-based and half-open."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from hmmgene.errors import InputError
from hmmgene.io.annotations.bed_rows import Lines
from hmmgene.io.annotations.gff_rows import GffRow, GffRows, raw_attribute
from hmmgene.io.annotations.transcripts import Cds, CodingTranscript, joined_at_origin
from hmmgene.io.text import FilePath

_CDS = {"CDS", "cds", "pseudogenic_CDS", "SO:0000316"}
_MAX_SLIP = 9  # bases that two stretches of one coding sequence may share at a frameshift
_CODONS = ("start_codon", "stop_codon")
_PARENT_ENDINGS = ("gene", "RNA", "transcript", "gene_segment")
# In GFF2, a tag such as JGI's `name "x"` or WormBase's `CDS "x"` joins the rows of one gene.
_GFF2_GROUP = re.compile(r'(?:name|Transcript|CDS|Sequence|GenePrediction|mRNA) +"?([^";]+)')
_JGI_PROTEIN = re.compile(r'name "[^"]*"; *proteinId ')
_LEAST_LOOSE_EXONS = 10  # fewer could be a few damaged genes
_MOST_LOOSE_SHARE = 0.3  # a third of exons that were never grouped look like whole genes anyway
_BARE_NAME = re.compile(r'\w[^\s=;"]*')  # all that AUGUSTUS's GTF says of a gene or a transcript
_BIOTYPE = re.compile(r'type(?:(?<=biotype)|(?<=gene_type)|(?<=transcript_type))[= ]"?([\w-]+)')
_PSEUDO = re.compile(
    r'pseudo(?<![^; ]pseudo)(?:gene=|gene "|=(?i:true)| "true"|(?<! pseudo)(?=;|$))'
)


class Locus(NamedTuple):
    """A gene that has no coding sequence."""

    contig: str
    start: int
    end: int
    strand: int
    kind: str  # such as tRNA, lncRNA or pseudogene


@dataclass
class GeneAnnotation:
    path: FilePath
    transcripts: list[CodingTranscript]  # in file order
    non_coding: list[Locus]
    lengths: dict[str, int]  # of the contigs whose length the file states
    circular: set[str]

    def non_coding_counts(self) -> dict[str, int]:
        return dict(Counter(locus.kind for locus in self.non_coding).most_common())


class _Key(NamedTuple):
    """What the rows of one coding sequence have in common."""

    contig: str  # files that were joined end to end repeat their ids
    strand: int
    gene_id: str | None  # only GTF gives it on each row
    parent: str
    has_parent: bool


class _Parent(NamedTuple):
    """A gene or a transcript, without its bulky attributes."""

    locus: Locus
    parent: str | None
    is_gene: bool
    score: float | None
    biotype: str | None
    pseudo: bool
    partial: str | None  # in Prodigal's notation, if at all
    line: int


def read_annotation(path: FilePath, lines: Lines | None = None) -> GeneAnnotation:
    """Rows may come in any order. A `stop_codon` row becomes part of its coding sequence."""
    rows = GffRows(path, lines=lines, wanted=_is_part_of_gene)
    collector = _Collector(rows)
    for row in rows:
        collector.add(row)
    transcripts = list(collector.transcripts())
    _refuse_loose_exons(path, transcripts)
    return GeneAnnotation(path, transcripts, collector.non_coding(), rows.lengths, rows.circular)


def _is_part_of_gene(kind: str) -> bool:
    return kind in _CDS or kind in _CODONS or kind.endswith(_PARENT_ENDINGS)


def _refuse_loose_exons(path: FilePath, transcripts: list[CodingTranscript]) -> None:
    """Exons that nothing joins into genes would pass for genes, and teach or score nonsense.

    The outermost genes of a contig are not judged, because they may run off its ends.
    """
    by_contig = defaultdict(list)
    for transcript in transcripts:
        by_contig[transcript.contig].append(transcript)
    inner = [t for group in by_contig.values() for t in sorted(group, key=_start)[1:-1]]
    loose = [t for t in inner if len(t.exons) == 1 and not t.pseudo and not _is_whole_codons(t)]
    rows = sum(len(transcript.exons) for transcript in inner)
    if len(loose) >= _LEAST_LOOSE_EXONS and len(loose) > _MOST_LOOSE_SHARE * rows:
        cause = (
            f"{len(loose):,} of {rows:,} CDS rows, such as this one, are parts of genes that "
            "nothing joins; the rows of one gene need the same Parent or transcript_id"
        )
        raise InputError(path, cause, loose[0].line)


def _start(transcript: CodingTranscript) -> int:
    return transcript.start


def _is_whole_codons(transcript: CodingTranscript) -> bool:
    return not transcript.phase and (transcript.end - transcript.start) % 3 == 0


class _Collector:
    def __init__(self, rows: GffRows) -> None:
        self.rows = rows
        self.coding: dict[_Key, list[GffRow]] = defaultdict(list)
        self.starts: dict[_Key, list[Cds]] = defaultdict(list)
        self.stops: dict[_Key, list[Cds]] = defaultdict(list)
        self.codons = {"start_codon": self.starts, "stop_codon": self.stops}
        self.marked: set[tuple[str, str]] = set()  # sources that write start or stop codon rows
        self.parents: dict[tuple[str, str], _Parent] = {}
        # Runs on parts of one contig, joined end to end, use the same ids for other genes.
        self.renamed: dict[tuple[str, str], str] = {}
        self.parents_of_calls: set[tuple[str, str | None]] = set()
        self.last_cds_line = 0

    def add(self, row: GffRow) -> None:
        if row.type in _CDS:
            if not row.strand:
                raise InputError(self.rows.path, "a CDS needs a strand, + or -", row.line)
            for key in self._keys(row):
                group = self.coding[key]
                group.append(_abridged(row) if group else row)
            self.last_cds_line = row.line
        elif row.type in self.codons:
            for key in self._keys(row):
                self.codons[row.type][key].append(_cds(row))
                if key.has_parent:
                    self.marked.add((row.source, row.type))
        elif row.type.endswith(_PARENT_ENDINGS):
            self._add_parent(row)

    def _add_parent(self, row: GffRow) -> None:
        text, is_gene = row.attributes, row.type.endswith("gene")
        name = raw_attribute(text, "ID") or raw_attribute(
            text, "gene_id" if is_gene else "transcript_id"
        )
        parent = (
            None if is_gene else raw_attribute(text, "Parent") or raw_attribute(text, "gene_id")
        )
        biotypes = _BIOTYPE.findall(text)  # a gene's comes before its transcript's
        biotype = biotypes[-1] if biotypes else None
        pseudo = "pseudogen" in f"{row.type} {biotype}" or bool(_PSEUDO.search(text))
        kind = "pseudogene" if pseudo else biotype or row.type
        locus = Locus(row.contig, row.start, row.end, row.strand, kind)
        name = name or (text if _BARE_NAME.fullmatch(text) else f"line{row.line}")
        parent = None if parent == name else parent and self._current(row.contig, parent)
        earlier = self.parents.get((row.contig, name))
        if earlier and earlier.is_gene == is_gene and earlier.locus != locus:
            if earlier.line < self.last_cds_line:
                self.renamed[row.contig, name] = f"{name}_line{row.line}"
                name = self._current(row.contig, name)
        elif earlier and is_gene:  # a transcript may be named as its gene is
            return
        partial = raw_attribute(text, "partial")
        described = _Parent(locus, parent, is_gene, row.score, biotype, pseudo, partial, row.line)
        self.parents[row.contig, name] = described

    def _current(self, contig: str, name: str) -> str:
        return self.renamed.get((contig, name), name)

    def _keys(self, row: GffRow) -> list[_Key]:
        contig, text = row.contig, row.attributes
        # In our own prokaryote files, each CDS row is a call, even one of a broken gene's pieces.
        if row.source == "hmmgene" and "start_type=" in text and "ID=" in text:
            self.parents_of_calls.add((contig, raw_attribute(text, "Parent")))
            return [_Key(contig, row.strand, None, raw_attribute(text, "ID") or "", False)]
        if parents := (raw_attribute(text, "Parent") or "").strip(","):
            names = [self._current(contig, name) for name in parents.split(",") if name]
            return [_Key(contig, row.strand, None, name, True) for name in names]
        gene_id = raw_attribute(text, "gene_id")
        if name := raw_attribute(text, "transcript_id") or gene_id:
            gene_id = self._current(contig, gene_id or name)
            return [_Key(contig, row.strand, gene_id, self._current(contig, name), True)]
        if group := _GFF2_GROUP.match(text):
            return [_Key(contig, row.strand, group[1].strip(), group[1].strip(), True)]
        name = raw_attribute(text, "ID") or f"line{row.line}"
        return [_Key(contig, row.strand, None, name, False)]

    def transcripts(self) -> Iterator[CodingTranscript]:
        # Prokka can name both the gene and its mRNA as parents of one CDS.
        in_transcripts = {rows[0].line for key, rows in self.coding.items() if self._is_mrna(key)}
        for key, rows in self.coding.items():
            if self._is_mrna(key) or rows[0].line not in in_transcripts:
                for name, chain in self._chains(key, rows).items():
                    yield self._transcript(key, name, chain)

    def _is_mrna(self, key: _Key) -> bool:
        parent = self.parents.get((key.contig, key.parent))
        return key.has_parent and (bool(key.gene_id) or parent is None or not parent.is_gene)

    def _chains(self, key: _Key, rows: list[GffRow]) -> dict[str, list[GffRow]]:
        """One parent may have several coding sequences, which their ids tell apart."""
        if key.gene_id and _JGI_PROTEIN.search(rows[0].attributes):
            return _jgi_chains(key, rows)
        if key.gene_id or not key.has_parent or (len(rows) == 1 and self._is_mrna(key)):
            return {key.parent: rows}
        by_id = defaultdict(list)
        for row in rows:
            by_id[raw_attribute(row.attributes, "ID") or key.parent].append(row)
        if len(by_id) < len(rows):
            separate = len(by_id) > 1 or not self._is_mrna(key)
        else:  # some writers give every stretch of one coding sequence an id of its own
            spans = sorted((row.start, row.end) for row in rows)
            overlap = any(left[1] - right[0] > _MAX_SLIP for left, right in pairwise(spans))
            whole = not any(row.phase or (row.end - row.start) % 3 for row in rows)
            separate = overlap or (not self._is_mrna(key) and (whole or len(rows) == 1))
        return by_id if separate else {key.parent: rows}

    def _transcript(self, key: _Key, name: str, rows: list[GffRow]) -> CodingTranscript:
        first = rows[0]
        parent = self.parents.get((key.contig, key.parent)) if key.has_parent else None
        gene_id = key.gene_id or (parent and parent.parent) or key.parent
        lineage = [p for p in (parent, self.parents.get((key.contig, gene_id))) if p]
        exons = _exons(rows, self.stops.get(key, []), key.strand)
        left, right = self._partial_ends(key, rows, parent)
        score = parent.score if parent and not parent.is_gene else None
        transcript = CodingTranscript(
            unquote(name), unquote(gene_id), key.contig, key.strand, exons,
            exons[0].score if score is None and len(exons) == 1 else score,
            pseudo=any(p.pseudo for p in lineage)
            or first.type == "pseudogenic_CDS"
            or bool(_PSEUDO.search(first.attributes)),
            partial_left=left,
            partial_right=right,
            biotype=next((p.biotype for p in lineage if p.biotype), None),
            attributes=first.attributes,
            line=first.line,
        )  # fmt: skip
        if key.contig in self.rows.circular or not self._is_mrna(key):
            transcript = joined_at_origin(transcript, self.rows.lengths.get(key.contig, 0))
        if transcript.phase:
            transcript.partial_left |= key.strand == 1
            transcript.partial_right |= key.strand == -1
        return transcript

    def _partial_ends(
        self, key: _Key, rows: list[GffRow], parent: _Parent | None
    ) -> tuple[bool, bool]:
        text, source = rows[0].attributes, rows[0].source
        no_start = key not in self.starts and (source, "start_codon") in self.marked
        no_stop = key not in self.stops and (source, "stop_codon") in self.marked
        ends = no_start or "cds_start_NF" in text, no_stop or "cds_end_NF" in text
        left, right = ends[:: key.strand]
        flags = raw_attribute(text, "partial") or (parent and parent.partial)
        left |= flags in ("10", "11") or any("start_range=" in row.attributes for row in rows)
        right |= flags in ("01", "11") or any("end_range=" in row.attributes for row in rows)
        return left, right

    def non_coding(self) -> list[Locus]:
        coding = {(key.contig, name) for key in self.coding for name in (key.parent, key.gene_id)}
        coding |= {(c, p.parent) for (c, name), p in self.parents.items() if (c, name) in coding}
        coding = {(contig, name) for contig, name in coding if name}
        kinds = {(c, p.parent): p.locus.kind for (c, _), p in self.parents.items() if p.parent}
        coding |= self.parents_of_calls
        return [
            p.locus._replace(kind=kinds.get((contig, name), "gene"))
            if p.locus.kind == "gene"
            else p.locus
            for (contig, name), p in self.parents.items()
            if (contig, p.parent) not in self.parents
            and coding.isdisjoint({(contig, name), (contig, p.parent)})
        ]


def _jgi_chains(key: _Key, rows: list[GffRow]) -> dict[str, list[GffRow]]:
    """JGI may give one name to several models, and its phases follow no one convention."""
    by_protein = defaultdict(list)
    for row in rows:
        protein = raw_attribute(row.attributes, "proteinId")
        by_protein[f"{key.parent}.{protein}"].append(row._replace(phase=None))
    return by_protein if len(by_protein) > 1 else {key.parent: by_protein.popitem()[1]}


def _abridged(row: GffRow) -> GffRow:
    """Later rows repeat the first one's attributes, which would fill gigabytes for a mammal."""
    if len(row.attributes) < 100 or "_range=" in row.attributes or "proteinId " in row.attributes:
        return row
    name = raw_attribute(row.attributes, "ID")
    return GffRow(*row[:8], f"ID={name}" if name else "", row.line)


def _cds(row: GffRow) -> Cds:
    return Cds(row.start, row.end, row.phase or 0, row.score)


def _exons(rows: list[GffRow], stops: list[Cds], strand: int) -> tuple[Cds, ...]:
    unique = {(row.start, row.end): row for row in rows}
    exons = [_cds(row) for _, row in sorted(unique.items())]
    if stops:
        exons = _with_stops(exons, stops)
    if len(exons) > 1 and any(row.phase is None for row in rows):
        phase, ordered = exons[::strand][0].phase, []
        for exon in exons[::strand]:
            ordered.append(exon._replace(phase=phase))
            phase = (phase - (exon.end - exon.start)) % 3
        exons = ordered[::strand]
    return tuple(exons)


def _with_stops(exons: list[Cds], stops: list[Cds]) -> list[Cds]:
    """A piece of a stop codon joins the exon that it touches. Beyond an intron it is an exon."""
    merged: list[Cds] = []
    is_stop = set(stops) - set(exons)
    for piece in sorted({*exons, *stops}, key=lambda piece: (piece[:2], piece in is_stop)):
        last = merged[-1] if merged else None
        if last and piece.start <= last.end and (piece in is_stop or last in is_stop):
            exon = last if piece in is_stop else piece
            merged[-1] = exon._replace(start=last.start, end=max(last.end, piece.end))
        else:
            merged.append(piece)
    return merged
