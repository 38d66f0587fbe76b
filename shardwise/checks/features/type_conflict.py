from collections.abc import Iterator, Mapping

from shardwise.checks.check import FeatureCheck
from shardwise.checks.evidence import Group
from shardwise.checks.selectors import OtherKind
from shardwise.profiles.feature import FeatureProfile
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId, Kind
from shardwise.records.tally import Tally
from shardwise.schemas.resolution import is_lossless, resolved_kind
from shardwise.stored.finding import Finding
from shardwise.wording import counted


class TypeConflict(FeatureCheck[Kind | None]):
    """A feature has more than one kind.

    TensorFlow parses a feature as one of int64, float and bytes, and fails on the first record of another kind. No
    feature spec can read such a feature, so the inferred schema leaves it out. Its statistics cover the commonest kind.
    The usual cause is two writers, or a column that became floats where it had missing values.
    """

    code = "type-conflict"
    severity = "error"
    fix = "Cast it to one kind with `shardwise normalize`, or write the odd shards again."
    names_records = True

    def is_suspect(self, feature: FeatureId, counts: FeatureProfile) -> bool:
        return len(counts.kinds) > 1

    def classify(
        self, feature: FeatureId, counts: FeatureProfile, shard: ShardProfile
    ) -> Iterator[tuple[Kind | None, Group]]:
        for kind, tally in counts.kinds.items():
            yield kind, Group.of(shard, tally)
        commonest = self.whole.features[feature].commonest_kind
        if odd := [tally for kind, tally in counts.kinds.items() if kind != commonest]:
            yield None, Group.of(shard, Tally.merge(odd))

    def judge(self, subject: FeatureId, groups: Mapping[Kind | None, Group]) -> Iterator[Finding]:
        commonest = self.whole.features[subject].commonest_kind
        others = [
            f"{kind} in {counted(groups[kind].hits, 'record')} of {self.name(groups[kind])}"
            for kind in sorted(kind for kind in groups if kind and kind != commonest)
        ]
        usual = groups[commonest]
        yield self.finding(
            f"It is {commonest} in {counted(usual.hits, 'record')} of {counted(usual.shards, 'shard')},"
            f" but {', and '.join(others)}. No feature spec parses them all.",
            groups[None],
            [subject],
            fix=self._fix(self.whole.features[subject], groups[None]),
            selector=OtherKind(subject, commonest or "bytes"),
        )

    def _fix(self, counts: FeatureProfile, odd: Group) -> str:
        kind = resolved_kind(counts) or "bytes"
        # Text holds every number, but a few strings are no reason to turn a feature of numbers into text.
        if is_lossless(counts, kind) and (kind != "bytes" or counts.commonest_kind == "bytes"):
            return f"Cast it to {kind}, which loses nothing:\n{self.context.commands.rewrite('normalize')}"
        return self.fix_for_few(odd.hits, "Write the odd shards again")
