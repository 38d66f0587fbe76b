from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal

from shardwise.checks import chance
from shardwise.checks.check import FeatureCheck
from shardwise.checks.evidence import Group
from shardwise.checks.selectors import Absent
from shardwise.inputs.splits import may_be_unlabelled
from shardwise.profiles.feature import FeatureProfile
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.schemas.curated import expectations
from shardwise.stored.finding import Finding
from shardwise.wording import counted, listed

_Label = Literal["complete", "lacking", "excused"]

_POOLED_FIX = "If those shards are a split of their own, leave out --no-find-splits. Otherwise, read it as optional."


class PresenceConflict(FeatureCheck[_Label]):
    """A feature is in every record of some shards, and wholly or partly absent from others.

    A FixedLenFeature with no default, inferred from the first kind of shard, fails on the second. A key with no kind
    counts as absent. A small shard can look complete by chance, so the severity depends on a significance test, which
    allows for the number of shards and features tested.

    It is only a note when a test or serving split wholly lacks the feature, as unlabelled data lacks its label, when
    only such splits have it, or when the environments of the given schema exclude it from the split. Between train and
    eval it stays an error.
    """

    code = "presence-conflict"
    severity = "error"
    grading = chance.GRADING
    fix = "Read it as optional, as the inferred schema does, or write the odd shards again with it."
    names_records = True
    needs_exact_counts = True
    merges_alike = True

    def is_suspect(self, feature: FeatureId, counts: FeatureProfile) -> bool:
        return feature in self.context.dataset.ever_complete and counts.present < self.whole.records.total

    @cached_property
    def _tests(self) -> int:
        return sum(0 < counts.present < self.whole.records.total for counts in self.whole.features.values())

    @cached_property
    def _excused(self) -> dict[FeatureId, frozenset[str]]:
        """For each suspect feature, the splits that lack it entirely and are allowed to."""
        schema = self.context.schema
        splits = {name: split for name, split in self.context.dataset.splits.items() if split.records.total}
        expected = {name: expectations(schema, name) if schema else {} for name in splits}
        excused = {}
        for feature in self.suspects:
            having = {name for name, split in splits.items() if split.feature(feature).present}
            excused[feature] = frozenset(
                name
                for name in splits.keys() - having
                if may_be_unlabelled(name)
                or all(map(may_be_unlabelled, having))
                or (feature in expected[name] and not expected[name][feature].is_expected)
            )
        return excused

    def features_to_observe(self, shard: ShardProfile) -> Iterable[FeatureId]:
        if not self.suspects or not shard.profile.records.total:
            return ()
        # record-type-conflict reports a shard of Examples that has no feature lists.
        has_lists = shard.profile.record_type != "example"
        return [feature for feature in self.suspects if has_lists or not feature.is_list]

    def classify(
        self, feature: FeatureId, counts: FeatureProfile, shard: ShardProfile
    ) -> Iterator[tuple[_Label, Group]]:
        if counts.present == shard.records:
            yield "complete", Group.of(shard, counts.presence)
        else:
            is_excused = shard.shard.split in self._excused[feature]
            yield "excused" if is_excused else "lacking", Group.of(shard, counts.absence)

    def judge(self, subject: FeatureId, groups: Mapping[_Label, Group]) -> Iterator[Finding]:
        if "lacking" in groups:
            yield self._conflict(subject, groups["complete"], groups["lacking"])
        elif excused := groups.get("excused"):
            yield self.finding(
                f"It is in every record of {listed(sorted(groups['complete'].splits))}, and in none of"
                f" {listed(sorted(excused.splits))}.",
                excused,
                [subject],
                fix="Nothing, if that is meant, as for a label. Read each split with only the features that it has.",
                severity="info",
            )

    def _conflict(self, subject: FeatureId, complete: Group, lacking: Group) -> Finding:
        everything = Group.merge([complete, lacking])
        severity, caveat = chance.grade(complete, everything, everything.records - lacking.hits, self._tests)
        extent = "all" if lacking.hits == lacking.records else f"{lacking.hits:,} of the"
        absent = f"absent from {extent} {counted(lacking.records, 'record')} of"
        by_split = complete.splits.isdisjoint(lacking.splits)
        having = self.name(complete) if complete.shards < lacking.shards else counted(complete.shards, "shard")
        message = f"In every record of {having}, but {absent} {self.name(lacking)}."
        if by_split:
            message += (
                f" It is always in {listed(sorted(complete.splits))}, and not in {listed(sorted(lacking.splits))}."
            )
        fix = _POOLED_FIX if self.context.split_hints.pooled else None
        if severity != "info" and not by_split and not fix:
            fix = self.fix_for_few(lacking.hits, "Read it as optional, as the inferred schema does")
        selector = None if severity == "info" else Absent(subject, lacking.splits)
        return self.finding(message + caveat, lacking, [subject], fix=fix, severity=severity, selector=selector)
