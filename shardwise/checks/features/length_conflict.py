from collections.abc import Iterator, Mapping
from functools import cached_property

from shardwise.checks import chance
from shardwise.checks.check import FeatureCheck, names_in
from shardwise.checks.evidence import Group
from shardwise.checks.features import lengths
from shardwise.checks.features.lengths import Axis
from shardwise.checks.selectors import HasKey, OtherLength, Selector
from shardwise.profiles.feature import FeatureProfile
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.stored.finding import SEVERITIES, Finding
from shardwise.wording import counted, share, span, storable

_Label = tuple[Axis, int | None]  # A shard's one size, or None if it has several.


class LengthConflict(FeatureCheck[_Label]):
    """A feature has a fixed length in some shards, and varies or has another in others.

    A FixedLenFeature inferred from the first kind of shard fails on the second. For a feature list, both the number of
    steps and the number of values in a step are checked. A small shard can look fixed by chance, so the severity
    depends on a significance test, which allows for the number of shards and features tested.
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
                is_fixed = len(sizes) == 1
                hits = next(iter(sizes.values())) if is_fixed else lengths.other_than(usual, sizes)
                # Only records with the feature have a length, and the steps of one record are not independent.
                present = counts.present
                group = Group.of(shard, hits, lengths.total(sizes), tuple(sizes))._replace(
                    records=present, largest=present
                )
                yield (axis, next(iter(sizes)) if is_fixed else None), group

    def judge(self, subject: FeatureId, groups: Mapping[_Label, Group]) -> Iterator[Finding]:
        for axis in self._usual[subject]:
            by_size = {size: group for (along, size), group in groups.items() if along == axis}
            if any(size is not None for size in by_size):
                yield self._compare(subject, axis, by_size)

    def _compare(self, feature: FeatureId, axis: Axis, by_size: Mapping[int | None, Group]) -> Finding:
        sizes = lengths.sizes(self.whole.features[feature], axis)
        unit = lengths.counted_unit(feature, axis)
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

        usual = max(fixed, key=lambda size: (fixed[size].weight, size))
        severity, caveat = min(map(graded, sorted(fixed)), key=lambda grade: SEVERITIES.index(grade.severity))
        uniform, rest = fixed[usual], Group.merge(group for size, group in by_size.items() if size != usual)
        always = f"Always {lengths.phrase(usual, feature, axis)}"
        odd = share(everything.amount - sizes[usual].total, everything.amount, unit)
        if None in by_size and uniform.shards < rest.shards:
            message = (
                f"{always} in {self.name(uniform)}, but {span(*rest.bounds)} in {counted(rest.shards, 'other shard')}"
            )
            at_fault = uniform
            selector: Selector = self.in_shards(uniform, HasKey(feature))
        else:
            message = f"{always} in {counted(uniform.shards, 'shard')}, but {span(*rest.bounds)} in {self.name(rest)}"
            at_fault, selector = rest, OtherLength(feature, axis, usual)
        fix = None  # `conclude` replaces this once it has merged similar features.
        if at_fault is rest and (axis == "steps" or 20 * (everything.amount - sizes[usual].total) <= everything.amount):
            fix = self.fix_for_few(rest.hits, "Read it as a RaggedFeature")
        elif axis == "steps":
            fix = "Read it as a RaggedFeature."
        message = f"{message} ({odd} differ).{caveat}"
        return self.finding(message, at_fault, [feature], fix=fix, severity=severity, selector=selector)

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
