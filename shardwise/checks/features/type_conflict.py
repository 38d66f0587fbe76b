from collections.abc import Iterator, Mapping

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.feature_check import FeatureCheck
from shardwise.checks.fixes import Edit, Fix
from shardwise.checks.selectors import CountedSelector, OtherKind
from shardwise.checks.verdicts import Verdict
from shardwise.records.columns import FeatureId, Kind
from shardwise.records.tally import Tally
from shardwise.state.feature import FeatureProfile
from shardwise.state.shard import ShardProfile
from shardwise.summary.schemas.resolution import is_lossless, resolved_kind
from shardwise.wording import counted


class TypeConflict(FeatureCheck[Kind]):
    """A feature has more than one kind.

    TensorFlow parses a feature as one of int64, float and bytes, and fails on the first record of another kind. No
    feature spec can read such a feature, so the inferred schema leaves it out. Its statistics cover the commonest kind.
    The usual cause is two writers, or a column that became floats where it had missing values.
    """

    code = "type-conflict"
    severity = "error"
    fix = "Cast it to one kind with `shardwise normalize`, or write the odd shards again."
    topic = "kind"

    def suspect_records(self, feature: FeatureId, counts: FeatureProfile) -> Iterator[CountedSelector]:
        if len(counts.kinds) > 1:
            yield OtherKind(feature, counts.commonest_kind or "bytes")

    def classify(self, feature: FeatureId, shard: ShardProfile) -> Iterator[tuple[Kind, Group]]:
        return ((kind, Group.of(shard, tally)) for kind, tally in shard.profile.feature(feature).kinds.items())

    def judge(self, subject: FeatureId, groups: Mapping[Kind | CountedSelector, Group]) -> Iterator[Verdict]:
        counts, records = self.whole.features[subject], self.records(subject, groups)
        commonest = counts.commonest_kind or "bytes"
        others = [
            f"{kind} in {counted(groups[kind].hits, 'record')} of {self.name(groups[kind])}"
            for kind in sorted(counts.kinds.keys() - {commonest})
        ]
        usual = groups[commonest]
        yield self.problem(
            f"It is {commonest} in {counted(usual.hits, 'record')} of {counted(usual.shards, 'shard')},"
            f" but {', and '.join(others)}. No feature spec parses them all.",
            records,
            [subject],
            fix=Fix("Have every writer use one kind.", steps=(self._cast(subject, counts),)),
        )

    def _cast(self, feature: FeatureId, counts: FeatureProfile) -> Edit:
        # Text holds every number, but a few strings are no reason to turn a feature of numbers into text.
        texts = counts.kinds.get("bytes", Tally()).total
        numbers = counts._replace(kinds={kind: each for kind, each in counts.kinds.items() if kind != "bytes"})
        kind = "bytes" if counts.commonest_kind == "bytes" else resolved_kind(numbers) or "bytes"
        action, risk = f"cast {feature} to {kind}", ""
        rule: dict[str, str | bool] = {"cast": kind}
        if kind != "bytes" and not is_lossless(numbers, kind):
            rule["lossy"], risk = True, "it would round some values"
        elif kind != "bytes" and texts:
            action += ", and drop any record whose text is no such number"
            if texts > thresholds.SAFE_REJECT_SHARE * self.whole.records.total:
                risk = "with so many strings, they may be the right values"
            elif kind == "int64":
                risk = "a string such as 00026 may be a sound id"
        return Edit(action=action, risk=risk, feature=feature, rule=tuple(rule.items()))
