from collections.abc import Iterator, Mapping
from functools import cached_property

from shardwise.checks.check import FeatureCheck
from shardwise.checks.evidence import Group
from shardwise.checks.features import lengths
from shardwise.checks.features.lengths import Axis
from shardwise.checks.selectors import OtherLength
from shardwise.profiles.feature import FeatureProfile
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.records.decoder import RecordType
from shardwise.stored.finding import Finding
from shardwise.wording import share, span


class LengthOutlier(FeatureCheck[Axis]):
    """Under 1% of records break an otherwise fixed length.

    The feature was probably meant to be fixed, and a FixedLenFeature will work until it meets one of these records.
    """

    code = "length-outlier"
    severity = "warning"
    fix = "Pad, truncate or reject those records with `shardwise normalize`, or read it as a RaggedFeature."
    names_records = True

    def is_suspect(self, feature: FeatureId, counts: FeatureProfile) -> bool:
        return bool(_nearly_fixed(counts, self.whole.record_type))

    @cached_property
    def _usual(self) -> dict[FeatureId, dict[Axis, int]]:
        return {
            feature: _nearly_fixed(self.whole.features[feature], self.whole.record_type) for feature in self.suspects
        }

    def classify(self, feature: FeatureId, counts: FeatureProfile, shard: ShardProfile) -> Iterator[tuple[Axis, Group]]:
        for axis, usual in self._usual[feature].items():
            sizes = lengths.sizes(counts, axis)
            if odd := tuple(sizes.keys() - {usual}):
                yield axis, Group.of(shard, lengths.other_than(usual, sizes), bounds=odd)

    def judge(self, subject: FeatureId, groups: Mapping[Axis, Group]) -> Iterator[Finding]:
        for axis, odd in sorted(groups.items()):
            total = lengths.total(lengths.sizes(self.whole.features[subject], axis))
            yield self.finding(
                f"Nearly always {lengths.phrase(self._usual[subject][axis], subject, axis)}, but {span(*odd.bounds)}"
                f" in {share(odd.hits, total, lengths.counted_unit(subject, axis))}, in {self.name(odd)}.",
                odd,
                [subject],
                fix=self.fix_for_few(odd.hits, "Read it as a RaggedFeature"),
                selector=OtherLength(subject, axis, self._usual[subject][axis]),
            )


def _nearly_fixed(counts: FeatureProfile, record_type: RecordType) -> dict[Axis, int]:
    found = {}
    for axis in lengths.varying_axes(counts, record_type):
        sizes = lengths.sizes(counts, axis)
        usual, total = lengths.commonest(sizes), lengths.total(sizes)
        if usual and 100 * (total - sizes[usual].total) < total:  # A list that is nearly always empty is merely rare.
            found[axis] = usual
    return found
