from collections.abc import Iterator, Mapping

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.features.lengths import LengthCheck, phrase
from shardwise.checks.selectors import CountedSelector
from shardwise.checks.verdicts import Records, Verdict
from shardwise.records.columns import FeatureId
from shardwise.state.feature import FeatureProfile
from shardwise.wording import share


class LengthOutlier(LengthCheck[None]):
    """Some records break an otherwise fixed length.

    A FixedLenFeature will work until it meets one of these records. A feature is taken to be fixed if under 1% of the
    records have another length, or at any rate if it looks like a vector, which has two or three lengths where a list
    has many. The report names the features that it takes for lists.
    """

    code = "length-outlier"
    severity = "warning"
    fix = "Pad, truncate or reject those records with `shardwise normalize`, or read it as a RaggedFeature."

    def suspect_records(self, feature: FeatureId, counts: FeatureProfile) -> Iterator[CountedSelector]:
        return (each.odd_records for each in self.varying.get(feature, ()) if each.is_meant_to_be_fixed)

    def conclude(self, evidence: Mapping[FeatureId, Mapping[CountedSelector | None, Group]]) -> Iterator[Verdict]:
        yield from super().conclude(evidence)
        reason = "its length varies too often to be taken for a fixed one"
        yield from self.skipping((feature, reason) for feature in self.varying.keys() - self.suspects.keys())

    def judge(self, subject: FeatureId, groups: Mapping[CountedSelector | None, Group]) -> Iterator[Verdict]:
        for lengths in self.varying[subject]:
            if odd := groups.get(lengths.odd_records):
                often = "Nearly always" if lengths.odd_share < thresholds.VERY_RARE else "Usually"
                yield self.problem(
                    f"{often} {phrase(lengths.usual, subject, lengths.axis)}, but {lengths.other_sizes}"
                    f" in {share(odd.hits, lengths.total, lengths.unit)}, in {self.name(odd)}.",
                    Records(lengths.odd_records, odd) if lengths.has_usual else odd.uncounted(),
                    [subject],
                    fix=self.fix_for(lengths),
                    unit=lengths.unit,
                )
