"""A split's number of records."""

import numpy as np

from shardwise.drift.history.series import Series, changes
from shardwise.drift.history.trail import MIN_RECORDS, Change, Trail, Wording

_NOISE = 0.04  # In the log of the number, as is the next.
_LEAST_CHANGE = 0.15
_GROSS = 8  # Times beyond every earlier night. A first weekend may be several times as quiet.
_GROSS_AFTER_A_WEEK = 2.5


def volume_changes(trail: Trail, false_alarms: float) -> list[Change]:
    """The trail has the nights on which the split had records, and tonight."""
    records = np.array(trail.records, float)
    wording = Wording("records", f"{trail.name} has", "size", " record" + "s" * (trail.records[-1] != 1))
    if len(records) > 1 and not records[-1]:
        return [trail.change(wording, records)]
    if trail.is_learning:
        has_seen_the_day = len(records) > 7 and trail.dates[-1].weekday() in {day.weekday() for day in trail.dates[:-1]}
        factor = _GROSS_AFTER_A_WEEK if has_seen_the_day else _GROSS
        padded = records + MIN_RECORDS / factor
        is_gross = len(records) > 1 and not padded[:-1].min() / factor < padded[-1] < padded[:-1].max() * factor
        return [trail.change(wording, records)] if is_gross else []
    least, rows = np.array([_LEAST_CHANGE]), records[None]
    sampling = np.minimum(1 / rows, 4 / np.median(records))  # A night with few records is sure to have few.
    series = Series(trail, lambda _: wording, rows, np.log(rows), sampling, np.array([_NOISE]), least, least)
    return changes(series, false_alarms)
