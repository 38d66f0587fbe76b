from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Literal

from shardwise.checks.check import Check
from shardwise.checks.comparisons.history_check import or_accept
from shardwise.checks.evidence import Group
from shardwise.checks.features import lengths
from shardwise.checks.verdicts import Skip, Topic, Verdict
from shardwise.config import Severity
from shardwise.drift.history.judging import EarlierNights
from shardwise.drift.history.night import Monitored
from shardwise.drift.history.shapes import comes_and_goes, usual_shapes
from shardwise.outputs.stored.report import FeatureListSummary, FeatureSummary, SplitSummary
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.feature import Axis, FeatureProfile
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted, listed, percent, share, storable

_Change = Literal["added", "gone", "retyped", "values", "steps", "absent"]
_Subject = tuple[FeatureId, _Change]

_TOPICS: dict[_Change, Topic] = {"retyped": "kind", "values": "length", "steps": "length"}
_BY_CHANCE = 1e-4


class SchemaChange(Check[_Subject, None]):
    """A feature was added, has gone, has another kind, or is no longer fixed or always present.

    Each split is compared with the baseline's split of the same name, or failing that with the whole baseline.
    Without a baseline, it is compared with all the nights that the history has learnt from.
    """

    code = "schema-change"
    severity = "error"
    reads_features = True
    grading = (
        "error if a reader of the baseline would fail; info for a rare feature that may come and go by chance;"
        " otherwise warning"
    )
    fix = "If the change is intended, update the readers from the new feature_spec.py. Otherwise fix the writer."
    needs = ("baseline",)
    needs_exact_counts = True
    merges_alike = True

    def skip(self) -> Skip | None:
        if self.context.baseline and self.context.baseline.report.any_message:
            return super().skip() or Skip(self.code, "the baseline was made with --any-message", unchecked=self.code)
        return super().skip()

    def _before(self, split: str) -> SplitSummary:
        if self.context.baseline:
            return self.context.baseline.report.splits.get(split, self.context.baseline.report)
        return self._usual[split]

    @cached_property
    def _past(self) -> EarlierNights:
        assert self.context.history
        return EarlierNights(self.context.history.earlier.nights)

    @cached_property
    def _usual(self) -> dict[str, SplitSummary]:
        return {split: usual_shapes(self._past, split) for split in self.context.dataset.splits}

    @cached_property
    def _changes(self) -> dict[str, list[tuple[FeatureId, _Change, FeatureSummary | None]]]:
        """By split, what the merged profiles show to have changed, so that shards are searched only for that."""
        found = defaultdict(list)
        for split, profile in self.context.dataset.splits.items():
            before = self._before(split)
            was: dict[FeatureId, FeatureSummary] = {FeatureId(name): each for name, each in before.features.items()}
            was |= {FeatureId(name, True): each for name, each in before.feature_lists.items()}
            now = {FeatureId(storable(feature.name), feature.is_list): feature for feature in profile.features}
            for name in was.keys() | now.keys() if profile.records.total and before.records else ():
                feature = now.get(name, name)
                for change in _changes(was.get(name), before.records, profile.feature(feature)):
                    may_go = change == "gone" and not self.context.baseline and comes_and_goes(self._past, split, name)
                    is_list_size = change == "steps" and profile.record_type == "example_list"
                    if not (self.is_ignored(feature) or may_go or is_list_size):
                        found[split].append((feature, change, was.get(name)))
        return found

    def observe(self, shard: ShardProfile) -> Iterator[tuple[_Subject, None, Group]]:
        for feature, change, was in self._changes[shard.shard.split]:
            hits = _at_fault(change, was, shard.profile.feature(feature))
            if hits.total:
                yield (feature, change), None, Group.of(shard, hits)

    @cached_property
    def _was(self) -> dict[tuple[str, FeatureId, _Change], FeatureSummary | None]:
        return {
            (split, feature, change): was for split, found in self._changes.items() for feature, change, was in found
        }

    def judge(self, subject: _Subject, groups: Mapping[None, Group]) -> Iterator[Verdict]:
        (feature, change), group = subject, groups[None]
        split = min(group.splits)
        was, had, profile = (
            self._was[split, feature, change],
            self._before(split).records,
            self.context.dataset.splits[split],
        )
        where, share_now = (
            f"{counted(group.hits, 'record')} of {self.name(group)}",
            profile.records.total / (had + profile.records.total),
        )
        severity: Severity = "error"
        if change == "added" or was is None:
            message, severity = f"It is new, in {where}.", "info" if share_now**group.hits > _BY_CHANCE else "warning"
        elif change == "gone":
            earlier = f"The baseline had it in {share(was.present, had)}"
            if not self.context.baseline:
                earlier = f"Earlier nights had it in {percent(was.present / had)} of records"
            message = f"It has gone from {self.context.name_splits(group.splits)}. {earlier}."
            if was.present < had:
                severity = "info" if (1 - share_now) ** was.present > _BY_CHANCE else "warning"
        elif change == "retyped":
            kinds = listed(sorted(profile.feature(feature).kinds.keys() - was.kinds.keys()))
            message = f"It was {listed(sorted(was.kinds))}, but is {kinds} in {where}."
        elif change == "absent":
            message = f"It was in every record, but is absent from {where}."
            severity = "error" if was.fixed_length else "warning"
        else:
            message = (
                f"It always had {lengths.phrase(_fixed_size(was, change) or 0, feature, change)}, but not in {where}."
            )
            breaks_readers = was.fixed_length and change == "values"  # No spec fixes the number of steps.
            severity = "error" if breaks_readers else "warning" if was.present >= 100 else "info"
        is_optional = was is None or (change == "gone" and was.present < had)
        if is_optional and self._may_go_with_the_day(split, feature):
            message, severity = f"{message} The history has yet to see a whole week of it.", "info"
        advice = "Fix the writer, or update the readers from the new feature_spec.py."
        fix = or_accept(advice, self.context) if self.context.history and severity != "info" else None
        yield self.problem(message, group, [feature], fix=fix, severity=severity, topic=_TOPICS.get(change, "presence"))

    def _may_go_with_the_day(self, split: str, feature: FeatureId) -> bool:
        """A weekday-only feature must not fail the first weekend, or weekends would never be learnt."""
        if self.context.baseline or not self.context.history:
            return False
        days = [night.date.weekday() for night in self._past.learnt_for(Monitored.of(split, feature))]
        return len(days) < 7 and self.context.history.date.weekday() not in days


def _fixed_size(was: FeatureSummary, axis: Axis) -> int | None:
    if axis == "steps":
        return was.min_steps if isinstance(was, FeatureListSummary) and was.min_steps == was.max_steps else None
    return was.min_length if was.kinds and was.min_length == was.max_length else None


def _changes(was: FeatureSummary | None, records: int, now: FeatureProfile) -> list[_Change]:
    if was is None or not was.present:
        return ["added"] if now.present else []
    if not now.present:
        return ["gone"]
    possible: list[_Change] = ["retyped", "values", "steps"]
    if was.present == records:
        possible.append("absent")
    return [change for change in possible if _at_fault(change, was, now).total]


def _at_fault(change: _Change, was: FeatureSummary | None, now: FeatureProfile) -> Tally:
    if change == "added" or was is None:
        return now.presence
    if change == "gone" or change == "absent":
        return now.absence
    if change == "retyped":
        return Tally.merge(tally for kind, tally in now.kinds.items() if was.kinds and kind not in was.kinds)
    size = _fixed_size(was, change)
    return Tally() if size is None else Tally.merge(each for other, each in now.sizes(change).items() if other != size)
