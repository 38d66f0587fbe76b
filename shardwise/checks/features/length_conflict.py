from collections.abc import Iterator, Mapping
from functools import cached_property

from shardwise.checks import chance
from shardwise.checks.evidence import Group
from shardwise.checks.features.lengths import LengthCheck, Lengths, phrase
from shardwise.checks.selectors import CountedSelector
from shardwise.checks.verdicts import Records, Verdict
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.feature import Axis, FeatureProfile
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted, share, span

_Label = tuple[Axis, int | None]  # A shard's one size, or None if it has several.


class LengthConflict(LengthCheck[_Label]):
    """A feature has a fixed length in some shards, and varies or has another in others.

    A FixedLenFeature inferred from the first kind of shard fails on the second. For a feature list, both the number of
    steps and the number of values in a step are checked. A small shard can look fixed by chance, so the severity
    depends on a significance test, which allows for the number of shards and features tested.

    The records at fault are those without the length that most records have, however they are spread over the shards.
    If there is no such length, no record is at fault. A test or serving split may hold only empty lists, and empty
    lists beside one fixed length are judged as `presence-conflict` judges missing values.
    """

    code = "length-conflict"
    severity = "error"
    grading = chance.GRADING
    fix = "Read it as a RaggedFeature, or have `shardwise normalize` pad it or drop the odd records."
    needs_exact_counts = True
    merges_alike = True

    def suspect_records(self, feature: FeatureId, counts: FeatureProfile) -> Iterator[CountedSelector]:
        return (each.odd_records for each in self.varying.get(feature, ()))

    def classify(self, feature: FeatureId, shard: ShardProfile) -> Iterator[tuple[_Label, Group]]:
        counts = shard.profile.feature(feature)
        for lengths in self.varying[feature]:
            if shard.shard.split in lengths.splits and (sizes := counts.sizes(lengths.axis)):
                # Only records with the feature have a length.
                group = Group.of(shard, Tally(), bounds=tuple(sizes)).among(counts.present)
                yield (lengths.axis, next(iter(sizes)) if len(sizes) == 1 else None), group

    def judge(self, subject: FeatureId, groups: Mapping[_Label | CountedSelector, Group]) -> Iterator[Verdict]:
        for lengths in self.varying[subject]:
            labels = (label for label in groups if isinstance(label, tuple) and label[0] == lengths.axis)
            by_size = {label[1]: groups[label] for label in labels}
            if fixed := {size: group for size, group in by_size.items() if size is not None}:
                odd = Records(lengths.odd_records, groups[lengths.odd_records])
                yield from self._compare(lengths, fixed, by_size.get(None, Group()), odd)

    def _compare(self, lengths: Lengths, fixed: Mapping[int, Group], mixed: Group, odd: Records) -> Iterator[Verdict]:
        feature, everything = lengths.feature, Group.merge([mixed, *fixed.values()])
        grade: chance.Grade | None = max(
            (self._grade(lengths, size, fixed[size], everything) for size in sorted(fixed)), key=chance.Grade.rank
        )
        if grade and not lengths.is_meant_to_be_fixed and len(fixed) == 1:
            grade = chance.for_mixed_shards(grade, Group.merge(fixed.values()), mixed, lengths.is_only_empty)
        if not grade:
            reason = "its length varies in most shards, so it is taken for a list"
            yield from self.skipping([(feature, reason)])
            return
        if lengths.has_partner and not lengths.is_meant_to_be_fixed and grade.caveat:
            grade = grade._replace(severity="info")  # Lists that vary together are not read as fixed ones.
        at_fault: Records | Group = odd
        if lengths.has_usual and (grade.severity != "info" or lengths.is_meant_to_be_fixed):
            usual = phrase(lengths.usual, feature, lengths.axis)
            uniform = fixed.get(lengths.usual)
            message = (
                (f"Always {usual} in {counted(uniform.shards, 'shard')}" if uniform else f"Usually {usual}")
                + f", but {lengths.other_sizes} in {self.name(odd.found)}"
                f" ({share(odd.found.hits, lengths.total, lengths.unit)} differ)."
            )
        else:
            size = max(fixed, key=lambda size: (fixed[size].weight, size))
            rest = Group.merge([mixed, *(group for other, group in fixed.items() if other != size)])
            message = (
                f"Always {phrase(size, feature, lengths.axis)} in {self.name(fixed[size])}, but {span(*rest.bounds)}"
                f" in {self.name(rest)}."
            )
            at_fault = min(rest, fixed[size], key=lambda group: group.weight)
        fix = self.fix_for(lengths)
        yield self.problem(
            message + grade.caveat, at_fault, [feature], fix=fix, severity=grade.severity, unit=lengths.unit
        )

    @cached_property
    def _tests(self) -> int:
        return sum(map(len, self.suspects.values()))

    def _grade(self, lengths: Lengths, size: int, uniform: Group, everything: Group) -> chance.Grade:
        matching = lengths.sizes[size].total
        if lengths.unit == "step":
            # The steps of one record are not independent, and profiles do not say how many records hold the odd
            # ones, so assume the fewest that could.
            longest = self.whole.features[lengths.feature].step_range[1]
            odd_records = max(-((matching - lengths.total) // longest), everything.shards - uniform.shards)
            matching = max(everything.records - odd_records, uniform.records)
        return chance.grade(uniform, everything, matching, self._tests * len(lengths.sizes))
