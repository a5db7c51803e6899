"""Clustering whole sequences with a mixture of HMMs, after Smyth (1997)."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.hmm import checks, learning
from hmmgene.hmm.checks import ImpossibleSequenceError, ModelError, Seed
from hmmgene.hmm.data import Batch
from hmmgene.hmm.learning import FitSettings, History
from hmmgene.hmm.model import HMM

_PROTOTYPES = 64  # sequences that get a model of their own; more would cost their square
_SEEDING_ITERATIONS, _SEEDING_RESTARTS = 20, 3


class HMMMixture:
    """Each sequence comes whole from one of `models`, which is chosen by `weights`."""

    history: History | None = None

    def __init__(self, weights: ArrayLike, models: Iterable[HMM]) -> None:
        self.weights, self.models = checks.distributions("weights", weights, 1), tuple(models)
        checks.require_shape("weights", self.weights, (len(self.models),), "to match the models")
        emissions = [model.emission for model in self.models]
        if len({(type(e), e.shape, e.memory, getattr(e, "symbols", 0)) for e in emissions}) > 1:
            raise ModelError("the models of a mixture need the same family, symbols and order")

    @classmethod
    def cluster(
        cls,
        template: HMM,
        sequences: Iterable[Any],
        clusters: int,
        iterations: int = 100,
        *,
        pseudocount: float = 0.01,
        seed: Seed = 0,
        threads: int | None = None,
    ) -> Self:
        """Find clusters, each with a model of the template's size, family and zeros.

        Sequences get a model each, and are grouped by how well they fit each other's. The
        groups' models then start a fit of the whole mixture.
        """
        listed = list(sequences)
        if threads is not None:
            template = template.replace(threads=threads)
        filled = [x for x in listed if len(x)]
        if checks.whole_number("clusters", clusters, 1) > len(filled):
            raise ModelError(f"{len(filled)} sequences cannot make {clusters} clusters")
        size = min(len(filled), max(_PROTOTYPES, 4 * clusters))
        chosen = [filled[i] for i in np.random.default_rng(seed).permutation(len(filled))[:size]]

        # One sequence is too little to find the states in, so all start from a common fit.
        settings: Any = {"iterations": _SEEDING_ITERATIONS, "pseudocount": max(pseudocount, 0.5)}
        common = template.fit(chosen, restarts=_SEEDING_RESTARTS, seed=seed, **settings)

        def fit(group: list[Any]) -> HMM:
            return common.fit(group, **settings)

        fits = np.array([fit([x]).log_likelihoods(chosen, allow_impossible=True) for x in chosen])
        loss = ((fits.diagonal() - fits) / list(map(len, chosen))).clip(0, 1e100)
        groups = _merge_nearest(np.log1p(loss + loss.T), clusters)
        first = cls([len(g) / size for g in groups], [fit([chosen[i] for i in g]) for g in groups])
        return first.fit(listed, iterations, pseudocount=pseudocount)

    def _batch(self, sequences: Iterable[Any], threads: int | None) -> Batch:
        return Batch.of(self.models[0].emission, sequences, threads)

    def _weigh(self, batch: Batch) -> tuple[Floats, Floats]:
        """Each sequence's log-likelihood, and its memberships."""
        joint = np.array([model.score_batch(batch) for model in self.models]).T
        joint += checks.logarithm(self.weights)
        totals = np.logaddexp.reduce(joint, axis=1)
        if totals.min() == -np.inf:
            raise ImpossibleSequenceError(
                f"sequence {totals.argmin()} is impossible in any cluster"
            )
        return totals, np.exp(joint - totals[:, None])

    def log_likelihoods(self, sequences: Sequence[Any], *, threads: int | None = None) -> Floats:
        return self._weigh(self._batch(sequences, threads))[0]

    def memberships(self, sequences: Sequence[Any], *, threads: int | None = None) -> Floats:
        """(sequences, clusters): the probability that each sequence is from each model."""
        return self._weigh(self._batch(sequences, threads))[1]

    def assign(self, sequences: Sequence[Any], *, threads: int | None = None) -> Indices:
        return np.asarray(self.memberships(sequences, threads=threads).argmax(axis=1))

    def fit(
        self,
        sequences: Iterable[Any],
        iterations: int = 100,
        *,
        threads: int | None = None,
        **options: Any,
    ) -> Self:
        """Baum-Welch on the mixture, with `tolerance`, `pseudocount` and `frozen` as for an HMM."""
        batch = self._batch(sequences, threads)
        settings = FitSettings.checked(
            HMM.parts, self.models[0].emission, iterations, method="baum-welch", **options
        )

        def step(mixture: Self) -> tuple[float, Self]:
            totals, shares = mixture._weigh(batch)
            models = (
                model.updated(model.count_batch(replace(batch, weights=share), settings), settings)
                for model, share in zip(mixture.models, shares.T, strict=True)
            )
            return float(totals.sum()), type(self)(shares.mean(axis=0), models)

        return learning.until_converged(self, step, settings)


def _merge_nearest(distances: Floats, clusters: int) -> list[list[int]]:
    """Agglomerative clustering by Ward's rule, which does not spend clusters on outliers."""
    groups = {index: [index] for index in range(len(distances))}
    costs, sizes = distances + np.diag(np.full(len(groups), np.inf)), np.ones(len(groups))
    while len(groups) > clusters:
        kept, gone = divmod(int(costs.argmin()), len(costs))
        merged = (sizes + sizes[kept]) * costs[kept] + (sizes + sizes[gone]) * costs[gone]
        merged -= sizes * costs[kept, gone]
        sizes[kept] += sizes[gone]
        costs[kept] = costs[:, kept] = merged / (sizes + sizes[kept])
        costs[gone] = costs[:, gone] = np.inf
        groups[kept] += groups.pop(gone)
    return list(groups.values())
