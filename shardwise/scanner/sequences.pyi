from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

def measure(
    values: NDArray[np.int64],
    offsets: NDArray[np.int64],
    pad: int | None,
    specials: Sequence[int],
    *,
    min_repeated: int,
    max_phrase: int,
    min_repeats: int,
    tokens_a_stray: int,
    few_tokens: int,
    long_repeat: int,
) -> bytearray:
    """Three packed int64 a row, as `measure_rows` in sequences.h describes."""

def compare(
    values: NDArray[np.int64],
    offsets: NDArray[np.int64],
    pad: int | None,
    is_kept: NDArray[np.uint8],
    mask_offsets: NDArray[np.int64],
) -> bytearray:
    """Four packed int64 a row, as `compare_rows` in sequences.h describes."""
