"""What is known of one feature's numbers or sizes in one series, exactly or from percentiles."""

import itertools
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple, cast

from shardwise.summary.feature import Extremes, FeatureSummary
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
            return found._with(sorted(cast(Iterable[tuple[float, int]], summary.counts.items())))
        if not (percentiles := summary.numbers):
            return None if summary.total else found
        values, counts = percentiles.values, _counts(percentiles, summary.total)
        points = list(zip(map(int, values) if summary.kind == "int64" else values, counts, strict=True))
        found = found._replace(is_exact=False)._with(points)
        return found._ending_in(extremes, sum(counts)) if (extremes := summary.extremes) else found

    def _with(self, points: Sequence[tuple[float, float]]) -> "Distribution":
        finite = [(value, count) for value, count in points if math.isfinite(value)]
        return self._replace(values=[value for value, _ in finite], counts=[count for _, count in finite])

    def _ending_in(self, extremes: Extremes, total: float) -> "Distribution":
        """With the exact ends in place of the percentiles' own. `total` counts the infinities too."""
        least, at_least, greatest, at_greatest = extremes
        inner = [
            point
            for point in zip(self.values, itertools.accumulate(self.counts), strict=True)
            if least < point[0] < greatest
        ]
        values, up_to = zip((least, at_least), *inner, strict=True)
        counts = [max(high - low, 0) for low, high in itertools.pairwise([0, *up_to])]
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
        inner = Quantiles.of(self.values[1:-1], list(itertools.accumulate(self.counts[1:-1])))
        return inner.value_at(0.015), inner.value_at(0.985)


def _counts(percentiles: Quantiles, total: int) -> list[float]:
    return [(high - low) * total for low, high in itertools.pairwise([0, *percentiles.shares])]
