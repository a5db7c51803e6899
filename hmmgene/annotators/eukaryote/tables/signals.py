"""Position-specific models of start and stop codons, splice sites and branch points."""

import functools

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.sequence.layout import UNKNOWN_WORD, WORD_LENGTH, Layout
from hmmgene.annotators.eukaryote.tables.content import log_chances, smoothed
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.jit import inline
from hmmgene.sequence.genetic_codes import UNKNOWN_CODON

# A signal's position is the boundary of its exon. The first two are an exon's 5' end.
START, ACCEPTOR, DONOR, STOP = range(4)
SIGNAL_NAMES = "start", "acceptor", "donor", "stop"
FIRST_OFFSETS = np.array([-17, -27, -5, -5])  # where each window's first triplet begins
WIDTHS = np.array([21, 28, 24, 9])
WIDEST = int(WIDTHS.max())
TRIPLETS = UNKNOWN_CODON + 1
BRANCH_NEAREST, BRANCH_PLACES = 11, 72  # from the motif's last base to the acceptor

_PRIOR_SITES = 15  # the weight of other species' signals, as a number of sites
_CONTEXT_PRIOR = 40  # sites that a context needs before it counts as much as a shorter one
_WORST_LOG_ODDS = -7.0  # for one base
_BRANCH_CONSENSUS = ["ACGT", "ACGT", "CT", "T", "AG", "A", "CT"]
_BRANCH_SHARE = 0.9  # of introns that have a recognisable branch point
_BRANCH_ROUNDS = 8
_USUAL_BRANCH_PLACE, _BRANCH_SPREAD = 10, 12
_PRIOR_MOTIFS, _PRIOR_DISTANCES = 8, 5  # the weights of the consensus, as numbers of introns


def is_spliced(signal: Indices) -> Flags:
    return (signal == ACCEPTOR) | (signal == DONOR)


def exon_types(five_signal: Indices, three_signal: Indices) -> Indices:
    """As numbered in `lengths`."""
    return 2 * (five_signal == ACCEPTOR) + (three_signal == DONOR)


def count_triplets(layout: Layout, signal: int, positions: Indices) -> Floats:
    """Around the given sites, as (offsets, 64)."""
    offsets = np.arange(WIDEST)
    seen = layout.strands.codons[positions[:, None] + FIRST_OFFSETS[signal] + offsets]
    counts = np.bincount((seen + TRIPLETS * offsets).ravel(), minlength=TRIPLETS * WIDEST)
    return counts.reshape(WIDEST, TRIPLETS)[:, :UNKNOWN_CODON].astype(float)


def estimate_signals(counts: Floats, prior: Floats, background: Floats) -> tuple[Floats, Floats]:
    """Triplet frequencies and second-order log-odds, by signal and offset."""
    frequencies = smoothed(counts + _PRIOR_SITES * prior, np.ones(UNKNOWN_CODON), _CONTEXT_PRIOR)
    odds = np.maximum(log_chances(frequencies) - log_chances(background + 1), _WORST_LOG_ODDS)
    return frequencies, np.pad(odds, [(0, 0), (0, 0), (0, 1)])  # the unknown triplet scores 0


def branch_windows(layout: Layout, acceptors: Indices) -> NDArray[np.uint16]:
    """The word at each place where a branch point may be, as (acceptors, places)."""
    places = acceptors[:, None] - BRANCH_NEAREST - np.arange(BRANCH_PLACES)
    return layout.words[np.maximum(places, 0)]


def estimate_branch(windows: NDArray[np.uint16]) -> tuple[Floats, Floats]:
    """By EM from the consensus: each motif base's odds, and the chance of each distance."""
    consensus = np.array([[1 + 9 * (b in bases) for b in "ACGT"] for bases in _BRANCH_CONSENSUS])
    motif = consensus = consensus / consensus.sum(1, keepdims=True)
    composition = np.bincount(windows[windows != UNKNOWN_WORD] & 3, minlength=4) + 100.0
    composition /= composition.sum()
    places = np.arange(BRANCH_PLACES)
    usual = np.exp(-np.abs(places - _USUAL_BRANCH_PLACE) / _BRANCH_SPREAD)
    chances = usual = usual / usual.sum()
    blur = np.exp(-0.5 * ((places - places[:, None]) / (1 + places / 8)) ** 2)  # wider further out
    blur /= blur.sum(0)
    for _ in range(_BRANCH_ROUNDS):
        weights = word_odds(motif / composition)[windows] * chances * _BRANCH_SHARE
        weights /= weights.sum(1, keepdims=True) + 1 - _BRANCH_SHARE
        words = np.bincount(windows.ravel(), weights.ravel(), UNKNOWN_WORD + 1)[:-1]
        by_offset = [words.reshape(4**i, 4, -1).sum((0, 2)) for i in range(WORD_LENGTH)]
        motif = _PRIOR_MOTIFS * consensus + by_offset
        motif /= motif.sum(1, keepdims=True)
        chances = blur @ weights.sum(0) + _PRIOR_DISTANCES * usual
        chances /= chances.sum()
    return motif / composition, chances * _BRANCH_SHARE


def word_odds(motif: Floats) -> Floats:
    """Of each word, and last of the unknown word."""
    return np.append(functools.reduce(np.multiply.outer, motif), 1.0)


@inline
def window_score(layout: Layout, odds: Floats, signal: int, position: int) -> float:
    score, first = 0.0, position + FIRST_OFFSETS[signal]
    for offset in range(WIDTHS[signal]):
        score += odds[np.uint64(signal), offset, layout.strands.codons[np.uint64(first + offset)]]
    return score


@inline
def branch_score(layout: Layout, odds: Floats, chances: Floats, acceptor: int, floor: int) -> float:
    """Summed over the places of the branch point. The word at `floor` must be unknown."""
    total, last = 1 - _BRANCH_SHARE, acceptor - BRANCH_NEAREST
    for place in range(BRANCH_PLACES):
        total += chances[place] * odds[layout.words[np.uint64(max(last - place, floor))]]
    return np.log(total)
