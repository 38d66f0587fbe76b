"""The sizes of payloads, which is all that can be said of records that are not decoded."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class PayloadSizes(NamedTuple):
    """In bytes, of one or more records."""

    least: int
    greatest: int
    total: int

    @staticmethod
    def of(frames: NDArray[np.void]) -> "PayloadSizes | None":
        lengths = frames["length"].astype(np.int64)
        return PayloadSizes(int(lengths.min()), int(lengths.max()), int(lengths.sum())) if len(frames) else None

    @staticmethod
    def merge(parts: Iterable["PayloadSizes | None"]) -> "PayloadSizes | None":
        if not (known := [part for part in parts if part]):
            return None
        least, greatest, totals = zip(*known, strict=True)
        return PayloadSizes(min(least), max(greatest), sum(totals))
