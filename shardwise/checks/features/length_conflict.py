from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, Literal

from shardwise.checks import chance
from shardwise.checks.check import FeatureCheck, names_in
from shardwise.checks.evidence import Group
from shardwise.checks.features import lengths
from shardwise.checks.features.lengths import Axis
from shardwise.checks.selectors import OtherLength
from shardwise.profiles.feature import FeatureProfile
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.stored.finding import SEVERITIES, Finding
from shardwise.wording import counted, share, span, storable

# A shard's one size, or None if it has several. A shard that has records at fault is also in the group "odd".
_Label = tuple[Axis, int | Literal["odd"] | None]


class LengthConflict(FeatureCheck[_Label]):
    """A feature has a fixed length in some shards, and varies or has another in others.

    A FixedLenFeature inferred from the first kind of shard fails on the second. For a feature list, both the number of
    steps and the number of values in a step are checked. A small shard can look fixed by chance, so the severity
    depends on a significance test, which allows for the number of shards and features tested.

    The records at fault are those without the length that most records have, however they are spread over the shards.
    If no length is in more than half of them, no record is at fault.
    """

    code = "length-conflict"
    severity = "error"
    grading = chance.GRADING
    fix = "Read it as a RaggedFeature, or have `shardwise normalize` pad it or drop the odd records."
    names_records = True
    needs_exact_counts = True
    merges_alike = True

    def is_suspect(self, feature: FeatureId, counts: FeatureProfile) -> bool:
        return any(lengths.varying_axes(counts, self.whole.record_type))

    @cached_property
    def _usual(self) -> dict[FeatureId, dict[Axis, int]]:
        suspects = {feature: self.whole.features[feature] for feature in self.suspects}
        return {
            feature: {
                axis: lengths.commonest(lengths.sizes(counts, axis))
                for axis in lengths.varying_axes(counts, self.whole.record_type)
            }
            for feature, counts in suspects.items()
        }

    @cached_property
    def _tests(self) -> int:
        return sum(map(len, self._usual.values()))

    def classify(
        self, feature: FeatureId, counts: FeatureProfile, shard: ShardProfile
    ) -> Iterator[tuple[_Label, Group]]:
        for axis, usual in self._usual[feature].items():
            if sizes := lengths.sizes(counts, axis):
                # Only records with the feature have a length, and the steps of one record are not independent.
                odd, present = lengths.other_than(usual, sizes), counts.present
                group = Group.of(shard, odd, lengths.total(sizes), tuple(sizes))._replace(
                    records=present, largest=present
                )
                yield (axis, next(iter(sizes)) if len(sizes) == 1 else None), group
                if odd.total:
                    yield (axis, "odd"), group

    def judge(self, subject: FeatureId, groups: Mapping[_Label, Group]) -> Iterator[Finding]:
        for axis in self._usual[subject]:
            by_size = {size: group for (along, size), group in groups.items() if along == axis and size != "odd"}
            if any(size is not None for size in by_size):
                yield self._compare(subject, axis, by_size, groups[axis, "odd"])

    def _compare(self, feature: FeatureId, axis: Axis, by_size: Mapping[Any, Group], odd: Group) -> Finding:
        sizes = lengths.sizes(self.whole.features[feature], axis)
        unit, usual = lengths.counted_unit(feature, axis), self._usual[feature][axis]
        everything = Group.merge(by_size.values())
        fixed = {size: group for size, group in by_size.items() if size is not None}

        def graded(size: int) -> chance.Grade:
            matching = sizes[size].total
            if unit == "step":
                # Profiles do not say how many records hold the odd steps, so assume the fewest that they could.
                longest = self.whole.features[feature].step_range[1]
                odd_records = max(-((matching - everything.amount) // longest), everything.shards - fixed[size].shards)
                matching = max(everything.records - odd_records, fixed[size].records)
            return chance.grade(fixed[size], everything, matching, self._tests * len(sizes))

        severity, caveat = min(map(graded, sorted(fixed)), key=lambda grade: SEVERITIES.index(grade.severity))
        differing = f"({share(odd.hits, everything.amount, unit)} differ).{caveat}"
        if 2 * odd.hits >= everything.amount or severity == "info":
            # No length is the right one, so no record is at fault.
            size = max(fixed, key=lambda size: (fixed[size].weight, size))
            rest = Group.merge(group for other, group in by_size.items() if other != size)
            message = (
                f"Always {lengths.phrase(size, feature, axis)} in {self.name(fixed[size])}, but {span(*rest.bounds)}"
                f" in {counted(rest.shards, 'other shard')}.{caveat}"
            )
            fix = "Read it as a RaggedFeature." if axis == "steps" else None
            return self.finding(message, fixed[size]._replace(hits=0, first=()), [feature], fix=fix, severity=severity)
        usually = lengths.phrase(usual, feature, axis)
        opening = (
            f"Always {usually} in {counted(fixed[usual].shards, 'shard')}" if usual in fixed else f"Mostly {usually}"
        )
        fix = None  # `conclude` replaces this once it has merged similar features.
        if axis == "steps" or 20 * odd.hits <= everything.amount:
            fix = self.fix_for_few(odd.hits, "Read it as a RaggedFeature")
        message = f"{opening}, but {span(*odd.bounds)} in {self.name(odd)} {differing}"
        selector = OtherLength(feature, axis, usual)
        return self.finding(message, odd, [feature], fix=fix, severity=severity, selector=selector)

    def conclude(self, evidence: Mapping[FeatureId, Mapping[_Label, Group]]) -> Iterator[Finding]:
        by_name = {FeatureId(storable(feature.name), feature.is_list): feature for feature in evidence}
        for finding in super().conclude(evidence):
            if finding.fix == self.fix:
                rules = {by_name[name]: self._padding(by_name[name]) for name in names_in(finding)}
                lines = self.context.commands.normalize_with(rules)
                fix = f"Read it as a RaggedFeature, or pad it with this in fix.yaml:\n{lines}"
                finding = finding.model_copy(update={"fix": fix})
            yield finding

    def _padding(self, feature: FeatureId) -> dict[str, object]:
        counts = self.whole.features[feature]
        rule: dict[str, object] = {"length": max(counts.lengths), "pad": "" if "bytes" in counts.kinds else 0}
        kept = FeatureId(f"{feature.name}_length", feature.is_list)
        return rule if kept in self.whole.features else rule | {"keep_length_as": storable(kept.name)}
