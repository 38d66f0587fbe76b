"""Judges tonight against the nights before it."""

import datetime
import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from shardwise.config import CheckSettings, Config
from shardwise.drift.engine import compare
from shardwise.drift.history.night import Monitored, Night
from shardwise.drift.history.repeats import repeated
from shardwise.drift.incidents import has_lost_a_source
from shardwise.drift.methods.volume import volume_changes
from shardwise.drift.reference import WINDOW, DatedSummary, DriftReference
from shardwise.drift.timeline import Deviation, Timeline
from shardwise.records.columns import FeatureId


@dataclass(frozen=True)
class Judgement:
    changes: dict[Monitored, list[Deviation]] = field(default_factory=dict)  # What fails.
    incidents: list[list[Monitored]] = field(default_factory=list)  # Those changes by cause, which comes first.
    moved: dict[Monitored, Deviation] = field(default_factory=dict)  # What is only worth a note.
    omitted: dict[str, list[tuple[FeatureId, str]]] = field(default_factory=dict)  # By split, with the reason.


class EarlierNights:
    """The nights before tonight, in order, with those that failed."""

    def __init__(self, nights: Sequence[Night]) -> None:
        self.nights = nights
        self.learnt = [night for night in nights if night.is_learnt]

    def learnt_for(self, subject: Monitored) -> list[Night]:
        """The latest on which the subject passed or was accepted, whatever else failed."""
        faults = {subject, Monitored(subject.split, "repeats")}
        return [night for night in self.nights if night.accepted or faults.isdisjoint(night.changed)][-WINDOW:]

    def reference(self, split: str) -> DriftReference:
        repeats = Monitored(split, "repeats")
        return DriftReference(
            [
                _run(night, split)
                for night in self.nights
                if split in night.splits and (night.accepted or repeats not in night.changed)
            ]
        )

    def failing_since(self, subject: Monitored) -> datetime.date | None:
        """The first of the unbroken run of failed nights, up to the last, on which the subject had changed."""
        run = itertools.takewhile(lambda night: not night.is_learnt and subject in night.changed, reversed(self.nights))
        return min((night.date for night in run), default=None)


def judge(tonight: Night, past: EarlierNights, config: Config) -> Judgement:
    """Each split's repeats, volume and features, as far as the config has their checks on."""

    def is_on(code: str) -> bool:
        return config.checks.get(code, CheckSettings()).severity != "off"

    judgement = Judgement()
    for name in sorted({name for night in [tonight, *past.learnt] for name in night.splits}):
        repeats, volume, current = Monitored(name, "repeats"), Monitored(name, "volume"), tonight.split(name)
        if repeat := is_on("repeated-delivery") and repeated(repeats, tonight, past.nights, past.learnt_for(repeats)):
            judgement.changes[repeats] = [repeat]
            judgement.incidents.append([repeats])
            judgement.omitted[name] = [
                (each, "the records are largely an earlier night's") for each in current.features
            ]
            continue
        found = {volume: _volume(volume, tonight, past) if is_on("volume-change") else []}
        incidents, reference = [], past.reference(name)
        if is_on("drift") and config.statistics.enabled and current.features and reference.runs:
            compared = compare(_run(tonight, name), reference, config)
            found |= {Monitored.of(name, feature): each for feature, each in compared.deviations.items()}
            incidents = [[Monitored.of(name, feature) for feature in group] for group in compared.incidents]
            judgement.omitted[name] = compared.omitted
        for subject, deviations in found.items():
            if failing := [each for each in deviations if each.fails]:
                judgement.changes[subject] = _dated(failing, past.failing_since(subject))
            elif deviations:
                judgement.moved[subject] = deviations[0]
        if volume in judgement.changes:
            causes = [group for group in incidents if has_lost_a_source(found[group[0]])]
            if causes and current.records < past.learnt_for(volume)[-1].split(name).records:
                causes[0].append(volume)
            else:
                incidents.append([volume])
        judgement.incidents.extend(incidents)
    return judgement


def _run(night: Night, split: str) -> DatedSummary:
    changed = frozenset(each.feature for each in night.changed if each.feature and each.split == split)
    own = night.split(split)
    return DatedSummary(night.date, own, night.roles, own.patterns, changed, night.accepted)


def _dated(found: list[Deviation], since: datetime.date | None) -> list[Deviation]:
    if since is None:
        return found
    return [
        each._replace(figure=each.figure.model_copy(update={"since": min(since, each.figure.since)}))
        if each.figure
        else each
        for each in found
    ]


def _volume(subject: Monitored, tonight: Night, past: EarlierNights) -> list[Deviation]:
    split, name, learnt = subject.split, subject.place[0].upper() + subject.place[1:], past.learnt_for(subject)
    had = [night for night in learnt if night.split(split).records]
    if not had:
        is_new = tonight.split(split).records and any(night.is_learnt and night.splits for night in learnt)
        return [Deviation(f"{name} is new, with {tonight.split(split).records:,} records.")] if is_new else []
    empty = [night for night in learnt if not night.split(split).records and night.date > had[0].date]
    is_ended = any(night.accepted and night.date > had[-1].date for night in empty)
    is_day_off = any(night.is_learnt and night.date.weekday() == tonight.date.weekday() for night in empty)
    if not tonight.split(split).records and (is_ended or is_day_off):
        return []
    nights = [*had, tonight]
    timeline = Timeline(
        name,
        [night.date for night in nights],
        [night.split(split).records for night in nights],
        accepted=frozenset(night.date for night in had if subject in night.changed),
        is_failing=past.failing_since(subject) is not None,
    )
    return list(volume_changes(timeline, [night.split(split).hashes for night in nights]))
