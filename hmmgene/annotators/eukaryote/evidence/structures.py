"""Called transcripts on the axis, where every gene reads from 5' to 3'."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.evidence.axis import Axis
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.features import SplicedGene, Transcript

Spans = list[tuple[int, int]]  # from 5' to 3'


@dataclass(slots=True)
class Structure:
    transcript: Transcript
    gene: int  # its place among the batch's genes
    contig: int
    coding: Spans
    # The untranslated exons on each side, as far as they are known so far.
    leader: Spans
    trailer: Spans

    @property
    def five(self) -> int:
        return (self.leader or self.coding)[0][0]

    @property
    def three(self) -> int:
        return (self.trailer or self.coding)[-1][1]

    @property
    def has_ends(self) -> tuple[bool, bool]:
        """Whether it has its start codon, and its stop codon."""
        ends = not self.transcript.partial_left, not self.transcript.partial_right
        return ends if self.transcript.strand == 1 else (ends[1], ends[0])


class CodingExons(NamedTuple):
    """The exons of several structures, each one's in order."""

    five: Indices
    three: Indices
    owner: Indices  # the structure

    @property
    def is_followed(self) -> Flags:
        """By an intron and another exon."""
        return np.append(np.diff(self.owner) == 0, False)[: len(self.owner)]


def coding_exons(structures: Sequence[Structure]) -> CodingExons:
    spans = np.array([span for each in structures for span in each.coding], np.int64).reshape(-1, 2)
    owner = np.repeat(np.arange(len(structures)), [len(each.coding) for each in structures])
    return CodingExons(spans[:, 0].copy(), spans[:, 1].copy(), owner)


def structures_of(genes: Sequence[SplicedGene], axis: Axis) -> list[Structure]:
    """Of each gene's first transcript."""
    contig_of = {name: index for index, name in enumerate(axis.contigs.names)}
    structures = []
    for index, gene in enumerate(genes):
        transcript, contig = gene.transcripts[0], contig_of[gene.contig]
        coding = axis.from_contig(contig, [exon[:2] for exon in transcript.exons], gene.strand)
        structures.append(Structure(transcript, index, contig, coding, [], []))
    return structures
