"""What became of each gene: same, changed, split, fused, missing or new."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from hmmgene.evaluate.measures import Result
from hmmgene.io.annotations.transcripts import CodingTranscript

STATUSES = ("same", "changed", "split", "fused", "missing", "new")
# Two genes are versions of one if they share this much of the shorter one's coding bases.
# Neighbours that merely overlap at their ends share less.
_LEAST_SHARED = 0.2


class Locus(NamedTuple):
    """A gene with all of its isoforms."""

    name: str
    contig: str
    strand: int
    frame: int  # genes that differ in this are never versions of one another
    coding: list[tuple[int, int]]  # the bases of any isoform, sorted and disjoint
    versions: frozenset[object]  # two genes are the same if they have one of these in common

    @classmethod
    def of(
        cls,
        name: str,
        isoforms: Sequence[CodingTranscript],
        versions: frozenset[object],
        frame: int = 0,
    ) -> "Locus":
        coding: list[tuple[int, int]] = []
        for start, end in sorted(exon[:2] for each in isoforms for exon in each.exons):
            if coding and start <= coding[-1][1]:
                start, before = coding.pop()
                end = max(end, before)
            coding.append((start, end))
        return cls(name, isoforms[0].contig, isoforms[0].strand, frame, coding, versions)

    @property
    def size(self) -> int:
        return sum(end - start for start, end in self.coding)


def list_changes(predicted: Sequence[Locus], reference: Sequence[Locus]) -> list[Result]:
    """A row for each reference gene and for each new one, in the order of the genome."""
    call_with = {
        version: index for index, call in enumerate(predicted) for version in call.versions
    }
    twins = [sorted({call_with[v] for v in gene.versions if v in call_with}) for gene in reference]
    matched = {index for indices in twins for index in indices}
    calls = {index: call for index, call in enumerate(predicted) if index not in matched}
    genes = {index: gene for index, gene in enumerate(reference) if not twins[index]}

    calls_of: dict[int, list[int]] = defaultdict(list)
    genes_in: Counter[int] = Counter()
    for call, gene in _related(calls, genes):
        calls_of[gene].append(call)
        genes_in[call] += 1

    rows = []
    for index, locus in enumerate(reference):
        partners = twins[index] or calls_of[index]
        status = "same" if twins[index] else _status([genes_in[call] for call in partners])
        rows.append(_row(status, locus, locus.name, [predicted[call].name for call in partners]))
    rows += (_row("new", call, None, [call.name]) for i, call in calls.items() if not genes_in[i])
    contigs = dict.fromkeys(row["contig"] for row in rows)
    rank = {contig: place for place, contig in enumerate(contigs)}
    return sorted(rows, key=lambda row: (rank[row["contig"]], row["start"], row["end"]))


def count_changes(rows: Sequence[Result]) -> dict[str, int]:
    counts = Counter(row["status"] for row in rows)
    return {status: counts[status] for status in STATUSES}


def _status(genes_in_partners: list[int]) -> str:
    """Of a reference gene, from how many reference genes each of its predicted partners has."""
    if not genes_in_partners:
        return "missing"
    if len(genes_in_partners) > 1:
        return "split"
    return "fused" if genes_in_partners[0] > 1 else "changed"


def _related(calls: dict[int, Locus], genes: dict[int, Locus]) -> Iterator[tuple[int, int]]:
    """Pairs of a call and a gene that share enough coding bases, in one sweep over the exons."""
    exons = sorted(
        ((locus.contig, locus.strand, locus.frame), start, end, side, index)
        for side, loci in enumerate((calls, genes))
        for index, locus in loci.items()
        for start, end in locus.coding
    )
    shared: Counter[tuple[int, int]] = Counter()
    still_open: dict[object, list[tuple[int, int]]] = defaultdict(list)
    for axis, start, end, side, index in exons:
        others = still_open[axis, 1 - side]
        others[:] = (other for other in others if other[0] > start)
        for other_end, other in others:
            shared[(other, index) if side else (index, other)] += min(end, other_end) - start
        still_open[axis, side].append((end, index))
    for (call, gene), bases in sorted(shared.items()):
        if bases >= _LEAST_SHARED * min(calls[call].size, genes[gene].size):
            yield call, gene


def _row(status: str, locus: Locus, reference: str | None, predicted: list[str]) -> Result:
    return {
        "status": status,
        "contig": locus.contig,
        "start": locus.coding[0][0] + 1,  # as in GFF3
        "end": locus.coding[-1][1],
        "strand": "+" if locus.strand == 1 else "-",
        "reference": reference,
        "predicted": predicted,
    }
