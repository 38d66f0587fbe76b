from collections.abc import Iterator, Mapping

from shardwise.checks.evidence import Group
from shardwise.checks.feature_check import FeatureCheck
from shardwise.checks.selectors import CountedSelector, HasKey
from shardwise.checks.verdicts import Verdict
from shardwise.records.columns import FeatureId
from shardwise.state.feature import FeatureProfile
from shardwise.wording import counted


class UntypedFeature(FeatureCheck[None]):
    """A key never has a kind.

    Every record that has the key leaves its value unset, so nothing says whether it is int64, float or bytes. The
    schema calls it optional bytes, as TFDV does, and marks that as a guess.
    """

    code = "untyped-feature"
    severity = "info"
    fix = "If you know its type, set it in the schema before other data gives it a value."
    merges_alike = True

    def suspect_records(self, feature: FeatureId, counts: FeatureProfile) -> Iterator[CountedSelector]:
        if not counts.kinds:
            yield HasKey(feature)

    def judge(self, subject: FeatureId, groups: Mapping[CountedSelector | None, Group]) -> Iterator[Verdict]:
        records = self.records(subject, groups)
        keyed = counted(records.found.hits, "record")
        message = f"The key is in {keyed}, and has a kind in none. Its type, bytes, is a guess."
        yield self.problem(message, records, [subject])
