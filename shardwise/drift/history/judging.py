"""Judges tonight against the nights before it."""

import datetime
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from shardwise import thresholds
from shardwise.config import CheckSettings, Config
from shardwise.drift.engine import compare
from shardwise.drift.history.night import Monitored, Night
from shardwise.drift.history.repeats import repeated
from shardwise.drift.methods.volume import volume_changes
from shardwise.drift.reference import DatedSummary, DriftReference
from shardwise.drift.timeline import Deviation, Timeline
from shardwise.records.columns import FeatureId
from shardwise.thresholds import MIN_NIGHTS


@dataclass(frozen=True)
class Judgement:
    changes: dict[Monitored, list[Deviation]] = field(default_factory=dict)
    omitted: dict[str, list[tuple[FeatureId, str]]] = field(default_factory=dict)  # By split, with the reason.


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

    def reference(self, split: str) -> DriftReference:
        runs = [
            DatedSummary(night.date, night.splits[split], night.roles) for night in self.learnt if split in night.splits
        ]
        restarts = {each.feature: date for each, date in self.restarts.items() if each.feature and each.split == split}
        return DriftReference(runs, restarts=restarts)

    def relearning(self) -> list[Monitored]:
        return sorted(subject for subject in self.restarts if len(self.learnt_for(subject)) < MIN_NIGHTS)

    def failing_since(self, subject: Monitored) -> datetime.date | None:
        """The first of the unbroken run of failed nights, up to the last, on which the subject had changed."""
        run = itertools.takewhile(lambda night: not night.is_learnt and subject in night.changed, reversed(self.nights))
        return min((night.date for night in run), default=None)


def judge(tonight: Night, past: EarlierNights, config: Config) -> Judgement:
    """Each split's repeats, volume and features, as far as the config has their checks on."""

    def is_on(code: str) -> bool:
        return config.checks.get(code, CheckSettings()).severity != "off"

    judgement = Judgement()
    names = sorted({name for night in [tonight, *past.learnt] for name in night.splits})
    count = sum(len(split.features) for split in tonight.splits.values())
    for name in names:
        repeats, volume, current = Monitored(name, "repeats"), Monitored(name, "volume"), tonight.split(name)
        if repeat := is_on("repeated-delivery") and repeated(repeats, tonight, past.nights, past.learnt_for(repeats)):
            judgement.changes[repeats] = [repeat]
            judgement.omitted[name] = [
                (each, "the records are largely an earlier night's") for each in current.features
            ]
            continue
        if is_on("volume-change"):
            judgement.changes[volume] = _volume(volume, tonight, past.learnt_for(volume), len(names))
        if is_on("drift") and config.statistics.enabled and current.features and past.learnt:
            found = compare(
                DatedSummary(tonight.date, current, tonight.roles),
                past.reference(name),
                config,
                features_in_audit=count,
            )
            judgement.changes.update({Monitored.of(name, feature): each for feature, each in found.deviations.items()})
            judgement.omitted[name] = found.omitted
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
    return volume_changes(timeline, thresholds.VOLUME_FALSE_ALARMS / splits)
