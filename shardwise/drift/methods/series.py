"""Judges one figure of tonight by how far it lies from the nearest earlier nights.

So a return to any level that the table has had passes, and an accepted night adds its level and widens nothing else.
The gap must be large in itself, against the usual step from night to night, and against what sampling explains.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from shardwise import thresholds
from shardwise.drift.suspects import Suspects
from shardwise.drift.timeline import Deviation, Floats, Timeline, Wording
from shardwise.thresholds import MIN_NIGHTS, Margin

WEEK = 7
_SLIDE_LAGS = (4, 6, 13)  # The latest nights, which a slide is not measured against.
_SLIDE_NIGHTS = 3  # That must all be off.
_STEP_SHARE, _STEP_IN_DEVIATIONS = 0.8, 1.81  # The usual step is this percentile, which a weekend's two steps reach.


@dataclass(frozen=True)
class FigureSeries:
    """One figure for each night of the timeline, and NaN where a night does not tell."""

    timeline: Timeline
    wording: Wording
    shown: Floats  # As users know it.
    values: Floats  # On the scale of the margin.
    noise: ArrayLike  # The standard deviation of `values` that a night's size explains.
    margin: Margin
    direction: int = 0  # 1 if only a rise counts, and -1 if only a fall.
    is_level: bool = True  # A share of what is new is not: accepting one novelty must not excuse the next.
    holiday_gap: float = math.inf  # Up to this far from its own, a night may look like another day of the week.
    suspects: Suspects | None = None


class Rhythm(NamedTuple):
    offsets: Floats  # For each day of the week. All are 0 unless it clearly matters.
    step: float  # The usual change from night to night, as a robust standard deviation.
    trend: float  # For each day.


def rhythm_of(days: NDArray[np.int64], values: Floats) -> Rhythm:
    offsets = np.zeros(WEEK)
    if len(values) < 3:
        return Rhythm(offsets, 0.0, 0.0)
    steps, trend = np.diff(values), 0.0
    later, earlier = np.nonzero(days[:, None] - days == WEEK)
    if len(weekly := values[later] - values[earlier]) > WEEK / 2:
        middle = float(np.median(weekly))
        if abs(middle) * math.sqrt(len(weekly)) > thresholds.TREND_SPREADS * _spread(weekly - middle):
            trend, weekly = middle / WEEK, weekly - middle
        if _spread(weekly) < thresholds.WEEKLY_GAIN * _spread(steps):
            flat, steps = values - trend * days, weekly
            own = flat - [_median(flat[np.abs(days - day) <= WEEK]) for day in days]
            offsets = np.array([_median(own[days % WEEK == day]) for day in range(WEEK)])
    return Rhythm(offsets, _spread(steps) * (1 + thresholds.FEW_STEPS / len(steps)), trend)


def usual_step(timeline: Timeline, values: Floats) -> float:
    is_usual = ~np.isnan(values) & ~timeline.are_accepted
    return rhythm_of(timeline.days[is_usual][:-1], values[is_usual][:-1]).step


def departures(series: FigureSeries) -> Iterator[Deviation]:
    """At most one. It is a note unless its `excess` is 1 or more."""
    timeline, margin = series.timeline, series.margin
    is_known = np.isfinite(series.values) & (series.is_level | ~timeline.are_accepted)
    if not is_known[-1] or (count := int(is_known.sum()) - 1) < 1:
        return
    values, days, accepted = series.values[is_known], timeline.days[is_known], timeline.are_accepted[is_known][:-1]
    least = margin.least if count >= MIN_NIGHTS else margin.early
    plain = _gap(values[-1] - values[:-1], accepted, series.direction)
    may_slide = margin.slide < abs(values[-1] - _median(values[: max(count // 3, 1)]))
    if abs(plain) < least * thresholds.NOTE_EXCESS and series.holiday_gap == math.inf and not may_slide:
        return
    rhythm = rhythm_of(days[:-1][~accepted], values[:-1][~accepted])
    adjusted = values - rhythm.offsets[days % WEEK]
    gaps = adjusted[-1] - adjusted[:-1]
    gap = min((_gap(gaps - r * (days[-1] - days[:-1]), accepted, series.direction) for r in (0, rhythm.trend)), key=abs)
    if abs(gap) < series.holiday_gap or count < MIN_NIGHTS:
        gap = min(gap, plain, key=abs)
    noises = np.broadcast_to(series.noise, is_known.shape)[is_known]
    noise = math.hypot(noises[-1], _median(noises[:-1])) / math.sqrt(2)
    excess = abs(gap) / max(least, margin.steps * rhythm.step, thresholds.SAMPLING_SPREADS * noise)
    recent = 1
    if excess < 1 and may_slide:
        excess, recent = max((excess, 1), *_slides(days, values, accepted, noise, margin.slide))
    if timeline.is_failing:
        excess /= thresholds.STILL_FAILING
    is_inside = values[:-1].min() <= values[-1] <= values[:-1].max()
    if excess < (thresholds.NOTE_EXCESS if count >= MIN_NIGHTS and not is_inside else 1):
        return
    places, has_levels = np.flatnonzero(is_known), bool(accepted.any()) and recent == 1
    if has_levels:  # It is told against the nearer one.
        nearest = values[np.abs(values[:-1] - values[-1]).argmin()]
        places = places[np.abs(values - nearest) <= abs(values[-1] - nearest)]
    is_weekly = not has_levels and (is_inside or np.ptp(rhythm.offsets) > max(least, abs(gap)) / 2)
    said = timeline.at(places).change(
        series.wording, series.shown[places], recent=recent, is_weekly=bool(is_weekly), is_selection=has_levels
    )
    yield said._replace(excess=excess, suspects=series.suspects)


def _gap(gaps: Floats, accepted: NDArray[np.bool_], direction: int) -> float:
    """To the second nearest night, so that one bad night that passed moves no bound, or to an accepted one."""
    one_sided = np.where(accepted | (gaps * direction >= 0), gaps, 0)
    order = np.argsort(np.abs(one_sided))
    gap = float(one_sided[order[int(len(gaps) >= MIN_NIGHTS and not accepted[order[0]])]])
    return gap if gap * direction >= 0 else 0.0


def _slides(
    days: NDArray[np.int64], values: Floats, accepted: NDArray[np.bool_], noise: float, least: float
) -> Iterator[tuple[float, int]]:
    """Each night of a slide is near the one before, so the last few are held against the nights before it began."""
    yield 0.0, 1
    for lag in _SLIDE_LAGS:
        if (count := len(values) - 1 - lag) < MIN_NIGHTS or accepted[-lag - 2 * WEEK :].any():
            break
        rhythm = rhythm_of(days[:count], values[:count])
        level, flat = (values - rhythm.offsets[days % WEEK] - rate * days for rate in (0, rhythm.trend))
        ends = (each[-_SLIDE_NIGHTS:] - _median(each[:count][-2 * WEEK :]) for each in (level, flat))
        offs = min(ends, key=lambda each: abs(each[-1]))
        bound = max(least, thresholds.SLIDE_SPREADS * max(rhythm.step, float(flat[:count].std()), noise))
        offs = offs * np.sign(offs[-1]) / bound
        if offs.min() > thresholds.STILL_FAILING and np.ptp(offs) < 1:
            yield float(offs[-1]), lag + 1


def _spread(steps: Floats) -> float:
    return float(np.sort(np.abs(steps))[round(_STEP_SHARE * (len(steps) - 1))]) / _STEP_IN_DEVIATIONS


def _median(values: Floats) -> float:
    """Of a few values this is many times quicker than NumPy's. It is 0 for none."""
    ordered = sorted(values.tolist()) or [0.0]
    return float(ordered[len(ordered) // 2] + ordered[(len(ordered) - 1) // 2]) / 2
