"""Examples from an annotation: the genes that can teach, and why the others cannot."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.decoding.grammar import SHORTEST_EXON, SHORTEST_INTRON
from hmmgene.annotators.eukaryote.learning.examples import (
    Example,
    KnownGene,
    cut_between_genes,
    even_sample,
    grouped,
    whole_contigs,
)
from hmmgene.annotators.eukaryote.learning.open_frames import OTHER_CODES
from hmmgene.errors import InputError
from hmmgene.io.annotations.annotated_bases import (
    coding_bases,
    transcripts_by_contig,
    with_stop_codon,
)
from hmmgene.io.annotations.genes import read_annotation
from hmmgene.io.annotations.transcripts import CodingTranscript
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.dna import UNKNOWN, Bases, decode
from hmmgene.sequence.genetic_codes import GeneticCode, genetic_code
from hmmgene.sequence.intervals import Intervals, as_intervals
from hmmgene.sequence.pieces import SHORTEST_GAP, Mask

MOST_BASES, FEWEST_GENES = 150_000_000, 10
# An example is as long as so many genes with the sequence between them, within these limits.
_GENES_IN_EXAMPLE, _FEWEST_EXAMPLES = 35, 40
_SHORTEST_EXAMPLE, _LONGEST_EXAMPLE = 20_000, 500_000
_SHARE_WITH_WRONG_CODE = 0.1  # of transcripts with a stop codon inside

_INNER_STOP, _PSEUDO, _DECAYING = "stop codon inside", "pseudogene", "target of RNA decay"
_DUPLICATE, _MASKED = "same coding sequence as another isoform", "in a gap or a masked region"
# These say nothing against the annotation, or against its fit to the sequence.
_BLAMELESS = _PSEUDO, _DECAYING, _DUPLICATE, _MASKED, "incomplete"

Placed = Mapping[str, list[CodingTranscript]]


class Reference(NamedTuple):
    examples: list[Example]  # in an order such that any leading part is an even sample
    genetic_code: int
    report: dict[str, Any]


class _Dropped:
    """Transcripts that are not used, by cause, and the CDS rows of those that are faulty."""

    def __init__(self) -> None:
        self.causes: Counter[str] = Counter()
        self.faulty_rows = 0


def read_reference(
    samples: Sequence[Sequences], annotation: Path, code: int | None, mask: Mask | None
) -> Reference:
    """Without a `code`, others are tried if the standard one finds stop codons inside genes."""
    genes = read_annotation(annotation)
    lengths = {contig.contigs.names[0]: contig.size for contig in whole_contigs(samples, None)}
    placed = transcripts_by_contig(genes, lengths, samples[0].name)
    transcripts = [transcript for group in placed.values() for transcript in group]
    bases = sum(lengths[name] for name in placed)
    usual = _GENES_IN_EXAMPLE * bases // len({(t.contig, t.gene_id) for t in transcripts})
    size = int(np.clip(min(usual, bases // _FEWEST_EXAMPLES), _SHORTEST_EXAMPLE, _LONGEST_EXAMPLE))

    attempts = []
    for number in [code] if code else [1, *OTHER_CODES]:
        dropped = _Dropped()
        stretches = _stretches(samples, mask, placed, size, genetic_code(number), dropped)
        # In a large genome, the sequence far from any gene would crowd the genes out.
        wanted = (stretch for stretch in stretches if stretch.genes or bases <= MOST_BASES)
        attempts.append((number, even_sample(wanted, MOST_BASES), dropped))
        if dropped.causes[_INNER_STOP] < _SHARE_WITH_WRONG_CODE * len(transcripts):
            break
    number, sample, dropped = min(attempts, key=lambda attempt: attempt[2].faulty_rows)

    kept = [gene for stretch in sample for gene in stretch.genes]
    unused = len(transcripts) - dropped.causes.total() - sum(len(gene.isoforms) for gene in kept)
    dropped.causes.update({"more than training needs": unused} if unused else {})
    rows = sum(len(transcript.exons) for transcript in transcripts)
    if len(kept) < FEWEST_GENES or 2 * dropped.faulty_rows > rows:
        causes = "; ".join(f"{n} with: {cause}" for cause, n in dropped.causes.most_common(3))
        cause = f"only {len(kept)} usable genes, of {len(transcripts)} transcripts; "
        advice = f" and mostly sound ones ({causes}); is it for this assembly and genetic code?"
        raise InputError(annotation, f"{cause}training needs {FEWEST_GENES}{advice * bool(causes)}")
    report = {
        "transcripts": len(transcripts),
        "genes_kept": len(kept),
        "transcripts_dropped": dict(dropped.causes.most_common()),
        "non_coding_genes": genes.non_coding_counts(),
    }
    return Reference(grouped(sample, size), number, report)


def _stretches(
    samples: Sequence[Sequences],
    mask: Mask | None,
    placed: Placed,
    size: int,
    code: GeneticCode,
    dropped: _Dropped,
) -> Iterator[Example]:
    """Of the contigs that have genes."""
    for contig in whole_contigs(samples, mask):
        if transcripts := placed.get(contig.contigs.names[0]):
            genes, faulty = _sound_genes(transcripts, contig.contigs.bases, code, dropped)
            genes, overlapped = _without_overlaps(genes, dropped)
            unclear = np.concatenate([faulty, overlapped])
            yield from cut_between_genes(contig._replace(genes=genes, unclear=unclear), size)


def _fault(transcript: CodingTranscript, contig: Bases, code: GeneticCode) -> str | None:
    if transcript.pseudo:
        return _PSEUDO
    if transcript.biotype in ("nonsense_mediated_decay", "non_stop_decay"):
        return _DECAYING
    if transcript.phase or transcript.end > len(contig):
        return "incomplete"
    spans = np.array([exon[:2] for exon in transcript.exons])
    if np.diff(spans).min() < SHORTEST_EXON:
        return f"exon under {SHORTEST_EXON} bases"
    if (spans[1:, 0] - spans[:-1, 1] < SHORTEST_INTRON).any():
        return f"intron under {SHORTEST_INTRON} bases"
    bases = coding_bases(transcript, contig)
    protein = code.translate(bases)
    faults = {
        _MASKED: (bases == UNKNOWN).sum() >= SHORTEST_GAP,
        "length not a multiple of 3": len(bases) % 3,
        "no ATG at the start": decode(bases[:3]) != "ATG",
        "no stop codon at the end": not protein.endswith("*"),
        _INNER_STOP: "*" in protein[:-1],
    }
    fault = next((name for name, present in faults.items() if present), None)
    is_partial = transcript.partial_left or transcript.partial_right
    return "incomplete" if fault and is_partial else fault


def _sound_genes(
    transcripts: Sequence[CodingTranscript], contig: Bases, code: GeneticCode, dropped: _Dropped
) -> tuple[list[KnownGene], Intervals]:
    """The genes that have a sound isoform, and the spans of the others but for pseudogenes."""
    isoforms: dict[tuple[str, int], dict[bytes, Intervals]] = defaultdict(dict)
    faulty = []
    for given in transcripts:
        transcript, gene = with_stop_codon(given, contig, code), (given.gene_id, given.strand)
        exons = as_intervals([exon[:2] for exon in transcript.exons])
        fault = _fault(transcript, contig, code)
        if fault is None and exons.tobytes() in isoforms[gene]:
            fault = _DUPLICATE
        if fault is None:
            isoforms[gene][exons.tobytes()] = exons
            continue
        dropped.causes[fault] += 1
        dropped.faulty_rows += len(exons) * (fault not in _BLAMELESS)
        if fault != _PSEUDO:
            faulty.append((gene, (transcript.start, transcript.end)))
    genes = [
        KnownGene(strand < 0, sorted(found.values(), key=lambda exons: -np.diff(exons).sum()))
        for (_, strand), found in isoforms.items()
        if found
    ]
    return genes, as_intervals([span for gene, span in faulty if not isoforms.get(gene)])


def _without_overlaps(
    genes: Sequence[KnownGene], dropped: _Dropped
) -> tuple[list[KnownGene], Intervals]:
    """From left to right, and the exons of those that overlap a longer one."""
    kept: list[KnownGene] = []
    starts: list[int] = []
    overlapped = [as_intervals([])]
    for gene in sorted(genes, key=lambda gene: -gene.coding_length):
        start, end = gene.span
        place = bisect(starts, start)
        neighbours = (other.span for other in kept[max(place - 1, 0) : place + 1])
        if any(low < end and start < high for low, high in neighbours):
            dropped.causes["overlaps a longer gene"] += len(gene.isoforms)
            overlapped.append(gene.isoforms[0])
        else:
            kept.insert(place, gene)
            starts.insert(place, start)
    return kept, np.concatenate(overlapped)
