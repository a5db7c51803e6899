"""Position-specific models of start and stop codons, splice sites and branch points."""

import functools

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.eukaryote.content import log_chances, smoothed
from hmmgene.annotators.eukaryote.strands import UNKNOWN_WORD, WORD_LENGTH, Scores, Strands
from hmmgene.compute.arrays import Indices
from hmmgene.compute.jit import inline, reducing_kernel
from hmmgene.sequence.genetic_codes import CODONS, UNKNOWN_CODON

# A signal's position is the boundary of its exon. The first two are an exon's 5' end.
START, ACCEPTOR, DONOR, STOP = range(4)
FIRST_OFFSETS = np.array([-15, -25, -3, -3])
WIDTHS = np.array([21, 28, 24, 9])
WIDEST = int(WIDTHS.max())
BRANCH_NEAREST, BRANCH_PLACES = 11, 72  # from the motif's last base to the acceptor
EDGE_SCORE = 6.0  # of an exon that runs off its contig; about that of a usual splice site
WEAKEST = -1.5  # log-odds that a candidate needs; under 1% of real signals score less

_ATG = CODONS.index("ATG")
_AG, _GT, _GC = (CODONS.index("A" + pair) for pair in ("AG", "GT", "GC"))
_BRANCH_CONSENSUS = ["ACGT", "ACGT", "CT", "T", "AG", "A", "CT"]
_BRANCH_SHARE = 0.9  # of introns that have a recognisable branch point


def count_triplets(strands: Strands, signal: int, positions: Indices) -> Scores:
    offsets = np.arange(WIDEST)
    seen = strands.codons[positions[:, None] + FIRST_OFFSETS[signal] + offsets] + 65 * offsets
    return (
        np.bincount(seen.ravel(), minlength=65 * WIDEST).reshape(WIDEST, 65)[:, :64].astype(float)
    )


def estimate_signals(counts: Scores, shared: Scores, background: Scores) -> tuple[Scores, Scores]:
    """Triplet frequencies and second-order log-odds, by signal and offset."""
    frequencies = smoothed(counts + 15 * shared, np.ones(64), 40)
    odds = log_chances(frequencies) - log_chances(background + 1)
    return frequencies, np.pad(np.maximum(odds, -7), [(0, 0), (0, 0), (0, 1)])


def branch_windows(strands: Strands, acceptors: Indices) -> NDArray[np.uint16]:
    places = acceptors[:, None] - BRANCH_NEAREST - np.arange(BRANCH_PLACES)
    return strands.words[np.maximum(places, 0)]


def estimate_branch(windows: NDArray[np.uint16]) -> tuple[Scores, Scores]:
    """By EM from the consensus: each motif base's odds, and the chance of each distance."""
    consensus = np.array([[1 + 9 * (b in bases) for b in "ACGT"] for bases in _BRANCH_CONSENSUS])
    motif = consensus = consensus / consensus.sum(1, keepdims=True)
    composition = np.bincount(windows[windows != UNKNOWN_WORD] & 3, minlength=4) + 100.0
    composition /= composition.sum()
    places = np.arange(BRANCH_PLACES)
    chances = usual = np.exp(-np.abs(places - 10) / 12) / np.exp(-np.abs(places - 10) / 12).sum()
    blur = np.exp(-0.5 * ((places - places[:, None]) / (1 + places / 8)) ** 2)
    for _ in range(8):
        weights = word_odds(motif / composition)[windows] * chances * _BRANCH_SHARE
        weights /= weights.sum(1, keepdims=True) + 1 - _BRANCH_SHARE
        words = np.bincount(windows.ravel(), weights.ravel(), UNKNOWN_WORD + 1)[:-1]
        motif = 8 * consensus + [words.reshape(4**i, 4, -1).sum((0, 2)) for i in range(WORD_LENGTH)]
        motif /= motif.sum(1, keepdims=True)
        chances = blur / blur.sum(0) @ weights.sum(0) + 5 * usual
        chances /= chances.sum()
    return motif / composition, chances * _BRANCH_SHARE


def word_odds(motif: Scores) -> Scores:
    return np.append(functools.reduce(np.multiply.outer, motif), 1.0)


@inline
def _window_score(strands: Strands, odds: Scores, signal: int, position: int) -> float:
    score, first = 0.0, position + FIRST_OFFSETS[signal]
    for offset in range(WIDTHS[signal]):
        score += odds[signal, offset, strands.codons[np.uint64(first + offset)]]
    return score


@inline
def _branch_score(strands: Strands, odds: Scores, chances: Scores, last: int, floor: int) -> float:
    total = 1 - _BRANCH_SHARE
    for place in range(BRANCH_PLACES):
        total += chances[place] * odds[strands.words[np.uint64(max(last - place, floor))]]
    return np.log(total)


@reducing_kernel
def find_signals(
    strands: Strands,
    is_stop: NDArray[np.bool_],
    odds: Scores,
    branch_odds: Scores,
    branch_chances: Scores,
    hinted: NDArray[np.uint8],
    positions: Indices,
    signals: Indices,
    scores: Scores,
) -> int:
    """Every stop codon and every other plausible signal, in order, and their number.

    Each window begins with an acceptor and ends with a donor, for exons that run off it.
    `hinted` has bit 1 << signal set at splice sites that are kept however weak they are.
    """
    count, codons = 0, strands.codons
    for piece in range(len(strands.starts)):
        start, end = strands.starts[piece], strands.ends[piece]
        for at in range(start, end + 1):
            before, after = codons[np.uint64(at - 1)], codons[np.uint64(at + 2)]
            present = (after == _ATG) << START | is_stop[before] << STOP | hinted[np.uint64(at)]
            present |= ((before % 16 == _AG) | (at == start)) << ACCEPTOR
            splices = ((after // 4 == _GT) | (after // 4 == _GC)) & (after != UNKNOWN_CODON)
            present |= (splices | (at == end)) << DONOR
            if not present:
                continue
            for signal in range(4):
                if not present >> signal & 1:
                    continue
                score = _window_score(strands, odds, signal, at)
                if signal == ACCEPTOR and score > WEAKEST - 4:
                    last = at - BRANCH_NEAREST
                    score += _branch_score(strands, branch_odds, branch_chances, last, start - 1)
                if (signal == ACCEPTOR and at == start) or (signal == DONOR and at == end):
                    score = EDGE_SCORE
                elif hinted[at] >> signal & 1:
                    score = max(score, 0.0)
                if score > WEAKEST or signal == STOP:
                    positions[count], signals[count], scores[count] = at, signal, score
                    count += 1
    return count
