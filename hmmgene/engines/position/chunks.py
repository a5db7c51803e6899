"""Cutting sequences into chunks, and finding the messages that pass between them.

A chunk's entering message is first guessed from a run-up, since most models soon forget where
they started. Every guess is then checked against what the neighbour really sends, and chunks
are run again until all agree: at worst one after another, which is the plain recursion.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Flags, Indices
from hmmgene.compute.lanes import WIDTH as LANES
from hmmgene.engines.position.rings import Best, Ring, from_logs, to_logs
from hmmgene.engines.position.step import Messages

# Runs spans of some chunks, given by their first positions and lengths, to fill in their messages.
Carry = Callable[[Indices, Indices, Indices, Messages], None]

CHUNK = 4096  # the longest; cuts depend on nothing but the sequence's length
RUN_UPS = 32, 128, 512, 2048
_PROMISING = 1e-4  # two run-ups this close suggest that the longer one has forgotten its start
_TOLERANCE = 1e-9  # relative, in each state; a step never magnifies such an error
_PARALLEL_ROUNDS = 2  # an error that outlives them will travel far, and is followed in turn
_REACH_GROWTH = 8  # how much further each further round follows an error
_IMPOSSIBLE = -1e300  # in place of -inf, which cannot be subtracted from itself


class Chunks:
    """Each chunk's `sequence`, `first` position and `length`; `linked` if any sequence was cut."""

    def __init__(self, offsets: Indices, whole: int) -> None:
        """Sequences no longer than `whole` are not cut."""
        lengths = offsets[1:] - offsets[:-1]
        self.sequences = len(lengths)
        if self.sequences and lengths.min() > 0 and lengths.max() <= whole:
            self.sequence, self.first, self.length = np.arange(len(lengths)), offsets[:-1], lengths
            self.linked = False
            return
        counts = np.where(lengths > whole, -(-lengths // (CHUNK * LANES)) * LANES, lengths > 0)
        self.sequence = np.repeat(np.arange(len(lengths)), counts)
        rank = np.arange(len(self.sequence)) - (np.cumsum(counts) - counts)[self.sequence]
        cuts = rank * lengths[self.sequence] // counts[self.sequence]
        self.first = offsets[self.sequence] + cuts
        self.length = np.diff(self.first, append=offsets[-1])
        self.linked = bool((counts > 1).any())

    def __len__(self) -> int:
        return len(self.first)


def jobs(length: Indices, positions: int) -> list[slice]:
    """Runs of spans with about this many positions each, in whole groups of lanes."""
    if len(length) <= LANES:
        return [slice(0, len(length))] if len(length) else []
    before = (np.cumsum(length) - length)[::LANES]
    cuts = (np.flatnonzero(np.diff(before // positions)) + 1) * LANES
    return [slice(*bounds) for bounds in pairwise([0, *cuts.tolist(), len(length)])]


def blank_messages(entering: NDArray[np.float64]) -> Messages:
    shape = entering.shape
    return Messages(entering, np.empty(shape), np.empty(shape), np.empty(shape[0]))


class Relay:
    """The messages of one direction, 1 or -1."""

    def __init__(
        self, ring: Ring, chunks: Chunks, direction: int, outermost: NDArray[np.float64]
    ) -> None:
        self._ring, self._chunks, self._direction = ring, chunks, direction
        self.messages = blank_messages(outermost[None].repeat(len(chunks), axis=0))
        self.stale = np.ones(len(chunks), np.bool_)  # not yet run with its entering message
        self._sends = np.zeros(len(chunks), np.bool_)
        if chunks.linked:
            linked = chunks.sequence[1:] == chunks.sequence[:-1]
            self._sends[slice(0, -1) if direction > 0 else slice(1, None)] = linked

    def guess(self, carry: Carry, run_ups: tuple[int, ...], hopeless: float = np.inf) -> Indices:
        """Fill in the entering messages, and return the chunks whose guess is in doubt.

        The last run-up is spared where the one before it has left an error of `hopeless`.
        """
        chunks, entering = self._chunks, self.messages.entering
        doubtful = self._sends.copy()
        errors = np.zeros(len(chunks))
        for level, width in enumerate(run_ups if chunks.linked else ()):
            is_hopeful = (errors < hopeless) | (width < run_ups[-1])
            senders = np.flatnonzero(doubtful & is_hopeful & (chunks.length >= width))
            if not len(senders):
                break
            # Starts that differ show whether the model forgets, even where evidence is missing.
            tilt = np.linspace(-1, 0, entering.shape[1])[:: (-1) ** level]
            trial = blank_messages(np.tile(from_logs(self._ring, tilt), (len(senders), 1)))
            first = chunks.first[senders]
            if self._direction > 0:
                first += chunks.length[senders] - width
            carry(senders, first, np.full(len(senders), width), trial)
            receivers = senders + self._direction
            if level:
                errors[senders] = self._distance(trial.leaving, entering[receivers])
                doubtful[senders] = errors[senders] > _PROMISING
            entering[receivers] = trial.leaving
        return np.flatnonzero(doubtful)

    def hand_on(self, senders: Indices) -> Indices:
        """After running chunks: correct their neighbours' guesses, and return those chunks."""
        self.stale[senders] = False
        senders = senders[self._sends[senders]]
        if not len(senders):
            return senders
        sent, receivers = self.messages.leaving[senders], senders + self._direction
        wrong = self._distance(sent, self.messages.entering[receivers]) > _TOLERANCE
        self.messages.entering[receivers[wrong]] = sent[wrong]
        self.stale[receivers[wrong]] = True
        return receivers[wrong]

    def settle(self, side_by_side: Carry, in_turn: Carry) -> None:
        """Run the stale chunks, and then any whose message changes."""
        todo = np.flatnonzero(self.stale)
        for _ in range(_PARALLEL_ROUNDS):
            if len(todo):
                todo = self.run(side_by_side, todo)
        reach = 1
        while len(todo):
            reach *= _REACH_GROWTH
            todo = self.run(in_turn, self._downstream(todo, reach))

    def follows(self, chunks: Indices) -> Flags:
        """For ascending chunks: whether the one that sends to each is among them."""
        senders = chunks[self._sends[chunks]]
        return np.isin(chunks, senders + self._direction)

    def _downstream(self, chunks: Indices, reach: int) -> Indices:
        """The chunks, and those of their sequences that a message passes within `reach`."""
        sequence, order = self._chunks.sequence[:: self._direction], np.arange(len(self.stale))
        is_given = np.isin(order, chunks)[:: self._direction]
        latest = np.maximum.accumulate(np.where(is_given, order, -1))
        is_near = (latest >= 0) & (order - latest < reach) & (sequence[latest] == sequence)
        return np.flatnonzero(is_near[:: self._direction])

    def settle_paths(self, trace: Carry, todo: Indices) -> None:
        """Like `settle`, for the states that paths hand backwards."""
        for _ in range(_PARALLEL_ROUNDS):
            if len(todo):
                todo = self.run(trace, todo)
        # Only the foremost stale chunk of each sequence is now worth running.
        while len(todo := np.flatnonzero(self.stale)[:: self._direction]):
            is_foremost = np.diff(self._chunks.sequence[todo], prepend=-1) != 0
            self.run(trace, self._with_followers(np.sort(todo[is_foremost])))

    def _with_followers(self, front: Indices) -> Indices:
        """A path that kept its state through a chunk may well go on so; idle lanes try that."""
        entering, step = self.messages.entering, self._direction
        kept = front[(entering[front] == entering[front - step]).all(axis=1)]
        chosen = [front]
        for _ in range(LANES - 1):
            kept = kept[self._sends[kept]] + step
            entering[kept] = entering[kept - step]
            chosen.append(kept)
        return np.sort(np.concatenate(chosen))

    def bridge(self, carry: Carry, doubtful: Indices) -> None:
        """Better guesses for few states: run chunks from each state, then chain the outcomes."""
        chunks, entering, ring = self._chunks, self.messages.entering, self._ring
        states = entering.shape[1]
        transfers = np.empty((len(doubtful), states, states + 1))  # each row ends in its total
        for state, only in enumerate(np.where(np.eye(states), ring.one, ring.zero)):
            trial = blank_messages(np.tile(only, (len(doubtful), 1)))
            carry(doubtful, chunks.first[doubtful], chunks.length[doubtful], trial)
            transfers[:, state] = trial.log_total[:, None]
            transfers[:, state, :-1] += to_logs(ring, trial.leaving)
        plus = np.maximum if isinstance(ring, Best) else np.logaddexp
        logs = to_logs(ring, entering).copy()
        in_order = list(zip(doubtful.tolist(), transfers, strict=True))[:: self._direction]
        for chunk, transfer in in_order:
            sent = plus.reduce(logs[chunk, :, None] + transfer)
            logs[chunk + self._direction] = sent[:-1] - max(sent[-1], _IMPOSSIBLE)
        receivers = doubtful + self._direction
        entering[receivers] = from_logs(ring, logs[receivers])

    def run(self, carry: Carry, todo: Indices) -> Indices:
        """Run chunks once, and return those that this leaves stale."""
        whole = len(todo) == len(self._chunks)
        part = self.messages if whole else blank_messages(self.messages.entering[todo])
        carry(todo, self._chunks.first[todo], self._chunks.length[todo], part)
        if not whole:
            self.record(todo, part)
        return self.hand_on(todo)

    def record(self, chunks: Indices, part: Messages) -> None:
        for kept, new in zip(self.messages, part, strict=True):
            kept[chunks] = new

    def _distance(self, new: NDArray[np.float64], old: NDArray[np.float64]) -> NDArray[np.float64]:
        """The largest log-ratio in each row."""
        new, old = (np.maximum(to_logs(self._ring, rows), _IMPOSSIBLE) for rows in (new, old))
        return np.asarray(abs(new - old).max(axis=1))
