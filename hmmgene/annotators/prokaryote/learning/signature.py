"""The four-base words of a sample's commonest kind of DNA: its genomic signature."""

import numpy as np

from hmmgene.annotators.prokaryote.scoring.content import normalised
from hmmgene.compute.arrays import Floats, Indices, Weights
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import UNKNOWN, Bases, Contigs

WORDS = 4**4
_ROUNDS = 3


def main_signature(windows: Contigs, general: Floats, share: float) -> tuple[Floats, Floats]:
    """The words, on both strands, of that `share` of the bases that are most alike.

    Also each window's lead: the nats for a base by which these counts predict it better than
    any of the `general` ones, which are (classes, WORDS).
    """
    words, lengths = _count_words(windows.bases, windows.offsets), windows.lengths
    best_general = np.einsum("wk,ck->wc", words, _log_steps(general)).max(1)
    is_main = np.ones(len(words), np.bool_)
    for _ in range(_ROUNDS):
        signature = _on_both_strands(words[is_main].sum(0))
        own = np.einsum("wk,k->w", words, _log_steps(signature)[0])
        lead = (own - best_general) / np.maximum(lengths, 1)
        # The windows that the pooled counts suit best draw them towards their own genome.
        order = np.argsort(-lead, kind="stable")
        is_main[order] = np.cumsum(lengths[order]) - lengths[order] <= share * lengths.sum()
    return signature, lead


def divergence(first: Bases, second: Bases) -> float:
    """The nats for a base by which `second`'s own words predict it better than `first`'s do."""
    theirs, own = (
        _on_both_strands(_count_words(bases, np.array([0, len(bases)]))[0])
        for bases in (first, second)
    )
    return float((own * (_log_steps(own) - _log_steps(theirs))).sum() / own.sum())


def _on_both_strands(counts: Weights) -> Floats:
    forward = counts.reshape(4, 4, 4, 4) + 1
    return (forward + forward[::-1, ::-1, ::-1, ::-1].T).ravel().astype(np.float64)


def _log_steps(counts: Floats) -> Weights:
    """log P(base | three before), as (rows, WORDS)."""
    return np.log(normalised(counts.reshape(-1, 4))).reshape(-1, WORDS).astype(np.float32)


@kernel
def _count_words(bases: Bases, offsets: Indices) -> Weights:
    counts = np.zeros((len(offsets) - 1, WORDS), np.float32)
    for window in range(len(counts)):
        word = known = 0
        for base in bases[offsets[window] : offsets[window + 1]]:
            word = (word * 4 + (base & 3)) % WORDS
            known = known + 1 if base != UNKNOWN else 0
            counts[window, word] += known >= 4
    return counts
