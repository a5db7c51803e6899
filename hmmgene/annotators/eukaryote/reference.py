"""Training examples from an annotation: the genes that can teach, and why the others cannot."""

from bisect import bisect
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.examples import Example, Structure, outside
from hmmgene.annotators.eukaryote.grammar import SHORTEST_EXON, SHORTEST_INTRON
from hmmgene.annotators.eukaryote.strands import PADDING, Window, as_spans, both_strands
from hmmgene.compute.arrays import Indices
from hmmgene.io.annotations.annotated_bases import coding_bases, with_stop_codon
from hmmgene.io.annotations.transcripts import CodingTranscript
from hmmgene.sequence.dna import Bases, decode
from hmmgene.sequence.genetic_codes import GeneticCode

INNER_STOP, _PSEUDO = "stop codon inside", "pseudogene"


class Labelled(NamedTuple):
    """A stretch of one contig, with coordinates that count from its start."""

    window: Window
    genes: list[Structure]
    unclear: Indices


def _fault(transcript: CodingTranscript, contig: Bases, code: GeneticCode) -> str | None:
    if transcript.pseudo:
        return _PSEUDO
    if transcript.biotype in ("nonsense_mediated_decay", "non_stop_decay"):
        return "target of RNA decay"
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
        "length not a multiple of 3": len(bases) % 3,
        "no ATG at the start": decode(bases[:3]) != "ATG",
        "no stop codon at the end": not protein.endswith("*"),
        INNER_STOP: "*" in protein[:-1],
    }
    fault = next((name for name, present in faults.items() if present), None)
    return (
        "incomplete" if fault and (transcript.partial_left or transcript.partial_right) else fault
    )


def usable_genes(
    transcripts: Sequence[CodingTranscript],
    contig: Window,
    code: GeneticCode,
    dropped: Counter[str],
) -> Labelled:
    """Adds the transcripts that are not used to `dropped`, by cause."""
    isoforms: dict[tuple[str, int], dict[bytes, Indices]] = defaultdict(dict)
    faulty = []
    for given in transcripts:
        transcript = with_stop_codon(given, contig.bases, code)
        spans, key = np.array([e[:2] for e in transcript.exons]), (given.gene_id, given.strand)
        fault = _fault(transcript, contig.bases, code)
        if fault is None and spans.tobytes() in isoforms[key]:
            fault = "same coding sequence as another isoform"
        if fault is None:
            isoforms[key][spans.tobytes()] = spans
            continue
        dropped[fault] += 1
        if fault != _PSEUDO:
            faulty.append((key, spans))
    unclear = [spans[[0, -1], [0, 1]] for key, spans in faulty if not isoforms.get(key)]
    genes = [
        Structure(strand < 0, sorted(found.values(), key=lambda spans: -np.diff(spans).sum()))
        for (_, strand), found in isoforms.items()
        if found
    ]
    kept: list[Structure] = []
    starts: list[int] = []
    for gene in sorted(genes, key=lambda gene: -np.diff(gene.isoforms[0]).sum()):
        start, end = gene.span
        place = bisect(starts, start)
        if any(o.span[0] < end and start < o.span[1] for o in kept[max(place - 1, 0) : place + 1]):
            dropped["overlaps a longer gene"] += len(gene.isoforms)
            unclear += list(gene.isoforms[0])
        else:
            kept.insert(place, gene)
            starts.insert(place, start)
    return Labelled(contig, kept, as_spans(unclear))


def example_size(bases: int) -> int:
    """Each example is one step of training, and each fold needs many."""
    return max(bases // 80, 20_000)


def cut_between_genes(contig: Labelled, size: int) -> Iterator[Labelled]:
    """Stretches of about `size` bases, or longer where a gene needs it."""
    (bases, repeats), spans = contig.window, [gene.span for gene in contig.genes]
    taken = as_spans(spans)
    gaps = outside(taken, len(bases))
    wanted = np.linspace(0, len(bases), max(round(len(bases) / size), 1) + 1).astype(np.int64)[1:-1]
    low, high = gaps[np.searchsorted(gaps[:, 0], wanted, side="right") - 1].T
    margin = np.minimum((high - low) // 2, 20_000)
    cuts = np.unique([0, *np.clip(wanted, low + margin, high - margin), len(bases)])
    for start, end in pairwise(cuts):
        first, last = np.searchsorted(taken[:, 0], [start, end])
        unclear = contig.unclear[(contig.unclear[:, 0] < end) & (contig.unclear[:, 1] > start)]
        yield Labelled(
            Window(bases[start:end].copy(), None if repeats is None else repeats[start:end].copy()),
            _shifted(contig.genes[first:last], -start),
            np.clip(unclear, start, end) - start,
        )


def _shifted(genes: Sequence[Structure], shift: int) -> list[Structure]:
    return [Structure(gene.reverse, [spans + shift for spans in gene.isoforms]) for gene in genes]


def as_examples(stretches: Sequence[Labelled], size: int) -> list[Example]:
    """Short stretches are grouped, so that every example has about `size` bases."""
    groups = defaultdict(list)
    total = 0
    for stretch in stretches:
        length = len(stretch.window.bases) + PADDING
        groups[(total + length // 2) // size].append(stretch)
        total += length
    examples = []
    for group in groups.values():
        strands = both_strands([stretch.window for stretch in group])
        placed = list(zip(group, strands.bounds[:, 0], strict=True))
        genes = [gene for stretch, start in placed for gene in _shifted(stretch.genes, start)]
        unclear = np.concatenate([stretch.unclear + start for stretch, start in placed])
        examples.append(Example(strands, genes, unclear))
    return examples
