"""Compares figures with their forecasts: tonight's alone, and for gradual drift, the last few nights' together."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from shardwise.drift.methods.forecast import forecast
from shardwise.drift.timeline import Deviation, Floats, Timeline, Wording
from shardwise.thresholds import MIN_NIGHTS

# How many of the latest nights are compared with the nights before them, and that test's share of the false alarms.
_RECENT = {1: 0.7, 4: 0.12, 7: 0.12, 14: 0.06}
_STILL_OFF = (
    0.01  # Gradual drift fails tonight only if tonight itself is this unlikely, so a night that has recovered passes.
)
_LARGE_SLIDE = 2  # A multiple of the smallest change that is worth a finding.
_WANDERING = 0.3  # The probability from which a series is taken to wander.
_LARGE_SLIDE_NIGHTS = 12  # Before it.
_LARGE_SLIDE_ALARMS = 4  # Few series can move so far by chance, so each may have more of the false alarms.


class FigureSeries(NamedTuple):
    """Figures of one kind, with a row for each figure and a column for each night of the timeline."""

    timeline: Timeline
    wording: Callable[[int], Wording]
    shown: Floats  # As users know them.
    values: Floats  # On a scale on which their noise is about normal.
    sampling: Floats  # The variance of `values` that the sample's size explains.
    noise: Floats  # For each figure, a guess of how much more sound nights vary.
    least_fall: Floats  # For each figure, the change in `values` that is worth a finding, however certain it is.
    least_rise: Floats
    weight: float = 1.0  # Its part of its feature's false alarms.
    most: int = 1  # How many of its changes are worth telling.


def changes(series: FigureSeries, false_alarms: float) -> list[Deviation]:
    """The changes, largest first. `false_alarms` is the rate allowed on healthy nights, before the series' weight."""
    timeline, values = series.timeline, series.values
    steps = values[:, -1:] - values[:, :-1]
    rows = np.flatnonzero((steps.max(1) > series.least_rise) | (-steps.min(1) > series.least_fall))
    if timeline.is_learning or not len(rows):
        return []
    days = tuple(date.toordinal() for date in timeline.dates)
    records = np.maximum(timeline.records, 1)
    weights = np.maximum(1, (1 + np.median(records[:-1]) / records) / 2) if timeline.summaries else np.ones(len(days))
    for recent, part in _RECENT.items():
        if len(days) - recent < MIN_NIGHTS:
            break
        found = forecast(days, tuple(weights.tolist()), values[rows], series.sampling[rows], series.noise[rows], recent)
        off = values[rows, -1] - found.expected
        size = np.abs(off) / np.where(off > 0, series.least_rise[rows], series.least_fall[rows])
        allowed = false_alarms * series.weight * part / len(values)
        is_unlikely = found.chance < allowed
        if 1 < recent <= 7 and len(days) - recent >= _LARGE_SLIDE_NIGHTS:
            # A few weeks cannot rule out a random walk, which would explain away even large, quick drift.
            is_large = (size > _LARGE_SLIDE) & (found.wandering < _WANDERING)
            is_unlikely |= is_large & (found.likeliest_chance < allowed * _LARGE_SLIDE_ALARMS)
        flagged = np.flatnonzero(is_unlikely & (found.chance_tonight < _STILL_OFF) & (size > 1))
        if len(flagged):
            return [
                timeline.change(
                    series.wording(rows[place]),
                    series.shown[rows[place]],
                    recent=recent,
                    is_weekly=found.weekly[place] > 0.9,
                    is_rising=off[place] > 0,
                )
                for place in flagged[np.argsort(-size[flagged], kind="stable")][: series.most]
            ]
    return []
