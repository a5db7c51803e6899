"""Gaussian emissions, and mixtures of them."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.arrays import Floats
from hmmgene.engines.position.inference import for_kernel
from hmmgene.hmm import checks
from hmmgene.hmm.checks import ModelError
from hmmgene.hmm.contexts import draw_symbols
from hmmgene.hmm.emission import UNVISITED, Emission, Update
from hmmgene.hmm.gaussian_kernels import add_moments, log_densities

_VARIANCE_FLOOR = 1e-10  # as a share of the data's variance: a state cannot shrink to a point


class Gaussian(Emission):
    """`means` of the shape (states,) or (states, D).

    `covariances` are variances, of the shape (states,) or (states, D), or full matrices, of the
    shape (states, D, D). Single components of an observation may be missing.
    """

    family, per_state = "gaussian", ("means", "covariances")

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
            crooked = abs(spread - spread.mT) > 1e-6 * scale
            checks.refuse("covariances", spread, crooked, "symmetric")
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
        if x.shape[1] == 1 or not (missing := np.isnan(x)).any():
            yield slice(None), np.ones(x.shape[1], np.bool_)
            return
        patterns, group = np.unique(~missing, axis=0, return_inverse=True)
        rows = np.split(np.argsort(group, kind="stable"), np.bincount(group).cumsum()[:-1])
        yield from zip(rows, patterns, strict=True)

    def log_likelihoods(self, x: Floats) -> Floats:
        x = for_kernel(x).reshape(len(x), -1)
        logs = np.empty((len(x), self.states))
        for rows, seen in self._patterns(x):
            if isinstance(rows, slice):
                log_densities(x, self._centres, self._whitening, self._log_peaks, logs)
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
        slopes = np.linalg.solve(known[:, :, seen], known).mT
        widen = np.pad(slopes, ((0, 0), (1, 0), (1, 0)))
        widen[:, 0, 0] = 1
        complete = widen @ moments @ widen.mT
        complete[:, 1:, 1:] += moments[:, :1, :1] * (self._matrices - slopes @ known)
        return np.asarray(complete)

    def updated(self, statistics: Floats, update: Update) -> Self:
        weight = statistics[:, 0, 0]
        if not (visited := weight > UNVISITED).any():
            return self
        moments = statistics / np.maximum(weight, UNVISITED)[:, None, None]
        drift, products = moments[:, 0, 1:], moments[:, 1:, 1:]
        shift = drift * visited[:, None] * ("means" not in update.frozen)
        means = (self._centres + shift).reshape(self.means.shape)
        if "covariances" in update.frozen:
            return type(self)(means, self.covariances)
        matrices = products - shift[:, :, None] * shift[:, None, :]
        variances, centres = np.einsum("sii->si", matrices), self._centres + shift
        overall = np.average(centres, 0, weight)
        floor = _VARIANCE_FLOOR * _usable(
            np.average(variances + (centres - overall) ** 2, 0, weight)
        )
        if self._full:
            units = np.sqrt(np.outer(floor, floor))
            values, vectors = np.linalg.eigh(matrices / units)
            least = np.maximum(1.0, 1e-12 * values[:, -1:])
            spread = matrices + (vectors * (least - values).clip(0)[:, None]) @ vectors.mT * units
        else:
            spread = np.maximum(variances, floor)
            spread = spread.mean(axis=1) if self.covariances.ndim == 1 else spread
        spread[~visited] = self.covariances[~visited]
        return type(self)(means, spread)

    def randomised(self, x: Floats, states: int, generator: np.random.Generator) -> Self:
        centres, variances = scattered_centres(x, states, generator)
        forms = variances.mean(), variances, np.diag(variances)
        spread = np.array([forms[self.covariances.ndim - 1]] * states)
        return type(self)(centres.reshape(states, *self.shape), spread)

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
        return self.means.size + free


class GaussianMixture(Emission):
    """`weights[state, component]`; the rest as for `Gaussian`, with the component as axis 1."""

    family, per_state = "gaussian-mixture", ("weights", "means", "covariances")

    def __init__(self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike) -> None:
        self.weights = checks.distributions("weights", weights, 2)
        self.means = checks.numbers("means", means, 2, 3)
        self.covariances = checks.numbers("covariances", covariances, 2, 3, 4)
        flat = []
        for name, array in ("means", self.means), ("covariances", self.covariances):
            rest = array.shape[2:]
            checks.require_shape(name, array, self.weights.shape + rest, "to match the weights")
            flat.append(array.reshape(-1, *rest))
        self._components = Gaussian(*flat)
        self.states, self.shape = len(self.weights), self._components.shape

    def _with(self, weights: Floats, components: Gaussian) -> Self:
        arrays = components.means, components.covariances
        return type(self)(weights, *(a.reshape(weights.shape + a.shape[1:]) for a in arrays))

    def _shares(self, x: Floats) -> tuple[Floats, Floats]:
        """Each component's share of its state's density, and that density's logarithm."""
        logs = self._components.log_likelihoods(x).reshape(len(x), *self.weights.shape)
        logs = np.ascontiguousarray((logs + checks.logarithm(self.weights)).transpose(2, 0, 1))
        top = logs.max(axis=0).clip(-1e300)
        shares = np.exp(logs - top)
        total = shares.sum(axis=0)
        return shares / np.maximum(total, 1.0), top + checks.logarithm(total)

    def log_likelihoods(self, x: Floats) -> Floats:
        return self._shares(x)[1]

    def statistics(self, x: Floats, weights: Floats) -> Floats:
        shares = (self._shares(x)[0] * weights).transpose(1, 2, 0)
        return self._components.statistics(x, shares.reshape(len(x), -1))

    def updated(self, statistics: Floats, update: Update) -> Self:
        counts = statistics[:, 0, 0].reshape(self.weights.shape)
        weights = update.probabilities("weights", counts, self.weights)
        return self._with(weights, self._components.updated(statistics, update))

    def randomised(self, x: Floats, states: int, generator: np.random.Generator) -> Self:
        size = self.weights.shape[1]
        components = self._components.randomised(x, states * size, generator)
        return self._with(np.full((states, size), 1 / size), components)

    def sample(self, states: NDArray[np.int64], generator: np.random.Generator) -> Floats:
        chosen = draw_symbols([self.weights[:, None]], states, generator)
        return self._components.sample(states * self.weights.shape[1] + chosen, generator)

    def expectations(self) -> Floats:
        return np.asarray(np.einsum("sc,sc...->s...", self.weights, self.means))

    def parameter_count(self) -> int:
        return self._components.parameter_count() + self.weights.size - self.states


def _usable(variances: Floats) -> Floats:
    """Constant data has no scale of its own."""
    return np.where(variances > 1e-200, variances, 1.0)


def scattered_centres(
    x: Floats, count: int, generator: np.random.Generator
) -> tuple[Floats, Floats]:
    """Observations that tend to lie far apart, as k-means++ picks them, and the data's variance."""
    seen = np.ma.masked_invalid(x.reshape(len(x), -1))
    points = np.where(np.isfinite(seen.data), seen.data, seen.mean(axis=0).filled(0.0))
    variances = _usable(seen.var(axis=0).filled(0.0))
    distance, chosen = np.full(len(points), 1e100), []
    for _ in range(count):
        chosen.append(generator.choice(len(points), p=distance / distance.sum()))
        gaps = ((points - points[chosen[-1]]) ** 2 / variances).sum(axis=1)
        distance = np.minimum(distance, gaps + 1e-12)
    return points[chosen], variances
