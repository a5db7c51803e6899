"""Turning calls on a layout into features on contigs."""

from collections import Counter
from collections.abc import Sequence
from typing import Literal

import numpy as np

from hmmgene.annotators.rna.candidates import Candidate
from hmmgene.features import Attributes, Region, RnaGene, Span
from hmmgene.sequence.dna import UNKNOWN, Contigs, decode
from hmmgene.sequence.layout import Layout

_TYPES: dict[str, Literal["tRNA", "rRNA", "tmRNA"]] = {
    "trna": "tRNA",
    "rrna": "rRNA",
    "tmrna": "tmRNA",
}


def forward_span(span: tuple[int, int], layout: Layout) -> Span:
    """A span of either strand, as it lies on the forward one."""
    start, end = span
    is_reverse = 2 * start >= layout.size
    return Span(layout.size - end, layout.size - start) if is_reverse else Span(start, end)


def place(
    calls: Sequence[tuple[Candidate, float]], contigs: Contigs, layout: Layout
) -> list[RnaGene | Region]:
    """Features in the order of the contigs, numbered within each contig and kind."""
    located = []
    for call, probability in calls:
        start, end = forward_span((call.start, call.end), layout)
        piece = layout.starts.searchsorted(start, side="right") - 1
        length = int(layout.core_ends[piece] - layout.core_starts[piece])
        # What begins in a circle's flank is a copy of what begins in its core.
        if layout.core_starts[piece] <= start < layout.core_ends[piece] and end - start <= length:
            position = int(start + layout.shift[piece]) % length
            located.append((int(layout.contig[piece]), position, start, call, probability))

    features: list[RnaGene | Region] = []
    counts: Counter[str] = Counter()
    for contig, position, start, call, probability in sorted(located, key=lambda row: row[:2]):
        name = contigs.names[contig]
        prefix = f"{name}_{call.kind}"
        counts[prefix] += 1
        make = _array if call.kind == "crispr" else _gene
        identifier = f"{prefix}{counts[prefix]}"
        features.append(make(call, probability, identifier, name, layout, position - start))
    return features


def _on_contig(spans: Sequence[tuple[int, int]], layout: Layout, shift: int) -> tuple[Span, ...]:
    forward = sorted(forward_span(span, layout) for span in spans)
    return tuple(Span(start + shift, end + shift) for start, end in forward)


def _gene(
    call: Candidate, probability: float, identifier: str, contig: str, layout: Layout, shift: int
) -> RnaGene:
    strand = -1 if 2 * call.start >= layout.size else 1
    [(start, end)] = _on_contig([(call.start, call.end)], layout, shift)
    partial_left, partial_right = (call.lacks_5_prime, call.lacks_3_prime)[::strand]
    gene = RnaGene(
        id=identifier,
        contig=contig,
        start=start,
        end=end,
        strand=strand,
        type=_TYPES[call.kind],
        product=call.product,
        probability=probability,
        partial_left=partial_left,
        partial_right=partial_right,
        introns=_on_contig(call.introns, layout, shift),
        attributes=call.attributes or {},
    )
    if call.anticodon:
        first, last = call.anticodon[0], call.anticodon[-1] + 1
        inside_exons = [(max(start, first), min(end, last)) for start, end in call.exons]
        spans = [(start, end) for start, end in inside_exons if start < end]
        gene.anticodon = decode(layout.bases[list(call.anticodon)])
        gene.anticodon_spans = _on_contig(spans, layout, shift)
    return gene


def _array(
    call: Candidate, probability: float, identifier: str, contig: str, layout: Layout, shift: int
) -> Region:
    """The repeat unit is the copy that is most like the others, read on the forward strand."""
    length = call.end - call.repeats[-1]
    spans = _on_contig([(copy, copy + length) for copy in call.repeats], layout, 0)
    copies = np.array([layout.bases[start:end] for start, end in spans])
    counts = (copies[:, :, None] == np.arange(UNKNOWN + 1)).sum(axis=0)
    unit = counts[np.arange(length), copies].sum(axis=1).argmax()
    attributes: Attributes = {
        "rpt_family": "CRISPR",
        "rpt_type": "direct",
        "rpt_unit_seq": decode(copies[unit]).lower(),
        "repeats": len(copies),
    }
    start, end = spans[0].start + shift, spans[-1].end + shift
    return Region(identifier, contig, start, end, "repeat_region", probability, None, attributes)
