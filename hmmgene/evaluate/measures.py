"""Rates, overlaps and calibration. Every rate is a percentage, or None if it is 0 of 0."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.sequence.intervals import Intervals, as_intervals, covered_lengths, merge_intervals

Span = tuple[str, int, int]  # contig, start, end
Outcomes = Sequence[tuple[float | None, bool]]  # a call's probability, and whether it is right
Result = dict[str, Any]  # plain JSON values

BINS = 10


def percent(part: float, whole: float) -> float | None:
    return round(float(100 * part / whole), 2) if whole else None


def rates(*, found: int, reference: int, right: int, predicted: int) -> Result:
    """`found` of the reference's items were matched, by `right` of the predicted ones."""
    # F1 is 2RP / (R + P), multiplied out so that it is 0 and not undefined when nothing matches.
    balance = found * predicted + right * reference
    return {
        "reference": reference,
        "predicted": predicted,
        "missed": reference - found,
        "extra": predicted - right,
        "recall": percent(found, reference),
        "precision": percent(right, predicted),
        "f1": percent(2 * found * right, balance or reference + predicted),
    }


def calibration(outcomes: Mapping[str, Outcomes]) -> Result:
    """For each kind of call whose scores are all probabilities."""
    return {
        name: _reliability(*np.array(calls, float).T)
        for name, calls in outcomes.items()
        if all(p is not None and 0 <= p <= 1 for p, _ in calls) and any(p for p, _ in calls)
    }


def _reliability(stated: NDArray[np.float64], right: NDArray[np.float64]) -> Result:
    bins = np.minimum(stated * BINS, BINS - 1).astype(int)
    calls, expected, observed = (np.bincount(bins, weights) for weights in (None, stated, right))
    return {
        "calls": len(stated),
        "error": percent(np.abs(expected - observed).sum(), len(stated)),
        "brier": percent(np.square(stated - right).sum(), len(stated)),
        "bins": [
            {
                "from": index / BINS,
                "to": (index + 1) / BINS,
                "calls": int(calls[index]),
                "stated": percent(expected[index], calls[index]),
                "right": percent(observed[index], calls[index]),
            }
            for index in np.flatnonzero(calls).tolist()
        ],
    }


def covered_bases(spans: Sequence[Span], cover: Sequence[Span]) -> NDArray[np.int64]:
    """How many bases of each span lie in `cover`."""
    return covered_lengths(*_on_one_axis(spans, cover))


def base_rates(predicted: Sequence[Span], reference: Sequence[Span]) -> Result:
    """A base counts once, however many spans it lies in."""
    called, real = map(merge_intervals, _on_one_axis(predicted, reference))
    both = int(covered_lengths(called, real).sum())
    called_bases, real_bases = int(np.diff(called).sum()), int(np.diff(real).sum())
    return rates(found=both, reference=real_bases, right=both, predicted=called_bases)


def _on_one_axis(*groups: Sequence[Span]) -> list[Intervals]:
    """Contigs laid end to end, so that the time does not grow with their number."""
    reach: dict[str, int] = {}
    for contig, _, end in itertools.chain(*groups):
        if end > reach.get(contig, -1):
            reach[contig] = end
    offsets = dict(zip(reach, itertools.accumulate(reach.values(), initial=0), strict=False))
    shifted = (
        [offsets[c] + x for c, start, end in spans for x in (start, end)] for spans in groups
    )
    return [as_intervals(positions) for positions in shifted]
