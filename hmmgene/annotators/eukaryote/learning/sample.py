"""An even sample of a genome without its annotation, and the repeats that it shows."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.learning.examples import (
    Example,
    cut_between_genes,
    even_sample,
    grouped,
    whole_contigs,
)
from hmmgene.annotators.eukaryote.model import Model
from hmmgene.annotators.eukaryote.sequence.repeats import RepeatWords, count_repeats
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.pieces import Mask

_STRETCH = 200_000
_MOST_MASKED = 0.3  # of a genome; the networks have learned from none with more
_MOST_BASES = 100_000_000  # a repeat with many copies in a larger genome has several in these


class Sample(NamedTuple):
    name: str
    examples: list[Example]  # any leading part is an even sample too
    repeats: RepeatWords

    def fitted(self, start: Model) -> Model:
        """The model with this genome's repeats, and blind to masking if that covers too much."""
        cases = [example.contigs.lower_case for example in self.examples]
        masked = sum(np.count_nonzero(lower_case) for lower_case in cases if lower_case is not None)
        if masked > _MOST_MASKED * sum(example.size for example in self.examples):
            start = start.blind_to_masking()
        return replace(start, repeats=self.repeats.merged(start.repeats))


def read_sample(samples: Sequence[Sequences], mask: Mask | None) -> Sample:
    contigs = whole_contigs(samples, mask)
    stretches = (part for contig in contigs for part in cut_between_genes(contig, _STRETCH))
    examples = grouped(even_sample(stretches, _MOST_BASES), _STRETCH)
    repeats = count_repeats(example.contigs.bases for example in examples)
    return Sample(samples[0].name, examples, repeats)
