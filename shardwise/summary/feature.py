"""The summary of a feature in one split, which checks, the history, the schema and the report read."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shardwise.records.columns import FeatureId, Kind
from shardwise.summary.quantiles import Points, Quantiles

Value: TypeAlias = str | float  # An int, for integers.
Measure: TypeAlias = Literal["values", "lengths", "steps"]

MAX_COUNTED_NUMBERS = 1024
MAX_COUNTED_STRINGS = 1000  # TFDV's defaults, as is the next.
TOP_VALUES = 20


class Extremes(NamedTuple):
    """The least and the greatest finite number, and how many of the feature's values equal each."""

    least: float  # An int, for integers.
    at_least: int
    greatest: float
    at_greatest: int


class PositionMoments(NamedTuple):
    """The finite numbers at each position, where every list that has values has the same 2 to 4,096."""

    counts: NDArray[np.float64]
    means: NDArray[np.float64]  # NaN where the count is 0.
    deviations: NDArray[np.float64]


class NumberCounts(Mapping[Value, int]):
    """The count of each number, the commonest first. It is kept as two arrays, since wide data has millions."""

    def __init__(self, numbers: NDArray[Any], counts: NDArray[Any]) -> None:
        """The numbers are in ascending order."""
        self.ascending = Points(numbers, counts)

    def __reduce__(self) -> tuple[Any, ...]:
        return NumberCounts, tuple(self.ascending)

    @cached_property
    def _by_number(self) -> dict[Value, int]:
        numbers, counts = self.ascending
        order = np.argsort(-counts, kind="stable")
        return dict(zip(numbers[order].tolist(), counts[order].astype(np.int64).tolist(), strict=True))

    def __getitem__(self, value: Value) -> int:
        return self._by_number[value]

    def __iter__(self) -> Iterator[Value]:
        return iter(self._by_number)

    def __len__(self) -> int:
        return len(self.ascending.values)


@dataclass(frozen=True, eq=False)
class FeatureSummary:
    """The fields up to `steps` come from the profile. The rest come from the sketches, and describe one `kind`."""

    kinds: tuple[Kind, ...] = ()  # The commonest first.
    present: int = 0  # Records.
    lists: int = 0  # Records that have a kind or, in a feature list, steps that have one.
    empty: int = 0  # Of those lists.
    is_fixed: bool = False  # Whether a dense reader could read it.
    lengths: Quantiles | None = None
    steps: Quantiles | None = None

    kind: Kind | None = None  # None if the feature has no statistics.
    covered: int = 0  # The records of that kind.
    total: int = 0  # Values, other than NaN.
    counts: Mapping[Value, int] = field(default_factory=dict)  # The commonest first. Numbers: all, or none.
    unlisted: int = 0  # The most that a value may occur if `counts` lacks it.
    distinct: int = 0  # An estimate beyond 10,000 strings, and 0 for numbers that are too many to count.

    nans: int = 0
    infinities: tuple[int, int] = (0, 0)  # Negative and positive.
    zeros: int = 0
    numbers: Quantiles | None = None  # With the infinities.
    extremes: Extremes | None = None
    mean: float = 0.0
    deviation: float = 0.0  # NaN if a value is infinite.
    positions: PositionMoments | None = None

    mean_size: float = 0.0  # Of strings, in bytes.
    empty_strings: int = 0
    blobs: int = 0  # Strings that are over 1,024 bytes or not UTF-8, which `counts` leaves out.

    # A baseline under --no-samples has these in place of its values. See summary/withheld.py.
    is_withheld: bool = False
    tags: Sequence[tuple[str, int]] = ()
    rounded: Quantiles | None = None

    @property
    def commonest(self) -> tuple[Value | None, float]:
        """The commonest value and its share, or None and 0 if values are not counted."""
        return next(((value, count / self.total) for value, count in self.counts.items()), (None, 0.0))

    @property
    def has_all_values(self) -> bool:
        """Whether `counts` has every value, with its exact count."""
        return bool(self.counts) and self.distinct == len(self.counts) and not self.blobs

    @property
    def is_blob(self) -> bool:
        """Whether blobs outnumber the top values that are text."""
        return self.blobs > 0 and self.blobs > sum(itertools.islice(self.counts.values(), TOP_VALUES))

    def quantiles(self, measure: Measure) -> Quantiles | None:
        return {"values": self.numbers, "lengths": self.lengths, "steps": self.steps}[measure]


@dataclass(frozen=True, eq=False)
class SplitSummary:
    records: int = 0
    features: Mapping[FeatureId, FeatureSummary] = field(default_factory=dict)  # Empty if the profile dropped names.
    slices: Sequence[str] = ()  # The names of those that have statistics.

    @property
    def described(self) -> dict[FeatureId, FeatureSummary]:
        """The features that have statistics."""
        return {feature: summary for feature, summary in self.features.items() if summary.kind}


Summaries: TypeAlias = Mapping[str, SplitSummary]  # By split.
