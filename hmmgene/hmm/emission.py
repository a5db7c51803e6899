"""What a family of emission distributions provides. No method here needs a kernel."""

from collections.abc import Collection
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Floats
from hmmgene.engines.position.inference import Computed, Evidence, Where
from hmmgene.hmm.alphabet import NAN_ADVICE, masks_as_none
from hmmgene.hmm.checks import ModelError, ObservationError, whole_number

UNVISITED = 1e-30  # a state with less weight than this keeps its parameters
FAMILIES: dict[str, type["Emission"]] = {}


def has_nan(values: Floats) -> bool:
    """Several times as fast as testing each."""
    return bool(np.isnan(values.max(initial=0.0)))


class Update(NamedTuple):
    """How counts become parameters."""

    pseudocount: Any = 0.0  # a number, or an array of the probabilities' shape
    frozen: Collection[str] = ()

    def probabilities(self, name: str, counts: Floats, old: Floats) -> Floats:
        """Normalised rows. Zeros stay zero, and a row without counts stays as it was."""
        if name in self.frozen:
            return old
        try:
            counts = (counts + np.broadcast_to(self.pseudocount, old.shape)) * (old > 0)
        except ValueError:
            raise ModelError(f"pseudocounts for {name} need the shape {old.shape}") from None
        sums = counts.sum(axis=-1, keepdims=True)
        return np.where(sums > UNVISITED, counts / np.maximum(sums, UNVISITED), old)


class Emission:
    """Subclass this, set `states` and write `log_likelihoods`; the other methods are optional."""

    states: int
    shape: tuple[int, ...] = ()  # of one observation
    memory = 0  # how many earlier observations `in_context` looks at

    # For model files: a name, and the constructor's arguments, which are also attributes.
    family: ClassVar[str | None] = None
    per_state: ClassVar[tuple[str, ...]] = ()  # those whose first axis is the state
    shared: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls) -> None:
        if name := vars(cls).get("family"):
            FAMILIES[name] = cls

    def log_likelihoods(self, x: NDArray[Any]) -> Floats:
        """The shape (len(x), states). Missing observations are left out of `x`."""
        raise self._lacks("log_likelihoods", "inference")

    def sample(self, states: NDArray[np.int64], generator: np.random.Generator) -> NDArray[Any]:
        """One observation for each state of a path."""
        raise self._lacks("sample", "sampling")

    def statistics(self, x: NDArray[Any], weights: Floats) -> NDArray[Any]:
        """Sums over a piece of data with (len(x), states) weights. Pieces are added up."""
        raise self._lacks("statistics", 'fitting, unless frozen=["emissions"],')

    def updated(self, statistics: Any, update: Update) -> Self:
        """The emission that fits the summed statistics best."""
        raise self._lacks("updated", 'fitting, unless frozen=["emissions"],')

    def randomised(self, x: NDArray[Any], states: int, generator: np.random.Generator) -> Self:
        """A starting point for fitting, given a sample of the data."""
        raise self._lacks("randomised", "a random start")

    def expectations(self) -> Floats:
        """Each state's mean observation, or its distribution of symbols."""
        raise self._lacks("expectations", "predicting observations")

    def parameter_count(self) -> int:
        if not self.per_state:
            raise self._lacks("parameter_count", "BIC")
        return sum(np.size(getattr(self, name)) for name in self.per_state)

    def parameter_names(self) -> tuple[str, ...]:
        """What `fit` may be told to leave frozen."""
        return self.per_state

    def keeping(self, old: Self, names: Collection[str]) -> Self:
        """This emission, but with those of its parameters that are named as they are in `old`."""
        if not set(names) & set(self.parameter_names()):
            return self
        arguments = *self.per_state, *self.shared
        return type(self)(**{key: getattr(old if key in names else self, key) for key in arguments})

    def is_observation(self, item: Any) -> bool:
        """Whether this is one observation, as opposed to a whole sequence."""
        return not hasattr(item, "__len__") or (
            bool(self.shape) and len(item) == self.shape[0] and np.shape(item) == self.shape
        )

    def encode(self, x: Any) -> NDArray[Any]:
        """Checked observations, each on its own: sequences may be joined. NaN is missing."""
        values, missing = self._floats(x)
        if not -np.inf < values.min(initial=0.0) <= values.max(initial=0.0) < np.inf:
            self._refuse(values, ~np.isfinite(values) & ~missing, "a finite number")
        return values

    def in_context(self, values: NDArray[Any], offsets: NDArray[np.int64]) -> Any:
        """What the other methods get as `x`, for families that look at earlier observations."""
        return values

    def evidence(self, x: Any) -> Evidence:
        def compute(where: Where) -> Floats:
            # Whole rows are taken far faster than they are indexed.
            is_plain = type(x) is np.ndarray and not isinstance(where, slice)
            piece = x.take(where, axis=0) if is_plain else x[where]
            if (seen := self.observed(piece)) is None:
                return self._checked_logs(piece)
            logs = np.zeros((len(piece), self.states))
            if seen.any():
                logs[seen] = self._checked_logs(piece[seen])
            return logs

        return Computed(compute)

    def observed(self, x: NDArray[Any]) -> NDArray[np.bool_] | None:
        """Which observations are not wholly missing; None if that is all of them."""
        if x.dtype.kind != "f" or not has_nan(x):
            return None
        return np.asarray(~np.isnan(x).reshape(len(x), -1).all(axis=1))

    def observed_statistics(self, x: NDArray[Any], weights: Floats) -> Any:
        """`statistics` of the observations that are not missing, or 0 if all are."""
        if (seen := self.observed(x)) is None:
            return self.statistics(x, weights)
        return self.statistics(x[seen], weights[seen]) if seen.any() else 0

    def without_missing(self, x: NDArray[Any]) -> NDArray[Any]:
        """A sample to start fitting from, which must not be empty."""
        seen = self.observed(x)
        if not len(kept := x if seen is None else x[seen]):
            raise ObservationError("there are no observations to learn from")
        return np.asarray(kept)

    def forecast(self, x: NDArray[Any], ahead: Floats, transitions: Floats) -> Floats:
        """Expected observations after the encoded `x`, from the predicted states `ahead`."""
        return np.tensordot(ahead, self.expectations(), 1)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.states} states>"

    def _checked_logs(self, x: NDArray[Any]) -> Floats:
        logs = np.asarray(self.log_likelihoods(x), np.float64)
        name, shape = f"{type(self).__name__}.log_likelihoods", (len(x), self.states)
        if logs.shape != shape:
            raise ModelError(f"{name} gave the shape {logs.shape}, not {shape}")
        if not logs.max() < np.inf:
            raise ModelError(f"{name} gave NaN or +inf")
        return logs

    def _floats(self, x: Any) -> tuple[Floats, Any]:
        try:
            array = np.asanyarray(masks_as_none(x))
            if array.dtype.kind == "O":
                blank = np.full(self.shape, None)
                array = np.array([blank if row is None else row for row in array], object)
        except ValueError:  # None in place of a whole row makes the rows uneven
            if not self.shape or not any(row is None for row in x):
                raise ObservationError("expected one sequence, with rows of equal length") from None
            return self._floats([[None] * self.shape[0] if row is None else row for row in x])
        except TypeError:
            raise ObservationError(f"expected a sequence, but found {x!r:.40}") from None
        if array.dtype.kind not in "fiubO":
            raise ObservationError(f"observations must be real numbers, not {array.dtype}")
        single = {(), (1,)}
        fits = array.shape[1:] == self.shape or {array.shape[1:], self.shape} <= single
        if not array.ndim or not (fits or array.shape == (0,)):
            wanted = str(("T", *self.shape)).replace("'", "")
            raise ObservationError(f"a sequence needs the shape {wanted}, not {array.shape}")
        array = array.reshape(len(array), *self.shape)
        missing = np.equal(array, np.array(None)) if array.dtype == "O" else np.ma.getmask(array)
        try:
            values = np.ascontiguousarray(array, np.float64)
        except (TypeError, ValueError, OverflowError):
            raise ObservationError("observations must be real numbers") from None
        return np.where(missing, np.nan, values) if missing.any() else values, missing

    def _refuse(self, values: Floats, wrong: NDArray[np.bool_], wanted: str) -> None:
        if wrong.any():
            place = np.argwhere(wrong)[0].tolist()
            if np.isnan(values[*place]):
                raise ObservationError(f"NaN at position {place[0]}; {NAN_ADVICE}")
            raise ObservationError(f"{values[*place]:g} at position {place[0]} is not {wanted}")

    def _lacks(self, method: str, purpose: str) -> ModelError:
        return ModelError(f"{purpose} needs a method `{method}` in {type(self).__name__}")


class LogLikelihoods(Emission):
    """The observations are themselves a (T, states) matrix of log-likelihoods."""

    family, shared = "log-likelihoods", ("columns",)

    def __init__(self, columns: int) -> None:
        self.states = self.columns = whole_number("columns", columns, 1)
        self.shape = (self.states,)

    def encode(self, x: Any) -> Floats:
        values, missing = self._floats(x)
        if not values.max(initial=0.0) < np.inf:
            self._refuse(values, ~(values < np.inf) & ~missing, "a log-likelihood")
        return np.where(missing, 0.0, values) if missing.any() else values

    def log_likelihoods(self, x: Floats) -> Floats:
        return x

    def evidence(self, x: Floats) -> Evidence:
        return Computed(x.__getitem__)

    def statistics(self, x: Floats, weights: Floats) -> Floats:
        return np.zeros(0)

    def updated(self, statistics: Floats, update: Update) -> Self:
        return self

    def randomised(self, x: Floats, states: int, generator: np.random.Generator) -> Self:
        return self

    def parameter_count(self) -> int:
        return 0
