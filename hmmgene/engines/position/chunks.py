"""Cutting sequences into chunks, and finding the messages that pass between them.

A chunk's entering message is first guessed from a run-up, since most models soon forget where
they started. Every guess is then checked against what the neighbour really sends, and chunks
are run again until all agree: at worst one after another, which is the plain recursion.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Indices
from hmmgene.compute.lanes import WIDTH as LANES
from hmmgene.engines.position.rings import Best, Ring, from_logs, to_logs
from hmmgene.engines.position.step import Messages

Carry = Callable[[Indices, Indices, Indices, Messages], None]  # chunks, first, length

CHUNK = 4096  # the longest; cuts depend on nothing but the sequence's length
RUN_UPS = 32, 128, 512, 2048
_PROMISING = 1e-4  # two run-ups this close suggest that the longer one has forgotten its start
_TOLERANCE = 1e-9  # relative, in each state; a step never magnifies such an error
_PARALLEL_ROUNDS = LANES  # more would cost as much as going in turn
_LONGEST_STRIPE = 32  # chunks
_PROGRESS = 0.1  # what a round must leave of an error, at most, to be worth another


class Chunks:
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


def _turns(chunks: Indices) -> Indices:
    """Long runs of neighbours go in stripes, so that each lane carries its message far."""
    firsts = np.flatnonzero(abs(np.diff(chunks, prepend=-2)) != 1)
    sizes = np.diff(firsts, append=len(chunks))
    rank = np.arange(len(chunks)) - np.repeat(firsts, sizes)
    return rank % np.repeat((-(-sizes // (2 * LANES))).clip(max=_LONGEST_STRIPE), sizes)


class Relay:
    """The messages of one direction, 1 or -1."""

    def __init__(
        self, ring: Ring, chunks: Chunks, direction: int, outermost: NDArray[np.float64]
    ) -> None:
        self._ring, self._chunks, self._direction = ring, chunks, direction
        self.messages = blank_messages(outermost[None].repeat(len(chunks), axis=0))
        self.stale = np.ones(len(chunks), np.bool_)  # not yet run with its entering message
        self._errors = np.empty(len(chunks))  # the size of each chunk's last correction
        self._sends = np.zeros(len(chunks), np.bool_)
        if chunks.linked:
            linked = chunks.sequence[1:] == chunks.sequence[:-1]
            self._sends[slice(0, -1) if direction > 0 else slice(1, None)] = linked

    def guess(self, carry: Carry, run_ups: tuple[int, ...]) -> Indices:
        """Fill in the entering messages, and return the chunks whose guess is in doubt."""
        chunks, entering = self._chunks, self.messages.entering
        doubtful = self._sends.copy()
        for level, width in enumerate(run_ups if chunks.linked else ()):
            senders = np.flatnonzero(doubtful & (chunks.length >= width))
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
                doubtful[senders] = self._distance(trial.leaving, entering[receivers]) > _PROMISING
            entering[receivers] = trial.leaving
        return np.flatnonzero(doubtful)

    def hand_on(self, senders: Indices) -> Indices:
        """After running chunks: correct their neighbours' guesses, and return those chunks."""
        self.stale[senders] = False
        senders = senders[self._sends[senders]]
        if not len(senders):
            return senders
        sent, receivers = self.messages.leaving[senders], senders + self._direction
        self._errors[receivers] = self._distance(sent, self.messages.entering[receivers])
        wrong = self._errors[receivers] > _TOLERANCE
        self.messages.entering[receivers[wrong]] = sent[wrong]
        self.stale[receivers[wrong]] = True
        return receivers[wrong]

    def settle(self, carry: Carry, todo: Indices | None = None, *, paths: bool = False) -> None:
        """Run the given chunks, or all stale ones, and then any whose message changes."""
        if not self._chunks.linked:
            if len(todo := np.flatnonzero(self.stale) if todo is None else todo):
                self.run(carry, todo)
            return
        turn = np.zeros(len(self.stale), np.int64)
        if todo is None:
            todo = np.flatnonzero(self.stale)
        elif not paths:
            turn[todo[:: self._direction]] = _turns(todo[:: self._direction])
        waiting, sequence = np.zeros_like(self.stale), self._chunks.sequence
        self._errors.fill(np.inf)
        for _ in range(_PARALLEL_ROUNDS):
            before, active = self._errors.copy(), np.zeros_like(waiting)
            active[todo] = True
            for now in range(turn.max(initial=0) + 1):
                if len(batch := np.flatnonzero(active & (turn == now))):
                    active[batch] = waiting[batch] = False
                    active[self.run(carry, batch)] = True
            waiting |= active
            if not len(todo := np.flatnonzero(active & (self._errors <= before * _PROGRESS))):
                break
        # Only the foremost stale chunk of each sequence is now worth running.
        while len(todo := np.flatnonzero(waiting)[:: self._direction]):
            front = np.sort(todo[np.append(True, np.diff(sequence[todo]) != 0)])
            front = self._with_followers(front) if paths else front
            waiting[front] = False
            waiting[self.run(carry, front)] = True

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
        for chunk, transfer in list(zip(doubtful.tolist(), transfers, strict=True))[
            :: self._direction
        ]:
            sent = plus.reduce(logs[chunk, :, None] + transfer)
            logs[chunk + self._direction] = sent[:-1] - max(sent[-1], -1e300)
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
        for kept, new in zip(self.messages[1:], part[1:], strict=True):
            kept[chunks] = new

    def _distance(self, new: NDArray[np.float64], old: NDArray[np.float64]) -> NDArray[np.float64]:
        """The largest log-ratio in each row."""
        new, old = (np.maximum(to_logs(self._ring, rows), -1e300) for rows in (new, old))
        return np.asarray(abs(new - old).max(axis=1))
