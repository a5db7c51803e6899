"""Symbols or states, named or numbered, as the codes 0, 1, ..., with one more for missing."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.hmm.checks import ObservationError, listing, names

NAN_ADVICE = "write None, or use numpy.ma.masked_invalid, to mark a missing observation"


def masks_as_none(items: Any) -> Any:
    """NumPy would drop the masks of a list's items, and read the values beneath them."""
    if not isinstance(items, list | tuple):
        return items
    if not any(issubclass(kind, np.ma.MaskedArray) for kind in set(map(type, items))):
        return items
    return [item.tolist() if np.ma.isMaskedArray(item) else item for item in items]


class Alphabet:
    def __init__(self, what: str, size: int, given: Iterable[Hashable] | None) -> None:
        self.what, self.size, self.names = what, size, names(f"{what}s", given, size)
        self._numbered = not any(isinstance(name, int) for name in self.names or ())
        self._codes: dict[Any, int] = {code: code for code in range(size * self._numbered)}
        self._codes |= {name: code for code, name in enumerate(self.names or ())} | {None: size}

    def encode(self, items: Any) -> NDArray[Any]:
        """Numbers are codes, unless names are numbers too. A string is a run of letters."""
        if isinstance(items, str) and self.names:
            return self._letters(items)
        items = masks_as_none(items)
        missing = np.ma.getmask(items) if np.ma.isMaskedArray(items) else np.ma.nomask
        array = self._flat(items)
        if missing is not np.ma.nomask:
            codes = np.full(len(array), self.size)
            codes[~missing.ravel()] = self.encode(array[~missing.ravel()])
            return codes
        if array.dtype.kind in "iub" and self._numbered and array.dtype.isnative:
            # Seen as unsigned, a negative number is too large as well.
            limit = min(self.size, 2 ** (8 * array.itemsize - 1))
            if not len(array) or array.view(f"u{array.itemsize}").max() < limit:
                return array.view(f"i{array.itemsize}")
        if array.dtype.kind in "US" and isinstance(items, list | tuple):
            array = np.array(items, object).ravel()  # numbers among names must stay numbers
        if array.dtype.kind != "O":
            distinct, inverse = np.unique(array, return_inverse=True)
            codes = np.array([self._codes.get(item, -1) for item in distinct.tolist()], int)[
                inverse
            ]
        else:
            hashable = (item if isinstance(item, Hashable) else repr(item) for item in array)
            codes = np.array([self._codes.get(item, -1) for item in hashable], int)
        return self._checked(codes, array)

    def is_item(self, item: Any) -> bool:
        """Whether this stands for one symbol, known or not, as opposed to a sequence."""
        if not isinstance(item, str):
            return not hasattr(item, "__len__")
        return len(item) == 1 or not all(len(str(name)) == 1 for name in self.names or ["none"])

    def as_numbers(self, codes: NDArray[np.int64]) -> NDArray[Any]:
        """What `encode` takes back: the codes, or the names where those are numbers."""
        return codes if self._numbered else np.array(self.names, object)[codes]

    def decode(self, codes: Iterable[int]) -> list[Any]:
        labels = [*(self.names or range(self.size)), None]
        return [labels[code] for code in np.asarray(codes).tolist()]

    def _flat(self, items: Any) -> NDArray[Any]:
        try:
            array = np.asarray(items)
        except ValueError:
            raise ObservationError(f"expected one sequence of {self.what}s, not several") from None
        if array.ndim != 1 and array.shape[1:] != (1,):
            found = f"the shape {array.shape}" if array.ndim else f"{items!r:.40}"
            raise ObservationError(f"expected one sequence of {self.what}s, but found {found}")
        return array.reshape(-1)

    def _letters(self, text: str) -> NDArray[Any]:
        points = np.frombuffer(text.encode("utf-32-le", "replace"), np.uint32)
        table = np.full(int(points.max(initial=0)) + 1, -1, np.min_scalar_type(-self.size - 1))
        for name, code in self._codes.items():
            if isinstance(name, str) and len(name) == 1 and ord(name) < len(table):
                table[ord(name)] = code
        return self._checked(table[points], text)

    def _checked(self, codes: NDArray[Any], items: Any) -> NDArray[Any]:
        if codes.min(initial=0) >= 0:
            return codes
        place = int(np.argmax(codes < 0))
        item = items[place].item() if isinstance(items[place], np.generic) else items[place]
        if isinstance(item, float) and np.isnan(item):
            raise ObservationError(f"NaN at position {place}; {NAN_ADVICE}")
        known = listing(self.names) if self.names else f"0 to {self.size - 1}"
        cause = f"unknown {self.what} {item!r:.40} at position {place}"
        raise ObservationError(f"{cause}; the {self.what}s are {known}")
