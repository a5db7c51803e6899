"""Stretches of sequence to learn from, with the genes that are known in them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.columns import ranges, take
from hmmgene.annotators.eukaryote.decoding.grammar import SHORTEST_EXON
from hmmgene.annotators.eukaryote.sequence.layout import Layout, lay_out
from hmmgene.annotators.eukaryote.sequence.pieces import Pieces, gap_free_pieces
from hmmgene.annotators.eukaryote.tables.signals import ACCEPTOR, DONOR, START, STOP
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.dna import UNKNOWN, Contigs
from hmmgene.sequence.intervals import Intervals, as_intervals, complement
from hmmgene.sequence.pieces import Mask
from hmmgene.sequence.sampling import lot

_LONGEST_FLANK = 20_000  # of the sequence between genes that a cut leaves on each side, if it can


class KnownGene(NamedTuple):
    """A gene's coding sequences, in forward coordinates."""

    reverse: bool
    isoforms: list[Intervals]  # each has its exons from left to right; the longest is first
    # Only a predicted gene can be partial.
    has_start: bool = True
    has_stop: bool = True
    phase: int = 0  # of its first exon, as in GFF3

    @property
    def span(self) -> tuple[int, int]:
        return min(i[0, 0] for i in self.isoforms), max(i[-1, 1] for i in self.isoforms)

    @property
    def coding_length(self) -> int:
        return int(np.diff(self.isoforms[0]).sum())

    def shifted(self, bases: int) -> "KnownGene":
        return self._replace(isoforms=[exons + bases for exons in self.isoforms])


class Example(NamedTuple):
    """One or more stretches. Each has the name of its contig, so names may repeat."""

    contigs: Contigs
    origins: Indices  # where each stretch begins in its contig
    genes: Sequence[KnownGene] = ()  # from left to right, without overlaps
    unclear: Intervals = as_intervals([])  # spans that may or may not hold genes

    @property
    def size(self) -> int:
        return len(self.contigs.bases)

    @property
    def gene_spans(self) -> Intervals:
        return as_intervals([gene.span for gene in self.genes])

    def laid_out(self) -> Layout:
        return lay_out(self.contigs, gap_free_pieces(self.contigs))

    def unlabelled(self) -> "Example":
        return Example(self.contigs, self.origins)


class KnownExons(NamedTuple):
    """In forward coordinates, with each transcript's exons together and from 5' to 3'."""

    spans: Intervals
    reverse: Flags
    signals: Indices  # (exons, 2): at the 5' and at the 3' end
    phase: Indices  # as in GFF3
    transcript: Indices

    def on_own_strands(self, layout: Layout) -> tuple[Intervals, Indices]:
        """The spans in the layout, and the frames."""
        forward = self.spans + layout.shift_from_source(self.spans[:, :1])
        spans = layout.strands.oriented(forward, self.reverse)
        return spans, (spans[:, 0] + self.phase) % 3

    def clipped(self, pieces: Pieces) -> tuple["KnownExons", Indices]:
        """The parts that lie in pieces, as exons that run off them, and which exon each is from."""
        first = np.searchsorted(pieces.end, self.spans[:, 0] + SHORTEST_EXON)
        last = np.searchsorted(pieces.start, self.spans[:, 1] - SHORTEST_EXON, side="right")
        last = np.maximum(first, last)
        source, piece = np.repeat(np.arange(len(first)), last - first), ranges(first, last)
        whole = take(self, source)
        spans = np.clip(whole.spans, pieces.start[piece, None], pieces.end[piece, None])
        lost = np.abs(spans - whole.spans)
        lost = np.where(whole.reverse[:, None], lost[:, ::-1], lost)  # at the 5' and the 3' end
        signals = np.where(lost > 0, [ACCEPTOR, DONOR], whole.signals)
        phase = (whole.phase - lost[:, 0]) % 3
        return whole._replace(spans=spans, signals=signals, phase=phase), source


def known_exons(genes: Sequence[KnownGene], *, all_isoforms: bool = False) -> KnownExons:
    """Of each gene's longest isoform, unless all are wanted."""
    transcripts = [(g, exons) for g in genes for exons in g.isoforms[: None if all_isoforms else 1]]
    parts = [exons[::-1] if gene.reverse else exons for gene, exons in transcripts]
    spans = np.concatenate([as_intervals([]), *parts])
    counts = np.array([len(part) for part in parts], np.int64)
    firsts, owner = np.cumsum(counts) - counts, np.repeat(np.arange(len(parts)), counts)
    facts = [(g.reverse, g.has_start, g.has_stop, g.phase) for g, _ in transcripts]
    reverse, has_start, has_stop, phase = np.array(facts, np.int64).reshape(-1, 4).T

    signals = np.tile([ACCEPTOR, DONOR], (len(spans), 1))
    signals[firsts[has_start > 0], 0] = START
    signals[(firsts + counts - 1)[has_stop > 0], 1] = STOP
    sizes = spans[:, 1] - spans[:, 0]
    before = np.cumsum(sizes) - sizes
    before -= before[firsts][owner]
    return KnownExons(spans, reverse[owner] > 0, signals, (phase[owner] - before) % 3, owner)


def is_soft_masked(sequences: Sequences) -> bool:
    """A genome that is all in lower case is not masked."""
    return any(
        batch.lower_case is not None and (~batch.lower_case & (batch.bases < UNKNOWN)).any()
        for batch in sequences.batches(lower_case=True)
    )


def whole_contigs(samples: Sequence[Sequences], mask: Mask | None) -> Iterator[Example]:
    """Each contig alone, with the masked regions as unknown bases."""
    for sample in samples:
        soft_masked = is_soft_masked(sample)
        for batch in sample.batches(lower_case=True):
            for index, name in enumerate(batch.names):
                contig = batch.part(index, index + 1)
                if not soft_masked:
                    contig = replace(contig, lower_case=None)
                if mask and name in mask:
                    contig = replace(contig, bases=contig.bases.copy())
                    for start, end in mask[name]:
                        contig.bases[start:end] = UNKNOWN
                yield Example(contig, np.zeros(1, np.int64))


def cut_between_genes(contig: Example, size: int) -> Iterator[Example]:
    """Stretches of about `size` bases, or longer where a gene needs it. They share its memory."""
    spans, whole = contig.gene_spans, contig.contigs
    count = max(round(contig.size / size), 1)
    wanted = np.arange(1, count) * contig.size // count
    gaps = np.concatenate([[[0, 0]], complement(spans, 0, contig.size)])
    low, high = gaps[np.searchsorted(gaps[:, 0], wanted, side="right") - 1].T
    flank = np.minimum((high - low) // 2, _LONGEST_FLANK) * bool(contig.genes)
    cuts = np.unique([0, *np.clip(wanted, low + flank, high - flank), contig.size])
    for start, end in pairwise(cuts.tolist()):
        lower_case = None if whole.lower_case is None else whole.lower_case[start:end]
        offsets = np.array([0, end - start])
        stretch = replace(
            whole, bases=whole.bases[start:end], offsets=offsets, lower_case=lower_case
        )
        first, last = np.searchsorted(spans[:, 0], [start, end])
        genes = [gene.shifted(-start) for gene in contig.genes[first:last]]
        unclear = np.clip(contig.unclear, start, end) - start
        yield Example(stretch, np.array([start]), genes, unclear[unclear[:, 0] < unclear[:, 1]])


def even_sample(stretches: Iterable[Example], limit: int) -> list[Example]:
    """Those with the lowest lots, up to about `limit` bases. Any leading part is even too.

    Each has a piece, and its own memory.
    """
    kept: list[tuple[float, Example]] = []
    highest_lot, bases = 1.0, 0

    def trimmed() -> list[tuple[float, Example]]:
        kept.sort(key=lambda pair: pair[0])
        return kept[: len(leading([stretch for _, stretch in kept], limit))]

    for stretch in stretches:
        known = stretch.contigs.bases[stretch.contigs.bases < UNKNOWN]
        if (drawn := lot(known)) <= highest_lot and len(gap_free_pieces(stretch.contigs).start):
            kept.append((drawn, _copied(stretch)))
            bases += stretch.size
        if bases > 1.5 * limit:
            kept = trimmed()
            highest_lot, bases = kept[-1][0], sum(stretch.size for _, stretch in kept)
    return [stretch for _, stretch in trimmed()]


def _copied(stretch: Example) -> Example:
    """So that its whole contig can be freed."""
    contigs, lower_case = stretch.contigs, stretch.contigs.lower_case
    lower_case = lower_case.copy() if lower_case is not None and lower_case.any() else None
    return stretch._replace(
        contigs=replace(contigs, bases=contigs.bases.copy(), lower_case=lower_case)
    )


def leading(examples: Sequence[Example], bases: int) -> Sequence[Example]:
    """The fewest from the start that hold so many bases, or else all."""
    last = int(np.searchsorted(np.cumsum([example.size for example in examples]), bases))
    return examples[: last + 1]


def grouped(stretches: Sequence[Example], size: int) -> list[Example]:
    """Short stretches joined, so that every example has about `size` bases."""
    sizes = np.array([stretch.size for stretch in stretches], np.int64)
    firsts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes // 2) // size, prepend=-1))
    return [_joined(stretches[first:last]) for first, last in pairwise([*firsts, len(stretches)])]


def _joined(stretches: Sequence[Example]) -> Example:
    parts = [stretch.contigs for stretch in stretches]
    if any(part.lower_case is not None for part in parts):
        parts = [
            replace(part, lower_case=np.zeros(len(part.bases), np.bool_))
            if part.lower_case is None
            else part
            for part in parts
        ]
    contigs = Contigs.join(parts)
    placed = list(zip(stretches, contigs.offsets.tolist(), strict=False))
    return Example(
        contigs,
        np.concatenate([stretch.origins for stretch in stretches]),
        [gene.shifted(start) for stretch, start in placed for gene in stretch.genes],
        np.concatenate([stretch.unclear + start for stretch, start in placed]),
    )
