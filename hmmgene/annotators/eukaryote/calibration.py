"""From posteriors under the model to the chances of agreeing with an annotation.

The two differ because real genes have isoforms, which makes a doubtful exon of a sure gene
likelier than it seems, and because genomes have pseudogenes, which the model does not know.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from hmmgene.annotators.eukaryote.decoding import Call
from hmmgene.annotators.eukaryote.exon_inputs import log_odds
from hmmgene.annotators.eukaryote.model import UNCHECKED
from hmmgene.annotators.eukaryote.strands import Scores
from hmmgene.compute.arrays import Flags, Indices

_SLOPES, _CAUTION = 3, 3.0
_FEWEST_CALLS = 80
_OUTLIER = 3.0  # robust standard deviations


def _curve(odds: Scores) -> Scores:
    """The three stretches of a line with two bends, and its height."""
    stretches = (np.clip(odds, low, high) for low, high in pairwise([-np.inf, 2, 5, np.inf]))
    return np.column_stack([*stretches, np.ones(len(odds))]) - [0, 2, 5, 0]


def exon_terms(calls: Sequence[Call]) -> Scores:
    """For each exon: a curve in its log-odds, its gene's mean log-odds, and the exon count."""
    counts = np.array([len(call.exons) for call in calls], np.int64)
    own = log_odds(np.concatenate([[], *(call.chances for call in calls)]))
    gene = np.repeat(np.arange(len(calls)), counts)
    mean = np.bincount(gene, own)[gene] / counts[gene]
    return np.column_stack([_curve(own), mean - own, np.log(counts[gene] / 4)])


def gene_terms(calls: Sequence[Call]) -> Scores:
    return _curve(log_odds(np.array([call.probability for call in calls])))


def calibrated(terms: Scores, weights: Sequence[float]) -> Scores:
    return 0.5 + 0.5 * np.tanh((terms * weights).sum(1) / 2)


def fit_calibration(
    calls: Sequence[Call], exon_is_right: Flags, gene_is_right: Flags, sources: Indices
) -> tuple[tuple[float, ...], ...]:
    """Weights for exons and for transcripts.

    A stretch where far more calls fail than in the others has a hole in its annotation, and
    would make every probability too low. `sources` says which stretch each call is from.
    """
    if len(calls) < _FEWEST_CALLS:
        return UNCHECKED
    terms, (_, stretch) = exon_terms(calls), np.unique(sources, return_inverse=True)
    of_exon = np.repeat(stretch, [len(call.exons) for call in calls])
    stated = calibrated(terms, _fit_curve(terms, exon_is_right))
    failures = np.bincount(of_exon, stated - exon_is_right)
    surprise = failures / np.sqrt(np.bincount(of_exon, stated * (1 - stated)) + 1)
    usual = max(1.5 * float(np.median(np.abs(surprise))), 1)
    sound = surprise < _OUTLIER * usual
    return (
        _fit_curve(terms[sound[of_exon]], exon_is_right[sound[of_exon]]),
        _fit_curve(gene_terms(calls)[sound[stretch]], gene_is_right[sound[stretch]]),
    )


def _fit_curve(terms: Scores, right: Flags) -> tuple[float, ...]:
    """A curve that never falls: a stretch that would is made flat."""
    used = np.ones(terms.shape[1], np.bool_)
    while True:
        neutral = (used & (np.arange(len(used)) < _SLOPES)).astype(float)
        weights = _regression(terms * used, right, neutral)
        if weights[:_SLOPES].min() >= 0:
            return tuple(weights.round(4).tolist())
        used[weights[:_SLOPES].argmin()] = False


def _regression(terms: Scores, right: Flags, neutral: Scores) -> Scores:
    """Logistic, by Newton's method, and drawn a little towards leaving things alone."""
    weights = neutral / 8
    for _ in range(30):
        stated = calibrated(terms, weights.tolist())
        curvature = terms.T * (stated * (1 - stated)) @ terms + _CAUTION * np.eye(len(weights))
        slope = terms.T @ (stated - right) + _CAUTION * (weights - neutral)
        weights -= 0.5 * np.linalg.solve(curvature, slope)
    return weights
