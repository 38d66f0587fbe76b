"""One feature's distribution in several series, in bins or labels that the series share."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import TypedDict

from tensorflow_metadata.proto.v0 import statistics_pb2

from shardwise.report.html.text import shown
from shardwise.statistics.quantiles import PERCENTILES, Quantiles

WHOLE = 10_000  # Shares are whole numbers out of this, which keeps the page small.
MAX_BINS = 24
MAX_TOP_VALUES = 10

_MAX_VALUE = 80
_PLACEHOLDERS = ("__LARGE_BYTES__", "__BYTES_VALUE__")


class Histogram(TypedDict):
    """Bin n is from `low + n * width`, up to the next. An open end also holds all that lies beyond it."""

    low: float
    width: float
    integers: bool
    open: tuple[bool, bool]
    shares: list[list[int] | None]


class TopValues(TypedDict):
    """A share is None where the value is too rare in that series to have been counted."""

    labels: list[str]
    shares: list[list[int | None] | None]


def histogram(series: Sequence[Quantiles | None], are_integers: bool, are_sizes: bool = False) -> Histogram | None:
    """Far tails of values are folded into the end bins. Those of sizes are not, since the rare size is the news."""
    known = [side for side in series if side]
    ends = [value for side in known for value in (*side.values[:2], *side.values[-2:]) if math.isfinite(value)]
    if not ends:
        return None
    least, greatest = low, high = min(ends), max(ends)
    if not are_sizes and not (are_integers and high - low < MAX_BINS):
        inner_low = max(min(side.value_at(0.015) for side in known), least)
        inner_high = min(max(side.value_at(0.985) for side in known), greatest)
        if (reach := inner_high - inner_low) > 0:
            low = inner_low if inner_low - least > reach else least
            high = inner_high if greatest - inner_high > reach else greatest
    width = _round_width((high - low) / (MAX_BINS - 1), are_integers) if high > low else int(are_integers)
    low = math.floor(low / width) * width if width else low
    count = 1
    if width:  # A float that lies on the last edge, as 1.0 often does, gets no bin of its own.
        count = int((high - low) // width) + 1 if are_integers else max(math.ceil((high - low) / width - 1e-6), 1)
    edges = [low + place * width for place in range(1, count)]
    return Histogram(
        low=low,
        width=width,
        integers=are_integers,
        open=(least < low - width / 1000, greatest > high),
        shares=[side and _shares(side, edges, are_integers, are_sizes) for side in series],
    )


def top_values(series: Sequence[statistics_pb2.StringStatistics | None]) -> TopValues | None:
    """The commonest values of any series, in the order of the first."""
    sides = [strings and _top_shares(strings) for strings in series]
    peaks: dict[str, int] = {}
    for side in filter(None, sides):
        for label, share in itertools.islice(side.items(), MAX_TOP_VALUES):
            peaks[label] = max(peaks.get(label, 0), share)
    if not peaks:
        return None
    first = next(filter(None, sides))
    labels = sorted(peaks, key=lambda label: (-peaks[label], label))[:MAX_TOP_VALUES]
    labels.sort(key=lambda label: -first.get(label, 0))
    return TopValues(
        labels=[shown(label, _MAX_VALUE) for label in labels],
        shares=[
            [side.get(label, 0 if strings.unique <= len(side) else None) for label in labels]
            if strings and side
            else None
            for strings, side in zip(series, sides, strict=True)
        ],
    )


def _top_shares(strings: statistics_pb2.StringStatistics) -> dict[str, int]:
    scale = WHOLE / max(strings.common_stats.tot_num_values, 1)
    shares = {top.value: round(top.frequency * scale) or 1 for top in strings.top_values}
    for placeholder in _PLACEHOLDERS:
        shares.pop(placeholder, None)
    return shares


def _round_width(least: float, is_integer: bool) -> float:
    if is_integer and least <= 1:
        return 1
    power = 10.0 ** math.floor(math.log10(least))
    return next(step * power for step in (1, 2, 5, 10, 20) if step * power >= least)


def _shares(side: Quantiles, edges: Sequence[float], are_integers: bool, is_exact: bool) -> list[int]:
    """Values are taken to be spread evenly between two percentiles, unless a large step shows one repeated value."""
    values, shares = side
    found, last = [], 0.0
    for edge in edges:
        place = bisect.bisect_left(values, edge)
        below = shares[place - 1] if place else 0.0
        if not is_exact and 0 < place < len(values) and (step := shares[place] - below) < 2 / PERCENTILES:
            before, gap = values[place - 1], values[place] - values[place - 1]
            below += step * max(edge - before - are_integers, 0) / gap if gap < math.inf else 0
        found.append(round((below - last) * WHOLE) or int(below > last))
        last = below
    return [*found, round((1 - last) * WHOLE) or int(last < 1)]
