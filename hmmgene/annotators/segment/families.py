"""Choosing the emission for a track, and its first parameters."""

import numpy as np

from hmmgene.annotators.segment.measurements import Survey
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.hmm import BetaBinomial, Emission, Gaussian, Independent, NegativeBinomial, Update
from hmmgene.hmm.data import Batch
from hmmgene.hmm.emission import FAMILIES
from hmmgene.hmm.gaussian import scattered_centres

_MANY_ZEROS = 0.01  # a Gaussian state would shrink onto so many equal values
_UNIT_QUANTILE = 0.01  # the smallest values of scaled coverage are those of one read
_SMOOTHING = 5  # steps on either side, so that clusters are of regions and not of single sites
_OUTLIERS = 0.001  # the share at either end that must not get a cluster of its own
_POINTS, _TRIES, _ROUNDS = 20_000, 4, 15  # of k-means
_STRAY_WEIGHT = 1e-3  # of other clusters' steps, so that no state begins as a single point


def choose_family(survey: Survey, values: Floats) -> tuple[Emission, tuple[float, ...] | None]:
    """An emission of one state for a track's (rows, columns) values, and the columns' units."""
    if survey.is_methylation or survey.has_levels:
        return BetaBinomial([0.5], [0.1]), None
    families, units = zip(*map(_family_of_column, values.T), strict=True)
    emission = families[0] if len(families) == 1 else Independent(families)
    return emission, units if set(units) != {1} else None


def _family_of_column(column: Floats) -> tuple[Emission, float]:
    known = column[~np.isnan(column)]
    counts = NegativeBinomial([1.0], [1.0])
    if len(known) and known.min() >= 0:
        if (known == np.floor(known)).all():
            return counts, 1.0
        if (known == 0).mean() >= _MANY_ZEROS:
            unit = np.quantile(known[known > 0], _UNIT_QUANTILE, method="lower")
            # A unit of exactly 1 would demand whole numbers, and one too small overflows them.
            return counts, float(np.nextafter(1, 0) if unit == 1 else max(unit, known.max() / 1e9))
    return Gaussian([0.0], [1.0]), 1.0


def first_emission(
    like: Emission, batch: Batch, values: Floats, states: int, generator: np.random.Generator
) -> Emission:
    """Each state is fitted to one k-means cluster of the smoothed observations, `values`."""
    chosen = np.sort(generator.choice(len(values), min(len(values), _POINTS), replace=False))
    clusters = _k_means(_smoothed(like, values, chosen), states, generator)
    weights = np.eye(states)[clusters] + _STRAY_WEIGHT
    drawn = like.randomised(batch.sample(like, generator), states, generator)
    return drawn.updated(drawn.observed_statistics(batch.x[chosen], weights), Update())


def _smoothed(like: Emission, values: Floats, chosen: Indices) -> Floats:
    """The local mean around each chosen step, on a scale on which noise is about even."""
    reach = np.arange(-_SMOOTHING, _SMOOTHING + 1)
    windows = np.ma.masked_invalid(values.take(chosen[:, None] + reach, axis=0, mode="clip"))
    means = windows.mean(axis=1)
    if isinstance(like, BetaBinomial):
        means = means[:, :1] / means[:, 1:]
    points = np.where(np.ma.getmaskarray(means), means.mean(axis=0).filled(0.0), means.data)
    for column, family in enumerate(like.tracks if isinstance(like, Independent) else [like]):
        if isinstance(family, NegativeBinomial):
            points[:, column] = np.log1p(points[:, column])
    points = points.clip(*np.quantile(points, [_OUTLIERS, 1 - _OUTLIERS], axis=0))
    spread = points.std(axis=0)
    return np.asarray((points - points.mean(axis=0)) / np.where(spread > 0, spread, 1.0))


def _k_means(points: Floats, count: int, generator: np.random.Generator) -> Indices:
    """Each point's cluster, from the best of a few starts."""
    tries = []
    for _ in range(_TRIES):
        centres = scattered_centres(points, count, generator)[0]
        for _ in range(_ROUNDS):
            costs = (centres**2).sum(axis=1) - 2 * np.einsum("pd,cd->pc", points, centres)
            nearest = costs.argmin(axis=1)
            sizes = np.bincount(nearest, minlength=count)[:, None]
            sums = np.column_stack([np.bincount(nearest, column, count) for column in points.T])
            centres = np.where(sizes > 0, sums / np.maximum(sizes, 1), centres)
        tries.append((costs.min(axis=1).sum(), nearest))
    return np.asarray(min(tries, key=lambda each: each[0])[1])


def in_order_of_means(emission: Emission) -> tuple[Emission, Indices]:
    """The emission with its states sorted by the mean of the first column, and their old places."""
    order = np.argsort(emission.expectations().reshape(emission.states, -1)[:, 0], kind="stable")

    def reordered(family: Emission) -> Emission:
        kind = FAMILIES[str(family.family)]
        return kind(**{key: getattr(family, key)[order] for key in family.per_state})

    if isinstance(emission, Independent):
        return Independent(map(reordered, emission.tracks)), order
    return reordered(emission), order
