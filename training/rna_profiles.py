"""Profiles of the rRNAs from unaligned genes, by Viterbi training, and their seed words."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hmmgene.annotators.rna.rrna.profiles import (
    BUCKET_SHIFT,
    DELETE,
    DELETE_EDGE,
    INSERT_EXTEND,
    INSERT_OPEN,
    SHORT_PROFILE,
    Profiles,
)
from hmmgene.annotators.rna.words import WORD, WORDS
from hmmgene.compute.arrays import Floats, Indices
from hmmgene.compute.jit import kernel
from hmmgene.sequence.dna import UNKNOWN, Bases

ROUNDS = 4
BAND = 150  # bases that an alignment may stray beyond the difference in length
PSEUDOCOUNTS = 2.5  # for each column, spread by SUBSTITUTIONS
# What a base becomes in a distant relative: itself, or a transition, or a transversion.
SUBSTITUTIONS = np.array([np.roll([0.52, 0.14, 0.2, 0.14], base) for base in range(4)])
GAP_PRIOR = 3.0  # genes' worth of counts
USUAL_GAP_OPENING, USUAL_GAP_EXTENSION = 0.015, 0.7
SEED_SPACING = {True: 2, False: 4}  # columns, by whether the profile is short
SEEDS_PER_PROFILE = {True: 1500, False: 700}
LEAST_EXTENSION_COST = -0.3  # bits; cheaper gaps would widen the band of every alignment
LONGEST_INSERTION = 100  # bases that count; longer ones are introns
UNKNOWN_BASE = -0.1  # bits
BEAM = 200  # words kept for each column


class Profile(NamedTuple):
    bases: Floats  # (columns, 4): probabilities
    gaps: Floats  # (columns + 1, 4): bits, as in `Profiles.gaps`

    @property
    def match(self) -> Floats:
        """(columns, 5): an unknown base costs a little, so that it extends no alignment."""
        return np.column_stack([np.log2(4 * self.bases), np.full(len(self.bases), UNKNOWN_BASE)])


@kernel
def align(gene: Bases, match: Floats, gaps: Floats) -> Indices:
    """The base at each column, as an index into `gene`, or -1. The ends of both are free."""
    columns, length = len(match), len(gene)
    low, high = min(length - columns, 0) - BAND, max(length - columns, 0) + BAND
    any_path, deleting = np.zeros(length + 1), np.full(length + 1, -np.inf)
    # Bits 0 and 1: the best state (match, delete, insert); 2 and 3: whether those two extend.
    moves = np.zeros((columns + 1, high - low + 1), np.uint8)
    best, best_row, best_base = -np.inf, 0, 0
    for row in range(1, columns + 1):
        first, last = max(row + low, 1), min(row + high, length)
        diagonal, inserting, insert_extends = any_path[first - 1], -np.inf, False
        for base in range(first, last + 1):
            above = any_path[base] if base < row + high or row == 1 else -np.inf
            opened = above + gaps[row - 1, DELETE_EDGE]
            move = 4 * (deleting[base] > opened) + 8 * insert_extends
            deleting[base] = max(opened, deleting[base]) + gaps[row - 1, DELETE]
            matched = diagonal + match[row - 1, gene[base - 1]]
            deleted = deleting[base] + gaps[row, DELETE_EDGE]
            diagonal, any_path[base] = above, max(matched, deleted, inserting)
            if any_path[base] > matched:
                move += 1 if any_path[base] == deleted else 2
            moves[row, base - row - low] = move
            opened, extended = (
                matched + gaps[row, INSERT_OPEN],
                inserting + gaps[row, INSERT_EXTEND],
            )
            inserting, insert_extends = max(opened, extended), extended > opened
            if (row == columns or base == length) and any_path[base] > best:
                best, best_row, best_base = any_path[base], row, base
    aligned = np.full(columns, -1)
    row, base, state = best_row, best_base, -1
    while row > 0 and base > 0:
        move = moves[row, base - row - low]
        if state < 0:
            state = move & 3
        if state == 0:
            aligned[row - 1] = base - 1
            row, base, state = row - 1, base - 1, -1
        elif state == 1:
            row, state = row - 1, 1 if move & 4 else -1
        else:
            base, state = base - 1, 2 if move & 8 else 0
    return aligned


def _reselect(aligned: Indices, lengths: Indices, weights: Floats) -> Indices:
    """Drop the columns that most genes lack, and add columns where most have more bases."""
    aligned = aligned[:, weights @ (aligned >= 0) >= 0.5 * weights.sum()]
    next_base = np.maximum.accumulate(np.column_stack([0 * lengths, aligned + 1]), axis=1)
    following = np.column_stack([aligned, lengths])
    inserted = np.where(following >= 0, following - next_base, 0)
    columns = []
    for boundary in range(inserted.shape[1]):
        extra, offset = inserted[:, boundary], 0
        while weights @ (extra > offset) > 0.5 * weights.sum():
            columns.append(np.where(extra > offset, next_base[:, boundary] + offset, -1))
            offset += 1
        columns.append(following[:, boundary])
    return np.column_stack(columns[:-1])


def _weights(table: Bases) -> Floats:
    """Henikoff's weights, which sum to the number of distinct lineages, roughly."""
    one_hot = table[:, :, None] == np.arange(4)
    counts = one_hot.sum(axis=0)
    shares = 1 / np.maximum(counts * (counts > 0).sum(axis=1, keepdims=True), 1)
    weights = (one_hot * shares).sum(axis=(1, 2)) / (table < UNKNOWN).sum(axis=1)
    return weights / weights.sum() * len(table) ** 0.85


def _estimate(table: Bases, aligned: Indices, weights: Floats) -> Profile:
    counts = np.einsum("g,gcb->cb", weights, table[:, :, None] == np.arange(4)) + 1e-3
    bases = counts + PSEUDOCOUNTS * (counts / counts.sum(axis=1, keepdims=True)) @ SUBSTITUTIONS

    def share(events: Floats, chances: Floats | float, usual: float) -> Floats:
        return np.log2((events + GAP_PRIOR * usual) / (chances + GAP_PRIOR))

    absent = aligned < 0
    previous = np.maximum.accumulate(aligned, axis=1)[:, :-1]
    inserted = np.where(absent[:, 1:] | (previous < 0), 0, aligned[:, 1:] - previous - 1)
    inserted = np.pad(np.minimum(inserted, LONGEST_INSERTION), ((0, 0), (1, 1)))
    padded = np.pad(absent, ((0, 0), (1, 1)))
    edges = weights @ (padded[:, 1:] != padded[:, :-1])
    opened, extended = weights @ (inserted > 0), weights @ np.maximum(inserted - 1, 0)
    gaps = np.zeros((aligned.shape[1] + 1, 4))
    gaps[:, INSERT_OPEN] = share(opened, weights.sum(), USUAL_GAP_OPENING)
    gaps[:, INSERT_EXTEND] = np.minimum(
        share(extended, opened + extended, USUAL_GAP_EXTENSION), LEAST_EXTENSION_COST
    )
    # A deletion pays at both of its edges.
    gaps[:, DELETE_EDGE] = share(edges, weights.sum(), USUAL_GAP_OPENING) / 2
    continued = weights @ (absent & padded[:, :-2])
    gaps[:-1, DELETE] = np.minimum(
        share(continued, weights @ absent, USUAL_GAP_EXTENSION), LEAST_EXTENSION_COST
    )
    return Profile(bases / bases.sum(axis=1, keepdims=True), gaps)


def fit_profile(genes: Sequence[Bases]) -> Profile:
    """Start from the gene of median length, then align all and estimate anew a few times."""
    lengths = np.array([len(gene) for gene in genes])
    typical = genes[np.argsort(lengths)[len(genes) // 2]]
    profile = _estimate(typical[None], np.arange(len(typical))[None], np.ones(1))

    def bases_at(aligned: Indices) -> Bases:
        rows = zip(genes, aligned, strict=True)
        return np.array([np.append(gene, UNKNOWN)[row] for gene, row in rows])

    for done in range(1, ROUNDS + 1):
        match = profile.match
        aligned = np.array([align(gene, match, profile.gaps) for gene in genes])
        weights = _weights(bases_at(aligned))
        if done < ROUNDS:
            aligned = _reselect(aligned, lengths, weights)
        profile = _estimate(bases_at(aligned), aligned, weights)
    return profile


def likeliest_words(profile: Profile) -> tuple[Indices, Indices]:
    """The words that a gene is likeliest to have, and the column at which each begins."""
    is_short = len(profile.bases) < SHORT_PROFILE
    columns = np.arange(0, len(profile.bases) - WORD + 1, SEED_SPACING[is_short])
    words, chances = np.zeros((len(columns), 1), np.int64), np.ones((len(columns), 1))
    for offset in range(WORD):
        words = (4 * words[:, :, None] + np.arange(4)).reshape(len(columns), -1)
        chances = chances[:, :, None] * profile.bases[columns + offset][:, None]
        chances = chances.reshape(len(columns), -1)
        kept = np.argsort(-chances, axis=1)[:, :BEAM]
        words, chances = np.take_along_axis(words, kept, 1), np.take_along_axis(chances, kept, 1)
    best = np.argsort(-chances, axis=None, kind="stable")[: SEEDS_PER_PROFILE[is_short]]
    return words.ravel()[best], columns[best // words.shape[1]]


def join_profiles(profiles: Sequence[Profile]) -> Profiles:
    bounds = np.cumsum([0, *(len(profile.bases) for profile in profiles)])
    seeds = [likeliest_words(profile) for profile in profiles]
    words = np.concatenate([words for words, _ in seeds])
    columns = np.concatenate([columns + bounds[i] for i, (_, columns) in enumerate(seeds)])
    order = np.argsort(words, kind="stable")
    first_seed = np.searchsorted(words[order], np.arange(0, WORDS + 1, 1 << BUCKET_SHIFT))
    gaps = [profile.gaps[:-1] for profile in profiles] + [profiles[-1].gaps[-1:]]
    return Profiles(
        bounds,
        _rounded(np.concatenate([profile.match for profile in profiles])),
        _rounded(np.concatenate(gaps)),
        words[order].astype(np.int32),
        columns[order],
        first_seed.astype(np.int32),
    )


def _rounded(bits: Floats) -> np.ndarray:
    """To a sixteenth of a bit: the file is smaller, and sums are exact in any order."""
    return (np.round(bits * 16) / 16).astype(np.float32)
