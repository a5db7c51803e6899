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
from hmmgene.hmm.checks import ObservationError
from hmmgene.hmm.emission import Emission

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

    @classmethod
    def of(cls, emission: Emission, sequences: Sequence[Any]) -> Self:
        values, offsets = joined(emission.encode, sequences)
        return cls(emission.in_context(values, offsets), offsets)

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

    def statistics(self, emission: Emission, span: slice, weights: Floats) -> Any:
        piece = self.x[span]
        if (seen := emission.observed(piece)) is None:
            return emission.statistics(piece, weights)
        return emission.statistics(piece[seen], weights[seen]) if seen.any() else 0

    def sample(self, emission: Emission, generator: np.random.Generator) -> NDArray[Any]:
        """Observations to draw a random starting point from."""
        size = min(self.size, _SAMPLE_SIZE)
        piece = self.x[np.sort(generator.choice(self.size, size, replace=False))]
        seen = emission.observed(piece)
        if not size or (seen is not None and not seen.any()):
            raise ObservationError("there are no observations to learn from")
        return np.asarray(piece if seen is None else piece[seen])

    def split(self, values: NDArray[Any]) -> list[NDArray[Any]]:
        return [values[start:end] for start, end in pairwise(self.offsets.tolist())]


def is_one_sequence(data: Any, is_observation: Callable[[Any], bool]) -> bool:
    if isinstance(data, str | bytes) or hasattr(data, "seq"):
        return True
    if isinstance(data, np.ndarray) and data.shape[1:] == (1,):
        return True
    return any(is_observation(item) for item in data[:1]) if len(data) else False


def as_sequences(data: Any, is_observation: Callable[[Any], bool]) -> tuple[list[Any], bool]:
    """One sequence or several as a list, and whether it was one."""
    if hasattr(data, "to_numpy"):
        data = data.to_numpy()
    elif not hasattr(data, "__getitem__") and isinstance(data, Iterable):
        data = list(data)
    if not hasattr(data, "__len__") or getattr(data, "ndim", 1) == 0 or isinstance(data, dict):
        raise ObservationError(f"expected a sequence or a list of them, but found {data!r:.40}")
    single = is_one_sequence(data, is_observation)
    return [data] if single else list(data), single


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
