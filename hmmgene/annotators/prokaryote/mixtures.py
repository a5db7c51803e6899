"""Telling one genome from a mixture, by how much of it is unlike its commonest kind of DNA."""

import numpy as np

from hmmgene.annotators.prokaryote.learning.signature import divergence, main_signature
from hmmgene.annotators.prokaryote.model_file import load_model
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.sampling import even_sample

_WINDOW, _SAMPLE = 8000, 1_200_000  # bases
_LEAST_SAMPLE = 100_000  # with less, both modes use the stored classes
_LARGEST_GENOME = 16_000_000
_CHROMOSOME_SHARE = 0.7  # beside such a contig, short ones are its plasmids or are called apart
_SHORTEST_CHROMOSOME = 400_000
_UNRELATED = 0.015  # nats a base; the large replicons of one genome differ by under half of that
_MAIN_SHARE = 0.5
_FOREIGN_SHARE = 0.3  # islands and plasmids seldom make up over a quarter of one genome


def is_mixture(sequences: Sequences) -> bool:
    """Whether the metagenome mode suits the sample better than one genome's model."""
    longest = bases = 0
    for batch in sequences.batches():
        longest, bases = max(longest, batch.lengths.max()), bases + len(batch.bases)
        if bases - longest > _LARGEST_GENOME:
            return True
    if bases < _LEAST_SAMPLE:
        return False
    if longest > _CHROMOSOME_SHARE * bases:
        return _has_unrelated_chromosome(sequences)
    return foreign_share(sequences) > _FOREIGN_SHARE


def _has_unrelated_chromosome(sequences: Sequences) -> bool:
    chromosomes = [
        batch[index]
        for batch in sequences.batches()
        for index in np.flatnonzero(batch.lengths >= _SHORTEST_CHROMOSOME).tolist()
    ]
    chromosomes.sort(key=len, reverse=True)
    return any(divergence(chromosomes[0], other) > _UNRELATED for other in chromosomes[1:])


def foreign_share(sequences: Sequences) -> float:
    """The share of the bases in windows that a general class predicts better than the sample's
    commonest kind of DNA does."""
    sample = even_sample(sequences.batches(), _WINDOW, _SAMPLE)
    _, lead = main_signature(sample, load_model(None).statistics.composition, _MAIN_SHARE)
    return float(sample.lengths[lead < 0].sum() / max(len(sample.bases), 1))
