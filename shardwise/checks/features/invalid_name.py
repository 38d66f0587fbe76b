from collections.abc import Iterator, Mapping

from shardwise.checks.check import FeatureCheck
from shardwise.checks.evidence import Group
from shardwise.checks.selectors import HasKey
from shardwise.profiles.feature import FeatureProfile
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.stored.finding import Finding
from shardwise.wording import counted, storable


class InvalidName(FeatureCheck[None]):
    """A feature's name is not UTF-8.

    TensorFlow's parser accepts such records, but protobuf's refuses them whole, and with it `tf.train.Example` in
    Python. No schema can name the feature, so it is left out. Reports write the stray bytes as `\\xNN`.
    """

    code = "invalid-name"
    severity = "warning"
    fix = "Rename or drop it with a rule for `shardwise normalize`, spelling the name as it is shown here."
    names_records = True

    def is_suspect(self, feature: FeatureId, counts: FeatureProfile) -> bool:
        return not feature.is_utf8

    def classify(self, feature: FeatureId, counts: FeatureProfile, shard: ShardProfile) -> Iterator[tuple[None, Group]]:
        yield None, Group.of(shard, counts.keyed)

    def judge(self, subject: FeatureId, groups: Mapping[None, Group]) -> Iterator[Finding]:
        found = groups[None]
        message = f"The name is not UTF-8, in {counted(found.hits, 'record')} of {self.name(found)}."
        rule = {"rename": storable(subject.name).replace("\\x", "_")}
        fix = f"Rename it, with this in fix.yaml:\n{self.context.commands.normalize_with({subject: rule})}"
        yield self.finding(message, found, [subject], fix=fix, selector=HasKey(subject))
