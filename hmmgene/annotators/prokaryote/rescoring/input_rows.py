"""A network's inputs as a record of named float32 fields, which kernels fill by name."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hmmgene.compute.arrays import Weights

Row = Any  # one record, inside a kernel
Rows = NDArray[np.void]


class InputRow:
    """`numbers` name single inputs. Each of `groups` is an array of inputs, or a nested record."""

    def __init__(self, *numbers: str, **groups: "Sequence[str] | InputRow") -> None:
        fields: list[tuple[Any, ...]] = [(name, np.float32) for name in numbers]
        for name, group in groups.items():
            if isinstance(group, InputRow):
                fields.append((name, group.dtype))
            else:
                fields.append((name, np.float32, (len(group),)))
        self.dtype: np.dtype[np.void] = np.dtype(fields)
        members = (f"{name}.{member}" for name, group in groups.items() for member in group)
        self.names = (*numbers, *members)

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)

    def zeros(self, count: int) -> tuple[Rows, Weights]:
        """Rows for a kernel to fill, and the same memory as a matrix of (rows, names)."""
        matrix = np.zeros((count, len(self.names)), np.float32)
        return np.ndarray(count, self.dtype, matrix), matrix
