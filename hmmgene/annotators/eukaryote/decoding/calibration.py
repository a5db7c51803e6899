"""From posteriors under the model to the chances of agreeing with an annotation.

The two differ because real genes have isoforms, which makes a doubtful exon of a sure gene
likelier than it seems, and because genomes have pseudogenes, which the model does not know.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.eukaryote.decoding.calls import Call
from hmmgene.annotators.eukaryote.decoding.posteriors import log_odds
from hmmgene.compute.arrays import Flags, Floats, Indices
from hmmgene.compute.networks import logistic

_BENDS = 2.0, 5.0  # log-odds at which the curve may change its slope
_SLOPES = len(_BENDS) + 1
GENE_TERMS = "low_slope", "middle_slope", "high_slope", "height"
EXON_TERMS = *GENE_TERMS, "gene_above_exon", "log_exon_count"
_USUAL_EXON_COUNT = 4

_PRIOR_WEIGHT = 10.0  # how hard the weights are drawn towards the earlier calibration
_NEWTON_STEPS, _STEP_SHARE = 30, 0.5  # whole steps can overshoot
_OUTLIER = 3.0  # robust standard deviations
_MEDIAN_TO_DEVIATION = 1.5


class Calibration(NamedTuple):
    """The weights of two logistic regressions."""

    exons: tuple[float, ...] = (1, 1, 1, 0, 0, 0)
    genes: tuple[float, ...] = (1, 1, 1, 0)

    def exon_probabilities(self, calls: Sequence[Call]) -> list[Floats]:
        """For each call, that both ends of each of its exons are right."""
        ends = np.cumsum([len(call.exons) for call in calls], dtype=np.int64)
        return np.split(_stated(_exon_terms(calls), self.exons), ends)[:-1]

    def gene_probabilities(self, calls: Sequence[Call]) -> Floats:
        """That every exon of each call is right."""
        return _stated(_gene_terms(calls), self.genes)


def _curve(odds: Floats) -> Floats:
    """The three stretches of a line with two bends, and its height."""
    stretches = (np.clip(odds, low, high) for low, high in pairwise([-np.inf, *_BENDS, np.inf]))
    return np.column_stack([*stretches, np.ones(len(odds))]) - [0, *_BENDS, 0]


def _exon_terms(calls: Sequence[Call]) -> Floats:
    counts = np.array([len(call.exons) for call in calls], np.int64)
    own = log_odds(np.concatenate([[], *(call.chances for call in calls)]))
    gene = np.repeat(np.arange(len(calls)), counts)
    mean = np.bincount(gene, own)[gene] / counts[gene]
    return np.column_stack([_curve(own), mean - own, np.log(counts[gene] / _USUAL_EXON_COUNT)])


def _gene_terms(calls: Sequence[Call]) -> Floats:
    return _curve(log_odds(np.array([call.probability for call in calls])))


def _stated(terms: Floats, weights: Sequence[float]) -> Floats:
    return logistic((terms * weights).sum(1)).astype(np.float64)


def fit_calibration(
    calls: Sequence[Call],
    exon_is_right: Flags,
    gene_is_right: Flags,
    sources: Indices,
    earlier: Calibration,
) -> Calibration:
    """`sources` says which stretch each call is from. Few calls leave it close to `earlier`.

    A stretch where far more calls fail than in the others has a hole in its annotation, and
    would make every probability too low.
    """
    if not calls:
        return earlier
    terms, (_, stretch) = _exon_terms(calls), np.unique(sources, return_inverse=True)
    of_exon = np.repeat(stretch, [len(call.exons) for call in calls])
    stated = _stated(terms, _fit_curve(terms, exon_is_right, earlier.exons))
    failures = np.bincount(of_exon, stated - exon_is_right)
    surprise = failures / np.sqrt(np.bincount(of_exon, stated * (1 - stated)) + 1)
    deviation = max(_MEDIAN_TO_DEVIATION * float(np.median(np.abs(surprise))), 1)
    is_sound = surprise < _OUTLIER * deviation
    exons, genes = is_sound[of_exon], is_sound[stretch]
    return Calibration(
        _fit_curve(terms[exons], exon_is_right[exons], earlier.exons),
        _fit_curve(_gene_terms(calls)[genes], gene_is_right[genes], earlier.genes),
    )


def _fit_curve(terms: Floats, right: Flags, earlier: Sequence[float]) -> tuple[float, ...]:
    """A curve that never falls: a stretch that would is made flat."""
    used = np.ones(terms.shape[1], np.bool_)
    while True:
        weights = _regression(terms * used, right, used * np.array(earlier))
        if weights[:_SLOPES].min() >= 0:
            return tuple(weights.round(4).tolist())
        used[weights[:_SLOPES].argmin()] = False


def _regression(terms: Floats, right: Flags, prior: Floats) -> Floats:
    """Logistic, by Newton's method."""
    weights = np.zeros(len(prior))
    for _ in range(_NEWTON_STEPS):
        stated = _stated(terms, weights.tolist())
        curvature = terms.T * (stated * (1 - stated)) @ terms + _PRIOR_WEIGHT * np.eye(len(prior))
        gradient = terms.T @ (stated - right) + _PRIOR_WEIGHT * (weights - prior)
        weights -= _STEP_SHARE * np.linalg.solve(curvature, gradient)
    return weights
