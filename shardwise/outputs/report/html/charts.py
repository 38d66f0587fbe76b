"""One feature's distribution in several series, in bins or rows that the series share."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from shardwise.outputs.report.html.distribution import NOT_FINITE, Distribution
from shardwise.outputs.report.html.outliers import bulk, is_vague, outliers
from shardwise.outputs.report.html.text import exactly, shown
from shardwise.summary.feature import TOP_VALUES, FeatureSummary
from shardwise.summary.quantiles import PERCENTILES

WHOLE = 10_000  # A bin's share is a whole number out of this, which keeps the page small.
BINS = 24
MAX_SINGLE_BINS = 128  # Integers that span no more get a bin each.
MAX_FEW = 12  # Values that are listed in place of a histogram.
MAX_LISTED = 40  # Values that are listed beside one.
MAX_TOP_VALUES = 10

_MAX_VALUE = 80


class Histogram(TypedDict):
    """Equal bins from `low` to `high`, which are text because a double may not hold them.

    For integers `high` is in the last bin, and the bins' widths may differ by one. An open end may hold values beyond.
    """

    low: str
    high: str
    integers: bool
    open: tuple[bool, bool]
    shares: list[list[int] | None]


class ChartRows(TypedDict):
    """Each series' count for each label, out of its total. None is a value too rare there to have been counted."""

    labels: list[str]
    counts: list[list[int | None] | None]
    totals: list[int]


class ApartRows(ChartRows):
    """A row's label covers every series. `own` has each series' labels, which cover only its own values."""

    own: list[list[str]]


class Chart(TypedDict, total=False):
    every: ChartRows  # Every value, if they are few enough.
    histogram: Histogram
    apart: ApartRows  # What the histogram leaves out: outliers, and values that are not finite.


class _Bins(NamedTuple):
    low: float
    high: float
    size: int
    are_integers: bool

    @staticmethod
    def over(low: float, high: float, are_integers: bool) -> "_Bins":
        if are_integers:
            span = int(high) - int(low) + 1
            return _Bins(int(low), int(high), span if span <= MAX_SINGLE_BINS else BINS, True)
        if low == high:
            return _Bins(low, high, 1, False)
        least = (high - low) / (BINS - 1)
        power = 10.0 ** math.floor(math.log10(least))
        width = next(step * power for step in (1, 2, 5, 10, 20) if step * power >= least)
        # A float that lies on the last edge, as 1.0 often does, gets no bin of its own.
        first, last = math.floor(low / width + 1e-6), math.ceil(high / width - 1e-6)
        return _Bins(first * width, last * width, max(last - first, 1), False)

    @property
    def inner_edges(self) -> list[float]:
        span = self.high - self.low
        if self.are_integers:
            return [self.low + place * (span + 1) // self.size for place in range(1, self.size)]
        # The margin keeps float32's 0.7, which is a little less than that, in the bin that starts at 0.7.
        return [self.low + (place - 1e-5) * span / self.size for place in range(1, self.size)]


def chart(series: Sequence[Distribution | None]) -> Chart | None:
    known = [side for side in series if side]
    if not known:
        return None
    values = known[0].values if len(known) == 1 else sorted(set().union(*(side.values for side in known)))
    are_exact = all(side.is_exact for side in known)
    are_integers = all(_are_integers(side.values, are_exact) for side in known)
    found = Chart()
    if not values or (are_exact and len(values) <= MAX_LISTED):
        counts = [dict(zip(side.values, side.counts, strict=True)) if side else {} for side in series]
        found["every"] = _rows(series, [(exactly(value), [each.get(value, 0) for each in counts]) for value in values])
        if len(values) <= MAX_FEW:
            return found

    low, high = bulk(known)
    bins = _Bins.over(low, high, are_integers)
    estimated = [side for side in known if side.values and not side.is_exact]
    found["histogram"] = Histogram(
        low=repr(bins.low),
        high=repr(bins.high),
        integers=are_integers,
        open=(
            any(side.values[0] < low for side in estimated),
            any(side.values[-1] > high for side in estimated) and not any(is_vague(side, high) for side in known),
        ),
        shares=[side and _shares(side, low, high, bins) for side in series],
    )
    beyond = outliers(series, low, high)
    if (apart := _rows(series, [(row.label, row.counts) for row in beyond]))["labels"]:
        own = [[row.own_labels[at] for row in beyond] + apart["labels"][len(beyond) :] for at in range(len(series))]
        found["apart"] = ApartRows(**apart, own=own)
    return found


def _are_integers(values: Sequence[float], are_exact: bool) -> bool:
    """One side's values are all ints, or all floats."""
    if not values or isinstance(values[0], int):
        return True
    return are_exact and all(value.is_integer() and abs(value) < 2**24 for value in values)


def top_values(series: Sequence[FeatureSummary | None]) -> ChartRows | None:
    """The commonest values of any series, in the order of the first."""
    sides = [_ranked(strings) if strings else None for strings in series]
    totals = [strings.total if strings else 0 for strings in series]
    peaks: dict[str, float] = {}
    for side, total in zip(sides, totals, strict=True):
        for label, count in itertools.islice((side or {}).items(), MAX_TOP_VALUES):
            peaks[label] = max(peaks.get(label, 0), count / total)
    if not peaks:
        return None
    first = next(filter(None, sides))
    labels = sorted(peaks, key=lambda label: (-peaks[label], label))[:MAX_TOP_VALUES]
    labels.sort(key=lambda label: -first.get(label, 0))
    return ChartRows(
        labels=[shown(label, _MAX_VALUE) for label in labels],
        counts=[
            [side.get(label, 0 if strings.distinct <= len(side) else None) for label in labels]
            if strings and side
            else None
            for strings, side in zip(series, sides, strict=True)
        ],
        totals=totals,
    )


def _ranked(strings: FeatureSummary) -> dict[str, int]:
    return {str(value): count for value, count in itertools.islice(strings.counts.items(), TOP_VALUES)}


def _rows(series: Sequence[Distribution | None], rows: list[tuple[str, list[float]]]) -> ChartRows:
    """These labels, each with a count for every series, and then any values that are not finite."""
    others = ((label, [side.not_finite[at] if side else 0 for side in series]) for at, label in enumerate(NOT_FINITE))
    every: list[tuple[str, Sequence[float]]] = [*rows, *(row for row in others if any(row[1]))]
    return ChartRows(
        labels=[label for label, _ in every],
        counts=[[round(counts[at]) for _, counts in every] if side else None for at, side in enumerate(series)],
        totals=[side.total if side else 0 for side in series],
    )


def _shares(side: Distribution, low: float, high: float, bins: _Bins) -> list[int]:
    start, end = bisect.bisect_left(side.values, low), bisect.bisect_right(side.values, high)
    if side.is_exact:
        cuts = [start, *(bisect.bisect_left(side.values, edge, start, end) for edge in bins.inner_edges), end]
        counts: list[float] = [sum(side.counts[first:last]) for first, last in itertools.pairwise(cuts)]
    else:
        counts = _estimates(side, range(start, end), bins)
    total = side.total
    # A share is drawn as 0% or 100% only when that is exact.
    return [min(round(count * WHOLE / total) or 1, WHOLE - (count < total)) if count else 0 for count in counts]


def _estimates(side: Distribution, places: range, bins: _Bins) -> list[float]:
    """Values are taken to be spread evenly between two percentiles, unless a large step shows one repeated value."""
    values, large = side.values, 2 * side.total / PERCENTILES
    ranges = [
        (values[at - 1] + bins.are_integers, values[at] + bins.are_integers, side.counts[at])
        if 0 < at < len(values) - 1 and side.counts[at] < large
        else (values[at], values[at], side.counts[at])
        for at in places
    ]
    if side.tail and places.stop >= len(values) - 1:
        ranges.append((values[-2], values[-1], side.tail))
    counts, edges = [0.0] * bins.size, bins.inner_edges
    for start, end, count in ranges:
        first, last = bisect.bisect_right(edges, start), bisect.bisect_left(edges, end)
        if last <= first:
            counts[first] += count
            continue
        for at, (low, high) in enumerate(itertools.pairwise([start, *edges[first:last], end]), first):
            counts[at] += (high - low) / (end - start) * count
    return counts
