"""Alternative isoforms: the variants that a network finds likely enough to be annotated."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hmmgene.annotators.eukaryote.evidence.inputs import AxisExons, log_odds
from hmmgene.annotators.eukaryote.evidence.placed import PlacedEvidence
from hmmgene.annotators.eukaryote.evidence.profiles import PointCounts, span_keys
from hmmgene.annotators.eukaryote.evidence.structures import Structure, coding_exons
from hmmgene.annotators.eukaryote.evidence.variants import EVENTS, Variant
from hmmgene.annotators.eukaryote.evidence.weights import Columns
from hmmgene.compute.arrays import Floats
from hmmgene.features import Exon
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import decode
from hmmgene.sequence.genetic_codes import genetic_code

# About half of the transcript F1 that can be reached, below which a call lowers it.
LEAST_PROBABILITY = 0.3
_UNIT = 1 << 20


def variant_inputs(
    variants: Sequence[Variant],
    called: Sequence[Structure],
    evidence: PlacedEvidence,
    candidates: AxisExons,
    posterior: Floats,
) -> Columns:
    """`posterior` is that of each candidate, given the evidence. There must be a variant."""
    events = np.array([(each.donor, each.acceptor, each.reads) for each in variants], np.int64)
    donor, acceptor, reads = events.T.copy()
    junctions, exons = evidence.junctions, coding_exons(called)
    summed = np.bincount(exons.owner, np.log1p(junctions.donors.at(exons.three)))
    gene_reads = summed / np.maximum(np.bincount(exons.owner) - 1, 1)
    proteins = np.append(evidence.introns.proteins, 0)[evidence.intron_rows(donor, acceptor)]
    columns = {
        "reads": np.log1p(reads),
        "donor.reads": np.log1p(junctions.donors.at(donor)),
        "acceptor.reads": np.log1p(junctions.acceptors.at(acceptor)),
        "donor.reads_across": np.log1p(junctions.across.at(donor)),
        "acceptor.reads_across": np.log1p(junctions.across.at(acceptor - 1)),
        "gene_reads": gene_reads[[each.called for each in variants]],
        "proteins": np.log1p(proteins),
        "intron_length": np.log(acceptor - donor),
    }
    for event in EVENTS:
        columns[event] = np.array([each.event == event for each in variants])
    shapes = [_shape(each, called[each.called]) for each in variants]
    columns |= {name: np.array([shape[name] for shape in shapes]) for name in shapes[0]}
    return {**columns, **_new_exon_inputs(variants, called, candidates, posterior)}


def _shape(variant: Variant, gene: Structure) -> dict[str, float]:
    """How its coding sequence differs from that of the called transcript."""
    coding, size, usual = variant.coding, len(variant.bases), len(gene.transcript.nucleotides)
    probability_of = zip(gene.coding, gene.transcript.exons[:: gene.transcript.strand], strict=True)
    lost = [exon.probability for span, exon in probability_of if span not in coding]
    return {
        "same_start": coding[0][0] == gene.five,
        "same_stop": coding[-1][1] == gene.three,
        "is_coding_event": coding[0][0] < variant.donor and variant.acceptor < coding[-1][1],
        "introns_after_stop": min(max(len(variant.trailer) - 1, 0), 3),
        "introns_before_start": min(max(len(variant.leader) - 1, 0), 3),
        "length_ratio": np.log(size / usual),
        "length_change": np.log1p(abs(size - usual)),
        "is_longer": size > usual,
        "gene_probability": gene.transcript.probability,
        "lost_probability": min(lost, default=1),
        "exons": np.log(len(coding)),
    }


def _new_exon_inputs(
    variants: Sequence[Variant],
    called: Sequence[Structure],
    candidates: AxisExons,
    posterior: Floats,
) -> Columns:
    """The finder's opinion of the least likely exon that each variant adds."""
    new = [
        (index, *span)
        for index, each in enumerate(variants)
        for span in each.coding
        if span not in called[each.called].coding
    ]
    variant, five, three = np.array(new, np.int64).reshape(-1, 3).T
    keys, columns = span_keys(candidates.five, candidates.three), {}
    for name, values in (("finder", candidates.posterior), ("with_evidence", posterior)):
        summed = PointCounts(keys, np.rint(values * _UNIT).astype(np.int64))
        least = np.ones(len(variants))
        np.minimum.at(least, variant, summed.at(span_keys(five, three)) / _UNIT)
        columns[f"new_exon.{name}"] = log_odds(least)
    return columns


def as_isoform(
    variant: Variant,
    probability: float,
    gene: Structure,
    evidence: PlacedEvidence,
    options: GeneOptions,
) -> Structure:
    """An exon that the called transcript lacks is as likely as the isoform."""
    usual, strand = gene.transcript, gene.transcript.strand
    known = {exon[:2]: exon.probability for exon in usual.exons}
    exons, phase = [], 0
    for start, end in evidence.axis.to_contig(gene.contig, variant.coding, strand)[::strand]:
        exons.append(Exon(start, end, phase, known.get((start, end), probability)))
        phase = (phase - (end - start)) % 3
    protein = genetic_code(usual.genetic_code).translate(variant.bases)
    transcript = replace(
        usual,
        exons=tuple(exons[::strand]),
        probability=min(probability, *(exon.probability for exon in exons)),
        nucleotides=decode(variant.bases),
        protein=protein if options.stop_symbol else protein.removesuffix("*"),
    )
    return Structure(
        transcript, gene.gene, gene.contig, variant.coding, variant.leader, variant.trailer
    )
