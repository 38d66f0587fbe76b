from collections.abc import Iterator, Mapping

from shardwise.checks.check import FeatureCheck
from shardwise.checks.evidence import Group
from shardwise.checks.selectors import NotFinite
from shardwise.profiles.feature import FeatureProfile
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.stored.finding import Finding
from shardwise.wording import share


class NonFinite(FeatureCheck[None]):
    """A float feature holds NaN or infinity.

    One such value can turn a loss, and then every weight, into NaN. NaN is often a missing value that was written as
    a number. Statistics count NaNs apart, and leave them out of the mean.
    """

    code = "non-finite"
    severity = "warning"
    fix = "Leave the feature out of records that have no value, or replace such values when you read it."
    names_records = True

    def is_suspect(self, feature: FeatureId, counts: FeatureProfile) -> bool:
        return "non_finite" in counts.marks

    def classify(self, feature: FeatureId, counts: FeatureProfile, shard: ShardProfile) -> Iterator[tuple[None, Group]]:
        if self.is_suspect(feature, counts):
            yield None, Group.of(shard, counts.marked("non_finite"))

    def judge(self, subject: FeatureId, groups: Mapping[None, Group]) -> Iterator[Finding]:
        counts = self.whole.features[subject]
        found = {"NaN": counts.marked("nan").total, "infinity": counts.marked("infinite").total}
        parts = [f"{what} in {share(records, counts.present)}" for what, records in found.items() if records]
        yield self.finding(
            f"It holds {' and '.join(parts)}, in {self.name(groups[None])}.",
            groups[None],
            [subject],
            fix=self.fix_for_few(groups[None].hits, "Replace such values when you read it"),
            selector=NotFinite(subject),
        )
