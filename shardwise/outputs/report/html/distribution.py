"""What is known of one feature's numbers or sizes in one series, exactly or from percentiles."""

import bisect
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from shardwise.summary.feature import Extremes, FeatureSummary, NumberCounts, Value
from shardwise.summary.quantiles import Quantiles

NOT_FINITE = ("-infinity", "infinity", "NaN")


class Distribution(NamedTuple):
    """Finite values in ascending order, and the count of each.

    For percentiles, each count covers everything above the previous value. The counts of the two ends are exact.
    """

    values: Sequence[float]  # Integers are ints, which a double might round.
    counts: Sequence[float]
    is_exact: bool = True
    not_finite: tuple[int, int, int] = (0, 0, 0)  # As NOT_FINITE.
    tail: float = 0  # The count between the last percentile and the greatest value.

    @staticmethod
    def of_sizes(percentiles: Quantiles, total: int) -> "Distribution":
        """They are exact if they leave no integer out."""
        sizes = list(map(int, percentiles.values))
        return Distribution(sizes, _counts(percentiles, total), is_exact=sizes[-1] - sizes[0] < len(sizes))

    @staticmethod
    def of_values(summary: FeatureSummary) -> "Distribution | None":
        if summary.kind == "bytes" or not (summary.total or summary.nans):
            return None
        found = Distribution([], [], True, (*summary.infinities, summary.nans))
        if summary.counts:
            return found._with(*_ascending(summary.counts))
        if not (percentiles := summary.numbers):
            return None if summary.total else found
        values, counts = percentiles.values, _counts(percentiles, summary.total)
        found = found._replace(is_exact=False)._with(
            list(map(int, values)) if summary.kind == "int64" else values, counts
        )
        return found._ending_in(extremes, sum(counts)) if (extremes := summary.extremes) else found

    def _with(self, values: Sequence[float], counts: Sequence[float]) -> "Distribution":
        finite = slice(bisect.bisect_right(values, -math.inf), bisect.bisect_left(values, math.inf))
        return self._replace(values=values[finite], counts=counts[finite])

    def _ending_in(self, extremes: Extremes, total: float) -> "Distribution":
        """With the exact ends in place of the percentiles' own. `total` counts the infinities too."""
        least, at_least, greatest, at_greatest = extremes
        inner = slice(bisect.bisect_right(self.values, least), bisect.bisect_left(self.values, greatest))
        up_to = [0, at_least, *list(itertools.accumulate(self.counts))[inner]]
        values = [least, *self.values[inner]]
        counts = [high - low if high >= low else 0 for low, high in itertools.pairwise(up_to)]
        tail = max(total - sum(self.not_finite[:2]) - at_greatest - sum(counts), 0)
        return self._replace(values=[*values, greatest], counts=[*counts, at_greatest], tail=tail)

    @property
    def total(self) -> int:
        return round(sum(self.counts) + self.tail) + sum(self.not_finite)

    @property
    def core(self) -> tuple[float, float]:
        """The range of nearly all values, without the minimum and maximum, which may be sentinels however common."""
        if len(self.values) < 4:
            return self.values[0], self.values[-1]
        up_to = list(itertools.accumulate(self.counts[1:-1]))
        low, high = (bisect.bisect_left(up_to, end, key=lambda count: count / up_to[-1]) for end in (0.015, 0.985))
        return self.values[1 + low], self.values[1 + high]


def _ascending(counts: Mapping[Value, int]) -> tuple[Sequence[Any], Sequence[float]]:
    if isinstance(counts, NumberCounts):
        return counts.ascending.values.tolist(), counts.ascending.weights.astype(np.int64).tolist()
    return sorted(counts), [counts[value] for value in sorted(counts)]


def _counts(percentiles: Quantiles, total: int) -> list[float]:
    return [(high - low) * total for low, high in itertools.pairwise([0, *percentiles.shares])]
