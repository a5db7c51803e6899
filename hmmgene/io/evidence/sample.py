"""All the evidence for one sample: read, checked against its sequence, and put together."""

import functools
import logging
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Flags
from hmmgene.errors import InputError
from hmmgene.io.annotations.bed_rows import require_shared_contigs
from hmmgene.io.evidence.formats import read_file
from hmmgene.io.evidence.hints import (
    KIND_NAMES,
    LONGEST_INTRON,
    MOST_DEPTH,
    Coverage,
    EvidenceFile,
    Hints,
    Kind,
    depth_points,
)
from hmmgene.io.pipes import keeping_pipes
from hmmgene.io.sequences.samples import Sequences
from hmmgene.io.text import FilePath
from hmmgene.sequence.dna import Bases, encode

log = logging.getLogger("hmmgene")

SHORTEST_INTRON = 20

# The first and last two bases of an intron, as read on the forward strand.
_MOTIFS = {1: ("GTAG", "GCAG", "ATAC"), -1: ("CTAC", "CTGC", "GTAT")}
# Chance gives splice sites to 1 intron in 40, and the noisiest long reads to far more than 1 in 5.
_LEAST_SPLICED, _ENOUGH_TO_JUDGE = 0.2, 30
# Stranded libraries agree with the splice sites in about 95% of reads, and others in half.
_STRANDED = 0.8
_MOST_VOTES = 20  # reads of one junction that count towards that, so no gene decides it alone
_NO_SPLICE_SITES = "introns without splice sites"


@dataclass
class Evidence:
    """Keyed by contig. Every intron has splice sites, and the strand that they imply."""

    hints: dict[str, Hints] = field(default_factory=dict)  # TRANSCRIBED ones are in `coverage`
    coverage: dict[str, Coverage] = field(default_factory=dict)
    files: list[dict[str, Any]] = field(default_factory=list)  # what was read, and what was not

    @functools.cached_property
    def kinds(self) -> set[int]:
        """The kinds of hint that any contig has."""
        return {kind for hints in self.hints.values() for kind in np.unique(hints["kind"]).tolist()}

    def add_coverage(self, contig: str, depth: Coverage) -> None:
        if (earlier := self.coverage.setdefault(contig, depth)) is not depth:
            earlier += np.minimum(depth, MOST_DEPTH - earlier)


def read_evidence(paths: Sequence[FilePath], samples: Sequence[Sequences]) -> Evidence:
    """Refuses a file that does not fit the sequence, because it would silently do nothing."""
    wholes = [sample.whole for sample in samples]
    lengths = {name: len(bases) for name, bases in _contigs(wholes)}
    evidence = Evidence()
    files: list[EvidenceFile] = []  # read, and not yet checked
    tables: dict[str, list[Hints]] = defaultdict(list)

    def check_and_add() -> None:
        for file, strand_votes in zip(files, _check(files, wholes), strict=True):
            _require_fit(file, wholes[0].name)
            _add(evidence, tables, file, strand_votes, lengths)
        files.clear()

    with keeping_pipes():
        for path in dict.fromkeys(paths):
            file = read_file(path, lengths, wholes[0].name)
            require_shared_contigs(path, file.hints, wholes[0].name, lengths)
            files.append(file)
            if file.coverage:  # at once, so that memory does not grow with the number of BAMs
                check_and_add()
    if files:
        check_and_add()
    evidence.hints = {contig: np.concatenate(parts) for contig, parts in tables.items()}
    return evidence


def _contigs(samples: Sequence[Sequences]) -> Iterator[tuple[str, Bases]]:
    for sample in samples:
        for batch in sample.batches(lower_case=True):
            yield from zip(batch.names, batch, strict=True)


def _check(files: list[EvidenceFile], samples: Sequence[Sequences]) -> list[Counter[bool]]:
    """Drops the hints that do not fit the sequence, in one pass over it.

    Returns, for each file, how many reads do and do not have the strand of their splice sites.
    """
    unchecked = [file.hints for file in files]
    votes: list[Counter[bool]] = [Counter() for _ in files]
    for file in files:
        file.hints = {}
    for name, bases in _contigs(samples):
        for file, remaining, agreeing in zip(files, unchecked, votes, strict=True):
            if (hints := remaining.pop(name, None)) is not None and len(hints):
                file.hints[name] = _fitting(hints, bases, file.left_out, agreeing)
    for file, remaining in zip(files, unchecked, strict=True):
        file.left_out["hints on other contigs"] += sum(map(len, remaining.values()))
    return votes


def _fitting(hints: Hints, bases: Bases, left_out: Counter[str], agreeing: Counter[bool]) -> Hints:
    def kept(is_sound: Flags, cause: str) -> Hints:
        left_out[cause] += int(np.count_nonzero(~is_sound))
        return hints[is_sound]

    hints = kept(
        (hints["start"] >= 0) & (hints["end"] <= len(bases)), "hints beyond a contig's end"
    )
    size = hints["end"] - hints["start"]
    is_usual = np.where(
        is_intron(hints), (size >= SHORTEST_INTRON) & (size <= LONGEST_INTRON), size > 0
    )
    hints = kept(is_usual, "hints of impossible length")

    rows = np.flatnonzero(is_intron(hints))
    strands = _splice_strands(hints[rows], bases)
    votes = np.minimum(hints["count"][rows], _MOST_VOTES)
    agreement = strands * hints["strand"][rows]
    agreeing.update({True: votes[agreement > 0].sum(), False: votes[agreement < 0].sum()})
    hints["strand"][rows] = strands
    hints = kept(~is_intron(hints) | (hints["strand"] != 0), _NO_SPLICE_SITES)
    needs_no_strand = np.isin(hints["kind"], (Kind.TRANSCRIBED, Kind.TRANSCRIPT))
    return kept(needs_no_strand | (hints["strand"] != 0), "coding hints without a strand")


def is_intron(hints: Hints) -> Flags:
    return np.isin(hints["kind"], (Kind.JUNCTION, Kind.PROTEIN_INTRON))


def _splice_strands(introns: Hints, bases: Bases) -> NDArray[np.int8]:
    """1 or -1, or 0 for an intron without splice sites."""
    start, end = introns["start"], introns["end"]
    letters = bases[np.column_stack([start, start + 1, end - 2, end - 1])]
    strands = np.zeros(len(introns), np.int8)
    for strand, motifs in _MOTIFS.items():
        patterns = np.concatenate([encode(motif) for motif in motifs])
        strands[np.isin(letters.view(np.uint32)[:, 0], patterns.view(np.uint32))] = strand
    return strands


def _require_fit(file: EvidenceFile, sample: str) -> None:
    usable = sum(map(len, file.hints.values())) + file.reads
    spliced = sum(np.count_nonzero(is_intron(hints)) for hints in file.hints.values())
    given = spliced + file.left_out[_NO_SPLICE_SITES]
    if spliced < _LEAST_SPLICED * given and (given >= _ENOUGH_TO_JUDGE or usable == spliced):
        cause = f"only {spliced:,} of {given:,} introns have splice sites in {sample}"
        raise InputError(file.path, f"{cause}; check the assembly and the coordinates")
    if not usable:
        found = f"has only {_listed(+file.left_out)}" if +file.left_out else "is empty"
        advice = "give a BAM, junctions, transcripts, protein alignments or AUGUSTUS hints"
        raise InputError(file.path, f"no usable evidence: it {found}; {advice}")


def _add(
    evidence: Evidence,
    tables: dict[str, list[Hints]],
    file: EvidenceFile,
    agreeing: Counter[bool],
    lengths: dict[str, int],
) -> None:
    """Moves a checked file's content into `evidence` and `tables`, and reports it."""
    read = Counter(reads=file.reads)
    if file.coverage:
        library = _library(agreeing)
        file.format = f"{file.format}, {library}"
        for contig, depth in file.coverage.items():
            _orient(depth, library)
            evidence.add_coverage(contig, depth)
    for contig, hints in file.hints.items():
        read.update(dict(zip(KIND_NAMES, np.bincount(hints["kind"]).tolist(), strict=False)))
        is_transcribed = hints["kind"] == Kind.TRANSCRIBED
        tables[contig].append(hints[~is_transcribed])
        if is_transcribed.any():
            evidence.add_coverage(contig, _depth_of(hints[is_transcribed], lengths[contig]))

    read, left_out = +read, +file.left_out
    account = {"path": str(file.path), "format": file.format}
    evidence.files.append(account | {"read": dict(read), "left_out": dict(left_out)})
    rest = f"; left out {_listed(left_out)}" if left_out else ""
    log.info("%s (%s): read %s%s", file.path, file.format, _listed(read), rest)


def _library(agreeing: Counter[bool]) -> str:
    """How the first read of a pair, or the only one, lies on its RNA."""
    if agreeing.total() >= _ENOUGH_TO_JUDGE:
        if agreeing[True] >= _STRANDED * agreeing.total():
            return "stranded"
        if agreeing[False] >= _STRANDED * agreeing.total():
            return "reverse-stranded"
    return "unstranded"


def _orient(depth: Coverage, library: str) -> None:
    """From the strands of first reads to those of the RNA, in place."""
    if library == "reverse-stranded":
        depth[:] = depth[::-1]
    elif library == "unstranded":
        depth[:] = depth[0] + np.minimum(depth[1], MOST_DEPTH - depth[0])


def _depth_of(exons: Hints, length: int) -> Coverage:
    points = int(depth_points(length))
    depth = np.empty((2, points), np.uint16)
    for side, other_strand in enumerate((-1, 1)):
        own = exons[exons["strand"] != other_strand]
        edges = depth_points(np.append(own["start"], own["end"]))
        reads = np.rint(own["count"])
        changes = np.bincount(edges, np.append(reads, -reads), points + 1)
        depth[side] = np.minimum(np.cumsum(changes[:-1]), MOST_DEPTH)
    return depth


def _listed(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name.replace('_', ' ')}" for name, count in counts.items())
