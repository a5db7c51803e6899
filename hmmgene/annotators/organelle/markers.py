"""Words of six residues that mark the proteins which organelles encode themselves.

Those few proteins are conserved in all eukaryotes, though the DNA around them is not.
"""

import functools
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Flags, Indices, Weights
from hmmgene.compute.jit import inline, kernel
from hmmgene.compute.search import bisect
from hmmgene.io.model_file import ModelFile, ModelFormat
from hmmgene.sequence.genetic_codes import AMINO_ACIDS, residue_table
from hmmgene.sequence.strands import Strands

WORD_LENGTH, BITS_PER_RESIDUE = 6, 5
WEIGHT_UNIT = 1 / 32  # nats

_WORD_MASK = (1 << WORD_LENGTH * BITS_PER_RESIDUE) - 1
_FILTER_BITS = 22  # half a megabyte, which stays in the cache
_LONGEST_GAP = 150  # bases between two hits of one match
_LEAST_HITS, _LEAST_SPAN = 4, 45  # chance gives a short match in every few kilobases


@dataclass(frozen=True, eq=False)
class Markers:
    words: NDArray[np.uint32]  # ascending
    families: NDArray[np.uint8]  # of each word, as an index of `names`
    weights: NDArray[np.int8]  # log-odds of organelle against homologs from elsewhere
    positions: NDArray[np.uint16]  # the residues that usually precede the word in its protein
    names: tuple[str, ...]
    is_plastid: Flags  # for each family; the others are mitochondrial
    residue_shares: Weights  # (20,), in mitochondrial proteins

    @functools.cached_property
    def filter(self) -> NDArray[np.uint8]:
        """One bit for each hash of a word."""
        bits = np.zeros(1 << _FILTER_BITS - 3, np.uint8)
        _fill_filter(self.words, bits)
        return bits

    def to_bytes(self) -> bytes:
        arrays = {name: getattr(self, name) for name in _ARRAYS}
        arrays["words"] = np.diff(self.words, prepend=np.uint32(0))  # which compresses better
        return ModelFile(FORMAT.kind, FORMAT.version, {"names": self.names}, arrays).to_bytes()


_ARRAYS = ("words", "families", "weights", "positions", "is_plastid", "residue_shares")


def _build(file: ModelFile) -> Markers:
    words = np.cumsum(file.array("words", np.uint32, [None]), dtype=np.uint32)
    names = tuple(file.header["names"])
    return Markers(
        words,
        file.array("families", np.uint8, words.shape),
        file.array("weights", np.int8, words.shape),
        file.array("positions", np.uint16, words.shape),
        names,
        file.array("is_plastid", np.bool_, [len(names)]),
        file.array("residue_shares", np.float32, [len(AMINO_ACIDS)]),
    )


FORMAT = ModelFormat("organelle", 1, _build)


def stored_markers() -> Markers:
    return FORMAT.load("markers")


class Matches(NamedTuple):
    """Runs of one family's words in one reading frame, in the coordinates of a `Strands`."""

    start: Indices
    end: Indices
    family: Indices
    hits: Indices
    weight: Indices  # the sum over the hits, in WEIGHT_UNITs
    origin: Indices  # where the protein would begin, going by the first hit


def find_hits(strands: Strands, markers: Markers, code: int) -> tuple[Indices, Indices]:
    """Where marker words begin, on both strands, and which they are."""
    hits = np.empty((strands.size // 3 + 1, 2), np.int64)
    found = _find_hits(strands.codons, residue_table(code), markers.filter, markers.words, hits)
    return hits[:found, 0], hits[:found, 1]


def find_matches(strands: Strands, markers: Markers, code: int) -> Matches:
    """The matches on both strands when they are read in this genetic code."""
    places, words = find_hits(strands, markers, code)
    found = len(places)
    if found < _LEAST_HITS:
        return Matches._make(np.zeros((len(Matches._fields), 0), np.int64))
    family = markers.families[words].astype(np.int64)
    order = np.lexsort((places, places % 3, family))
    places, words, family = places[order], words[order], family[order]
    steps = np.diff(places)
    window = np.searchsorted(strands.bounds_on_both_strands()[0], places, side="right")
    continues = (np.diff(family) == 0) & (steps % 3 == 0) & (steps > 0) & (steps <= _LONGEST_GAP)
    firsts = np.flatnonzero(np.append(True, ~continues | (np.diff(window) != 0)))
    lasts = np.append(firsts[1:], found) - 1
    matches = Matches(
        places[firsts],
        places[lasts] + 3 * WORD_LENGTH,
        family[firsts],
        lasts - firsts + 1,
        np.add.reduceat(markers.weights[words].astype(np.int64), firsts),
        places[firsts] - 3 * markers.positions[words[firsts]].astype(np.int64),
    )
    is_real = (matches.hits >= _LEAST_HITS) & (matches.end - matches.start >= _LEAST_SPAN)
    return Matches._make(column[is_real] for column in matches)


def piece_of(strands: Strands, positions: Indices) -> Indices:
    """The piece that holds each position, on either strand."""
    forward = np.minimum(positions, strands.size - 1 - positions)
    return np.searchsorted(strands.starts, forward, side="right") - 1


@inline
def _hash(word: int) -> int:
    """Fibonacci hashing."""
    return np.uint32(word * 2654435761) >> np.uint32(32 - _FILTER_BITS)  # type: ignore[return-value]


@kernel
def _fill_filter(words: NDArray[np.uint32], bits: NDArray[np.uint8]) -> None:
    for word in words:
        bits[_hash(word) >> 3] |= 1 << (_hash(word) & 7)


@kernel
def _find_hits(
    codons: NDArray[np.uint8],
    residues: NDArray[np.uint8],
    bits: NDArray[np.uint8],
    words: NDArray[np.uint32],
    hits: Indices,
) -> int:
    """Fill rows of position and word. Only a word that follows another hit is looked up."""
    count = 0
    for frame in range(3):
        word, previous = _WORD_MASK, 0
        for position in range(frame, len(codons), 3):
            residue = residues[codons[np.uint64(position)]]
            word = (word << BITS_PER_RESIDUE | residue) & _WORD_MASK
            slot = _hash(word)
            passes = bits[slot >> 3] >> (slot & 7) & 1
            if passes & previous and count < len(hits):
                index = bisect(words, word)
                if words[index] == word:
                    hits[count, 0], hits[count, 1] = position - 3 * (WORD_LENGTH - 1), index
                    count += 1
            previous = passes
    return count
