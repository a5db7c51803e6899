"""Names for the kinds of array that pass between modules."""

import numpy as np
from numpy.typing import NDArray

Flags = NDArray[np.bool_]
Floats = NDArray[np.float64]
Indices = NDArray[np.int64]  # positions, offsets and counts
Weights = NDArray[np.float32]  # a network's weights, inputs and outputs
