"""Examples labelled with a model's own genes."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from hmmgene.annotators.eukaryote.finder import MOST_CHUNKS_AT_ONCE, Finder
from hmmgene.annotators.eukaryote.genes import (
    LEAST_MEAN_PROBABILITY,
    REPEAT,
    called_genes,
    mean_probability,
)
from hmmgene.annotators.eukaryote.learning.examples import Example, KnownGene
from hmmgene.annotators.eukaryote.learning.health import Health
from hmmgene.annotators.eukaryote.model import Model
from hmmgene.compute.threads import ordered_map
from hmmgene.features import SplicedGene
from hmmgene.options import GeneOptions
from hmmgene.sequence.dna import UNKNOWN, Contigs
from hmmgene.sequence.intervals import as_intervals, overlapping

# Takes stretches of a sample, and for each the name of its contig and where in it the stretch
# begins. The stretches themselves are named by their numbers.
GeneCaller = Callable[[Finder, Contigs, Sequence[tuple[str, int]]], Sequence[SplicedGene]]

EVERY_CALL = GeneOptions(mode="eukaryote", threshold=0.0)


def from_sequence_alone(
    finder: Finder, stretches: Contigs, origins: Sequence[tuple[str, int]]
) -> list[SplicedGene]:
    """A GeneCaller that also gives the doubtful genes."""
    candidates, model = finder.candidates(stretches), finder.model
    if candidates is None:
        return []
    calls, _ = finder.decode(candidates)
    exons, code = candidates.exons, model.genetic_code
    return called_genes(stretches, exons, calls, model.calibration, code, EVERY_CALL)


def labelled(
    examples: Sequence[Example],
    model: Model,
    threads: int,
    caller: GeneCaller = from_sequence_alone,
) -> tuple[list[Example], Health]:
    """The examples with the model's confident genes added, and its other calls as unclear."""
    finder = Finder(model)

    def call(example: Example) -> Sequence[SplicedGene]:
        names = example.contigs.names
        stretches = replace(example.contigs, names=[str(number) for number in range(len(names))])
        return caller(finder, stretches, list(zip(names, example.origins.tolist(), strict=True)))

    found = list(ordered_map(call, examples, min(threads, MOST_CHUNKS_AT_ONCE)))
    bases = sum(int(np.count_nonzero(example.contigs.bases < UNKNOWN)) for example in examples)
    health = Health.of([gene for genes in found for gene in genes if _is_trusted(gene)], bases)
    return [_with_genes(*pair) for pair in zip(examples, found, strict=True)], health


def _is_trusted(gene: SplicedGene) -> bool:
    is_likely = mean_probability(gene.transcripts[0]) >= LEAST_MEAN_PROBABILITY
    return is_likely and REPEAT not in gene.attributes


def _with_genes(example: Example, found: Sequence[SplicedGene]) -> Example:
    """Genes that the example already has stay as they are."""
    genes, known, unclear = list(example.genes), example.gene_spans, [example.unclear]
    reach = 0  # of the genes so far; evidence can add one inside another's intron
    for gene in found:
        transcript, offset = gene.transcripts[0], example.contigs.offsets[int(gene.contig)]
        exons = as_intervals([exon[:2] for exon in transcript.exons]) + offset
        whole = exons[[0, -1], [0, 1]][None]
        if overlapping(whole[:, 0], whole[:, 1], known)[0]:
            unclear.append(exons[~overlapping(exons[:, 0], exons[:, 1], known)])
        elif _is_trusted(gene) and whole[0, 0] >= reach:
            lacks_start, lacks_stop = (transcript.partial_left, transcript.partial_right)[
                :: gene.strand
            ]
            phase = transcript.exons[:: gene.strand][0].phase
            genes.append(
                KnownGene(gene.strand < 0, [exons], not lacks_start, not lacks_stop, phase)
            )
            reach = whole[0, 1]
        else:
            unclear.append(exons)
    genes.sort(key=lambda gene: gene.span)
    return example._replace(genes=genes, unclear=np.concatenate(unclear))
