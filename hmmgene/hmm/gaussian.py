"""Gaussian emissions."""

from collections.abc import Iterator
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.arrays import Floats
from hmmgene.engines.position.inference import for_kernel
from hmmgene.hmm import checks
from hmmgene.hmm.checks import ModelError
from hmmgene.hmm.emission import UNVISITED, Emission, Update, has_nan
from hmmgene.hmm.gaussian_kernels import add_moments, log_densities

# A state cannot shrink to a point. Its variance stops where rounding errors begin, which depends
# on its own mean and on how far that has just moved, and never on the other states.
_ROUNDING = 1e-13
_LEAST_VARIANCE = 1e-100  # for a state whose observations are all zero
_LEAST_EIGENVALUE = 1e-10  # of a matrix of correlations


class Gaussian(Emission):
    """`means` of the shape (states,) or (states, D).

    `covariances` are variances, of the shape (states,) or (states, D), or full matrices, of the
    shape (states, D, D). Single components of an observation may be missing.
    """

    family = "gaussian"
    per_state: ClassVar[tuple[str, ...]] = "means", "covariances"
    sharing = 1  # fitting gives each so many states in a row the same covariance

    def __init__(self, means: ArrayLike, covariances: ArrayLike) -> None:
        self.means = checks.numbers("means", means, 1, 2)
        self.states, self.shape = len(self.means), self.means.shape[1:]
        self._centres = self.means.reshape(self.states, -1).copy()
        size = self._centres.shape[1]
        self.covariances = spread = checks.numbers("covariances", covariances, 1, 2, 3)
        wanted = (self.states, size, size)[: spread.ndim]
        checks.require_shape("covariances", spread, wanted, "to match the means")
        self._full = spread.ndim == 3
        if self._full:
            scale = np.sqrt(abs(np.einsum("sii,sjj->sij", spread, spread)))
            is_asymmetric = abs(spread - spread.mT) > 1e-6 * scale
            checks.refuse("covariances", spread, is_asymmetric, "symmetric")
            self._matrices = (spread + spread.mT) / 2
        else:
            checks.refuse("covariances", spread, spread <= 0, "positive")
            self._matrices = spread.reshape(self.states, -1, 1) * np.eye(size)
        try:
            self._roots = np.linalg.cholesky(self._matrices)
        except np.linalg.LinAlgError:
            state = np.linalg.eigvalsh(self._matrices)[:, 0].argmin()
            raise ModelError(f"covariances[{state}] is not positive definite") from None
        self._whitening = np.ascontiguousarray(np.tril(np.linalg.inv(self._roots)))
        self._log_peaks = -np.log(np.einsum("sii->si", self._roots) * np.sqrt(2 * np.pi)).sum(1)

    def _patterns(self, x: Floats) -> Iterator[tuple[Any, NDArray[np.bool_]]]:
        """Groups of rows, each with the components that all its rows have."""
        if x.shape[1] == 1 or not has_nan(x):
            yield slice(None), np.ones(x.shape[1], np.bool_)
            return
        patterns, group = np.unique(~np.isnan(x), axis=0, return_inverse=True)
        rows = np.split(np.argsort(group, kind="stable"), np.bincount(group).cumsum()[:-1])
        yield from zip(rows, patterns, strict=True)

    def log_likelihoods(self, x: Floats) -> Floats:
        x = for_kernel(x).reshape(len(x), -1)
        logs = np.empty((len(x), self.states))
        for rows, seen in self._patterns(x):
            if isinstance(rows, slice):
                log_densities(x, self._centres, self._whitening, self._log_peaks, self._full, logs)
            else:
                marginal = Gaussian(self._centres[:, seen], self._matrices[:, seen][:, :, seen])
                logs[rows] = marginal.log_likelihoods(x[rows][:, seen])
        return logs

    def statistics(self, x: Floats, weights: Floats) -> Floats:
        """Weighted products of (1, x - mean); moments about the old mean lose no digits."""
        x = for_kernel(x).reshape(len(x), -1)
        total = np.zeros((self.states, x.shape[1] + 1, x.shape[1] + 1))
        for rows, seen in self._patterns(x):
            piece, centres, share = x[rows], self._centres, weights[rows]
            if not seen.all():
                piece, centres = piece[:, seen], centres[:, seen]
            moments = np.zeros((self.states, piece.shape[1] + 1, piece.shape[1] + 1))
            add_moments(
                for_kernel(piece), for_kernel(centres), for_kernel(share), self._full, moments
            )
            total += moments if seen.all() else self._completed(moments, seen)
        return total

    def _completed(self, moments: Floats, seen: NDArray[np.bool_]) -> Floats:
        """The expected moments of all components, by regression on those that were seen."""
        known = self._matrices[:, seen]
        regression = np.linalg.solve(known[:, :, seen], known).mT
        widen = np.pad(regression, ((0, 0), (1, 0), (1, 0)))
        widen[:, 0, 0] = 1
        complete = widen @ moments @ widen.mT
        complete[:, 1:, 1:] += moments[:, :1, :1] * (self._matrices - regression @ known)
        return np.asarray(complete)

    def _with(self, means: Floats, covariances: Floats) -> Self:
        return type(self)(means, covariances)

    def updated(self, statistics: Floats, update: Update) -> Self:
        weight = statistics[:, 0, 0]
        if not (visited := weight > UNVISITED).any():
            return self
        moments = statistics / np.maximum(weight, UNVISITED)[:, None, None]
        drift, products = moments[:, 0, 1:], moments[:, 1:, 1:]
        shift = drift * visited[:, None] * ("means" not in update.frozen)
        centres = self._centres + shift
        means = centres.reshape(self.means.shape)
        if "covariances" in update.frozen:
            return self._with(means, self.covariances)
        matrices = products - shift[:, :, None] * shift[:, None, :]
        floors = _ROUNDING * shift**2 + (_ROUNDING * centres) ** 2 + _LEAST_VARIANCE
        if self.sharing > 1:
            matrices, floors = (self._pooled(values, weight) for values in (matrices, floors))
            visited = self._pooled(visited, weight) > 0
        if self._full:
            spread = _nonsingular(matrices, floors)
        else:
            spread = np.maximum(np.einsum("sii->si", matrices), floors)
            spread = spread.mean(axis=1) if self.covariances.ndim == 1 else spread
        spread[~visited] = self.covariances[~visited]
        return self._with(means, spread)

    def _pooled(self, values: NDArray[Any], weight: Floats) -> Floats:
        """For each state, the weighted mean over those that share its covariance."""
        weights = weight.reshape(-1, self.sharing)
        shares = weights / np.maximum(weights.sum(axis=1, keepdims=True), UNVISITED)
        grouped = values.reshape(*shares.shape, *values.shape[1:])
        return np.asarray(np.einsum("gs,gs...->g...", shares, grouped).repeat(self.sharing, axis=0))

    def randomised(self, x: Floats, states: int, generator: np.random.Generator) -> Self:
        centres, variances = scattered_centres(x, states, generator)
        forms = variances.mean(), variances, np.diag(variances)
        spread = np.array([forms[self.covariances.ndim - 1]] * states)
        return self._with(centres.reshape(states, *self.shape), spread)

    def sample(self, states: NDArray[np.int64], generator: np.random.Generator) -> Floats:
        drawn = generator.standard_normal((len(states), self._centres.shape[1]))
        for state in range(self.states):
            rows = np.flatnonzero(states == state)
            drawn[rows] = self._centres[state] + drawn[rows] @ self._roots[state].T
        return drawn.reshape(len(states), *self.shape)

    def expectations(self) -> Floats:
        return self.means

    def parameter_count(self) -> int:
        free = (
            (self.covariances.size + self.means.size) // 2 if self._full else self.covariances.size
        )
        return self.means.size + free // self.sharing


class TiedGaussian(Gaussian):
    """All states share one `covariance`: a variance, D variances or a (D, D) matrix."""

    family, per_state, shared = "tied-gaussian", ("means",), ("covariance",)

    def __init__(self, means: ArrayLike, covariance: ArrayLike) -> None:
        self.covariance = checks.numbers("covariance", covariance, 0, 1, 2)
        self.sharing = len(checks.numbers("means", means, 1, 2))
        super().__init__(means, self.covariance[None].repeat(self.sharing, axis=0))

    def _with(self, means: Floats, covariances: Floats) -> Self:
        return type(self)(means, covariances[0])

    def parameter_names(self) -> tuple[str, ...]:
        return "means", "covariance"

    def updated(self, statistics: Floats, update: Update) -> Self:
        if "covariance" in update.frozen:
            update = update._replace(frozen={*update.frozen, "covariances"})
        return super().updated(statistics, update)


def _nonsingular(matrices: Floats, floors: Floats) -> Floats:
    """Covariance matrices with variances of at least `floors`, and no perfect correlation."""
    variances = np.einsum("sii->si", matrices)
    raised = np.maximum(variances, floors)
    matrices = matrices + (raised - variances)[:, :, None] * np.eye(floors.shape[1])
    units = np.sqrt(raised[:, :, None]) * np.sqrt(raised[:, None, :])
    values, vectors = np.linalg.eigh(matrices / units)
    lacking = (_LEAST_EIGENVALUE - values).clip(0)
    return np.asarray(matrices + (vectors * lacking[:, None]) @ vectors.mT * units)


def scattered_centres(
    x: Floats, count: int, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """Observations that tend to lie far apart, as k-means++ picks them, and a variance for each
    column: that of all observations about their nearest centres."""
    seen = np.ma.masked_invalid(x.reshape(len(x), -1))
    points = np.where(np.isfinite(seen.data), seen.data, seen.mean(axis=0).filled(0.0))
    overall = seen.var(axis=0).filled(0.0)
    overall[overall <= _LEAST_VARIANCE] = 1.0  # constant data has no scale of its own
    distance, nearest, chosen = np.full(len(points), 1e100), np.zeros(len(points), np.int64), []
    for _ in range(count):
        chosen.append(generator.choice(len(points), p=distance / distance.sum()))
        gaps = ((points - points[chosen[-1]]) ** 2 / overall).sum(axis=1) + _LEAST_VARIANCE
        nearest[gaps < distance] = chosen[-1]
        distance = np.minimum(distance, gaps)
    within = ((points - points[nearest]) ** 2).mean(axis=0)
    return points[chosen], np.where(within > _LEAST_VARIANCE, np.minimum(within, overall), overall)
