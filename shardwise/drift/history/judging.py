"""Judges tonight against the nights before it."""

import datetime
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from shardwise.drift.history.night import FeatureNight, Monitored, Night
from shardwise.drift.history.repeats import repeated
from shardwise.drift.methods import calendars, distributions, invariants, shares, spikes
from shardwise.drift.methods.series import FigureSeries, changes
from shardwise.drift.methods.volume import volume_changes
from shardwise.drift.timeline import MIN_NIGHTS, MIN_RECORDS, Deviation, Timeline
from shardwise.records.columns import FeatureId
from shardwise.withholding import Withheld
from shardwise.wording import printable

# The allowed false alarm rates of a healthy night: for its volume, and for all its features together.
_VOLUME_FALSE_ALARMS = 0.0005
_FEATURE_FALSE_ALARMS = 0.002
_MAX_CHANGES = 3

_ABSENT = FeatureNight()
_ROLES = {
    "calendar": "its value follows the date, so it is only checked for continuing to do so",
    "clock": "its values look like timestamps, so they are only checked for stops, jumps and spikes",
    "id": "its values look like ids, so they are only checked for stops, jumps and spikes",
}


@dataclass(frozen=True)
class Judgement:
    changes: dict[Monitored, list[Deviation]] = field(default_factory=dict)
    omitted: dict[Monitored, str] = field(default_factory=dict)  # What was not compared, wholly or in part, and why.


class EarlierNights:
    """The nights before tonight, in order, with those that failed."""

    def __init__(self, nights: Sequence[Night]) -> None:
        self.nights = nights
        self.learnt = [night for night in nights if night.is_learnt]
        self.restarts = {subject: night.date for night in self.learnt if night.accepted for subject in night.changed}

    def learnt_for(self, subject: Monitored) -> list[Night]:
        """Those since a change to the subject was last accepted."""
        start = self.restarts.get(subject, datetime.date.min)
        return [night for night in self.learnt if night.date >= start]

    def relearning(self) -> list[Monitored]:
        return sorted(subject for subject in self.restarts if len(self.learnt_for(subject)) < MIN_NIGHTS)

    def failing_since(self, subject: Monitored) -> datetime.date | None:
        """The first of the unbroken run of failed nights, up to the last, on which the subject had changed."""
        run = itertools.takewhile(lambda night: not night.is_learnt and subject in night.changed, reversed(self.nights))
        return min((night.date for night in run), default=None)


def judge(
    tonight: Night, past: EarlierNights, withheld: Withheld, is_wanted: Callable[[Monitored], bool] = lambda _: True
) -> Judgement:
    """Features that have come, gone or changed their kind are left to schema-change."""
    judgement = Judgement()
    names = sorted({name for night in [tonight, *past.learnt] for name in night.splits})
    count = sum(len(split.features) for split in tonight.splits.values())
    for name in names:
        repeats, volume = Monitored(name, "repeats"), Monitored(name, "volume")
        repeat = is_wanted(repeats) and repeated(repeats, tonight, past.nights, past.learnt_for(repeats))
        if repeat:
            judgement.changes[repeats] = [repeat]
        elif is_wanted(volume):
            judgement.changes[volume] = _volume(volume, tonight, past.learnt_for(volume), len(names))
        features = {feature for night in [tonight, *past.learnt[-7:]] for feature in night.split(name).features}
        for feature in sorted(features) if tonight.split(name).features and past.learnt else ():
            subject = Monitored.of(name, feature)
            if repeat:
                judgement.omitted[subject] = "the records are largely an earlier night's"
            elif not is_wanted(subject):
                judgement.omitted[subject] = "the config ignores it"
            else:
                whole = _timeline(name, feature, [*past.learnt, tonight], not withheld.hides(feature))
                own = _timeline(name, feature, [*past.learnt_for(subject), tonight], not withheld.hides(feature))
                found, reason = _feature(feature, own, whole, _FEATURE_FALSE_ALARMS / max(count, 1))
                judgement.changes[subject] = found[:_MAX_CHANGES]
                judgement.omitted.update({subject: reason} if reason else {})
    dated = {
        subject: _dated(found, past.failing_since(subject)) for subject, found in judgement.changes.items() if found
    }
    return replace(judgement, changes=dated)


def _dated(found: list[Deviation], since: datetime.date | None) -> list[Deviation]:
    if since is None:
        return found
    dated = [
        Deviation(words, figure and figure.model_copy(update={"since": min(since, figure.since)}))
        for words, figure in found
    ]
    return [*dated, Deviation(f"It has failed each night since {since}.")]


def _volume(subject: Monitored, tonight: Night, learnt: Sequence[Night], splits: int) -> list[Deviation]:
    split, name = subject.split, subject.place[0].upper() + subject.place[1:]
    had = [night for night in learnt if night.split(split).records]
    if learnt and not had and tonight.split(split).records:
        return [Deviation(f"{name} is new, with {tonight.split(split).records:,} records.")]
    empty_days = {night.date.weekday() for night in learnt if not night.split(split).records}
    if not tonight.split(split).records and (not had or tonight.date.weekday() in empty_days):
        return []
    nights = [*had, tonight]
    timeline = Timeline(name, [night.date for night in nights], [night.split(split).records for night in nights])
    return volume_changes(timeline, _VOLUME_FALSE_ALARMS / splits)


def _timeline(split: str, feature: FeatureId, nights: Sequence[Night], shows_values: bool) -> Timeline:
    dated = [(night.date, own) for night in nights if (own := night.splits.get(split)) and own.features]
    return Timeline(
        printable(feature.name[:200]),
        [date for date, _ in dated],
        [own.records for _, own in dated],
        [own.features.get(feature, _ABSENT) for _, own in dated],
        shows_values,
    )


def _feature(
    feature: FeatureId, timeline: Timeline, whole: Timeline, false_alarms: float
) -> tuple[list[Deviation], str | None]:
    """Its changes, and the reason if its values were not compared. `whole` reaches back before any acceptance."""
    tonight = timeline.tonight
    if not any(night.present for night in timeline.earlier):
        return [], "no earlier night has it" if tonight.present else None
    was_always_there = all(
        night.present == records for night, records in zip(timeline.earlier, timeline.records, strict=False)
    )
    has_gone = not tonight.present and all(night.present >= MIN_RECORDS for night in timeline.earlier)
    with_missing = not was_always_there and not has_gone

    def has_values(night: FeatureNight) -> bool:
        return night.present >= MIN_RECORDS and night.total > 0 and night.kinds[:1] == tonight.kinds[:1]

    found: list[Deviation] = []
    reason = None
    if values := timeline.where(has_values):
        role = calendars.role_of(feature.name, whole.where(has_values) or values)
        found, reason = _values(values, role, false_alarms), _ROLES.get(role)
        if values.is_learning and not whole.is_learning:
            reason = (
                f"its values are known for under {MIN_NIGHTS} nights, so they are only checked for very large changes"
            )
    elif tonight.present >= MIN_RECORDS and tonight.total:
        reason = "no earlier night has enough values of its kind"
    elif tonight.present:
        reason = f"it is in fewer than {MIN_RECORDS} records" if tonight.total else "it has no statistics of values"

    if timeline.is_learning:
        return [*found, *invariants.blank_jumps(timeline, with_missing)], reason
    others = [*([shares.missing_series(timeline)] if with_missing else []), *shares.blank_series(timeline)]
    blanks = [change for series in others for change in changes(series, false_alarms)]
    if not blanks and (sized := timeline.where(lambda night: night.present >= MIN_RECORDS)):
        blanks = _first_changes(distributions.size_series(sized), false_alarms)
    return [*found, *blanks], reason


def _values(timeline: Timeline, role: calendars.Role, false_alarms: float) -> list[Deviation]:
    """The changes that the first test to fire finds. The other tests would mostly repeat them."""
    if role == "calendar":
        return list(calendars.calendar_changes(timeline))
    if constant := list(invariants.became_constant(timeline)) or list(invariants.constant_positions(timeline)):
        return constant
    if role != "quantity":
        found = list(calendars.clock_changes(timeline)) or (
            list(invariants.scale_jump(timeline)) if role == "clock" else []
        )
        return found or _first_changes(spikes.spike_series(timeline, is_moving=True), false_alarms)
    if (jump := list(invariants.scale_jump(timeline))) or timeline.is_learning:
        return jump
    is_quantity = bool(timeline.tonight.numbers) and len(timeline.earlier[-1].counts) > 12
    kinds = [shares.category_series(timeline), distributions.number_series(timeline)]
    series = itertools.chain(
        spikes.spike_series(timeline, is_moving=False),
        *(reversed(kinds) if is_quantity else kinds),
        distributions.position_series(timeline),
        distributions.string_size_series(timeline),
    )
    return _first_changes(series, false_alarms)


def _first_changes(series: Iterator[FigureSeries], false_alarms: float) -> list[Deviation]:
    return next(filter(None, (changes(each, false_alarms) for each in series)), [])
