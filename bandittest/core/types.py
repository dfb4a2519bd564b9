"""Type aliases."""

from collections.abc import Hashable
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.float64]
type Ints = NDArray[np.signedinteger[Any]]
type Bools = NDArray[np.bool_]
type Label = Hashable
type Bounds = tuple[float, float]
type Seed = int | np.random.SeedSequence | np.random.Generator | None
type Alternative = Literal["two-sided", "less", "greater"]
