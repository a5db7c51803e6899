"""Introns seen in RNA-seq, from a junction BED or an AUGUSTUS hints file."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.candidates import Exons
from hmmgene.annotators.eukaryote.grammar import SHORTEST_INTRON, Rows, hint_kind
from hmmgene.annotators.eukaryote.strands import Scores, ranges, stack
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.engines.segment.lattice import UNBOUNDED, Durations
from hmmgene.errors import InputError
from hmmgene.evaluate.inputs import FeatureFile
from hmmgene.io.annotations.gff_rows import GffRows, attribute
from hmmgene.io.annotations.intervals import (
    BedRow,
    parse_position,
    read_bed_rows,
    require_shared_contigs,
)
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.dna import Contigs, encode

_BONUS, _MOST_READS = 5.0, 200  # the bonus grows by the logarithm of the read count
_WORST_LENGTH = -12.0  # an intron that was seen is plausible however long it is
_MOTIFS = {1: ("GTAG", "GCAG", "ATAC"), -1: ("CTAC", "CTGC", "GTAT")}

Junction = tuple[str, int, int, int, float]  # contig, start, end, strand (0 if unknown), reads
Hints = dict[str, Indices]  # rows of start, end, strand and reads


class Introns(NamedTuple):
    start: Indices
    end: Indices
    reverse: Flags
    bonus: Scores


def _reads(text: str | None) -> float:
    try:
        reads = float(text or 1)
    except ValueError:  # such as the dot of a missing score
        return 1
    return min(reads, _MOST_READS) if reads > 1 else 1


def _bed_junctions(row: BedRow, path: Path) -> Iterator[Junction]:
    """A row with blocks has introns between them; any other row is an intron."""
    _, score, strand, *_ = [*row.extra, "", "", ""]
    spans = [(row.start, row.end)]
    if len(row.extra) >= 9:
        sizes, offsets = (
            [parse_position(text, path, row.line) for text in column.strip(",").split(",")]
            for column in row.extra[7:9]
        )
        if len(sizes) != len(offsets):
            raise InputError(path, "the block sizes and starts differ in number", row.line)
        gaps = zip(offsets, sizes, offsets[1:], strict=False)
        spans = [(row.start + at + size, row.start + following) for at, size, following in gaps]
    for start, end in spans:
        yield row.contig, start, end, {"+": 1, "-": -1}.get(strand, 0), _reads(score)


def _junctions(path: Path) -> Iterator[Junction]:
    file = FeatureFile(path)
    if file.is_bed:
        for bed_row in read_bed_rows(path, file.lines):
            yield from _bed_junctions(bed_row, path)
        return
    for row in GffRows(path, lines=file.lines):
        if row.type == "intron":
            reads = _reads(attribute(row.attributes, "mult"))
            yield row.contig, row.start, row.end, row.strand, reads


def read_hints(path: Path, sequences: Sequences) -> Hints:
    """Refuses a file that does not fit the sequence, because it would silently do nothing."""
    reads: dict[str, dict[tuple[int, ...], float]] = defaultdict(lambda: defaultdict(float))
    for contig, start, end, strand, count in _junctions(path):
        reads[contig][start, end, strand] += count
    if not reads:
        raise InputError(path, "no introns; give a junction BED, or a GFF with intron rows")
    hints = {
        contig: np.array([(*key, count) for key, count in sorted(found.items())], np.int64)
        for contig, found in reads.items()
    }
    seen: Counter[str] = Counter()
    names: list[str] = []
    for batch in sequences.batches(lower_case=True):
        names = [name for name in batch.names if name in hints] or names or batch.names
        seen["given"] += sum(len(hints.get(name, ())) for name in batch.names)
        seen["usable"] += len(place_hints(hints, batch).start)
    require_shared_contigs(path, hints, sequences.name, names)
    if 2 * seen["usable"] < seen["given"]:
        cause = f"only {seen['usable']} of {seen['given']} introns have splice sites in "
        raise InputError(path, f"{cause}{sequences.name}; check the assembly and the coordinates")
    logging.getLogger("hmmgene").info("%s: using %d intron hints", path, seen["usable"])
    return hints


def place_hints(hints: Hints, contigs: Contigs) -> Introns:
    """The hints that have splice sites, in the coordinates of the batch."""
    parts = [np.zeros((0, 4), np.int64)]
    for name, offset, length in zip(contigs.names, contigs.offsets, contigs.lengths, strict=False):
        if (rows := hints.get(name)) is not None:
            fits = (rows[:, 1] <= length) & (rows[:, 1] - rows[:, 0] >= SHORTEST_INTRON)
            parts.append(rows[fits] + [offset, offset, 0, 0])
    start, end, strand, reads = np.concatenate(parts).T
    letters = contigs.bases[np.column_stack([start, start + 1, end - 2, end - 1])]
    bonus = _BONUS + np.log(np.minimum(reads, _MOST_READS))
    found = []
    for sign, motifs in _MOTIFS.items():
        matches = (letters[:, None] == [encode(motif) for motif in motifs]).all(2).any(1)
        kept = matches & (strand != -sign)
        found.append(Introns(start[kept], end[kept], np.full(kept.sum(), sign < 0), bonus[kept]))
    return stack(found)


def hint_rows(introns: Introns, exons: Exons, bounds: Indices, usual: Durations, code: int) -> Rows:
    """A site for each hinted intron and each kind of candidate exon that ends where it begins."""
    keys, exon = np.unique((exons.end * 2 + exons.reverse) << 8 | exons.opens, return_index=True)
    wanted = introns.start * 2 + introns.reverse
    first, last = np.searchsorted(keys >> 8, [wanted, wanted + 1])
    intron, exon = np.repeat(np.arange(len(first)), last - first), exon[ranges(first, last)]
    fits = (exons.opens[exon] > 1) & (introns.end[intron] < bounds[exons.piece[exon], 1])
    intron, exon = intron[fits], exon[fits]
    start, end, kind = (
        introns.start[intron],
        introns.end[intron],
        hint_kind(exons.opens[exon], code),
    )
    length = usual.scores[np.minimum(end - start - usual.shortest, len(usual.scores) - 1)]
    score = np.maximum(length, _WORST_LENGTH) + introns.bonus[intron]
    free, rank = np.full(len(kind), UNBOUNDED), np.ones_like(kind)
    return Rows(kind, kind, start, end, free, score, exons.piece[exon], rank)
