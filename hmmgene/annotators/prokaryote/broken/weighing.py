"""The probability of each join, given how often its contig's genes are broken.

A break has one of two causes. Decay leaves stops and frameshifts, most often in short or foreign
genes. Sequencing leaves indels anywhere. Both rates differ a hundredfold between assemblies, and
that of errors even between the contigs of one, so each contig learns its own.
"""

import numpy as np

from hmmgene.compute.arrays import Floats, Indices, Weights

# Rates are breaks for each called gene, as (decay, error).
USUAL_RATE = 0.01  # the networks' log-odds hold at this rate
# How closely the odds follow a rate. Decay gathers in some genes, so it says less of the others.
RATE_WEIGHTS = np.array([0.8, 1.0])
# A contig's rates are shrunk towards those of a finished genome, as if this many genes showed them.
_PRIOR_RATES, _PRIOR_GENES = np.array([0.007, 0.001]), 150
_ROUNDS = 4
_MOST_LOG_ODDS = 30.0  # keeps the odds finite

LEAST_SCREENED = -3.0  # log-odds; below this, a join is not worth a closer look
LEAST_PROBABILITY = 0.5


def join_probabilities(log_odds: Weights, contig: Indices, counts: Floats, genes: Floats) -> Floats:
    """Expectation-maximisation over the rates.

    `log_odds` is (joins, 2), for decay and for error, and `contig` is each join's. `counts` is 1
    for each join, or 0 for a copy in a circle's flank. `genes` counts each contig's called genes.
    """
    odds_at_usual_rate = np.exp(np.minimum(log_odds.astype(np.float64), _MOST_LOG_ODDS))
    rates = np.full((len(contig), 2), USUAL_RATE)
    for _ in range(_ROUNDS):
        odds = odds_at_usual_rate * (rates / USUAL_RATE) ** RATE_WEIGHTS
        causes = odds / (1 + odds.sum(axis=1, keepdims=True))
        breaks = np.transpose([np.bincount(contig, cause * counts)[contig] for cause in causes.T])
        rates = (breaks + _PRIOR_GENES * _PRIOR_RATES) / (genes[contig, None] + _PRIOR_GENES)
    return causes.sum(axis=1)
