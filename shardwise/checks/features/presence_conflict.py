from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal

from shardwise import thresholds
from shardwise.checks import chance
from shardwise.checks.evidence import Group
from shardwise.checks.feature_check import FeatureCheck
from shardwise.checks.features.renamed_feature import RenamedFeature, folded
from shardwise.checks.fixes import or_reject
from shardwise.checks.selectors import Absent, CountedSelector
from shardwise.checks.verdicts import Records, Verdict
from shardwise.inputs.splits import may_be_unlabelled
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.feature import FeatureProfile
from shardwise.state.shard import ShardProfile
from shardwise.summary.schemas.curated import Expectation, expectations
from shardwise.wording import counted, listed

_Label = Literal["complete", "partly", "wholly", "excused"]  # How a shard has or lacks the feature.
_OPTIONAL = "most shards have records without it, so it is taken to be optional"


class PresenceConflict(FeatureCheck[_Label]):
    """A feature is in every record of some shards, and wholly or partly absent from others.

    A FixedLenFeature with no default, inferred from the first kind of shard, fails on the second. A key with no kind
    counts as absent. A small shard can look complete by chance, so the severity depends on a significance test, which
    allows for the number of shards and features tested. The records at fault are those that lack the feature.

    Real nulls come in bursts, so a feature that many shards lack now and then is taken to be optional. A label is not:
    records without one are reported however they are spread, unless they are most of the data.

    It is only a note when a test or serving split wholly lacks the feature, as unlabelled data lacks its label, when
    only such splits have it, or when the environments of the given schema exclude it from the split. Between train and
    eval it stays an error.
    """

    code = "presence-conflict"
    severity = "error"
    grading = chance.GRADING
    fix = "Read it as optional, as the inferred schema does, or write the odd shards again with it."
    topic = "presence"
    needs_exact_counts = True
    merges_alike = True
    config_keys = ("schema_file", "schema_text")

    @cached_property
    def _names(self) -> dict[FeatureId, tuple[FeatureId, ...]]:
        """`renamed-feature` reports these pairs, so here they are one feature, under its usual name."""
        renames = [
            each
            for each in RenamedFeature(self.context).renames
            if each.is_evident or (self._is_label(each.usual) and folded(each.usual.name) == folded(each.odd.name))
        ]
        return {each.usual: (each.usual, each.odd) for each in renames} | {each.odd: () for each in renames}

    @cached_property
    def _optional(self) -> list[FeatureId]:
        return [name for name, present in self.whole.features.presence() if 0 < present < self.whole.records.total]

    def _is_label(self, feature: FeatureId) -> bool:
        """A list of labels, such as a picture's objects, may rightly be absent, unless the user says otherwise."""
        if self.context.role(feature) != "label":
            return False
        is_single = not feature.is_list and self.whole.features[feature].length_range[1] == 1
        return is_single or self.context.is_role_given(feature)

    def _splits_with(self, names: Iterable[FeatureId]) -> set[str]:
        splits = self.context.dataset.splits.items()
        return {split for name in names for split, profile in splits if profile.feature(name).present}

    @cached_property
    def _expected(self) -> dict[str, dict[FeatureId, Expectation]]:
        schema = self.context.schema
        return {split: expectations(schema, split) if schema else {} for split in self.context.dataset.splits}

    def suspect_records(self, feature: FeatureId, counts: FeatureProfile) -> Iterator[CountedSelector]:
        names, dataset = self._names.get(feature, (feature,)), self.context.dataset
        present = sum(self.whole.features[name].present for name in names)
        if not 0 < present < self.whole.records.total:
            return
        if dataset.ever_complete.isdisjoint(names) and not self._is_label(feature):
            return
        having = self._splits_with(names)
        excused = {
            split
            for split in dataset.splits.keys() - having
            if may_be_unlabelled(split)
            or all(map(may_be_unlabelled, having))
            or (feature in self._expected[split] and not self._expected[split][feature].is_expected)
        }
        yield Absent(names, frozenset(dataset.splits.keys() - excused))

    def features_to_observe(self, shard: ShardProfile) -> Iterable[FeatureId]:
        # record-type-conflict reports a shard of Examples that has no feature lists.
        has_lists = shard.profile.record_type != "example"
        return [each for each in self.suspects if shard.profile.records.total and (has_lists or not each.is_list)]

    def classify(self, feature: FeatureId, shard: ShardProfile) -> Iterator[tuple[_Label, Group]]:
        absent, group = self.suspects[feature][0].tally(shard).total, Group.of(shard, Tally())
        if absent:
            yield "wholly" if absent == shard.records else "partly", group
        else:
            names = self._names.get(feature, (feature,))
            yield "complete" if any(shard.profile.feature(name).present for name in names) else "excused", group

    def conclude(self, evidence: Mapping[FeatureId, Mapping[_Label | CountedSelector, Group]]) -> Iterator[Verdict]:
        yield from super().conclude(evidence)
        unjudged = (each for each in self._optional if each not in self.suspects and each not in self._names)
        yield from self.skipping((feature, _OPTIONAL) for feature in unjudged)

    def judge(self, subject: FeatureId, groups: Mapping[_Label | CountedSelector, Group]) -> Iterator[Verdict]:
        absent, complete = self.records(subject, groups), groups.get("complete", Group())
        if absent.found.hits:
            yield from self._conflict(subject, absent, complete, "wholly" in groups)
        elif excused := groups.get("excused"):
            yield self.problem(
                f"It is in every record of {listed(sorted(complete.splits))}, and in none of"
                f" {listed(sorted(excused.splits))}.",
                excused,
                [subject],
                fix="Nothing, if that is meant, as for a label. Read each split with only the features that it has.",
                severity="info",
            )

    def _conflict(self, feature: FeatureId, absent: Records, complete: Group, is_wholly: bool) -> Iterator[Verdict]:
        lacking = absent.found
        everything = Group.merge([complete, lacking])
        is_label = self._is_label(feature) and lacking.hits < thresholds.MAJORITY * everything.records
        grade: chance.Grade | None = None
        if complete.shards:
            grade = chance.grade(complete, everything, everything.records - lacking.hits, len(self._optional))
        is_by_chance = not grade or grade.severity == "info"
        if is_label and (not grade or grade.severity != "error"):
            grade = chance.Grade("warning", " It looks like the label.")
        elif grade and not is_label and not is_wholly:
            grade = chance.for_mixed_shards(grade, complete, lacking, is_missing=True)
        if not grade:
            yield from self.skipping([(feature, _OPTIONAL)])
            return
        extent = "all" if lacking.hits == lacking.records else f"{lacking.hits:,} of the"
        message = f"absent from {extent} {counted(lacking.records, 'record')} of {self.name(lacking)}."
        having = self.name(complete) if complete.shards < lacking.shards else counted(complete.shards, "shard")
        message = f"In every record of {having}, but {message}" if complete.shards else f"It is {message}"
        if complete.shards and complete.splits.isdisjoint(lacking.splits):
            message += (
                f" It is always in {listed(sorted(complete.splits))}, and not in {listed(sorted(lacking.splits))}."
            )
        risk = "" if is_label else "a record may be sound without it"
        if is_label and is_wholly:
            risk = "whole shards without a label may be a split of their own"
        yield self.problem(
            message + grade.caveat,
            lacking.uncounted() if is_by_chance and not is_label else absent,
            [feature],
            fix=or_reject("If it may be absent, read it as optional, as the inferred schema does.", risk),
            severity=grade.severity,
        )
