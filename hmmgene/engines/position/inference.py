"""The per-position engine: exact forward-backward and Viterbi for long or many sequences.

Sequence i is the positions from `offsets[i]` up to `offsets[i + 1]`. One without a possible
path has the log-likelihood -inf, and its other results are finite but mean nothing.
Evidence is asked for piece by piece, on several threads and at times more than once.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from hmmgene.compute.arrays import Floats
from hmmgene.engines.position.chunks import CHUNK
from hmmgene.engines.position.model import Chain, Computed, Evidence, Lookup, Where, for_kernel
from hmmgene.engines.position.rings import Best, Logs, Scaled, to_logs
from hmmgene.engines.position.run import Run, Underflow

__all__ = ["Chain", "Computed", "Evidence", "Lookup", "Trellis", "Where", "for_kernel"]

Result = TypeVar("Result")
Summarise = Callable[[slice, Floats], Any]

_WORTH_CUTTING = 1_500_000  # steps times pairs of states
# Holding states at this lag adds at least 1e5 times as much to a likelihood as the usual lag
# does. If the two still agree, neither has added anything that matters.
_SHORT_LAG = 1e-55
_AGREEMENT: dict[str, Any] = {"atol": 1e-6, "rtol": 1e-12}


class Posterior(NamedTuple):
    log_likelihoods: Floats  # for each sequence
    probability: Floats  # (positions, states)


class Summary(NamedTuple):
    log_likelihoods: Floats
    result: Any
    start_counts: Floats  # expected, like the transition counts; zeros unless asked for
    transition_counts: Floats


class Path(NamedTuple):
    states: NDArray[Any]
    scores: Floats  # for each sequence


class Stream:
    """Posteriors that are worked out piece by piece, when they are asked for."""

    def __init__(self, run: Run, convert: Callable[[Floats], Floats] = np.asarray) -> None:
        self._run, self._convert, self.log_likelihoods = run, convert, run.totals()

    def converted(self, convert: Callable[[Floats], Floats]) -> "Stream":
        return Stream(self._run, convert)

    def map(self, summarise: Callable[[slice, Floats], Result]) -> Iterator[Result]:
        """What `summarise(span, posterior)` makes of each piece, lazily and in order."""
        run, convert = self._run, self._convert
        return run.pieces(lambda span, piece, _: summarise(span, convert(run.probabilities(piece))))


class Trellis:
    """A chain of states together with the evidence of some sequences.

    A sequence gives the same bits in any company, unless one of them needs logarithms or
    `alone` is set. That cuts a single short sequence too, where the lanes gain by it.
    """

    def __init__(
        self,
        chain: Chain,
        evidence: Evidence,
        offsets: ArrayLike,
        threads: int = 1,
        alone: bool = False,
    ) -> None:
        bounds = np.array(offsets, np.int64)
        whole = min(max(_WORTH_CUTTING // chain.states**2, CHUNK // 8), CHUNK) if alone else CHUNK
        self._inputs = chain, evidence, bounds, threads, whole
        self._shape = int(bounds[-1]), chain.states

    def _summing(self, task: Callable[[Run], Result], *, may_hold: bool = True) -> Result:
        """States that fall 80 orders of magnitude behind may yet matter, and need logarithms.

        Smoothing finds out whether they do. A task that only looks back cannot, so it either
        checks in its own way or `may_hold` no state.
        """
        with suppress(Underflow):
            result = task(run := Run(Scaled(), *self._inputs))
            if may_hold or not run.has_held:
                return result
        return task(Run(Logs(), *self._inputs))

    def log_likelihoods(self) -> Floats:
        def task(run: Run) -> Floats:
            totals = run.settle(backward=False).totals()
            if run.has_held:
                check = Run(Scaled(lag=_SHORT_LAG), *self._inputs).settle(backward=False)
                if not np.allclose(check.totals(), totals, **_AGREEMENT):
                    raise Underflow
            return totals

        return self._summing(task)

    def final(self) -> tuple[Floats, Floats]:
        """The log-likelihoods, and the last row of `filter(logs=True)`."""
        run = self._summing(lambda run: run.settle(backward=False), may_hold=False)
        return run.totals(), run.final()

    def filter(self, *, logs: bool = False) -> Posterior:
        """Each state's probability given the evidence so far."""

        def task(run: Run) -> Posterior:
            out = np.empty(self._shape)
            run.smooth(lambda *_: None, list, look_ahead=False, out=out)
            if logs:
                return Posterior(run.totals(), to_logs(run.ring, out))
            return Posterior(run.totals(), run.probabilities(out))

        return self._summing(task, may_hold=False)

    def posterior(self) -> Posterior:
        def task(run: Run) -> Posterior:
            out = np.empty(self._shape)
            run.smooth(lambda _, piece, __: run.probabilities(piece), list, out=out)
            return Posterior(run.totals(), out)

        return self._summing(task)

    def summarise(
        self,
        summarise: Summarise,
        combine: Callable[[Iterator[Any]], Any] = list,
        *,
        counts: bool = False,
        weights: Floats | None = None,
    ) -> Summary:
        """`combine` what `summarise(span, posterior)` makes of each piece, in bounded memory.

        Pieces come in order and may hold several sequences. When a guess between chunks proves
        wrong, all is done again, so neither function may add to anything outside itself.
        `weights` multiply each sequence's posteriors and counts.
        """

        def task(run: Run) -> Summary:
            transitions = np.zeros((self._shape[1],) * 2)
            if weights is not None:
                run.weigh(weights)

            def visit(span: slice, piece: Floats, used: Floats) -> tuple[Any, Floats]:
                return summarise(span, run.probabilities(piece)), used

            def collect(results: Iterator[tuple[Any, Floats]]) -> Iterator[Any]:
                transitions.fill(0.0)
                for result, used in results:
                    np.add(transitions, used, out=transitions)
                    yield result

            result = run.smooth(visit, lambda results: combine(collect(results)), counts=counts)
            if not counts:
                return Summary(run.totals(), result, transitions[0], transitions)
            starts, crossing = run.boundary_counts()
            return Summary(run.totals(), result, starts, transitions + crossing)

        return self._summing(task)

    def stream(self) -> Stream:
        """For posteriors in pieces that are final when they come, at the cost of two sweeps."""

        def task(run: Run) -> Stream:
            if run.settle(backward=True).has_held:
                list(run.pieces(lambda *_: None))  # to learn now whether that mattered
            run.is_checked = True
            return Stream(run)

        return self._summing(task)

    def viterbi(self, dtype: DTypeLike = np.int64) -> Path:
        """The most probable paths, and their log-probabilities jointly with the evidence."""
        run = Run(Best(), *self._inputs)
        return Path(run.trace(None, dtype), run.totals())

    def sample(self, generator: np.random.Generator) -> Path:
        """One path for each sequence, drawn from the posterior, and the log-likelihoods."""
        draws = 1.0 - generator.random(self._shape[0])

        def task(run: Run) -> Path:
            shares = draws if isinstance(run.ring, Scaled) else np.log(draws)
            return Path(run.trace(shares, np.int64), run.totals())

        return self._summing(task, may_hold=False)
