"""Evidence in tables: STAR's SJ.out.tab, and BED files of junctions or of transcripts."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import chain, pairwise

from hmmgene.errors import InputError
from hmmgene.io.annotations.bed_rows import BedRow, parse_position, read_bed_rows
from hmmgene.io.evidence.hints import (
    MOST_READS,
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

# STAR's columns after the position: strand, motif, whether annotated, unique reads, reads that
# also align elsewhere, and the longest overhang.
_STAR_EXTRAS, _UNIQUE, _AMBIGUOUS = 6, 3, 4
_AMBIGUOUS_WEIGHT = 0.5  # most such reads have two places


def read_table(path: FilePath) -> EvidenceFile:
    rows = read_bed_rows(path)
    if (first := next(rows, None)) is None:
        return EvidenceFile(path, "BED")
    reader = _read_star if _is_star(first) else _read_bed
    return reader(path, chain([first], rows))


def _is_star(row: BedRow) -> bool:
    """In the place of BED's strand, STAR has a 0 or a 1."""
    return len(row.extra) >= _STAR_EXTRAS and all(text[:1].isdigit() for text in row.extra[:3])


def _read_star(path: FilePath, rows: Iterator[BedRow]) -> EvidenceFile:
    file = EvidenceFile(path, "STAR junctions")
    hints: dict[str, list[HintRow]] = defaultdict(list)
    for contig, first, last, extra, line in rows:
        if len(extra) < _STAR_EXTRAS:
            raise InputError(path, "a row of STAR's junctions has 9 columns", line)
        unique = parse_position(extra[_UNIQUE], path, line)
        ambiguous = parse_position(extra[_AMBIGUOUS], path, line)
        if reads := unique + _AMBIGUOUS_WEIGHT * ambiguous:
            count = min(max(reads, 1), MOST_READS)
            hints[contig].append((Kind.JUNCTION, first - 1, last, 0, count, 0, NO_PHASE))
        else:
            file.left_out["junctions without reads"] += 1
    file.hints = hint_tables(hints)
    return file


def _read_bed(path: FilePath, rows: Iterator[BedRow]) -> EvidenceFile:
    """A plain row is an intron. A BED12 row has introns between its blocks.

    If every such row has two blocks, they are only the anchors of a junction, as from regtools or
    TopHat. Otherwise the rows are transcripts.
    """
    file = EvidenceFile(path, "junction BED")
    hints: dict[str, list[HintRow]] = defaultdict(list)
    blocked = []
    for row in rows:
        score = row.extra[1] if len(row.extra) > 1 else None
        if row.has_blocks:
            blocked.append((row.contig, tuple(row.blocks(path)), row.strand, score))
        else:
            reads = parse_count(score)
            hints[row.contig].append((Kind.JUNCTION, row.start, row.end, 0, reads, 0, NO_PHASE))

    if all(len(blocks) == 2 for _, blocks, _, _ in blocked):
        for contig, blocks, _, score in blocked:
            for (_, start), (end, _) in pairwise(blocks):
                hints[contig].append(
                    (Kind.JUNCTION, start, end, 0, parse_count(score), 0, NO_PHASE)
                )
    else:
        file.format = "BED12 transcripts"
        for contig, blocks, strand, score in blocked:
            reads = parse_count(score, UNSTATED_DEPTH)
            hints[contig] += transcript_hints(blocks, strand, UNSTATED_DEPTH, reads)
    file.hints = hint_tables(hints)
    return file
