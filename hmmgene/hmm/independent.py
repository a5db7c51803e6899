"""Several tracks at once, each with a family of its own."""

import math
from collections.abc import Collection, Iterable, Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats, Indices
from hmmgene.hmm.checks import ModelError, ObservationError
from hmmgene.hmm.emission import Emission, Update


class Independent(Emission):
    """`tracks` are emissions with the same states, and independent of each other given the state.

    An observation has their columns side by side. Each track may be missing on its own.
    """

    def __init__(self, tracks: Iterable[Emission]) -> None:
        self.tracks = tuple(tracks)
        if not self.tracks or not all(isinstance(track, Emission) for track in self.tracks):
            raise ModelError("the tracks must be a list of one or more emissions")
        for index, track in enumerate(self.tracks):
            looks_back = type(track).in_context is not Emission.in_context
            if looks_back or isinstance(track, Independent):
                raise ModelError(f"{type(track).__name__} cannot be one of several tracks")
            if track.states != self.tracks[0].states:
                sizes = f"{track.states} states, but track 0 has {self.tracks[0].states}"
                raise ModelError(f"track {index} has {sizes}")
        self.states = self.tracks[0].states
        self._bounds = np.cumsum([0, *(math.prod(track.shape) for track in self.tracks)]).tolist()
        self.shape = (self._bounds[-1],)
        # Symbols are held as floats beside the other tracks, and must be turned back.
        self._dtypes = [track.encode(np.zeros((0, *track.shape))).dtype for track in self.tracks]

    def _columns(self, x: Floats) -> Iterator[tuple[Emission, Floats]]:
        for track, first, end in zip(self.tracks, self._bounds, self._bounds[1:], strict=False):
            yield track, x[:, first:end].reshape(len(x), *track.shape)

    def _encoded(self, x: Floats) -> Iterator[tuple[Emission, NDArray[Any]]]:
        for (track, columns), dtype in zip(self._columns(x), self._dtypes, strict=True):
            yield track, np.ascontiguousarray(columns, dtype)

    def encode(self, x: Any) -> Floats:
        parts = []
        for index, (track, columns) in enumerate(self._columns(super().encode(x))):
            missing = np.isnan(columns)
            try:
                parts.append(
                    track.encode(np.ma.array(columns, mask=missing) if missing.any() else columns)
                )
            except ObservationError as error:
                raise ObservationError(f"track {index}: {error}") from None
        return np.column_stack(parts).astype(np.float64, copy=False)

    def observed(self, x: Floats) -> None:
        """Each track leaves out its own missing observations."""

    def log_likelihoods(self, x: Floats) -> Floats:
        logs = np.zeros((len(x), self.states))
        for track, values in self._encoded(x):
            logs += track.evidence(values).log_likelihoods(slice(None))
        return logs

    def statistics(self, x: Floats, weights: Floats) -> NDArray[np.object_]:
        """An array of the tracks' own statistics, which adds up item by item."""
        statistics = np.empty(len(self.tracks), object)
        for index, (track, values) in enumerate(self._encoded(x)):
            statistics[index] = track.observed_statistics(values, weights)
        return statistics

    def updated(self, statistics: NDArray[np.object_], update: Update) -> Self:
        return type(self)(
            track.updated(own, update) if isinstance(own, np.ndarray) else track
            for track, own in zip(self.tracks, statistics, strict=True)
        )

    def randomised(self, x: Floats, states: int, generator: np.random.Generator) -> Self:
        return type(self)(
            track.randomised(track.without_missing(values), states, generator)
            for track, values in self._encoded(x)
        )

    def parameter_names(self) -> tuple[str, ...]:
        return tuple(name for track in self.tracks for name in track.parameter_names())

    def keeping(self, old: Self, names: Collection[str]) -> Self:
        pairs = zip(self.tracks, old.tracks, strict=True)
        return type(self)(track.keeping(old_track, names) for track, old_track in pairs)

    def sample(self, states: Indices, generator: np.random.Generator) -> NDArray[Any]:
        return np.column_stack([track.sample(states, generator) for track in self.tracks])

    def expectations(self) -> Floats:
        """The tracks' own, side by side."""
        return np.column_stack([track.expectations() for track in self.tracks])

    def parameter_count(self) -> int:
        return sum(track.parameter_count() for track in self.tracks)
