"""Telling one genome from a mixture, by how much of it is unlike its commonest kind of DNA."""

import numpy as np

from hmmgene.annotators.prokaryote.model_file import load_model
from hmmgene.annotators.prokaryote.scoring.content import normalised
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.io.sequences.samples import Sequences
from hmmgene.sequence.dna import UNKNOWN, Bases
from hmmgene.sequence.sampling import even_sample

_WINDOW, _SAMPLE = 8000, 1_200_000  # bases
_LEAST_SAMPLE = 100_000  # with less, both modes use the stored classes
_LARGEST_GENOME = 16_000_000
_CHROMOSOME_SHARE = 0.7  # with such a contig, the others are its plasmids or are called apart
_ROUNDS = 3
_FOREIGN_SHARE = 0.3  # islands and plasmids seldom make up over a quarter of one genome
_WORDS = 4**4


def is_mixture(sequences: Sequences) -> bool:
    """Whether the metagenome mode suits the sample better than one genome's model."""
    longest = bases = 0
    for batch in sequences.batches():
        longest, bases = max(longest, batch.lengths.max()), bases + len(batch.bases)
        if bases - longest > _LARGEST_GENOME:
            return True
    if bases < _LEAST_SAMPLE or longest > _CHROMOSOME_SHARE * bases:
        return False
    return foreign_share(sequences) > _FOREIGN_SHARE


def foreign_share(sequences: Sequences) -> float:
    """The share of the bases in windows that a general class predicts better than the sample's
    commonest kind of DNA does."""
    sample = even_sample(sequences.batches(), _WINDOW, _SAMPLE)
    words, lengths = _count_words(sample.bases, sample.offsets), sample.lengths
    general = (words @ _log_steps(load_model(None).statistics.composition).T).max(1)
    weights = np.ones(len(words), np.float32)
    for _ in range(_ROUNDS):
        lead = (words @ _log_steps(weights @ words + 1)[0] - general) / np.maximum(lengths, 1)
        # The half of the bases that the pooled counts suit best draws them to its own genome.
        order = np.argsort(-lead)
        weights[order] = np.cumsum(lengths[order]) <= len(sample.bases) / 2
    return float(lengths[lead < 0].sum() / max(len(sample.bases), 1))


def _log_steps(counts: Floats | Weights) -> Weights:
    """log P(base | three before), as (rows, words), from counts of words on either strand."""
    words = counts.reshape(-1, 4, 4, 4, 4)
    both_strands = words + words[:, ::-1, ::-1, ::-1, ::-1].transpose(0, 4, 3, 2, 1)
    return np.log(normalised(both_strands)).reshape(-1, _WORDS).astype(np.float32)


@kernel
def _count_words(bases: Bases, offsets: Indices) -> Weights:
    counts = np.zeros((len(offsets) - 1, _WORDS), np.float32)
    for window in range(len(counts)):
        word = known = 0
        for base in bases[offsets[window] : offsets[window + 1]]:
            word = (word * 4 + (base & 3)) % _WORDS
            known = known + 1 if base != UNKNOWN else 0
            counts[window, word] += known >= 4
    return counts
