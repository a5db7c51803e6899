"""Find the words that several genera have at the same distances from a protein's two ends."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hmmgene.annotators.prokaryote.broken.words import (
    BUCKET_BITS,
    NO_GROUP,
    REMAINDER_BITS,
    WORD_SPAN,
    Words,
    packed_distances,
    residue_groups,
    word_hash,
)
from hmmgene.compute.arrays import Flags, Indices
from hmmgene.compute.jit import inline, kernel

_SHORTEST_PROTEIN = 80  # residues; shorter ones are often pieces themselves
_LEAST_GENERA = 2
_PLACES_PER_GENUS = 8  # a word that has more, for each genus that agrees, is a common motif
_TRIED_CENTRES = 12  # of a word's places, as the centre of those that agree
# Of the words that begin this close together in a protein, only the most widespread is kept.
_THINNING = 8
_POSITION_BITS = 32


class Occurrences(NamedTuple):
    """Each place of each word that occurs more than once, sorted by word."""

    word: NDArray[np.uint32]  # its hash
    position: NDArray[np.uint32]  # among all residues
    before: NDArray[np.int32]
    after: NDArray[np.int32]
    genus: NDArray[np.int16]


class WordIndex(NamedTuple):
    occurrences: Occurrences
    genera: list[str]
    residues: int

    @classmethod
    def of(cls, proteins: Mapping[str, Collection[str]]) -> Self:
        """`proteins` are each genus's, without stop symbols."""
        rows = [
            (genus, protein)
            for genus, own in enumerate(proteins.values())
            for protein in dict.fromkeys(own)
            if len(protein) >= _SHORTEST_PROTEIN
        ]
        groups = residue_groups("".join(f"{protein}*" for _, protein in rows))
        keys = _words_with_positions(groups)
        keys.sort()
        word = (keys >> _POSITION_BITS).astype(np.uint32)
        repeats = word[1:] == word[:-1]
        is_shared = np.append(repeats, False) | np.append(False, repeats)
        word, position = word[is_shared], keys[is_shared].astype(np.uint32)

        lengths = np.array([len(protein) for _, protein in rows], np.int32)
        owner = np.repeat(np.arange(len(rows), dtype=np.int32), lengths + 1)[position]
        before = (position - np.cumsum(np.append(0, lengths + 1))[owner]).astype(np.int32)
        genus = np.array([genus for genus, _ in rows], np.int16)[owner]
        occurrences = Occurrences(word, position, before, lengths[owner] - before, genus)
        return cls(occurrences, list(proteins), len(groups))

    def table(self, leave_out: Collection[str] = ()) -> Words:
        used = np.array([genus not in leave_out for genus in self.genera])
        entries, entry_at = _conserved(self.occurrences, used, self.residues)
        word, before, after, genera = entries[_thinned(entries, entry_at)].T
        firsts = np.searchsorted(word >> REMAINDER_BITS, np.arange(2**BUCKET_BITS + 1))
        return Words(
            firsts.astype(np.uint32),
            word.astype(np.uint16),
            packed_distances(before),
            packed_distances(after),
            genera.astype(np.uint8),
        )


@kernel
def _words_with_positions(groups: NDArray[np.uint8]) -> NDArray[np.uint64]:
    keys = np.empty(len(groups), np.uint64)
    recent, run, count = np.uint64(0), 0, 0
    for position, group in enumerate(groups):
        recent = recent << np.uint64(4) | group
        run = 0 if group == NO_GROUP else run + 1
        if run >= WORD_SPAN:
            begins = np.uint64(position + 1 - WORD_SPAN)
            keys[count] = word_hash(recent) << np.uint64(_POSITION_BITS) | begins
            count += 1
    return keys[:count]


@inline
def _is_near(centre: int, other: int) -> bool:
    """Whether two homologs' distances differ by no more than 12 residues and a twelfth."""
    return abs(centre - other) <= 12 + centre // 12


@inline
def _agrees(places: Occurrences, used: Flags, centre: int, other: int) -> bool:
    is_placed = _is_near(places.before[centre], places.before[other])
    is_placed &= _is_near(places.after[centre], places.after[other])
    return is_placed and used[places.genus[other]]


@kernel
def _conserved(
    places: Occurrences, used: Flags, residues: int
) -> tuple[Indices, NDArray[np.int32]]:
    """Rows of (word, before, after, genera), and the row that begins at each residue, or -1."""
    entries, count = np.empty((len(places.word) // _LEAST_GENERA, 4), np.int64), 0
    entry_at = np.full(residues, -1, np.int32)
    counted_for = np.full(len(used), -1)  # the last centre for which each genus was counted
    last = 0
    while last < len(places.word):
        first = last
        while last < len(places.word) and places.word[last] == places.word[first]:
            last += 1
        most, best = 0, first
        for centre in range(first, last, 1 + (last - first) // _TRIED_CENTRES):
            genera = 0
            for other in range(first, last if used[places.genus[centre]] else first):
                genus = places.genus[other]
                if counted_for[genus] != centre and _agrees(places, used, centre, other):
                    counted_for[genus] = centre
                    genera += 1
            if genera > most:
                most, best = genera, centre
        if most < _LEAST_GENERA or last - first > _PLACES_PER_GENUS * most:
            continue
        before = after = members = 0
        for other in range(first, last):
            if _agrees(places, used, best, other):
                entry_at[places.position[other]] = count
                before, after = before + places.before[other], after + places.after[other]
                members += 1
        entries[count] = np.int64(places.word[first]), before // members, after // members, most
        count += 1
    return entries[:count], entry_at


@kernel
def _thinned(entries: Indices, entry_at: NDArray[np.int32]) -> Flags:
    """Which entries are the best of their neighbourhood in some protein. Hashes break ties."""
    kept = np.zeros(len(entries), np.bool_)
    for position, entry in enumerate(entry_at):
        if entry < 0 or kept[entry]:
            continue
        kept[entry] = True
        for rival in entry_at[max(position - _THINNING, 0) : position + _THINNING + 1]:
            if rival >= 0 and (entries[rival, 3], rival) > (entries[entry, 3], entry):
                kept[entry] = False
                break
    return kept
