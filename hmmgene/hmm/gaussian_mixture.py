"""Mixtures of Gaussians in each state."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.hmm import checks
from hmmgene.hmm.contexts import draw_symbols
from hmmgene.hmm.emission import Emission, Update
from hmmgene.hmm.gaussian import Gaussian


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

    def sample(self, states: Indices, generator: np.random.Generator) -> Floats:
        chosen = draw_symbols([self.weights[:, None]], states, generator)
        return self._components.sample(states * self.weights.shape[1] + chosen, generator)

    def expectations(self) -> Floats:
        return np.asarray(np.einsum("sc,sc...->s...", self.weights, self.means))

    def parameter_count(self) -> int:
        return self._components.parameter_count() + self.weights.size - self.states


class TiedGaussianMixture(GaussianMixture):
    """The components of a state share its `covariances`, which thus lack the component's axis."""

    family = "tied-gaussian-mixture"

    def __init__(self, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike) -> None:
        components = checks.distributions("weights", weights, 2).shape[1]
        tied = checks.numbers("covariances", covariances, 1, 2, 3)
        super().__init__(weights, means, tied[:, None].repeat(components, axis=1))
        self.covariances, self._components.sharing = tied, components

    def _with(self, weights: Floats, components: Gaussian) -> Self:
        means = components.means.reshape(weights.shape + components.shape)
        return type(self)(weights, means, components.covariances[:: weights.shape[1]])
