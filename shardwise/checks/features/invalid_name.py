from collections.abc import Iterator, Mapping

from shardwise.checks.evidence import Group
from shardwise.checks.feature_check import FeatureCheck
from shardwise.checks.fixes import Edit, Fix
from shardwise.checks.selectors import CountedSelector, HasKey
from shardwise.checks.verdicts import Verdict
from shardwise.records.columns import FeatureId
from shardwise.state.feature import FeatureProfile
from shardwise.wording import counted, storable


class InvalidName(FeatureCheck[None]):
    """A feature's name is not UTF-8.

    TensorFlow's parser accepts such records, but protobuf's refuses them whole, and with it `tf.train.Example` in
    Python. No schema can name the feature, so it is left out. Reports write the stray bytes as `\\xNN`.
    """

    code = "invalid-name"
    severity = "warning"
    fix = "Rename or drop it with a rule for `shardwise normalize`, spelling the name as it is shown here."

    def suspect_records(self, feature: FeatureId, counts: FeatureProfile) -> Iterator[CountedSelector]:
        if not feature.is_utf8:
            yield HasKey(feature)

    def judge(self, subject: FeatureId, groups: Mapping[CountedSelector | None, Group]) -> Iterator[Verdict]:
        records = self.records(subject, groups)
        message = f"The name is not UTF-8, in {counted(records.found.hits, 'record')} of {self.name(records.found)}."
        new = subject._replace(name=storable(subject.name).replace("\\x", "_"))
        risk = "another feature has that name" if new in self.whole.features else ""
        rename = Edit(action=f"rename {subject} to {new}", risk=risk, feature=subject, rule=(("rename", new.name),))
        yield self.problem(message, records, [subject], fix=Fix("Have the writer use UTF-8.", steps=(rename,)))
