"""Names for the types of array that the package passes around."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float64]
Codes = NDArray[np.int32]  # users, items or labels, numbered from 0
Mask = NDArray[np.bool_]
Texts = NDArray[np.object_]
