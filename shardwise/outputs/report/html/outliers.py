"""What a histogram leaves out, so that a sentinel or a far outlier does not squeeze the rest into one bar."""

import bisect
from collections.abc import Sequence
from typing import NamedTuple

from shardwise.outputs.report.html.distribution import Distribution
from shardwise.outputs.report.html.text import exactly
from shardwise.summary.quantiles import PERCENTILES

MAX_SENTINELS = 3  # At each end. So many outliers also get a row each.


class Outliers(NamedTuple):
    """One row under a histogram. The series share `label`, and each has its own label and count."""

    label: str
    own_labels: list[str]
    counts: list[float]


def bulk(sides: Sequence[Distribution]) -> tuple[float, float]:
    """The range without sentinels and outliers. An outlier lies outside the core by more than the core's width."""
    sides = [_without_sentinels(side) for side in sides if side.values]
    lows, highs = zip(*(side.core for side in sides), strict=True)
    low, high = min(lows), max(highs)
    width = high - low or float("inf")
    near = [
        side.values[bisect.bisect_left(side.values, low - width) : bisect.bisect_right(side.values, high + width)]
        for side in sides
    ]
    return min(values[0] for values in near), max(values[-1] for values in near)


def _without_sentinels(side: Distribution) -> Distribution:
    """A sentinel, however common, is further from the rest than they are wide, or is their only negative number."""
    values, ends = side.values, range(1, MAX_SENTINELS + 1)
    if len(values) <= 4 * MAX_SENTINELS:
        return side
    width = values[-1 - MAX_SENTINELS] - values[MAX_SENTINELS]

    def is_below(at: int) -> bool:
        is_lone = values[at] < 0 <= values[at + 1] and values[at] % 1 == 0 and values[at - 1] != values[at] - 1
        return is_lone or values[at + 1] - values[at] > width

    start = max((count for count in ends if is_below(count - 1)), default=0)
    end = len(values) - max((count for count in ends if values[-count] - values[-count - 1] > width), default=0)
    return side._replace(values=values[start:end], counts=side.counts[start:end])


def is_vague(side: Distribution, high: float) -> bool:
    """Whether a percentile is above `high`. All that is known of its count is that it lies above the one before."""
    return not side.is_exact and len(side.values) > 1 and side.values[-2] > high


def outliers(series: Sequence[Distribution | None], low: float, high: float) -> list[Outliers]:
    sides = [side or Distribution([], []) for side in series]
    below = [range(bisect.bisect_left(side.values, low)) for side in sides]
    above = [range(bisect.bisect_right(side.values, high), len(side.values)) for side in sides]
    return [*_rows(sides, below, None), *_rows(sides, above, high)]


def _rows(sides: Sequence[Distribution], places: Sequence[range], high: float | None) -> list[Outliers]:
    """A row for each value if they are few and their counts are known, and otherwise one for their range."""
    own = [{side.values[at]: side.counts[at] for at in each} for side, each in zip(sides, places, strict=True)]
    vague = [high is not None and is_vague(side, high) for side in sides]
    for side, counts, has_tail in zip(sides, own, vague, strict=True):
        if has_tail:
            counts[side.values[-2]] += side.tail
    values = sorted({value for counts in own for value in counts})
    are_counted = (_is_counted(side, at) for side, each in zip(sides, places, strict=True) for at in each)
    are_repeated = any(count > 1 for counts in own for count in counts.values())
    if len(values) <= (MAX_SENTINELS if are_repeated else 2) and all(are_counted):
        labels = map(exactly, values)
        return [
            Outliers(label, [label] * len(sides), [counts.get(value, 0) for counts in own])
            for value, label in zip(values, labels, strict=True)
        ]
    labels_by_side = [_range(list(counts), high if each else None) for counts, each in zip(own, vague, strict=True)]
    return [Outliers(_range(values, high if any(vague) else None), labels_by_side, [sum(c.values()) for c in own])]


def _is_counted(side: Distribution, at: int) -> bool:
    """Among percentiles, that holds of the two ends, and of a value that is repeated over several of them."""
    return side.is_exact or at in (0, len(side.values) - 1) or side.counts[at] >= 2 * side.total / PERCENTILES


def _range(values: Sequence[float], over: float | None) -> str:
    if over is not None:
        return f"over {exactly(over)}, up to {exactly(values[-1])}"
    return " to ".join(dict.fromkeys(map(exactly, [*values[:1], *values[-1:]])))
