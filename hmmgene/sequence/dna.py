"""Bases as small integers, and batches of contigs."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hmmgene.sequence.intervals import runs_of

Bases = NDArray[np.uint8]

A, C, G, T, UNKNOWN = range(5)
NOT_DNA = 255


def _encoding() -> bytes:
    codes = dict.fromkeys("NRYSWKMBDHVX", UNKNOWN) | {"A": A, "C": C, "G": G, "T": T, "U": T}
    return bytes(codes.get(chr(byte).upper(), NOT_DNA) for byte in range(256))


ENCODING = _encoding()
_LETTERS = b"ACGT".ljust(256, b"N")
_COMPLEMENT = bytes([T, G, C, A]).ljust(256, bytes([UNKNOWN]))


def encode(letters: str | bytes) -> Bases:
    """A, C, G, T (or U) as 0 to 3, IUPAC codes as UNKNOWN and all else as NOT_DNA."""
    text = letters.encode("ascii", "replace") if isinstance(letters, str) else letters
    return np.frombuffer(bytearray(text).translate(ENCODING), np.uint8)


def decode(bases: Bases) -> str:
    return bases.tobytes().translate(_LETTERS).decode()


def reverse_complement(bases: Bases) -> Bases:
    mirrored = bytearray(bases.data).translate(_COMPLEMENT)
    mirrored.reverse()
    return np.frombuffer(mirrored, np.uint8)


@dataclass(frozen=True)
class Contigs:
    """Whole contigs laid end to end, so that one kernel call serves many short ones."""

    names: list[str]
    descriptions: list[str]  # the rest of each header line
    bases: Bases  # writable and contiguous, so that kernels compile once
    offsets: NDArray[np.int64]  # contig i is bases[offsets[i] : offsets[i + 1]]
    circular: NDArray[np.bool_]  # as the file declares it
    lower_case: NDArray[np.bool_] | None = None  # for each base; only read on request

    @classmethod
    def from_arrays(cls, names: Sequence[str], sequences: Sequence[Bases]) -> Self:
        """Linear contigs with no descriptions."""
        offsets = np.cumsum([0, *map(len, sequences)])
        linear = np.zeros(len(names), np.bool_)
        return cls(list(names), [""] * len(names), np.concatenate(sequences), offsets, linear)

    @classmethod
    def join(cls, batches: Iterable["Contigs"]) -> "Contigs":
        parts = list(batches)
        if len(parts) == 1:
            return parts[0]
        cases = [part.lower_case for part in parts if part.lower_case is not None]
        return cls(
            [name for part in parts for name in part.names],
            [text for part in parts for text in part.descriptions],
            np.concatenate([part.bases for part in parts]),
            np.cumsum(np.concatenate([[0], *(part.lengths for part in parts)])),
            np.concatenate([part.circular for part in parts]),
            np.concatenate(cases) if cases else None,
        )

    @property
    def has_bases(self) -> bool:
        """False for the contigs of a measured track."""
        return True

    @property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, index: int) -> Bases:
        return self.bases[self.offsets[index] : self.offsets[index + 1]]

    def __iter__(self) -> Iterator[Bases]:
        return (self[index] for index in range(len(self)))

    def select(self, chosen: NDArray[np.bool_]) -> "Contigs":
        """The contigs for which `chosen` is true."""
        if chosen.all():
            return self
        runs = runs_of(chosen)
        return Contigs.join([self.part(0, 0), *(self.part(first, last) for first, last in runs)])

    def part(self, first: int, last: int) -> "Contigs":
        """Contigs `first` up to, but not including, `last`."""
        span = slice(self.offsets[first], self.offsets[last])
        return Contigs(
            self.names[first:last],
            self.descriptions[first:last],
            self.bases[span],
            self.offsets[first : last + 1] - self.offsets[first],
            self.circular[first:last],
            None if self.lower_case is None else self.lower_case[span],
        )
