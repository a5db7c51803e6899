"""The evidence that a chain of repeats is a CRISPR array.

Tandem repeats and repetitive proteins form such chains too, but their spacers are alike.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

from hmmgene.annotators.rna.candidates import Candidate
from hmmgene.annotators.rna.crispr.repeats import FEWEST_COPIES, find_chains
from hmmgene.compute.arrays import Indices
from hmmgene.sequence.dna import Bases

_TYPICAL_REPEAT, _TYPICAL_SPACER = 32, 34
_UNRELATED_IDENTITY = 0.42  # of two random spacers, at the best of the offsets that are tried


def find_arrays(bases: Bases, starts: Indices, ends: Indices) -> Iterator[Candidate]:
    """Most arrays are found once on each strand, which makes the result the same on either."""
    chains, all_copies, identities = find_chains(bases, starts, ends)
    for first, count, length, differences, open_ends in chains:
        copies = all_copies[first : first + count].tolist()
        periods = [right - left for left, right in pairwise(copies)]
        period = _median(periods)
        unevenness = sum(abs(other - period) for other in periods) / len(periods)
        # True arrays have a duplicated spacer now and then, which the median ignores.
        identity = _median(identities[first : first + count - 2].tolist())
        evidence = {
            # An array that runs off its contig is credited with a copy that lies beyond.
            "few_copies": 1 / (count - 2 + open_ends),
            "three_copies": float(count == FEWEST_COPIES and not open_ends),
            "odd_repeat_length": math.log(length / _TYPICAL_REPEAT) ** 2,
            "odd_spacer_length": math.log(max(period - length, 1) / _TYPICAL_SPACER) ** 2,
            "uneven_spacers": math.log1p(unevenness),
            "in_frame": sum(other % 3 == 0 for other in periods) / len(periods),
            "differences": differences / (count * length),
            "alike_spacers": max(identity - _UNRELATED_IDENTITY, 0),
        }
        # A base that matches is worth two bits, and one that differs costs about four.
        score = 2 * count * length - 6 * differences
        end = copies[-1] + length
        yield Candidate("crispr", "CRISPR", evidence, score, copies[0], end, repeats=tuple(copies))


def _median(values: list[float]) -> float:
    """The standard library's takes longer to import than this search takes to run."""
    ordered, middle = sorted(values), len(values) // 2
    return (ordered[middle] + ordered[~middle]) / 2
