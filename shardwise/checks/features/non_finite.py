from collections.abc import Iterator, Mapping

from shardwise.checks.evidence import Group
from shardwise.checks.feature_check import FeatureCheck
from shardwise.checks.fixes import or_reject
from shardwise.checks.selectors import CountedSelector, NotFinite
from shardwise.checks.values.invalid_box import KEYPOINT
from shardwise.checks.verdicts import Verdict
from shardwise.records.columns import FeatureId
from shardwise.state.feature import FeatureProfile
from shardwise.wording import share


class NonFinite(FeatureCheck[None]):
    """A float feature holds NaN or infinity.

    One such value can turn a loss, and then every weight, into NaN. NaN is often a missing value that was written as
    a number. Statistics count NaNs apart, and leave them out of the mean. In the Object Detection API's keypoints NaN
    means unlabelled, so `invalid-box` checks those.
    """

    code = "non-finite"
    severity = "warning"
    fix = "Leave the feature out of records that have no value, or replace such values when you read it."
    topic = "values"

    def suspect_records(self, feature: FeatureId, counts: FeatureProfile) -> Iterator[CountedSelector]:
        if "non_finite" in counts.marks and not KEYPOINT.fullmatch(feature.name):
            yield NotFinite(feature)

    def judge(self, subject: FeatureId, groups: Mapping[CountedSelector | None, Group]) -> Iterator[Verdict]:
        counts, records = self.whole.features[subject], self.records(subject, groups)
        found = {"NaN": counts.marked("nan").total, "infinity": counts.marked("infinite").total}
        parts = [f"{what} in {share(count, counts.present)}" for what, count in found.items() if count]
        message = f"It holds {' and '.join(parts)}, in {self.name(records.found)}."
        fix = or_reject("If they stand for missing values, replace them when you read it.")
        yield self.problem(message, records, [subject], fix=fix)
