"""An even sample of a genome without its annotation, and the repeats that it shows."""

from collections.abc import Sequence
from typing import NamedTuple

from hmmgene.annotators.eukaryote.learning.examples import (
    Example,
    cut_between_genes,
    even_sample,
    grouped,
    whole_contigs,
)
from hmmgene.annotators.eukaryote.sequence.repeats import RepeatWords, count_repeats
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.pieces import Mask

_STRETCH = 200_000
_MOST_BASES = 100_000_000  # a repeat with many copies in a larger genome has several in these


class Sample(NamedTuple):
    name: str
    examples: list[Example]  # any leading part is an even sample too
    repeats: RepeatWords


def read_sample(samples: Sequence[Sequences], mask: Mask | None) -> Sample:
    contigs = whole_contigs(samples, mask)
    stretches = (part for contig in contigs for part in cut_between_genes(contig, _STRETCH))
    examples = grouped(even_sample(stretches, _MOST_BASES), _STRETCH)
    repeats = count_repeats(example.contigs.bases for example in examples)
    return Sample(samples[0].name, examples, repeats)
