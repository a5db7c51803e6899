"""An annotation's genes on the sequence that they describe."""

import logging
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from hmmgene.dna import Bases, reverse_complement
from hmmgene.errors import InputError
from hmmgene.genetic_codes import GeneticCode
from hmmgene.io.annotations import CodingTranscript, GeneAnnotation
from hmmgene.io.intervals import require_shared_contigs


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
    exons = list(transcript.exons)
    if transcript.strand == 1:
        exons[-1] = exons[-1]._replace(end=transcript.end + 3)
    else:
        exons[0] = exons[0]._replace(start=transcript.start - 3)
    longer = replace(transcript, exons=tuple(exons))
    if longer.start < 0 and wrap:
        shifted = (e._replace(start=e.start + len(contig), end=e.end + len(contig)) for e in exons)
        longer.exons = tuple(shifted)
    if not wrap and (longer.start < 0 or transcript.end <= len(contig) < longer.end):
        return transcript
    bases = coding_bases(longer, contig)[transcript.phase :]
    tail = code.translate(bases[-6:])
    if len(bases) % 3 or not tail.endswith("*") or tail.startswith("*"):
        return transcript
    if transcript.strand == 1:
        return replace(longer, partial_right=False)
    return replace(longer, partial_left=False)
