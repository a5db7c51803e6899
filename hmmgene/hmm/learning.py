"""Expectation-maximisation, for any model that can count and update."""

import copy
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.errors import unknown
from hmmgene.hmm import checks
from hmmgene.hmm.checks import ModelError
from hmmgene.hmm.data import Batch
from hmmgene.hmm.emission import Emission, Update

Fitted = TypeVar("Fitted")

METHODS = "baum-welch", "viterbi"
_CELLS_AT_ONCE = 1 << 19


class History(NamedTuple):
    log_likelihoods: tuple[float, ...]  # before each update; of the best paths for "viterbi"
    converged: bool


class Counts(NamedTuple):
    """What one pass over the data expects."""

    log_likelihoods: Floats
    start: Floats
    transitions: Floats
    emissions: Any  # the family's statistics, or 0 if there are none
    durations: Any = None


class FitSettings(NamedTuple):
    """The checked settings of a fit."""

    iterations: int
    tolerance: float
    best_paths: bool
    pseudocounts: Mapping[str, Floats]
    frozen: frozenset[str]

    @classmethod
    def checked(
        cls,
        parts: tuple[str, ...],
        emission: Emission,
        iterations: int,
        tolerance: float = 1e-4,
        method: str = "baum-welch",
        pseudocount: Any = 0.0,
        frozen: Collection[str] = (),
    ) -> Self:
        held = frozenset([frozen] if isinstance(frozen, str) else frozen)
        if not isinstance(pseudocount, Mapping):
            pseudocount = dict.fromkeys(parts, pseudocount)
        for what, given, known in (
            ("method", {method}, METHODS),
            ("frozen parameter", held, (*parts, *emission.parameter_names())),
            ("pseudocount", set(pseudocount), parts),
        ):
            if wrong := sorted(map(str, given - set(known))):
                raise ModelError(unknown(what, wrong[0], known))
        extra = {name: checks.non_negative("pseudocount", n) for name, n in pseudocount.items()}
        steps = checks.whole_number("iterations", iterations)
        return cls(steps, float(tolerance), method == "viterbi", extra, held)

    def update(self, part: str) -> Update:
        return Update(self.pseudocounts.get(part, 0.0), self.frozen)

    def statistics(self, emission: Emission, batch: Batch, span: slice, weights: Floats) -> Any:
        if "emissions" in self.frozen:
            return 0
        return emission.observed_statistics(batch.x[span], weights)

    def path_statistics(self, emission: Emission, batch: Batch, path: Indices) -> Any:
        step, rows = _CELLS_AT_ONCE // emission.states + 1, np.eye(emission.states)
        spans = (slice(first, first + step) for first in range(0, len(path), step))
        return sum(
            self.statistics(emission, batch, at, rows.take(path[at], axis=0)) for at in spans
        )


def until_converged(
    model: Fitted, step: Callable[[Fitted], tuple[float, Fitted]], settings: FitSettings
) -> Fitted:
    """Repeat a step that gives a model's score and its successor."""
    history: list[float] = []
    converged = False
    while len(history) < settings.iterations and not converged:
        score, model = step(model)
        converged = bool(history) and abs(score - history[-1]) < settings.tolerance
        history.append(score)
    fitted: Any = copy.copy(model)
    fitted.history = History(tuple(history), converged)
    return fitted


def path_moves(states: Indices, offsets: Indices, count: int) -> tuple[Floats, Floats]:
    """How often paths, laid end to end, start in each state and make each transition."""
    firsts = offsets[:-1][np.diff(offsets) > 0]
    pairs = states[:-1] * count + states[1:]
    pairs[firsts[1:] - 1] = count * count
    moves = np.bincount(pairs, minlength=count * count + 1)[:-1].reshape(count, count)
    return np.bincount(states[firsts], minlength=count).astype(float), moves.astype(float)
