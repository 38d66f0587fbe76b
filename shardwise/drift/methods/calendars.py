"""Recognises calendar features, clocks and ids, which change every night, and checks that they keep changing."""

import datetime
import itertools
from collections.abc import Callable, Iterator
from typing import Literal

import numpy as np

from shardwise.drift import rising
from shardwise.drift.binning import DATE
from shardwise.drift.history.night import FeatureNight, Value
from shardwise.drift.timeline import Deviation, Timeline, Wording
from shardwise.summary.statistics.quantiles import Quantiles

Role = Literal["calendar", "clock", "id", "quantity"]

_CALENDAR_WORDS = frozenset(
    "date day dayofweek dow doy ds dt holiday month quarter season week weekday weekend year".split()  # noqa: SIM905
)
_CALENDAR_PARTS: list[Callable[[datetime.date], set[Value]]] = [
    lambda date: {date.year, str(date.year)},
    lambda date: {date.month, f"{date:%m}", f"{date:%b}", f"{date:%B}", date.year * 100 + date.month, f"{date:%Y-%m}"},
    lambda date: {date.isocalendar().week},
]


def role_of(name: str, timeline: Timeline) -> Role:
    """Decided from the earlier nights alone, so that a fault cannot change a feature's role."""
    earlier = timeline.earlier
    if _is_calendar(name, timeline):
        return "calendar"
    if not (numbers := [night.numbers for night in earlier if night.numbers]):
        labels = [str(label) for label in itertools.islice(earlier[-1].counts, 5) if label != ""]
        return "clock" if labels and all(map(DATE.match, labels)) else "quantity"
    first, last = (Quantiles(each.values.tolist(), each.shares.tolist()) for each in (numbers[0], numbers[-1]))
    pairs = list(itertools.pairwise(numbers))
    rises = sum(later.at(0.99) > before.at(0.99) for before, later in pairs)
    if rising.are_timestamps(name, first, last) and (rising.is_named_as_time(name) or rises >= 0.9 * len(pairs)):
        return "clock"
    follows_on = sum(later.at(0.5) > before.at(0.9) for before, later in pairs)
    is_id = earlier[-1].kinds[0] == "int64" and rising.is_named_as_id(name) and earlier[-1].unlisted
    return "id" if is_id or follows_on > 0.8 * len(pairs) else "quantity"


def _is_calendar(name: str, timeline: Timeline) -> bool:
    """A night holds one value of it, or two if it crosses midnight somewhere, and the value goes with the date."""
    earlier = timeline.earlier
    if not all(sum(itertools.islice(night.counts.values(), 3)) >= 0.98 * night.total for night in earlier):
        return False
    tops = [night.commonest[0] for night in earlier]
    swings = sum(
        before.commonest[1] - later.counts.get(top, 0) / later.total > 0.4
        for (before, later), top in zip(itertools.pairwise(earlier), tops, strict=False)
        if top is not None
    )
    if swings >= max(2, len(earlier) / 5):
        return True
    if not swings and np.median([night.commonest[1] for night in earlier]) < 1:
        return False
    if not _CALENDAR_WORDS.isdisjoint(rising.words_of(name)) or all(DATE.match(str(top)) for top in tops):
        return True
    return any(
        all(
            night.commonest[0] in part(date - datetime.timedelta(lag))
            for date, night in zip(timeline.dates, timeline.nights, strict=True)
        )
        for part in _CALENDAR_PARTS
        for lag in (0, 1)
    )


def calendar_changes(timeline: Timeline) -> Iterator[Deviation]:
    """Finds a calendar feature that no longer follows the day of the week, or that has stopped changing."""
    if timeline.is_learning:
        return
    *earlier, (date, tonight) = [
        (day, night.commonest[0]) for day, night in zip(timeline.dates, timeline.nights, strict=True)
    ]
    by_weekday: dict[int, set[Value | None]] = {}
    for day, value in earlier:
        by_weekday.setdefault(day.weekday(), set()).add(value)
    values = [value for _, value in earlier]
    # One holiday, or the turn of a month, must not pass for a weekly pattern.
    recurring = {value for value in values if values.count(value) > 1}
    if len(recurring) > 1 and all(len(each) == 1 for each in by_weekday.values()):
        (usual,) = by_weekday.get(date.weekday(), {tonight})
        if (
            usual is not None
            and usual != tonight
            and timeline.tonight.counts.get(usual, 0) < 0.3 * timeline.tonight.total
        ):
            shares = timeline.each(lambda night: night.counts.get(usual, 0) / night.total)
            yield timeline.change(timeline.share_of(usual), shares, is_weekly=True)
    elif not recurring and tonight == values[-1]:
        yield _stopped(timeline, tonight)


def _stopped(timeline: Timeline, value: Value | None) -> Deviation:
    at = f" It stands at {timeline.label(value)}." if timeline.shows_values else ""
    count, last = len(timeline.earlier), timeline.dates[-2]
    return Deviation(f"{timeline.name} advanced over each of {count} nights, but has not since {last}.{at}")


def clock_changes(timeline: Timeline) -> Iterator[Deviation]:
    """For clocks and counters: it has stopped or gone back, or has jumped far ahead."""
    if len(timeline.earlier) < 3:
        return
    if not all(night.numbers for night in timeline.nights):
        *earlier, tonight = quartiles = list(map(_quartiles_of_text, timeline.nights))
        follows_on = all(before[2] < later[0] for before, later in itertools.pairwise(earlier))
        if follows_on and all(map(all, quartiles)) and (tonight[1] <= earlier[-1][1] or tonight[0] < earlier[-1][2]):
            yield _stopped(timeline, tonight[1])
        return
    latest_numbers = timeline.each(lambda night: _percentile(night, 0.9))
    spread = np.median((latest_numbers - timeline.each(lambda night: _percentile(night, 0.1)))[:-1])
    steps = np.diff(latest_numbers) / np.diff([date.toordinal() for date in timeline.dates])
    usual = steps[:-1]
    if usual.min() <= 0 or usual.std() > 0.6 * usual.mean():  # It is not one that moves on steadily.
        return
    if usual.mean() < spread / 10:  # As with users' ids, chance moves a percentile about as far as a night does.
        return
    # A small night moves a counter on by little, and a large one by much.
    volume = timeline.records[-1] / np.median(timeline.records[:-1])
    least = min(usual.min() / 4, usual.mean() - 6 * usual.std()) * min(volume, 1)
    has_stopped = steps[-1] <= max(least, 0) and usual.mean() > 3 * usual.std()
    has_jumped = latest_numbers[-1] > 10 * latest_numbers[-2] > 0 and steps[-1] > 100 * usual.max() * max(volume, 1)
    if has_stopped or has_jumped:
        wording = Wording("90th percentile", f"The 90th percentile of {timeline.name} is", "value")
        words, figure = timeline.change(wording, latest_numbers)
        how = "jumped" if has_jumped else "gone back" if steps[-1] < -usual.mean() / 4 else "stopped"
        yield Deviation(f"{timeline.name} advanced steadily each night, and has {how}. {words}", figure)


def _quartiles_of_text(night: FeatureNight) -> list[str]:
    """Of the counted values. The latest would not do, since a few records often run over into the next day."""
    counted = sorted((str(value), count) for value, count in night.counts.items() if value != "") or [("", 1)]
    up_to = np.cumsum([count for _, count in counted])
    return [counted[place][0] for place in up_to.searchsorted(up_to[-1] * np.array([0.25, 0.5, 0.75]))]


def _percentile(night: FeatureNight, share: float) -> float:
    assert night.numbers
    return night.numbers.at(share)
