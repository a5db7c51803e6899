"""Users' sequences and labels, checked and laid end to end for the engines."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.engines.position.inference import Computed, Evidence, Where
from hmmgene.hmm.alphabet import Alphabet
from hmmgene.hmm.checks import ObservationError, whole_number
from hmmgene.hmm.emission import Emission
from hmmgene.hmm.spaced import Distances, Spaced, distances_between

_SAMPLE_SIZE = 20_000


@dataclass(frozen=True)
class Labels:
    """At position t, only the states in `allowed[codes[t]]` are possible."""

    codes: NDArray[Any]
    allowed: NDArray[np.bool_]


@dataclass(frozen=True)
class Batch:
    x: Any  # what `Emission.in_context` gave
    offsets: Indices
    labels: Labels | None = None
    weights: Floats | None = None  # for each sequence
    distances: Distances | None = None  # if the observations are unevenly spaced
    threads: int | None = None  # in place of the model's
    is_stacked: bool = False

    @classmethod
    def of(cls, emission: Emission, sequences: Iterable[Any], threads: int | None = None) -> Self:
        """`sequences` may also be the rows of one array."""
        threads = None if threads is None else whole_number("threads", threads, 1)
        is_stacked = _is_stacked(sequences)
        listed: Any = sequences if is_stacked else list(sequences)
        positions = None
        if not is_stacked and Spaced in set(map(type, listed)):
            listed = [x if isinstance(x, Spaced) else Spaced(range(len(x)), x) for x in listed]
            positions = np.concatenate([x.positions for x in listed])
            listed = [x.observations for x in listed]
        values, offsets = joined(emission.encode, listed)
        distances = None if positions is None else distances_between(positions, offsets)
        x = emission.in_context(values, offsets)
        return cls(x, offsets, distances=distances, threads=threads, is_stacked=is_stacked)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def size(self) -> int:
        return int(self.offsets[-1])

    def labelled(self, states: Alphabet, labels: Sequence[Any]) -> Self:
        """Each sequence's labels are states, None where unknown, or a (T, states) mask."""
        lengths = np.diff(self.offsets).tolist()
        if len(labels) != len(lengths):
            raise ObservationError(f"there are labels for {len(labels)} of {len(self)} sequences")
        allowed, parts = [np.eye(states.size, dtype=bool), np.ones((1, states.size), bool)], []
        rows = states.size + 1
        for index, (given, length) in enumerate(zip(labels, lengths, strict=True)):
            if given is None:
                codes = np.full(length, states.size)
            elif getattr(given, "dtype", None) == np.bool_ and given.shape[1:] == (states.size,):
                masks, codes = np.unique(given, axis=0, return_inverse=True)
                allowed.append(masks)
                codes, rows = codes + rows, rows + len(masks)
            else:
                codes = states.encode(given)
            if len(codes) != length:
                raise ObservationError(
                    f"sequence {index} has {length} steps but {len(codes)} labels"
                )
            parts.append(codes)
        return replace(
            self, labels=Labels(np.concatenate(parts, dtype=int), np.concatenate(allowed))
        )

    def evidence(self, emission: Emission) -> Evidence:
        plain = emission.evidence(self.x)
        if self.labels is None:
            return plain
        codes, penalties = self.labels.codes, np.where(self.labels.allowed, 0.0, -np.inf)

        def restricted(where: Where) -> Floats:
            return plain.log_likelihoods(where) + penalties.take(codes[where], axis=0)

        return Computed(restricted)

    def sample(self, emission: Emission, generator: np.random.Generator) -> NDArray[Any]:
        """Observations to draw a random starting point from."""
        chosen = generator.choice(self.size, min(self.size, _SAMPLE_SIZE), replace=False)
        return emission.without_missing(self.x[np.sort(chosen)])

    def split(self, values: NDArray[Any]) -> Any:
        """Each sequence's rows: as a list, or as one array if the sequences came as one."""
        lengths = np.diff(self.offsets)
        if lengths.min() < lengths.max():
            return [values[start:end] for start, end in pairwise(self.offsets.tolist())]
        stacked = values.reshape(len(self), lengths[0], *values.shape[1:])
        return stacked if self.is_stacked else list(stacked)


def _is_stacked(sequences: Any) -> bool:
    """Whether these are sequences of one length, as the rows of a plain array."""
    return type(sequences) is np.ndarray and sequences.ndim >= 2 and sequences.size > 0


def is_one_sequence(data: Any, is_observation: Callable[[Any], bool]) -> bool:
    if isinstance(data, str | bytes | Spaced) or hasattr(data, "seq"):
        return True
    if isinstance(data, np.ndarray) and data.shape[1:] == (1,):
        return True
    return any(is_observation(item) for item in data[:1]) if len(data) else False


def as_sequences(data: Any, is_observation: Callable[[Any], bool]) -> tuple[Any, bool]:
    """One sequence or several as a list, or as the rows of an array, and whether it was one."""
    if hasattr(data, "to_numpy"):
        data = data.to_numpy()
    elif not hasattr(data, "__getitem__") and isinstance(data, Iterable):
        data = list(data)
    if not hasattr(data, "__len__") or getattr(data, "ndim", 1) == 0 or isinstance(data, dict):
        raise ObservationError(f"expected a sequence or a list of them, but found {data!r:.40}")
    single = is_one_sequence(data, is_observation)
    if single:
        return [data], True
    return data if _is_stacked(data) else list(data), False


def joined(
    encode: Callable[[Any], NDArray[Any]], sequences: Sequence[Any]
) -> tuple[NDArray[Any], Indices]:
    """All sequences encoded as one array, and where each begins."""
    if len(sequences) == 1:
        values = encode(sequences[0])
        return values, np.array([0, len(values)])
    if not len(sequences):
        raise ObservationError("there are no sequences")
    try:
        # Checking thousands of short sequences one by one would take longer than the inference.
        if _is_stacked(sequences):
            rows = np.asarray(sequences)
            return encode(rows.reshape(-1, *rows.shape[2:])), np.arange(len(rows) + 1) * rows.shape[
                1
            ]
        kinds = set(map(type, sequences))
        if kinds == {np.ndarray}:
            return encode(np.concatenate(sequences, casting="no")), _offsets(sequences)
        if kinds == {str}:
            return encode("".join(sequences)), _offsets(sequences)
    except (TypeError, ValueError):
        pass
    parts = []
    for index, sequence in enumerate(sequences):
        try:
            parts.append(encode(sequence))
        except ObservationError as error:
            raise ObservationError(f"sequence {index}: {error}") from None
    return np.concatenate(parts), _offsets(parts)


def _offsets(parts: Sequence[Any]) -> Indices:
    return np.append(0, np.fromiter(map(len, parts), np.int64, len(parts)).cumsum())
