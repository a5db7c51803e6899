"""An annotation's genes on the sequence that they describe."""

import logging
from collections.abc import Mapping

import numpy as np

from hmmgene.errors import InputError
from hmmgene.io.annotations.bed_rows import require_shared_contigs
from hmmgene.io.annotations.genes import GeneAnnotation
from hmmgene.io.annotations.transcripts import CodingTranscript
from hmmgene.sequence.dna import Bases, reverse_complement
from hmmgene.sequence.genetic_codes import GeneticCode


def transcripts_by_contig(
    annotation: GeneAnnotation, lengths: Mapping[str, int], fasta: str, *, wrap: bool = False
) -> dict[str, list[CodingTranscript]]:
    """The transcripts on the contigs in `lengths`, once names and bounds have been checked.

    A gene may run past its contig's end if the file calls that contig circular, or with `wrap`.
    """
    if not annotation.transcripts:
        raise InputError(annotation.path, "no CDS rows, so no protein-coding genes")
    names = dict.fromkeys(transcript.contig for transcript in annotation.transcripts)
    require_shared_contigs(annotation.path, names, fasta, lengths)
    if absent := [name for name in names if name not in lengths]:
        logging.getLogger("hmmgene").warning(
            "%s: ignoring the genes on contigs that are not in %s (%d, such as %s)",
            *(annotation.path, fasta, len(absent), absent[0]),
        )
    placed: dict[str, list[CodingTranscript]] = {name: [] for name in names if name in lengths}
    for transcript in annotation.transcripts:
        if transcript.contig not in placed:
            continue
        length = lengths[transcript.contig]
        may_wrap = wrap or transcript.contig in annotation.circular
        if transcript.start >= length or transcript.end > length + may_wrap * transcript.start:
            cause = (
                f"{transcript.id} ends at {transcript.end}, but {transcript.contig} has {length} "
                f"bases in {fasta}; are both files from the same assembly?"
            )
            raise InputError(annotation.path, cause, transcript.line)
        placed[transcript.contig].append(transcript)
    return placed


def coding_bases(transcript: CodingTranscript, contig: Bases) -> Bases:
    """The spliced sequence from 5' to 3'. Its first whole codon is at `transcript.phase`."""
    pieces = [contig.take(np.arange(e.start, e.end), mode="wrap") for e in transcript.exons]
    bases = np.concatenate(pieces)
    return bases if transcript.strand == 1 else reverse_complement(bases)


def with_stop_codon(
    transcript: CodingTranscript, contig: Bases, code: GeneticCode, *, wrap: bool = False
) -> CodingTranscript:
    """Extended by one codon, if it does not end in a stop codon and the next codon is one."""
    longer, length = transcript.one_codon_longer(), len(contig)
    if not wrap and (longer.start < 0 or transcript.end <= length < longer.end):
        return transcript
    if longer.start < 0:
        longer.exons = tuple(exon.shifted(length) for exon in longer.exons)
    bases = coding_bases(longer, contig)[transcript.phase :]
    tail = code.translate(bases[-6:])
    gains_stop = len(bases) % 3 == 0 and tail.endswith("*") and not tail.startswith("*")
    return longer if gains_stop else transcript
