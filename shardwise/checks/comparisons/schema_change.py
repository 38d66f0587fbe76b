from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

import numpy as np

from shardwise import thresholds
from shardwise.checks.check import Check
from shardwise.checks.comparisons.history_check import or_accept
from shardwise.checks.evidence import Group
from shardwise.checks.features import lengths
from shardwise.checks.fixes import Edit, Fix
from shardwise.checks.selectors import NO_ROWS, Absent, CountedSelector, HasKey, OtherLength, rows_of_cells
from shardwise.checks.verdicts import Problem, Records, Skip, Topic, Verdict
from shardwise.config import Severity
from shardwise.drift.history.judging import EarlierNights
from shardwise.drift.methods.distances import are_alike
from shardwise.drift.methods.shares import missing_margin
from shardwise.drift.reference import UNDATED, DatedSummary, DriftReference, stored_name
from shardwise.drift.shapes import UsualShape, usual_shapes
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, FeatureId, Kind
from shardwise.records.tally import Tally
from shardwise.state.feature import FeatureProfile
from shardwise.state.rules import Rows
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted, listed, nearest, percent, share, storable

_ShapeChange = Literal["added", "gone", "retyped", "values", "steps", "absent"]
_Changed = tuple[FeatureId, _ShapeChange]

_TOPICS: dict[_ShapeChange, Topic] = {"retyped": "kind", "values": "length", "steps": "length"}
_INTENDED = "the change may be intended"


@dataclass(frozen=True)
class _NewKind:
    feature: FeatureId
    known: frozenset[Kind]

    def __call__(self, batch: Batch) -> Rows:
        column, codes = batch.column(self.feature), [0, *map(KIND_CODES.__getitem__, self.known)]
        return rows_of_cells(column, ~np.isin(column.kinds, codes)) if column else NO_ROWS

    def tally(self, shard: ShardProfile) -> Tally:
        kinds = shard.profile.feature(self.feature).kinds
        return Tally.merge(each for kind, each in kinds.items() if kind not in self.known)


@dataclass(frozen=True)
class _BySplit:
    """Each split has a reference of its own, and so a rule of its own."""

    selectors: tuple[tuple[str, CountedSelector], ...]

    def __call__(self, batch: Batch) -> Rows:
        selector = dict(self.selectors).get(batch.shard.split)
        return selector(batch) if selector else NO_ROWS


class SchemaChange(Check[_Changed, None]):
    """A feature was added or renamed, has gone, has another kind, or is no longer fixed or always present.

    Each split is compared with the baseline's split of the same name, or failing that with the whole baseline.
    Without a baseline, it is compared with the nights on which the feature passed or was accepted. A feature that
    has gone and one that is new are reported as a rename if they have one shape, and like names or like values.
    """

    code = "schema-change"
    severity = "error"
    reads_features = True
    grading = (
        "error if a reader of the baseline would fail; info for a rare feature that may come and go by chance, and"
        " against a history for a few nulls;"
        " otherwise warning"
    )
    fix = "If the change is intended, update the readers from the new feature_spec.py. Otherwise fix the writer."
    needs = ("baseline",)
    needs_exact_counts = True
    merges_alike = True
    names_records = True
    config_keys = ("baseline", "history", "as_of")

    def skip(self) -> Skip | None:
        if self.context.baseline and self.context.baseline.report.any_message:
            return super().skip() or Skip(self.code, "the baseline was made with --any-message", unchecked=self.code)
        return super().skip()

    @cached_property
    def _references(self) -> dict[str, DriftReference]:
        return {split: self._reference(split) for split in self.context.dataset.splits}

    def _reference(self, split: str) -> DriftReference:
        if baseline := self.context.baseline:
            known = baseline.summaries
            runs = [DatedSummary(UNDATED, known[name]) for name in ([split] if split in known else known)]
            return DriftReference(runs, "the baseline")
        assert self.context.history
        return EarlierNights(self.context.history.earlier.nights).reference(split)

    @cached_property
    def _changes(self) -> dict[str, dict[_Changed, UsualShape | None]]:
        """By split, what the merged profiles show to have changed, so that shards are searched only for that."""
        found: dict[str, dict[_Changed, UsualShape | None]] = defaultdict(dict)
        for split, profile in self.context.dataset.splits.items():
            reference = self._references[split]
            was, now = usual_shapes(reference), {stored_name(feature): feature for feature in profile.features}
            for name in was.keys() | now.keys() if profile.records.total and self._earlier_records(split) else ():
                feature, shape = now.get(name, name), was.get(name)
                for change in _changes(shape, profile.feature(feature)):
                    # Drift judges the absence of such a feature, by the day of the week and by chance.
                    may_go = change == "gone" and reference.is_history and shape and shape.comes_and_goes
                    is_list_size = change == "steps" and profile.record_type == "example_list"
                    if not (self.is_ignored(feature) or may_go or is_list_size):
                        found[split][feature, change] = shape
        return found

    def _earlier_records(self, split: str) -> int:
        return sum(run.summary.records for run in self._references[split].runs if run.summary.features)

    def _selector(self, split: str, changed: _Changed) -> CountedSelector:
        (feature, change), was, splits = changed, self._changes[split][changed], frozenset([split])
        if change == "added" or was is None:
            return HasKey(feature)
        if change == "gone" or change == "absent":
            return Absent((feature,), splits)
        if change == "retyped":
            return _NewKind(feature, was.kinds)
        return OtherLength(feature, change, (was.length if change == "values" else was.steps) or 0, splits)

    def observe(self, shard: ShardProfile) -> Iterator[tuple[_Changed, None, Group]]:
        for changed in self._changes[shard.shard.split]:
            if (hits := self._selector(shard.shard.split, changed).tally(shard)).total:
                yield changed, None, Group.of(shard, hits)

    def conclude(self, evidence: Mapping[_Changed, Mapping[None, Group]]) -> Iterator[Verdict]:
        groups = {changed: each[None] for changed, each in sorted(evidence.items())}
        problems = {changed: self._problem(changed, group) for changed, group in groups.items()}
        for old, new in self._renames(groups):
            yield self._as_rename(problems.pop(old), problems.pop(new))
        yield from problems.values()

    def _problem(self, changed: _Changed, group: Group) -> Problem:
        (feature, change), split = changed, min(group.splits)
        was, profile = self._changes[split][changed], self.context.dataset.splits[split]
        noun = "step" if change == "values" and feature.is_list else "record"
        where = f"{counted(group.hits, noun)} of {self.name(group)}"
        share_now = profile.records.total / (self._earlier_records(split) + profile.records.total)
        severity: Severity = "error"
        if change == "added" or was is None:
            message = f"It is new, in {where}."
            severity = "info" if share_now**group.hits > thresholds.RARE_BY_CHANCE else "warning"
        elif change == "gone":
            earlier = f"The baseline had it in {share(was.present, was.records)}"
            if not self.context.baseline:
                earlier = f"Earlier nights had it in {percent(was.present / was.records)} of records"
            message = f"It has gone from {self.context.name_splits(group.splits)}. {earlier}."
            if was.present < was.records:
                severity = "info" if (1 - share_now) ** was.present > thresholds.RARE_BY_CHANCE else "warning"
        elif change == "retyped":
            kinds = listed(sorted(profile.feature(feature).kinds.keys() - was.kinds))
            message = f"It was {listed(sorted(was.kinds))}, but is {kinds} in {where}."
        elif change == "absent":
            message = f"It was in every record, but is absent from {where}."
            severity = "error" if was.is_dense else "warning"
            margin = missing_margin(was.runs, 0)
            least = margin.least if was.runs >= thresholds.MIN_NIGHTS else margin.early
            if self._references[split].is_history and group.hits < least * profile.records.total:
                severity = "info"  # Real tables have a few nulls now and then.
        else:
            size = was.length if change == "values" else was.steps
            message = f"It always had {lengths.phrase(size or 0, feature, change)}, but not in {where}."
            if not (was.is_dense and change == "values"):  # No spec fixes the number of steps.
                severity = "warning" if was.present >= thresholds.SURE_OF_SIZE else "info"
        is_optional = was is None or (change == "gone" and was.present < was.records)
        if is_optional and self._may_go_with_the_day(split, feature):
            message, severity = f"{message} The history has yet to see a whole week of it.", "info"
        fix = Fix(self.fix)
        if self.context.history and severity != "info":
            fix = or_accept("Fix the writer, or update the readers from the new feature_spec.py.", self.context)
        if change not in ("added", "gone") and group.hits < profile.records.total:
            fix = replace(fix, rejects=True, risk=_INTENDED)
        selector = _BySplit(tuple((each, self._selector(each, changed)) for each in sorted(group.splits)))
        records, topic = Records(selector, group), _TOPICS.get(change, "presence")
        return self.problem(message, records, [feature], fix=fix, severity=severity, topic=topic)

    def _renames(self, groups: Mapping[_Changed, Group]) -> Iterator[tuple[_Changed, _Changed]]:
        """Each feature that has gone, from all records or from some, with the new one that has taken its place."""
        added = {feature: group for (feature, change), group in groups.items() if change == "added"}
        for old, group in groups.items():
            split = min(group.splits)
            if old[1] not in ("gone", "absent") or not (was := self._changes[split][old]):
                continue
            profile, summary = self.context.dataset.splits[split], self.context.summaries.get(split)
            fitting = {
                new.name: new
                for new, found in added.items()
                if (new.is_list, found.splits) == (old[0].is_list, group.splits)
                and (was.present < was.records or (found.hits, found.first) == (group.hits, group.first))
                and profile.feature(new).kinds.keys() <= was.kinds
                and not {"values", "steps"} & set(_changes(was, profile.feature(new)))
            }
            alike = [
                name
                for name, new in fitting.items()
                if summary and are_alike(was.latest, summary.features[new], self.context.config.drift)
            ]
            if name := alike[0] if len(alike) == 1 else nearest(old[0].name, alike or fitting):
                del added[fitting[name]]
                yield old, (fitting[name], "added")

    def _as_rename(self, old: Problem, new: Problem) -> Problem:
        """The records at fault are those with the new name."""
        (was,), (now,), gravest = old.features, new.features, old if old.is_at_least(new.severity) else new
        message = (
            f"{was} seems to have been renamed: {counted(new.where.hits, 'record')} of {self.name(new.where)} lack it,"
            f" and have {now}, which is new."
        )
        step = Edit(
            action=f"rename {now} to {was}", risk=_INTENDED, feature=now, rule=(("rename", storable(was.name)),)
        )
        fix = Fix(gravest.fix.advice, gravest.fix.code, (step,))
        return replace(new, message=message, severity=gravest.severity, features=tuple(sorted([was, now])), fix=fix)

    def _may_go_with_the_day(self, split: str, feature: FeatureId) -> bool:
        """A weekday-only feature must not fail the first weekend, or weekends would never be learnt."""
        if self.context.baseline or not self.context.history:
            return False
        days = [run.date.weekday() for run in self._references[split].runs_for(stored_name(feature))]
        return len(days) < 7 and self.context.history.date.weekday() not in days


def _changes(was: UsualShape | None, now: FeatureProfile) -> list[_ShapeChange]:
    if was is None:
        return ["added"] if now.present else []
    if not now.present:
        return ["gone"]
    holds: dict[_ShapeChange, object] = {
        "retyped": was.kinds and now.kinds.keys() - was.kinds,
        "values": was.length is not None and now.lengths.keys() - {was.length},
        "steps": was.steps is not None and now.steps.keys() - {was.steps},
        "absent": was.present == was.records and now.absence.total,
    }
    return [change for change, found in holds.items() if found]
