"""One task of the per-position engine in one ring: hands chunks to kernels, job by job."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.lanes import WIDTH as LANES
from hmmgene.compute.threads import ordered_map
from hmmgene.engines.position import kernels
from hmmgene.engines.position.chunks import (
    CHUNK,
    RUN_UPS,
    Chunks,
    Relay,
    blank_messages,
    jobs,
)
from hmmgene.engines.position.model import BLOCK, Chain, Evidence, Rows, Where
from hmmgene.engines.position.rings import Ring, Scaled, from_logs, to_logs
from hmmgene.engines.position.serial import sweep_in_turn
from hmmgene.engines.position.step import HELD, UNSAFE, Messages, Spans

Visit = Callable[[slice, Floats, Any], Any]  # positions, their posterior, transition counts

_CELLS_PER_JOB = 1 << 19  # positions times states; fixed, so threads cannot reorder a sum
_LEAST_JOB = CHUNK * LANES * 3 // 4  # positions, so that one group of long chunks makes a job
_BRIDGED_STATES = 4  # beyond this, a sweep from each state is no faster than going in turn
_HOPELESS = 0.5  # an error that is still this large will outlast even the longest run-up
_TRACE_RUN_UP = (256,)
_NOTHING = np.empty(0)


class Underflow(ArithmeticError):
    """Scaled probabilities cannot be trusted for this input."""


def _part(messages: Messages, job: slice) -> Messages:
    entering, last, leaving, log_total = messages
    return Messages(entering[job], last[job], leaving[job], log_total[job])


def _shares(logs: Floats, row_weights: Floats) -> Floats:
    """The weighted sum of all rows, each exponentiated and normalised."""
    top = logs.max(axis=1, keepdims=True)
    weights = np.exp(logs - np.where(top > -np.inf, top, 0.0))
    return np.einsum("r,rc->c", row_weights / np.maximum(weights.sum(axis=1), 1.0), weights)


class Run:
    """Holds the messages between chunks, in both directions."""

    def __init__(
        self,
        ring: Ring,
        chain: Chain,
        evidence: Evidence,
        offsets: Indices,
        threads: int,
        whole: int,
    ) -> None:
        self.ring, self._chain, self._evidence, self._threads = ring, chain, evidence, threads
        self._weights, self._chunks = chain.weights(ring), Chunks(offsets, whole)
        self._kept = threading.local()
        self._size = int(offsets[-1])
        self._importance = np.ones(len(self._chunks))
        self._ring_importance = self._importance * ring.one
        self._forward = Relay(ring, self._chunks, 1, from_logs(ring, chain.log_start))
        self.is_checked = False  # once set, the results are known to be safe from underflow
        self.has_held = False  # whether any state has lagged as far as the ring allows

    @cached_property
    def _backward(self) -> Relay:
        return Relay(self.ring, self._chunks, -1, np.full(self._chain.states, self.ring.one))

    def weigh(self, weights: Floats) -> None:
        """Multiply each sequence's posteriors and counts."""
        self._importance = weights[self._chunks.sequence]
        self._ring_importance = from_logs(self.ring, to_logs(Scaled(), self._importance))

    def final(self) -> Floats:
        """The logarithm of the filtered distribution at the very last position."""
        return to_logs(self.ring, self._forward.messages.last[-1])

    def totals(self) -> Floats:
        """Each sequence's log-likelihood, or its best path's score."""
        chunks, totals = self._chunks, self._forward.messages.log_total
        return np.bincount(chunks.sequence, totals, chunks.sequences).astype(np.float64)

    def probabilities(self, values: Floats) -> Floats:
        """Converts in place."""
        return values if isinstance(self.ring, Scaled) else np.exp(values, out=values)

    def settle(self, *, backward: bool) -> Self:
        """Make the messages between all chunks exact."""
        self._on_sides(partial(self._prepare, True), backward)
        return self

    def _relay(self, direction: int) -> Relay:
        return self._forward if direction > 0 else self._backward

    def _on_sides(self, task: Callable[[int], object], backward: bool) -> None:
        """The directions run side by side, since each may have to go chunk by chunk."""
        is_large = self._size * self._chain.states > _CELLS_PER_JOB
        threads = self._threads if backward and is_large else 1
        list(ordered_map(task, (1, -1) if backward else (1,), threads))

    def _prepare(self, exact: bool, direction: int) -> Indices:
        """Guess the messages. Returns the chunks whose messages had to be worked out instead."""
        relay, sweep = self._relay(direction), partial(self._sweep, direction)
        is_few = self._chain.states <= _BRIDGED_STATES
        # A bridge misses states that are held, whereas a long run-up may take them that far.
        may_hold = is_few and self._weights.edges.may_underflow
        left = doubtful = relay.guess(sweep, RUN_UPS, np.inf if may_hold else _HOPELESS)
        if len(doubtful) and is_few:
            with suppress(Underflow):
                relay.bridge(sweep, doubtful)
                left = doubtful[:0]
        if len(left):
            relay.run(partial(self._sweep_in_turn, direction), left)
        if exact:
            self._settle(direction)
        return doubtful

    def _settle(self, direction: int) -> None:
        carries = partial(self._sweep, direction), partial(self._sweep_in_turn, direction)
        self._relay(direction).settle(*carries)

    def smooth(
        self,
        visit: Visit,
        combine: Callable[[Iterator[Any]], Any],
        *,
        look_ahead: bool = True,
        counts: bool = False,
        out: Floats | None = None,
    ) -> Any:
        """Trusts the guesses at first, since smoothing checks them on its way."""
        if self._chunks.linked:
            self._on_sides(partial(self._prepare, False), look_ahead)
            result = combine(self.pieces(visit, look_ahead, counts, out))
            relays, every = (self._forward, self._backward), np.arange(len(self._chunks))
            if not sum(len(relay.hand_on(every)) for relay in relays[: 1 + look_ahead]):
                return result
            self._on_sides(self._settle, look_ahead)
        return combine(self.pieces(visit, look_ahead, counts, out))

    def pieces(
        self, visit: Visit, look_ahead: bool = True, counts: bool = False, out: Floats | None = None
    ) -> Iterator[Any]:
        """Smooth job by job with the present messages, and give what `visit` makes of each."""
        chunks, (_, edges, reversed_edges) = self._chunks, self._weights
        sides = self._forward.messages, self._backward.messages

        def run(job: slice) -> Any:
            span, rows, spans = self._load(chunks.first[job], chunks.length[job])
            assert isinstance(span, slice)
            piece = np.empty((len(rows.places), rows.states)) if out is None else out[span]
            used = np.full(edges.weight.size * LANES, self.ring.zero) if counts else _NOTHING
            forward, backward = (_part(side, job) for side in sides)
            inputs = self.ring, edges, reversed_edges, rows, spans, forward, backward
            weights, room = self._ring_importance[job], self._room(spans)
            self._accept(
                kernels.smooth(*inputs, weights, look_ahead, used, piece.reshape(-1), room)
            )
            return visit(span, piece, self._transition_counts(used) if counts else 0.0)

        return self._in_jobs(run, chunks.length)

    def boundary_counts(self) -> tuple[Floats, Floats]:
        """Expected starts, and expected transitions from one chunk to the next."""
        chain, ring = self._chain, self.ring
        before, after = self._forward.messages.last, self._backward.messages.last
        follows = np.diff(self._chunks.sequence, prepend=-1) == 0
        starts = _shares(
            chain.log_start + to_logs(ring, after[~follows]), self._importance[~follows]
        )
        crossing = np.zeros_like(chain.log_transitions)
        source, target = np.nonzero(chain.log_transitions > -np.inf)
        later = np.flatnonzero(follows)
        for job in jobs(np.full(len(later), len(source)), _CELLS_PER_JOB // LANES):
            left, right = to_logs(ring, before[later[job] - 1]), to_logs(ring, after[later[job]])
            joint = left[:, source] + chain.log_transitions[source, target] + right[:, target]
            crossing[source, target] += _shares(joint, self._importance[later[job]])
        return starts, crossing

    def trace(self, draws: Floats | None, dtype: DTypeLike) -> NDArray[Any]:
        """A state for each position: on the best path, or on one that `draws` choose."""
        path, forward, backward = np.empty(self._size, dtype), self._forward, self._backward
        weights = self._weights

        def carry(
            keep: bool, chunks: Indices, first: Indices, length: Indices, back: Messages
        ) -> None:
            """Trace some spans. A run-up only yields a message, so it does not `keep` its path."""
            is_whole = keep and len(chunks) == len(self._chunks)
            ahead = forward.messages
            if not is_whole:
                ahead = blank_messages(ahead.entering[chunks])

            def run(job: slice) -> None:
                where, rows, spans = self._load(first[job], length[job])
                states = path[where]
                inputs = self.ring, weights.edges, weights.arriving, rows, spans
                shares = _NOTHING if draws is None else draws[where]
                sides = _part(ahead, job), _part(back, job)
                self._accept(kernels.trace(*inputs, *sides, shares, states, self._room(spans)))
                if keep and not isinstance(where, slice):
                    path[where] = states

            list(self._in_jobs(run, length))
            if keep and not is_whole:
                forward.record(chunks, ahead)

        if self._chunks.linked:
            unforgetting = self._prepare(False, 1)
            backward.guess(partial(carry, False), _TRACE_RUN_UP)
            if draws is None:
                self._guess_long_stays(unforgetting)
        todo = np.arange(len(self._chunks))
        for _ in range(2):  # tracing checks the guesses of both directions, and mends most
            changed = backward.run(partial(carry, True), todo), forward.hand_on(todo)
            if not any(map(len, changed)):
                return path
            todo = np.union1d(*changed)
        assumed = forward.messages.entering.copy()
        self._settle(1)
        corrected = np.flatnonzero((forward.messages.entering != assumed).any(axis=1))
        backward.settle_paths(partial(carry, True), np.union1d(todo, corrected))
        return path

    def _guess_long_stays(self, chunks: Indices) -> None:
        """Where a model does not forget, the best path mostly keeps a state for many chunks.

        So a later state is taken back further, until it lags by half of what entering it costs.
        """
        arriving, state, later = self._weights.arriving, 0, -1
        for chunk in chunks[::-1].tolist():
            scores = self._forward.messages.entering[chunk + 1]
            best = int(scores.argmax())
            keeps = -np.inf < arriving[state, best] / 2 < scores[state] - max(scores[best], -1e300)
            state, later = state if later == chunk + 1 and keeps else best, chunk
            self._backward.messages.entering[chunk] = arriving[state]

    def _sweep(
        self, direction: int, _: Indices, first: Indices, length: Indices, messages: Messages
    ) -> None:
        edges = self._weights.edges if direction > 0 else self._weights.reversed_edges

        def run(job: slice) -> None:
            _, rows, spans = self._load(first[job], length[job])
            self._accept(
                kernels.sweep(self.ring, edges, rows, spans, direction, _part(messages, job))
            )

        list(self._in_jobs(run, length))

    def _sweep_in_turn(
        self, direction: int, chunks: Indices, first: Indices, length: Indices, messages: Messages
    ) -> None:
        edges = self._chain.wide_edges(self.ring, direction)
        follows = self._relay(direction).follows(chunks)
        for job in self._jobs(length)[::direction]:
            opening = job.start if direction > 0 else job.stop - 1
            if follows[opening]:
                messages.entering[opening] = messages.leaving[opening - direction]
            _, rows, spans = self._load(first[job], length[job])
            inputs = self.ring, edges, rows, spans, direction, follows[job]
            self._accept(sweep_in_turn(*inputs, _part(messages, job)))

    def _accept(self, verdict: int) -> None:
        if verdict == UNSAFE and not self.is_checked:
            raise Underflow
        if verdict == HELD:
            self.has_held = True

    def _room(self, spans: Spans) -> Floats:
        """Memory for a group's forward values, kept because fresh pages are slow to touch."""
        size = (int(spans.length[spans.order[0]]) * self._chain.states + 1) * LANES
        if len(getattr(self._kept, "room", ())) < size:
            self._kept.room = np.empty(size)
        return np.asarray(self._kept.room)

    def _in_jobs(self, run: Callable[[slice], Any], length: Indices) -> Iterator[Any]:
        parts = self._jobs(length)
        return ordered_map(run, parts, min(self._threads, len(parts)))

    def _jobs(self, length: Indices) -> list[slice]:
        return jobs(length, max(_CELLS_PER_JOB // self._chain.states, _LEAST_JOB))

    def _load(self, first: Indices, length: Indices) -> tuple[Where, Rows, Spans]:
        """The positions of some spans, their evidence, and the spans as places in that."""
        ends = length.cumsum()
        local, size = ends - length, int(ends[-1])
        where: Where = slice(int(first[0]), int(first[-1] + length[-1]))
        if first[-1] - first[0] != local[-1]:
            where = np.repeat(first - local, length) + np.arange(size)
        rows = self._evidence.rows(self.ring, where)
        if (len(rows.places), rows.states) != (size, self._chain.states):
            raise ValueError("evidence needs a row for each position and a column for each state")
        return where, rows, Spans((-length).argsort(kind="stable"), local, length)

    def _transition_counts(self, used: Floats) -> Floats:
        """(from, to), from the kernel's sums for each edge and lane."""
        edges, states = self._weights.edges, self._chain.states
        by_lane = used.reshape(-1, BLOCK, LANES)
        if isinstance(self.ring, Scaled):
            totals = by_lane.sum(axis=2) * edges.weight
        else:
            totals = np.exp(by_lane + edges.weight[..., None]).sum(axis=2)
        blocks = len(edges.first) - 1
        counts = np.zeros((states, blocks, BLOCK))
        counts[edges.source, np.repeat(np.arange(blocks), np.diff(edges.first))] = totals
        return counts.reshape(states, -1)[:, :states]
