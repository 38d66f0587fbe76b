"""A split's number of records."""

import numpy as np

from shardwise.drift.methods.series import FigureSeries, changes
from shardwise.drift.timeline import Deviation, Timeline, Wording
from shardwise.thresholds import MIN_RECORDS

_NOISE = 0.04  # In the log of the number, as is the next.
_LEAST_CHANGE = 0.15
_JUMP = 8  # Times beyond every earlier night. A first weekend may be several times as quiet.
_JUMP_AFTER_A_WEEK = 2.5


def volume_changes(timeline: Timeline, false_alarms: float) -> list[Deviation]:
    """The timeline has the nights on which the split had records, and tonight."""
    records = np.array(timeline.records, float)
    wording = Wording("records", f"{timeline.name} has", "size", " record" + "s" * (timeline.records[-1] != 1))
    if len(records) > 1 and not records[-1]:
        return [timeline.change(wording, records)]
    if timeline.is_learning:
        has_seen_the_day = len(records) > 7 and timeline.dates[-1].weekday() in {
            day.weekday() for day in timeline.dates[:-1]
        }
        factor = _JUMP_AFTER_A_WEEK if has_seen_the_day else _JUMP
        padded = records + MIN_RECORDS / factor
        is_far = len(records) > 1 and not padded[:-1].min() / factor < padded[-1] < padded[:-1].max() * factor
        return [timeline.change(wording, records)] if is_far else []
    least, rows = np.array([_LEAST_CHANGE]), records[None]
    sampling = np.minimum(1 / rows, 4 / np.median(records))  # A night with few records is sure to have few.
    series = FigureSeries(timeline, lambda _: wording, rows, np.log(rows), sampling, np.array([_NOISE]), least, least)
    return changes(series, false_alarms)
