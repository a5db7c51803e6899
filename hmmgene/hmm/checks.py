"""Checked, read-only parameters, and the library's errors."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hmmgene.compute.arrays import Floats
from hmmgene.errors import HmmgeneError

Seed = int | np.random.Generator | None

_SUM_TOLERANCE = 1e-5  # lets float32 and six typed digits through


class ModelError(HmmgeneError):
    """Parameters or settings that make no model."""


class ObservationError(HmmgeneError):
    """Data that the model cannot read."""


class ImpossibleSequenceError(ObservationError):
    """Data to which the model gives probability zero."""

    place: tuple[int, int] | None = None  # the sequence, and the position that no path gets past

    @classmethod
    def at(cls, index: int, position: int, subject: str = "the sequence") -> Self:
        cause = f"every path has probability zero by position {position}"
        error = cls(f"{subject} is impossible under this model: {cause}")
        error.place = index, position
        return error


def numbers(name: str, values: ArrayLike, *dimensions: int) -> Floats:
    """A finite copy with one of the given numbers of dimensions, or any number."""
    try:
        array = np.array(values, np.float64, order="C")
    except (TypeError, ValueError, OverflowError):
        raise ModelError(f"{name} must be numbers, in rows of equal length") from None
    if dimensions and array.ndim not in dimensions:
        wanted = " or ".join(map(str, dimensions))
        raise ModelError(f"{name} must have {wanted} dimension(s), not the shape {array.shape}")
    if not array.size:
        raise ModelError(f"{name} is empty")
    refuse(name, array, ~np.isfinite(array), "a finite number")
    array.flags.writeable = False
    return array


def refuse(name: str, array: Floats, wrong: NDArray[np.bool_], wanted: str) -> None:
    if wrong.any():
        place = np.argwhere(wrong)[0].tolist()
        value = "NaN" if np.isnan(array[*place]) else f"{array[*place]:g}"
        raise ModelError(f"{name}{place or ''} is {value}, but must be {wanted}")


def non_negative(name: str, values: ArrayLike, *dimensions: int) -> Floats:
    array = numbers(name, values, *dimensions)
    refuse(name, array, array < 0, "zero or more, not negative")
    return array


def distributions(name: str, values: ArrayLike, *dimensions: int) -> Floats:
    """Probabilities that sum to one along the last axis."""
    array = non_negative(name, values, *dimensions)
    sums = array.sum(axis=-1, keepdims=True)
    if (wrong := abs(sums - 1) > _SUM_TOLERANCE).any():
        place = np.argwhere(wrong)[0].tolist()
        row = f"row {', '.join(map(str, place[:-1]))} of " if array.ndim > 1 else ""
        raise ModelError(f"{row}{name} sums to {sums[*place]:.7g}, but must sum to 1")
    # Rows that are right already keep their bits, so that a saved model loads unchanged.
    return numbers(name, array / np.where(abs(sums - 1) > 1e-12, sums, 1.0))


def require_shape(name: str, array: NDArray[Any], shape: tuple[int, ...], reason: str) -> None:
    if array.shape != shape:
        raise ModelError(f"{name} has the shape {array.shape}, but needs {shape} {reason}")


def whole_number(name: str, value: Any, least: int = 0) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ModelError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def names(what: str, given: Iterable[Hashable] | None, count: int) -> tuple[Any, ...] | None:
    if given is None:
        return None
    chosen = tuple(name.item() if isinstance(name, np.generic) else name for name in given)
    if len(chosen) != count:
        raise ModelError(f"there are {len(chosen)} names for {count} {what}")
    if not all(isinstance(name, str | int) for name in chosen):
        raise ModelError(f"the names of {what} must be strings or whole numbers")
    name, times = Counter(chosen).most_common(1)[0]
    if times > 1:
        raise ModelError(f"{times} {what} have the name {name!r}")
    return chosen


def listing(items: Sequence[Any]) -> str:
    return ", ".join(map(repr, items[:8])) + (", ..." if len(items) > 8 else "")


def logarithm(values: ArrayLike) -> Floats:
    with np.errstate(divide="ignore"):
        return np.asarray(np.log(values))
