"""The annotated genomes that the eukaryote models learn from, each with its own tables."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.first_pass.candidates import FirstPass
from hmmgene.annotators.eukaryote.learning.counting import (
    Counts,
    Prior,
    count,
    estimate,
    gc_bounds,
    total,
)
from hmmgene.annotators.eukaryote.learning.examples import Example, leading
from hmmgene.annotators.eukaryote.learning.folds import fold_tables
from hmmgene.annotators.eukaryote.learning.reference import read_reference
from hmmgene.annotators.eukaryote.sequence.repeats import RepeatWords, count_repeats
from hmmgene.annotators.eukaryote.tables import content, lengths
from hmmgene.annotators.eukaryote.tables.tables import Tables
from hmmgene.io.sequences.samples import open_sequences
from hmmgene.sequence.intervals import merge_intervals, overlapping

MAMMALS = "human", "mouse"
PREDICTED = "daphnia", "zymoseptoria"  # their annotations are largely predicted, and incomplete
CURATED = "arabidopsis", "aspergillus", "cerevisiae", "drosophila", "elegans", "plasmodium", "pombe"
SPECIES = *MAMMALS, *PREDICTED, *CURATED
# Each fold is a whole model that has seen nothing of these species.
LEFT_OUT = {
    "A": ("arabidopsis", "elegans", "pombe", "plasmodium"),
    "B": ("drosophila", "cerevisiae", "aspergillus"),
}
CODE = 1

_GENERAL_GC_BOUNDS = np.array([28, 38, 45, 52])
_BASES_FOR_GENERAL_TABLES = 20_000_000
_GENERAL_GENES = 1000  # each species counts as so many
_POSSIBLE_EXON = 0.2  # the first pass's posterior
_SAME_GENE = 500  # bases between such exons


class Species(NamedTuple):
    name: str
    examples: list[Example]
    tables: Tables
    tables_without: list[Tables]  # for each example: counted without it
    repeats: RepeatWords
    general_counts: Counts  # in the GC classes of the general model


def read_species(data: Path, name: str) -> Species:
    """From the folders `train` and `train2`. The examples of the two are mixed."""
    examples: list[Example] = []
    for part in sorted((data / name).glob("train*")):
        genome = open_sequences(part / "genome.fa.gz")
        examples += read_reference([genome], part / "reference.gff3.gz", CODE, None).examples
    examples = [examples[i] for i in np.random.default_rng(0).permutation(len(examples))]
    tables, tables_without = fold_tables(examples, gc_bounds(examples), Prior.flat())
    if name in PREDICTED:
        examples = list(_with_holes_unclear(examples, tables))
    repeats = count_repeats(example.contigs.bases for example in examples)
    general_counts = count(leading(examples, _BASES_FOR_GENERAL_TABLES), _GENERAL_GC_BOUNDS)
    return Species(name, examples, tables, tables_without, repeats, general_counts)


def _with_holes_unclear(examples: Sequence[Example], tables: Tables) -> Iterator[Example]:
    """A likely exon outside every annotated gene is not held against the networks."""
    first_pass = FirstPass(tables, CODE)
    for example in examples:
        layout = example.laid_out()
        found = first_pass.propose(layout)
        exons = found.only(np.flatnonzero(found.posterior > _POSSIBLE_EXON))[0].exons(layout, CODE)
        spans = np.column_stack([exons.start, exons.end])
        spans += layout.shift_to_source(spans[:, :1])
        is_annotated = overlapping(spans[:, 0], spans[:, 1], example.gene_spans)
        holes = merge_intervals(spans[~is_annotated], gap=_SAME_GENE)
        stretch_ends = example.contigs.offsets[
            np.searchsorted(example.contigs.offsets, holes[:, 0], side="right")
        ]
        holes[:, 1] = np.minimum(holes[:, 1], stretch_ends)
        yield example._replace(unclear=np.concatenate([example.unclear, holes]))


def general_tables(corpus: Sequence[Species]) -> Tables:
    """Every species counts alike, and the mammals together as one."""
    parts = []
    for species in corpus:
        hexamers, triplets, sizes, phases, windows = species.general_counts
        weight = _GENERAL_GENES / sizes[: lengths.TERMINAL].sum()
        weight /= len(MAMMALS) if species.name in MAMMALS else 1
        hexamers = hexamers * weight
        # As much background as coding sequence, or the sparse genomes would supply all of it.
        coding = hexamers[:, : content.FRAMES].sum()
        for column in range(content.FRAMES, content.BACKGROUND + 1):
            hexamers[:, column] *= min(coding / hexamers[:, column].sum(), 1)
        parts.append(
            Counts(hexamers, triplets * weight, sizes * weight, phases * weight, windows[:1000])
        )
    return estimate(total(parts), _GENERAL_GC_BOUNDS, Prior.flat())
