"""A split's number of records, and the share of them that are copies."""

from collections.abc import Iterator, Sequence

import numpy as np

from shardwise import thresholds
from shardwise.drift.methods.series import WEEK, FigureSeries, departures
from shardwise.drift.methods.shares import share_series
from shardwise.drift.timeline import Deviation, Timeline, Wording
from shardwise.state.hashes import HashSample


def volume_changes(timeline: Timeline, hashes: Sequence[HashSample]) -> Iterator[Deviation]:
    """The timeline has the nights on which the split had records, and tonight."""
    records = np.array(timeline.records, float)
    wording = Wording("records", f"{timeline.name} has", "size", " record" + "s" * (timeline.records[-1] != 1))
    if not records[-1]:
        yield timeline.change(wording, records)
        return
    sampled = np.array([each.counts.sum() for each in hashes], float)
    copies = 1 - np.array([len(each.counts) for each in hashes]) / np.where(sampled, sampled, np.nan)
    repeats = Wording("copies", f"{timeline.name} has a copy of another record in", "share", " of records")
    yield from departures(share_series(timeline, repeats, copies, 2 * sampled, thresholds.COPIES, direction=1))
    # A table of so many readings a day has no chance in its count.
    is_counted_out = len(records) > WEEK and np.median(np.abs(np.diff(records[:-1]))) < np.sqrt(records[0]) / 4
    margin = thresholds.VOLUME if len(records) > WEEK else thresholds.FIRST_WEEK_VOLUME
    noise = 0 if is_counted_out else thresholds.VOLUME_NOISE / np.sqrt(np.maximum(records, np.median(records)))
    logs = np.log(records)
    yield from departures(
        FigureSeries(timeline, wording, records, logs, noise, margin, holiday_gap=thresholds.HOLIDAY_GAP)
    )
