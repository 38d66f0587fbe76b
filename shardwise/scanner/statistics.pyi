from collections.abc import Iterable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from shardwise.scanner.native import Table
from shardwise.scanner.personal import Marks

# Points are packed pairs in ascending order: an int64, or for floats a float64, and its weight as a float64.
_Lengths: TypeAlias = tuple[bytes, int, int, float, float]  # Points, lists, their total length, and both weighted.

class Sketches:
    """A sketch for each kind of each feature of some records; see statistics.h."""

    @property
    def memory(self) -> int: ...
    def add(self, table: Table, wanted: bytes, weights: NDArray[np.float32] | None, marks: Marks) -> None:
        """`wanted` has a flag for each of the table's keys, and `weights` a weight for each of its rows.

        Strings that `marks` finds personal are counted under their stand-ins.
        """

    def drain(self) -> dict[tuple[bytes, bool, int], bytes]:
        """Save and forget each sketch. The keys are a name, whether it is a feature list's, and a kind's code."""

def merge_each(groups: list[list[bytes]]) -> list[bytes]:
    """Each group of saved sketches as one. Raises ValueError for bytes that are no sketch."""

class Summary:
    """What some saved sketches of one feature say together; see value_sketches.h."""

    def __init__(self, saved: Iterable[bytes]) -> None: ...
    def lengths(self) -> tuple[_Lengths, _Lengths, _Lengths]:
        """Of the lists of values; and for a feature list, of each record's steps and of each record's values."""

    def numbers(
        self, is_weighted: bool, are_floats: bool
    ) -> tuple[bytes, bool, float, float, float, float, float, float, float]:
        """The points, whether they are exact, their mean, sum of squares and weight, and the zeros, NaNs and infs."""

    def positions(self) -> bytes:
        """For each position, three float64s: the count, the mean and the sum of squares."""

    def texts(self) -> tuple[int, int, int, int]:
        """The number of bytes, and of strings that are empty, not UTF-8, and distinct."""

    def personal_strings(self) -> int:
        """How many hold personal data."""

    def top_values(self, is_weighted: bool, count: int) -> list[tuple[str, float]]: ...
