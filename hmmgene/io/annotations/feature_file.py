"""The one reader of features: a GFF3, GTF or BED file, told apart by content."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from hmmgene.errors import InputError
from hmmgene.io.annotations.bed_rows import BedRow, read_bed_rows
from hmmgene.io.annotations.genes import GeneAnnotation, read_annotation
from hmmgene.io.annotations.gff_rows import GffRows, attribute
from hmmgene.io.annotations.transcripts import Cds, CodingTranscript, joined_at_origin
from hmmgene.io.text import FilePath, read_lines

_GFF_ROW = re.compile(r'##gff|[^#]\S*\s[^\t]*\s"?[A-Za-z]\S*\s+\d\S*\s+\d\S*\s+\S+\s+"?[-+.?]"?\s')
_SECOND_IS_NUMBER = re.compile(r'\S+\s+"?\d\S*\s+"?\d')
_WHOLE_CONTIG = {"region", "chromosome", "contig", "scaffold", "supercontig", "source"}
_OUR_NON_CODING = re.compile(r".*_(trna|rrna|tmrna|crispr)\d+")  # names in hmmgene's own BED
_SNIFFED_LINES = 1000


class FeatureRow(NamedTuple):
    """What a row of any of the formats says. Coordinates are 0-based and half-open."""

    contig: str
    start: int
    end: int
    score: float | None  # a BED score is divided by 1,000, which makes ours a probability
    strand: int  # 1, -1, or 0 for none
    type: str | None  # None in BED
    name: str | None
    line: int
    is_landmark: bool = False  # it describes a whole contig, and is no feature on it


class FeatureFile:
    """A file of features, to be read as rows, as regions or as genes."""

    def __init__(self, path: FilePath) -> None:
        self.path = path
        self.lines = None if os.path.isfile(path) else list(read_lines(path))
        self.is_bed = self._looks_like_bed()

    def _looks_like_bed(self) -> bool:
        rows = 0
        for _, text in read_lines(self.path) if self.lines is None else self.lines:
            if _SECOND_IS_NUMBER.match(text) and not text.startswith("#"):
                return True
            if _GFF_ROW.match(text):
                return False
            rows += not text.startswith("#")
            if rows == _SNIFFED_LINES:
                break
        return not re.search(r"\.g[ft]f", os.path.basename(self.path), re.IGNORECASE)

    @functools.cached_property
    def _bed_rows(self) -> list[BedRow]:
        """Those that may be protein-coding genes."""
        rows = read_bed_rows(self.path, self.lines)
        return [row for row in rows if not _OUR_NON_CODING.fullmatch(row.name or "")]

    @functools.cached_property
    def _annotation(self) -> GeneAnnotation:
        return read_annotation(self.path, self.lines)

    @property
    def lengths(self) -> Mapping[str, int]:
        return {} if self.is_bed else self._annotation.lengths

    def has_genes(self) -> bool:
        if self.is_bed:
            return bool(self._bed_rows) and all(row.strand for row in self._bed_rows)
        return bool(self._annotation.transcripts)

    def genes(self, lengths: Mapping[str, int]) -> GeneAnnotation:
        """`lengths` join the two rows of a gene that crosses the origin."""
        if not self.is_bed:
            return self._annotation
        named = defaultdict(list)
        for row in self._bed_rows:
            if gene := self._bed_gene(row):
                named[gene.contig, gene.strand, gene.id].append(gene)
        genes = []
        for (contig, _, _), parts in named.items():
            exons = sorted((exon for part in parts for exon in part.exons), key=lambda e: e.start)
            joined = joined_at_origin(replace(parts[0], exons=tuple(exons)), lengths.get(contig, 0))
            genes += [joined] if len(parts) == 2 and len(joined.exons) < len(exons) else parts
        return GeneAnnotation(self.path, genes, [], {}, set())

    def _bed_gene(self, row: BedRow) -> CodingTranscript | None:
        """The thick parts of the blocks; None for a row with no thick part."""
        if not (strand := row.strand):
            raise InputError(self.path, "a gene needs a strand, + or -, in column 6", row.line)
        left, right = row.thick_span(self.path)
        blocks = [(max(start, left), min(end, right)) for start, end in row.blocks(self.path)]
        score = _bed_probability(row)
        # The score is the whole gene's, and says nothing about each of several exons.
        exon_score = score if len(blocks) == 1 else None
        exons = tuple(Cds(start, end, 0, exon_score) for start, end in blocks if start < end)
        name = row.name or f"line{row.line}"
        gene = CodingTranscript(name, name, row.contig, strand, exons, score, line=row.line)
        return gene if exons else None

    def regions(self, label: str | None) -> list[FeatureRow]:
        """Rows whose type or name is `label`; by default the CDS rows if any, or else all."""
        rows = list(self.rows())
        if not label:
            coding = [row for row in rows if row.type == "CDS"]
            return coding or [row for row in rows if not row.is_landmark]
        chosen = [row for row in rows if label in (row.type, row.name)]
        if rows and not chosen:
            labels = dict.fromkeys(name for row in rows for name in (row.type, row.name) if name)
            examples = ", ".join(list(labels)[:5]) or "none"
            raise InputError(self.path, f"no row has the type or name {label!r}; seen: {examples}")
        return chosen

    def rows(self) -> Iterator[FeatureRow]:
        """Every row, in file order."""
        if self.is_bed:
            for bed in read_bed_rows(self.path, self.lines):
                score = _bed_probability(bed)
                yield FeatureRow(*bed[:3], score, bed.strand, None, bed.name, bed.line)
            return
        rows = GffRows(self.path, lines=self.lines)
        for row in rows:
            name, length = attribute(row.attributes, "Name"), rows.lengths.get(row.contig, row.end)
            is_landmark = row.type in _WHOLE_CONTIG and (row.start, row.end) == (0, length)
            place = row.contig, row.start, row.end
            yield FeatureRow(*place, row.score, row.strand, row.type, name, row.line, is_landmark)


def _bed_probability(row: BedRow) -> float | None:
    score = row.extra[1] if len(row.extra) > 1 else ""
    return int(score) / 1000 if score.isdecimal() and len(score) <= 4 else None
