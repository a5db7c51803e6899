"""Predicted genes against reference genes."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from typing import NamedTuple

from hmmgene.evaluate.changes import Locus, list_changes
from hmmgene.evaluate.measures import (
    Result,
    Span,
    base_rates,
    calibration,
    covered_bases,
    percent,
    rates,
)
from hmmgene.io.annotations.gff_rows import attribute
from hmmgene.io.annotations.transcripts import CodingTranscript

SHORT_GENE = 300  # bases
_ISOFORM_SUFFIX = re.compile(r"\.t\d+$")

Genes = Sequence[CodingTranscript]
Stop = tuple[str, int, int]  # contig, strand, the outer edge of the last codon


class _Call(NamedTuple):
    gene: CodingTranscript
    stop: Stop
    length: int  # in whole codons' bases

    def as_locus(self) -> Locus:
        last_edge = self.gene.end if self.gene.strand == 1 else self.gene.start
        # A gene that has its stop codon ends on a codon's edge; any other has the frame of `stop`.
        frame = (self.stop[2] if self.gene.lacks_stop else last_edge) % 3
        return Locus.of(self.gene.id, [self.gene], frozenset([(self.stop, self.length)]), frame)


def _call(gene: CodingTranscript, lengths: Mapping[str, int]) -> _Call:
    """Tools differ on whether a partial gene keeps the odd bases at a contig's end."""
    length = gene.end - gene.start - gene.phase
    odd = length % 3 if gene.lacks_stop else 0
    edge = gene.end - odd if gene.strand == 1 else gene.start + odd
    if size := lengths.get(gene.contig):
        edge %= size
    return _Call(gene, (gene.contig, gene.strand, edge), length - odd)


def compare_prokaryote(
    predicted: Genes,
    reference: Genes,
    lengths: Mapping[str, int] | None = None,
    pseudogenes: Sequence[Span] = (),
) -> Result:
    """A gene is found when its stop codon is, and exact when its start is right too.

    A finder of intact genes is neither right nor wrong inside a pseudogene or a split gene, so
    unmatched calls that lie mostly there are not counted. `lengths` serve genes across the origin.
    """
    real: dict[Stop, list[int]] = defaultdict(list)
    intact, unclear = [], list(pseudogenes)
    for gene in reference:
        if gene.pseudo or len(gene.exons) > 1:
            unclear += ((gene.contig, exon.start, exon.end) for exon in gene.exons)
        else:
            intact.append(_call(gene, lengths or {}))
    for _, stop, length in intact:
        real[stop].append(length)
    offered = [_call(gene, lengths or {}) for gene in predicted if _is_call(gene)]
    inside = covered_bases([(g.contig, g.start, g.end) for g, _, _ in offered], unclear).tolist()
    calls = [
        call
        for call, bases in zip(offered, inside, strict=True)
        if call.stop in real or 2 * bases <= call.gene.end - call.gene.start
    ]
    found = {call.stop: call for call in calls if call.stop in real}
    exact = {call.stop for call in calls if call.length in real.get(call.stop, ())}
    longer = sum(c.length > max(real[stop]) for stop, c in found.items() if stop not in exact)
    short = [stop for stop, sizes in real.items() if max(sizes) < SHORT_GENE]
    start_outcomes = [
        (_number(call.gene, "start_probability"), call.length in real[call.stop])
        for call in found.values()
    ]
    return {
        "accuracy": {
            name: rates(found=len(hits), reference=len(real), right=len(hits), predicted=len(calls))
            for name, hits in (("gene", found), ("exact", exact))
        },
        "details": {
            "start_accuracy": percent(len(exact), len(found)),
            "starts_too_early": longer,
            "starts_too_late": len(found) - len(exact) - longer,
            "short_recall": percent(sum(stop in found for stop in short), len(short)),
            "ignored_calls": len(offered) - len(calls),
        },
        "calibration": calibration(
            {
                "gene": [(_probability(call.gene), call.stop in real) for call in calls],
                "start": start_outcomes,
            }
        ),
        "genes": list_changes([c.as_locus() for c in calls], [c.as_locus() for c in intact]),
    }


def _is_call(gene: CodingTranscript) -> bool:
    """A piece of a broken gene is a call like any other, though its gene is marked pseudo."""
    return not gene.pseudo or attribute(gene.attributes, "interrupted") is not None


def _number(gene: CodingTranscript, name: str) -> float | None:
    try:
        return float(attribute(gene.attributes, name) or "")
    except ValueError:
        return None


def _probability(gene: CodingTranscript) -> float | None:
    """Prodigal's score is a log-odds, and its probability is the percentage `conf`."""
    confidence = _number(gene, "conf")
    return gene.exons[0].score if confidence is None else confidence / 100


def compare_spliced(predicted: Genes, reference: Genes) -> Result:
    """Coding exons and whole coding sequences must match exactly. Any isoform finds its gene."""
    calls, real = ([t for t in side if not t.pseudo] for side in (predicted, reference))
    called_genes, real_genes = _spliced_loci(calls), _spliced_loci(real)
    chains, real_chains = set(map(_chain, calls)), set(map(_chain, real))
    exons, real_exons = _exon_scores(calls), _exon_scores(real)
    spans, real_spans = ([exon[:3] for exon in side] for side in (exons, real_exons))
    return {
        "accuracy": {
            "base": base_rates(spans, real_spans),
            "exon": _set_rates(exons.keys(), real_exons.keys()),
            "transcript": _set_rates(chains, real_chains),
            "gene": rates(
                found=sum(not chains.isdisjoint(gene.versions) for gene in real_genes),
                reference=len(real_genes),
                right=sum(not real_chains.isdisjoint(gene.versions) for gene in called_genes),
                predicted=len(called_genes),
            ),
        },
        "details": {
            "exons_wholly_missed": int((covered_bases(real_spans, spans) == 0).sum()),
            "exons_wholly_extra": int((covered_bases(spans, real_spans) == 0).sum()),
        },
        "calibration": calibration(
            {
                "exon": [(score, exon in real_exons) for exon, score in exons.items()],
                "gene": [(t.score, _chain(t) in real_chains) for t in calls],
            }
        ),
        "genes": list_changes(called_genes, real_genes),
    }


def _set_rates(predicted: Set[object], reference: Set[object]) -> Result:
    shared = len(predicted & reference)
    return rates(found=shared, reference=len(reference), right=shared, predicted=len(predicted))


def _spliced_loci(transcripts: Genes) -> list[Locus]:
    isoforms = defaultdict(list)
    for transcript in transcripts:
        # BED has no genes, so its rows are joined by names such as g1.t1 and g1.t2.
        name = _ISOFORM_SUFFIX.sub("", transcript.gene_id)
        isoforms[transcript.contig, transcript.strand, name].append(transcript)
    return [
        Locus.of(name, members, frozenset(map(_chain, members)))
        for (_, _, name), members in isoforms.items()
    ]


def _chain(transcript: CodingTranscript) -> tuple[object, ...]:
    return transcript.contig, transcript.strand, *(exon[:2] for exon in transcript.exons)


def _exon_scores(transcripts: Genes) -> dict[tuple[str, int, int, int], float | None]:
    return {(t.contig, e.start, e.end, t.strand): e.score for t in transcripts for e in t.exons}


def stop_offset(predicted: Genes, reference: Genes) -> int:
    """3 if only the reference includes stop codons, -3 if only the prediction does, or else 0."""
    real = {_call(gene, {}).stop for gene in reference}
    votes = Counter({0: 0})
    for gene in predicted:
        contig, strand, edge = _call(gene, {}).stop
        votes.update(
            shift for shift in (0, 3, -3) if (contig, strand, edge + strand * shift) in real
        )
    return votes.most_common(1)[0][0]
