"""Which figures of one feature are held against the earlier nights, the most telling first."""

import itertools
from collections.abc import Iterator

import numpy as np

from shardwise import thresholds
from shardwise.drift.methods import counts, distributions, formats, invariants, movement, shares
from shardwise.drift.methods.series import FigureSeries, departures
from shardwise.drift.timeline import Deviation, Timeline
from shardwise.thresholds import MIN_RECORDS


def against_nights(timeline: Timeline, values: Timeline | None) -> list[Deviation]:
    """`values` has the nights on which the feature had enough values of tonight's kind."""
    return [*_judged(_presence_series(timeline)), *(_of_values(values) if values else ())]


def _judged(series: Iterator[FigureSeries]) -> Iterator[Deviation]:
    return itertools.chain.from_iterable(map(departures, series))


def _of_values(timeline: Timeline) -> Iterator[Deviation]:
    current, moves = timeline.current, timeline.movement
    variety = np.median([np.inf if night.unlisted else len(night.counts) for night in timeline.earlier])
    is_few = variety <= thresholds.FEW_NUMBERS
    if current.kind == "bytes":
        yield from _judged(formats.text_series(timeline, has_many_values=not is_few and not moves))
    if moves == "calendar":
        yield from movement.calendar_changes(timeline)
        return
    if (hours := distributions.hours_into_night(timeline)) is not None:
        yield from _judged(distributions.time_series(timeline, hours))
        yield from shares.spikes(timeline)
        return
    if moves:
        yield from movement.counter_changes(timeline)
    else:
        yield from _judged(shares.constant_series(timeline))
        yield from counts.missing_classes(timeline)
    is_constant = current.commonest[1] == 1 == variety
    is_named = current.kind == "bytes" or timeline.is_categorical or timeline.role in ("id", "group")
    is_category = is_named or is_constant or (is_few and (current.kind == "int64" or timeline.role == "label"))
    if is_category and moves != "time" and timeline.role != "time":
        yield from shares.category_changes(timeline)
    yield from shares.spikes(timeline)
    if not is_category or moves or timeline.role == "quantity":
        numbers = distributions.number_series(timeline, has_level=not is_category and not moves)
        magnitude = list(_judged(itertools.islice(numbers, 1)))
        yield from magnitude
        if not any(each.fails for each in magnitude):  # It would explain the rest.
            yield from _judged(formats.rounding_series(timeline)) if not is_category and not moves else ()
            yield from _judged(numbers)
    yield from _judged(distributions.position_series(timeline, invariants.is_dense(timeline.earlier[0])))


def _presence_series(timeline: Timeline) -> Iterator[FigureSeries]:
    """Missing rates, blanks and lengths. What was in every record, or has gone, is left to schema-change."""
    if not any(each.present for each in timeline.earlier):
        return
    was_always_there = [each.present for each in timeline.earlier] == list(timeline.records[:-1])
    has_gone = not timeline.current.present and all(each.present >= MIN_RECORDS for each in timeline.earlier)
    yield from shares.presence_series(timeline, with_missing=not was_always_there and not has_gone)
    if sized := timeline.where(lambda summary: summary.present >= MIN_RECORDS):
        yield from distributions.size_series(sized)
