"""Calendar features, times and ids have other values in every run. These tests check that they go on moving."""

import datetime
import itertools
import re
from collections.abc import Callable, Iterator

import numpy as np

from shardwise import thresholds
from shardwise.drift.timeline import Deviation, Movement, Timeline, Wording
from shardwise.summary.feature import FeatureSummary, Value
from shardwise.summary.quantiles import Quantiles

_DATE = re.compile(r"(19|20)\d\d[-/]?[01]\d[-/]?[0-3]\d|1\d{9}(\d{3})*$")
_CALENDAR_PARTS: list[Callable[[datetime.date], set[Value]]] = [
    lambda date: {date.year, str(date.year)},
    lambda date: {date.month, f"{date:%m}", f"{date:%b}", f"{date:%B}", date.year * 100 + date.month, f"{date:%Y-%m}"},
    lambda date: {date.isocalendar().week},
]


def movement_of(timeline: Timeline) -> Movement | None:
    """How the values are expected to move: by the feature's role, and by what the earlier nights show."""
    if timeline.reference:
        return _between_two_runs(timeline)
    if _is_calendar(timeline):
        return "calendar"
    last = timeline.earlier[-1]
    if not (numbers := [night.numbers for night in timeline.earlier if night.numbers]):
        return "time" if _has_dates(last) else None
    pairs = list(itertools.pairwise(numbers))
    rises = sum(later.value_at(0.99) > before.value_at(0.99) for before, later in pairs)
    if timeline.role == "time" and rises >= thresholds.MAJORITY * len(pairs):
        return "time"
    follows_on = sum(later.value_at(0.5) > before.value_at(0.9) for before, later in pairs)
    return "id" if _has_ids(timeline) or follows_on > thresholds.COUNTER_NIGHTS * len(pairs) else None


def _between_two_runs(timeline: Timeline) -> Movement | None:
    """Times or ids that were multiplied have not merely moved on, and are compared like any other numbers."""
    before, after = timeline.summaries
    numbers = before.rounded or before.numbers
    if not numbers or not after.numbers:
        return "time" if _has_dates(after) and (timeline.role == "time" or _has_dates(before)) else None
    is_counter = after.kind == "int64" and not before.is_withheld and _is_counter(numbers, after.numbers)
    if timeline.role != "time" and not _has_ids(timeline) and not is_counter:
        return None
    (low, middle, high), (new_low, new_middle, new_high) = (
        [side.value_at(share) for share in (0.25, 0.5, 0.75)] for side in (numbers, after.numbers)
    )
    growth = new_middle / middle if middle else 1.0
    # Rounded times may all be equal, and then only their size tells.
    spread = (new_high - new_low) / (high - low) if high > low and not before.is_withheld else None
    has_jumped = not 1 / thresholds.SCALE_JUMP < growth < thresholds.SCALE_JUMP
    is_multiplied = spread is not None and abs(spread - growth) < thresholds.SAME_FACTOR * abs(growth)
    is_multiplied = is_multiplied and abs(growth - 1) > thresholds.SAME_FACTOR
    if timeline.role == "time":
        return None if has_jumped or is_multiplied else "time"
    if is_multiplied and not _has_ids(timeline):
        return None
    # A counter's spread follows the number of records.
    least, most = sorted([1, after.present / before.present])
    is_stretched = spread is not None and not least / thresholds.SPREAD_JUMP < spread < most * thresholds.SPREAD_JUMP
    return None if has_jumped and is_stretched else "id"


def _is_counter(one: Quantiles, other: Quantiles) -> bool:
    """Whether both are evenly spread and one comes after the other, which a sample of one run cannot show."""

    def is_even(side: Quantiles) -> bool:
        low, width = side.value_at(0), side.value_at(1) - side.value_at(0)
        gaps = (abs(side.share_up_to(low + width * part) - part) for part in (0.25, 0.5, 0.75))
        return len(side.values) > thresholds.MAX_STABLE_CATEGORIES and max(gaps) < thresholds.EVEN_SPREAD

    earlier, later = sorted((one, other), key=lambda side: side.value_at(0.5))
    return is_even(one) and is_even(other) and later.value_at(0) >= earlier.value_at(0.99)


def _has_ids(timeline: Timeline) -> bool:
    """A few ids that keep coming back, such as those of stores, are compared like categories."""
    last = timeline.earlier[-1]
    is_many = last.unlisted or (timeline.reference and len(last.counts) > thresholds.MAX_STABLE_CATEGORIES)
    is_uncounted = timeline.role == "category" and not last.counts and not last.tags
    return (timeline.role in ("id", "group") and bool(is_many)) or is_uncounted


def _has_dates(summary: FeatureSummary) -> bool:
    labels = [str(label) for label in itertools.islice(summary.counts, 5) if label != ""]
    return bool(labels) and all(map(_DATE.match, labels))


def _is_calendar(timeline: Timeline) -> bool:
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
    if timeline.role == "calendar" or all(_DATE.match(str(top)) for top in tops):
        return True
    return any(
        all(
            night.commonest[0] in part(date - datetime.timedelta(lag))
            for date, night in zip(timeline.dates, timeline.summaries, strict=True)
        )
        for part in _CALENDAR_PARTS
        for lag in (0, 1)
    )


def calendar_changes(timeline: Timeline) -> Iterator[Deviation]:
    """Finds a calendar feature that no longer follows the day of the week, or that has stopped changing."""
    if timeline.is_learning:
        return
    *earlier, (date, tonight) = [
        (day, night.commonest[0]) for day, night in zip(timeline.dates, timeline.summaries, strict=True)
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
            and timeline.current.counts.get(usual, 0) < 0.3 * timeline.current.total
        ):
            shares = timeline.each(lambda night: night.counts.get(usual, 0) / night.total)
            yield timeline.change(timeline.share_of(usual), shares, is_weekly=True)
    elif not recurring and tonight == values[-1]:
        yield _stopped(timeline, tonight)


def _stopped(timeline: Timeline, value: Value | None) -> Deviation:
    at = f" It stands at {timeline.label(value)}." if timeline.shows_values else ""
    count, last = len(timeline.earlier), timeline.dates[-2]
    return Deviation(f"{timeline.name} advanced over each of {count} nights, but has not since {last}.{at}")


def counter_changes(timeline: Timeline) -> Iterator[Deviation]:
    """For counters: it has stopped or gone back, or has jumped far ahead."""
    if len(timeline.earlier) < 3 or not all(night.numbers for night in timeline.summaries):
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
        words, figure = timeline.change(wording, latest_numbers)[:2]
        how = "jumped" if has_jumped else "gone back" if steps[-1] < -usual.mean() / 4 else "stopped"
        yield Deviation(f"{timeline.name} advanced steadily each night, and has {how}. {words}", figure)


def _percentile(night: FeatureSummary, share: float) -> float:
    assert night.numbers
    return night.numbers.value_at(share)
