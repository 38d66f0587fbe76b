"""What a feature's values show about its role: from the plan's sample, or with less detail from the merged counts."""

import re
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.records.columns import Column, Kind
from shardwise.state.feature import FeatureProfile
from shardwise.state.media import Blobs

_MAX_NUMBERS = 4096  # Of one feature. More would cost time and change no role.
_MAX_STRINGS = 16  # That are read as text, evenly spread over the sample.
_MAX_CHARACTERS = 400


@dataclass(frozen=True)
class Clues:
    """Lengths are those of the cells that have any value. Without a sample, `values` and `strings` are empty."""

    kind: Kind | None = None
    usual_length: int = 1  # The commonest.
    is_fixed: bool = True  # Whether most cells have that length.
    longest: int = 1
    low: float = 0
    high: float = 0
    is_whole: bool = False
    is_binary: bool = False  # Whether the bytes are mostly not text.
    size: float = 0  # The mean, in bytes.
    values: Any = field(default_factory=lambda: np.empty(0))  # Finite numbers in NumPy, or strings in Arrow.
    strings: tuple[str, ...] = ()

    @staticmethod
    def of_column(column: Column) -> "Clues | None":
        """None if the column has no value."""
        held: dict[Kind, int] = {
            "bytes": len(column.data_offsets) - 1,
            "float": len(column.floats),
            "int64": len(column.ints),
        }
        kind = max(held, key=held.__getitem__)
        if held[kind] <= 0:
            return None
        shape = (1, True, 1)
        if column.lengths.max() > 1:
            shape = _shape(*np.unique(column.lengths[column.lengths > 0], return_counts=True))
        if kind == "bytes":
            blobs = Blobs(column)
            filled = np.flatnonzero(blobs.sizes)
            some = filled[:: len(filled) // _MAX_STRINGS + 1].tolist()
            return Clues(
                kind,
                *shape,
                is_binary=bool(np.sum(~blobs.are("text", "empty")) > thresholds.MAJORITY * len(filled)),
                size=len(column.data) / max(len(filled), 1),
                values=column.values(kind),
                strings=tuple(blobs[place][:_MAX_CHARACTERS].decode(errors="replace") for place in some),
            )
        numbers: NDArray[Any] = (column.ints if kind == "int64" else column.floats)[:_MAX_NUMBERS]
        if kind == "float" and not len(numbers := numbers[np.isfinite(numbers)]):
            return Clues(kind, *shape)
        is_whole = kind == "int64" or bool((numbers == np.trunc(numbers)).all())
        return Clues(kind, *shape, float(numbers.min()), float(numbers.max()), is_whole, values=numbers)

    @staticmethod
    def of_counts(counts: FeatureProfile) -> "Clues":
        lengths = {length: tally.total for length, tally in sorted(counts.lengths.items()) if length} or {1: 1}
        binary = sum(seen.tally.total for form, seen in counts.contents.items() if form.format not in ("text", "empty"))
        filled = sum(seen.tally.total for form, seen in counts.contents.items() if form.format != "empty")
        low, high = (counts.low, counts.high) if counts.low <= counts.high else (0, 0)
        is_binary = binary > thresholds.MAJORITY * filled
        return Clues(
            counts.commonest_kind,
            *_shape(np.array(list(lengths)), np.array(list(lengths.values()))),
            low,
            high,
            is_whole="fractional" not in counts.marks,
            is_binary=is_binary,
            size=np.inf if is_binary else 0,
        )

    @property
    def is_scalar(self) -> bool:
        return self.usual_length == 1 and self.is_fixed

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How often each distinct value occurs."""
        if isinstance(self.values, np.ndarray):
            return np.unique(self.values, return_counts=True)[1]
        found: NDArray[np.int64] = self.values.value_counts().field("counts").to_numpy()
        return found

    @property
    def variety(self) -> float:
        """Distinct values, as a share of all. It is 0 without a sample."""
        return len(self.counts) / max(len(self.values), 1)

    @cached_property
    def bulk(self) -> tuple[float, float]:
        """The range of the numbers without the extremes, which may be placeholders such as 0 or -1."""
        if not len(self.values):
            return self.low, self.high
        ordered, extremes = np.sort(self.values), int(thresholds.ROLE_EXTREMES * len(self.values))
        return float(ordered[extremes]), float(ordered[-1 - extremes])

    def mostly(self, pattern: re.Pattern[str]) -> bool:
        return sum(bool(pattern.match(text)) for text in self.strings) > thresholds.MAJORITY * len(self.strings)


def _shape(lengths: NDArray[Any], counts: NDArray[Any]) -> tuple[int, bool, int]:
    is_fixed = counts.max() >= thresholds.FIXED_LENGTH_SHARE * counts.sum()
    return int(lengths[counts.argmax()]), bool(is_fixed), int(lengths.max())
