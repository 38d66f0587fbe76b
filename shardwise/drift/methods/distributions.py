"""Figures of numbers: their magnitude and level, their place in the night, lists' sizes and vectors' positions."""

import math
from collections.abc import Iterator, Sequence
from functools import cache

import numpy as np

from shardwise import thresholds
from shardwise.drift.methods.series import FigureSeries, usual_step
from shardwise.drift.suspects import Suspects
from shardwise.drift.timeline import Floats, Timeline, Wording
from shardwise.summary.patterns import DAY, EPOCH, TIME_SHARES
from shardwise.summary.quantiles import Quantiles

_SHARES = np.arange(1, 100) / 100
_TIME_UNITS = (1, 1e3, 1e6, 1e9)  # In a second.
# Each is the mean over some percentiles, which moves smoothly where one percentile of rounded numbers jumps.
_LEVELS = (
    ("median", 49, slice(4, 95), 1),
    ("5th percentile", 4, slice(1, 15), 2),
    ("95th percentile", 94, slice(84, 98), 2),
)


def percentiles(nights: Sequence[Quantiles | None]) -> Floats:
    """A row of the 1st to the 99th for each night."""
    return np.array(
        [np.take(each.values, np.searchsorted(each.shares, _SHARES), mode="clip") for each in nights if each], float
    )


def number_series(whole: Timeline, has_level: bool) -> Iterator[FigureSeries]:
    if not (timeline := whole.where(lambda night: night.numbers)):
        return
    grid, sizes = (
        percentiles([each.numbers for each in timeline.summaries]),
        timeline.each(lambda night: night.present),
    )
    suspects = _outside(timeline)
    logs = np.ma.log(np.abs(grid))
    nonzero = logs.count(1) * sizes / len(_SHARES)
    means = np.where(nonzero >= thresholds.MIN_RECORDS, logs.mean(1).filled(np.nan), np.nan)
    noise = np.median(logs.std(1).filled(0)) / np.sqrt(np.maximum(nonzero, 1))
    is_few = np.median([len(set(row)) for row in grid[:-1].tolist()]) <= thresholds.FEW_NUMBERS
    margin = thresholds.MAGNITUDE._replace(early=math.inf) if is_few and not timeline.movement else thresholds.MAGNITUDE
    wording = Wording("typical magnitude", f"The typical magnitude of {timeline.name} is", "value")
    yield FigureSeries(timeline, wording, np.exp(means), means, noise, margin, suspects=suspects)
    if has_level:
        yield from _level_series(timeline, grid, suspects)


def _outside(timeline: Timeline) -> Suspects | None:
    *earlier, tonight = (night.extremes for night in timeline.summaries)
    if not tonight or not (known := list(filter(None, earlier))):
        return None
    low, high = min(each.least for each in known), max(each.greatest for each in known)
    return (
        Suspects(timeline.feature.name, "outside", [low, high])
        if tonight.least < low or tonight.greatest > high
        else None
    )


def _level_series(timeline: Timeline, grid: Floats, suspects: Suspects | None) -> Iterator[FigureSeries]:
    """In standard deviations of a usual night, on a scale that draws long tails in."""
    usual = grid[:-1][~timeline.are_accepted[:-1]] if not timeline.are_accepted[:-1].all() else grid[:-1]
    low, middle, high = np.median(usual[:, [4, 49, 94]], 0)
    if (width := np.median(usual[:, 94] - usual[:, 4])) <= 0:
        return
    is_skewed = usual[:, 4].min() > 0 and high > thresholds.SKEWED * low
    scaled = np.log(np.maximum(grid, low / 100)) if is_skewed else np.arcsinh((grid - middle) / width * 3)
    if not (deviation := np.median(scaled[:-1].std(1))):
        return
    noise = 1 / np.sqrt(timeline.each(lambda night: night.present))
    # The middle decides, since a tail that rests on a sensor's floor looks steady in any weather.
    steady_step = thresholds.STEADY_STEP + 1.5 * np.median(noise)
    is_steady = cache(lambda: usual_step(timeline, scaled[:, _LEVELS[0][2]].mean(1) / deviation) < steady_step)
    for figure, place, band, factor in _LEVELS:
        values = scaled[:, band].mean(1) / deviation / factor
        if abs(values[-1] - np.median(values[:-1])) < thresholds.STEADY_LEVEL.slide / 2:
            continue
        margin = thresholds.STEADY_LEVEL if is_steady() else thresholds.MOVING_LEVEL
        margin = margin if factor == 1 else margin._replace(slide=math.inf)
        wording = Wording(figure, f"The {figure} of {timeline.name} is", "value")
        yield FigureSeries(timeline, wording, grid[:, place], values, noise, margin, suspects=suspects)


def size_series(whole: Timeline) -> Iterator[FigureSeries]:
    for measure, name in (("lengths", "length"), ("steps", "number of steps")):
        if not (timeline := whole.where(lambda night, of=measure: getattr(night, of))):  # type: ignore[misc]
            continue
        grid = percentiles([getattr(night, measure) for night in timeline.summaries])
        if np.ptp(grid) and (np.ptp(grid[:-1]) or timeline.are_accepted.any()):  # A fixed size is schema-change's.
            wording, means = Wording(f"mean {name}", f"The mean {name} of {timeline.name} is", "size"), grid.mean(1)
            noise = np.median(grid.std(1) / (means + 1)) / np.sqrt(timeline.each(lambda night: night.present))
            yield FigureSeries(timeline, wording, means, np.log1p(means), noise, thresholds.MEAN_SIZE)


def hours_into_night(timeline: Timeline) -> Floats | None:
    """For timestamps that follow the nights, in numbers or in text: a row for each night, at TIME_SHARES."""
    midnights, unknown = (timeline.days - EPOCH.toordinal()) * float(DAY), [math.nan] * len(TIME_SHARES)
    if timeline.current.numbers:
        nights = (each.numbers for each in timeline.summaries)
        numbers = np.array([list(map(each.value_at, TIME_SHARES)) if each else unknown for each in nights], float)
        readings = [numbers / unit - midnights[:, None] for unit in _TIME_UNITS]
    else:
        formats = zip(timeline.formats, midnights, strict=True)
        readings = [
            np.array(
                [
                    np.subtract(each.times, at * each.is_dated) if each and each.times else unknown
                    for each, at in formats
                ]
            )
        ]
    for seconds in readings:
        middles = seconds[:-1, 2][~np.isnan(seconds[:-1, 2])]
        if len(middles) and np.median(np.abs(middles)) < thresholds.NEAR_NIGHT_DAYS * DAY:
            return np.asarray(seconds / 3600)
    return None


def time_series(timeline: Timeline, hours: Floats) -> Iterator[FigureSeries]:
    width = np.nanmedian((hours[:, -1] - hours[:, 0])[:-1])
    noise = width / 3 / np.sqrt(timeline.each(lambda night: night.present))
    ending = " hours after the start of the night's date"
    wording = Wording("hours into the night", f"On average, {timeline.name} is", "value", ending)
    yield FigureSeries(timeline, wording, hours.mean(1), hours.mean(1), noise, thresholds.TIME_OF_NIGHT)
    is_clock = (last := timeline.formats[-1]) and last.times and not last.is_dated  # A shift wraps at midnight.
    for place, name in [(-1, "95th percentile"), *[(0, "5th percentile")] * bool(is_clock)]:
        wording = Wording(f"hours to the {name}", f"The {name} of {timeline.name} is", "value", ending)
        yield FigureSeries(timeline, wording, hours[:, place], hours[:, place], noise, thresholds.END_OF_NIGHT)


def positions(whole: Timeline) -> tuple[Timeline, Floats, Floats] | None:
    """The nights whose lists are as long as tonight's, with a row of means and of deviations for each position."""
    if not whole.current.positions:
        return None
    width = len(whole.current.positions.means)
    if not (timeline := whole.where(lambda night: night.positions and len(night.positions.means) == width)):
        return None
    _, means, deviations = np.nan_to_num(np.array([each.positions for each in timeline.summaries])).transpose(1, 2, 0)
    return timeline, means, deviations


def deviation_wording(timeline: Timeline, row: int) -> Wording:
    name = f"standard deviation at position {row}"
    return Wording(name, f"The {name} of {timeline.name} is", "value")


def position_series(whole: Timeline, is_dense: bool) -> Iterator[FigureSeries]:
    """For the few positions that are furthest from their usual."""
    if not (found := positions(whole)):
        return
    timeline, means, deviations = found
    usual, noise = np.median(deviations[:, :-1], 1), 1 / np.sqrt(timeline.each(lambda night: night.present))
    # A position that is sometimes constant, as in a one-hot vector, is measured against the widest.
    scale = np.where(usual > 0 if is_dense else deviations[:, :-1].min(1) > 0, usual, usual.max())[:, None]
    if not scale.all():
        return
    for row in np.argsort(deviations[:, -1] / scale[:, 0])[:3] if is_dense else ():
        values = deviations[row] / scale[row]
        margin = thresholds.POSITION_SPREAD if values[-1] == 0 else thresholds.POSITION_SPREAD._replace(early=math.inf)
        yield FigureSeries(timeline, deviation_wording(timeline, row), deviations[row], values, noise, margin, -1)
    gaps = np.abs(means[:, -1:] - means[:, :-1]).min(1) / scale[:, 0]
    for row in np.argsort(-gaps)[:3]:
        wording = Wording(f"mean at position {row}", f"The mean at position {row} of {timeline.name} is", "value")
        yield FigureSeries(timeline, wording, means[row], means[row] / scale[row], noise, thresholds.POSITION_MEAN)
