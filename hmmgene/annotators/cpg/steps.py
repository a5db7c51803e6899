"""A sequence as steps from each CpG to the next, and what each step holds.

A CpG is its own reverse complement, so both strands have the same steps. Every tally is a
whole number that is the same on both strands, which keeps mirrored results exactly equal.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute import lanes
from hmmgene.compute.arrays import Flags, Floats, Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.search import bisect
from hmmgene.compute.threads import ordered_map
from hmmgene.sequence import dna
from hmmgene.sequence.dna import Bases, Contigs

WORD = 7
WORDS = 4**WORD  # also the index of any word with an unknown base
FLANK = 8  # bases on each side of a CpG that identify a repeat
NO_FLANK = 2**32 - 1  # all T, whose mirror image always has the lower code
LONGEST_STEP = 4000  # with LARGEST_WORD_SCORE, keeps sums of tallies exact in float32
LARGEST_WORD_SCORE = 40
ASSEMBLY_GAP = 10  # unknown bases in one step

# A step's tallies, one in each lane. Those from ACG on are averaged over CpGs, not bases.
# TG and CA are what methylated CpGs decay to. ACG and GCG count a CpG's neighbour on each strand.
TALLIES = "length", "gc", "tg_ca", "aa_tt", "word_score", "acg", "gcg", "repeat"
LENGTH, GC, TG_CA, AA_TT, WORD_SCORE, ACG, GCG, REPEAT = range(lanes.WIDTH)

_CHUNK = 1 << 20


class Steps(NamedTuple):
    """Step i runs from the G of CpG i to the C of CpG i + 1."""

    bases: Bases
    positions: Indices  # of each CpG's C
    flanks: NDArray[np.uint32]  # the bases around each CpG, the same on either strand
    lengths: NDArray[np.int32]  # 0 if no island may take the step, as after a contig's last CpG
    pieces: Indices  # contig i has the CpGs from pieces[i] up to pieces[i + 1]


def is_cpg(bases: Bases) -> Flags:
    """For each base but the last, whether a CpG starts there."""
    return (bases[:-1] == dna.C) & (bases[1:] == dna.G)


def find_steps(contigs: Contigs, threads: int) -> Steps:
    """CpGs too near a contig's end to have both flanks are left out."""
    bases, offsets = contigs.bases, contigs.offsets

    def search(start: int) -> tuple[Indices, NDArray[np.uint32], NDArray[np.int32]]:
        # The look-ahead holds the CpG that ends the chunk's last step, unless that is too long.
        window = bases[start : start + _CHUNK + LONGEST_STEP + 2]
        found = np.flatnonzero(is_cpg(window)) + start
        flanks, lengths = np.empty(len(found), np.uint32), np.zeros(len(found), np.int32)
        count = _describe_cpgs(bases, offsets, found, flanks, lengths, window.max() > dna.T)
        own = slice(np.searchsorted(found[:count], start + _CHUNK))
        return found[own], flanks[own], lengths[own]

    chunks = zip(*ordered_map(search, range(0, len(bases), _CHUNK), threads), strict=True)
    positions, flanks, lengths = map(np.concatenate, chunks)
    return Steps(bases, positions, flanks, lengths, np.searchsorted(positions, offsets))


@inline
def _base(bases: Bases, index: int) -> Any:
    """An unsigned index spares the test for a negative one."""
    return np.int64(bases[np.uint64(index)])


@kernel
def _describe_cpgs(
    bases: Bases,
    offsets: Indices,
    positions: Indices,
    flanks: NDArray[np.uint32],
    lengths: NDArray[np.int32],
    has_unknown: bool,
) -> int:
    """Move the CpGs that have both flanks to the front, and return their number."""
    count, contig = 0, bisect(offsets, positions[0]) if len(positions) else 0
    for index in range(len(positions)):
        position = positions[index]
        while offsets[contig + 1] <= position:
            contig += 1
        if position - FLANK < offsets[contig] or position + FLANK + 2 > offsets[contig + 1]:
            continue
        left = right = mirrored_left = mirrored_right = seen = 0
        for offset in range(FLANK):
            before, after = _base(bases, position - 1 - offset), _base(bases, position + 2 + offset)
            left, mirrored_right = left * 4 + before, mirrored_right * 4 + 3 - before
            right, mirrored_left = right * 4 + after, mirrored_left * 4 + 3 - after
            seen |= before | after
        code = min(left * 4**FLANK + right, mirrored_left * 4**FLANK + mirrored_right)
        flanks[count] = NO_FLANK if seen & dna.UNKNOWN else code
        previous = positions[max(count - 1, 0)]
        if count and previous >= offsets[contig] and position - previous <= LONGEST_STEP:
            unknown = 0
            for base in range(previous, position if has_unknown else previous):
                unknown += _base(bases, base) == dna.UNKNOWN
            lengths[count - 1] = position - previous if unknown < ASSEMBLY_GAP else 0
        positions[count] = position
        count += 1
    return count


def word_tallies(word_scores: NDArray[np.int8]) -> Weights:
    """What the middle base of each word adds to its step's tallies."""
    before, base, after = np.indices((4, 4, 4)).reshape(3, -1)

    def pairs(*names: str) -> Indices:
        codes = [4 * int(first) + second for first, second in map(dna.encode, names)]
        return np.sum(
            [[4 * before + base == code, 4 * base + after == code] for code in codes], (0, 1)
        )

    def cpg_after(neighbour: int) -> Flags:
        forward = (before == neighbour) & (base == dna.C) & (after == dna.G)
        return forward | ((before == dna.C) & (base == dna.G) & (after == dna.T - neighbour))

    middles = np.zeros((len(base), lanes.WIDTH), np.float32)
    middles[:, GC] = (base == dna.C) | (base == dna.G)
    middles[:, TG_CA], middles[:, AA_TT] = pairs("TG", "CA"), pairs("AA", "TT")
    middles[:, ACG], middles[:, GCG] = cpg_after(dna.A), cpg_after(dna.G)
    table = np.zeros((WORDS + 1, lanes.WIDTH), np.float32)
    table[:WORDS].reshape(-1, len(middles), 4 ** (WORD // 2 - 1), lanes.WIDTH)[:] = middles[:, None]
    table[:, LENGTH], table[:WORDS, WORD_SCORE] = 1, word_scores
    return table


@inline
def _shift(history: tuple[int, int], base: int) -> tuple[int, int]:
    """The bases so far, and which of them are unknown. Old ones fall off the top."""
    return history[0] * 4 + (base & 3), history[1] * 2 + (base & dna.UNKNOWN)


@inline
def _word(history: tuple[int, int]) -> int:
    return WORDS if history[1] & (dna.UNKNOWN * (2**WORD - 1)) else history[0] & (WORDS - 1)


@inline
def _history_before(bases: Bases, end: int) -> tuple[int, int]:
    history = 0, 0
    for index in range(end - WORD + 1, end):
        history = _shift(history, _base(bases, index))
    return history


@kernel
def tally(
    steps: Steps,
    first: int,
    table: Weights,
    repeated: Flags,
    filler: Weights,
    tallies: Weights,
) -> None:
    """Fill one row for each step from `first` on. A step of length 0 gets `filler`."""
    bases = steps.bases
    for row in range(len(tallies)):
        step = first + row
        if steps.lengths[step] == 0:
            lanes.store(tallies, row, lanes.load(filler, 0))
            continue
        start = steps.positions[step] + 1 + WORD // 2
        total, history = lanes.spread(0), _history_before(bases, start)
        for index in range(start, start + steps.lengths[step]):
            history = _shift(history, _base(bases, index))
            total += lanes.load(table, _word(history))
        lanes.store(tallies, row, total)
        tallies[row, REPEAT] = repeated[step] + repeated[step + 1]


def tally_all(
    steps: Steps,
    word_scores: NDArray[np.int8] | None = None,
    repeated: Flags | None = None,
) -> Weights:
    """Every step's tallies. A step of length 0 counts as one unknown base."""
    table = word_tallies(np.zeros(WORDS, np.int8) if word_scores is None else word_scores)
    tallies = np.empty((len(steps.lengths), lanes.WIDTH), np.float32)
    repeated = np.zeros(len(tallies), np.bool_) if repeated is None else repeated
    tally(steps, 0, table, repeated, table[WORDS], tallies)
    return tallies


@kernel
def sum_by_word(steps: Steps, chosen: Indices, values: Floats, sums: Floats) -> None:
    """Add each chosen step's row of values to the row of every word in it."""
    for row in range(len(chosen)):
        start = steps.positions[chosen[row]] + 1 + WORD // 2
        history = _history_before(steps.bases, start)
        for index in range(start, start + steps.lengths[chosen[row]]):
            history = _shift(history, _base(steps.bases, index))
            for column in range(values.shape[1]):
                sums[_word(history), column] += values[row, column]


def window_sums(values: NDArray[np.generic], reach: int) -> Floats:
    """For each step, the sum over it and `reach` steps on either side."""
    running = np.cumsum(np.pad(values, (reach + 1, reach)), dtype=np.float64)
    return running[2 * reach + 1 :] - running[: len(values)]


def run_members(firsts: Indices, lasts: Indices) -> Indices:
    """Every index from each first up to, but not including, its last."""
    sizes = lasts - firsts
    return np.arange(sizes.sum()) + np.repeat(lasts - np.cumsum(sizes), sizes)
