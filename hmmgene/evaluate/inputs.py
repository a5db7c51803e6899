"""One side of a comparison: a GFF3, GTF or BED file, read as genes or as regions."""

import functools
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from hmmgene.errors import InputError
from hmmgene.evaluate.regions import ScoredSpan
from hmmgene.io.annotations.genes import GeneAnnotation, read_annotation
from hmmgene.io.annotations.gff_rows import GffRows, attribute
from hmmgene.io.annotations.intervals import BedRow, parse_position, read_bed_rows
from hmmgene.io.annotations.transcripts import Cds, CodingTranscript, joined_at_origin
from hmmgene.io.text import FilePath, read_lines

_GFF_ROW = re.compile(r'##gff|[^#]\S*\s[^\t]*\s"?[A-Za-z]\S*\s+\d\S*\s+\d\S*\s+\S+\s+"?[-+.?]"?\s')
_SECOND_IS_NUMBER = re.compile(r'\S+\s+"?\d\S*\s+"?\d')
_WHOLE_CONTIG = {"region", "chromosome", "contig", "scaffold", "supercontig", "source"}
_SNIFFED_LINES = 1000


class FeatureFile:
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
        return list(read_bed_rows(self.path, self.lines))

    @functools.cached_property
    def _annotation(self) -> GeneAnnotation:
        return read_annotation(self.path, self.lines)

    @property
    def lengths(self) -> Mapping[str, int]:
        return {} if self.is_bed else self._annotation.lengths

    def has_genes(self) -> bool:
        if self.is_bed:
            return bool(self._bed_rows) and all(map(_strand, self._bed_rows))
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
        if not (strand := _strand(row)):
            raise InputError(self.path, "a gene needs a strand, + or -, in column 6", row.line)

        def numbers(column: int) -> list[int]:
            words = row.extra[column - 4].strip(",").split(",")
            return [parse_position(word, self.path, row.line) for word in words]

        blocks = [(row.start, row.end)]
        if len(row.extra) >= 9:
            sizes, offsets = numbers(11), numbers(12)
            if len(sizes) != len(offsets):
                raise InputError(self.path, "columns 11 and 12 must list the same blocks", row.line)
            pairs = zip(offsets, sizes, strict=True)
            blocks = sorted((row.start + at, row.start + at + size) for at, size in pairs)
            left, right = numbers(7)[0], numbers(8)[0]
            blocks = [(max(start, left), min(end, right)) for start, end in blocks]
        score = _bed_probability(row)
        # The score is the whole gene's, and says nothing about each of several exons.
        exon_score = score if len(blocks) == 1 else None
        exons = tuple(Cds(start, end, 0, exon_score) for start, end in blocks if start < end)
        name = f"line{row.line}" if row.extra[0] in ("", ".") else row.extra[0]
        gene = CodingTranscript(name, name, row.contig, strand, exons, score, line=row.line)
        return gene if exons else None

    def regions(self, label: str | None) -> list[ScoredSpan]:
        """Rows whose type or name is `label`; by default the CDS rows if any, or else all."""
        labelled = list(self._labelled_regions(label))
        labels = dict.fromkeys(name for names, _ in labelled for name in names if name)
        if label and labelled and label not in labels:
            examples = ", ".join(list(labels)[:5]) or "none"
            raise InputError(self.path, f"no row has the type or name {label!r}; seen: {examples}")
        label = label or ("CDS" if "CDS" in labels and not self.is_bed else None)
        return [region for names, region in labelled if not label or label in names]

    def _labelled_regions(
        self, label: str | None
    ) -> Iterator[tuple[tuple[str | None, ...], ScoredSpan]]:
        if self.is_bed:
            for bed in self._bed_rows:
                yield tuple(bed.extra[:1]), ScoredSpan(*bed[:3], _bed_probability(bed))
            return
        rows = GffRows(self.path, lines=self.lines)
        for row in rows:
            names = row.type, attribute(row.attributes, "Name")
            is_landmark = row.type in _WHOLE_CONTIG and row.start == 0
            if label or not (is_landmark and row.end == rows.lengths.get(row.contig)):
                yield names, ScoredSpan(row.contig, row.start, row.end, row.score)


def _strand(row: BedRow) -> int:
    return {"+": 1, "-": -1}.get(row.extra[2], 0) if len(row.extra) > 2 else 0


def _bed_probability(row: BedRow) -> float | None:
    score = row.extra[1] if len(row.extra) > 1 else ""
    return int(score) / 1000 if score.isdecimal() and len(score) <= 4 else None
