from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.profiles.profile import RecordType
from shardwise.profiles.shard import ShardProfile
from shardwise.stored.finding import Finding
from shardwise.wording import counted

_NAMES: dict[RecordType, str] = {"example": "Examples", "sequence_example": "SequenceExamples"}


class RecordTypeConflict(Check[None, RecordType]):
    """Some shards hold Examples, and others SequenceExamples.

    `tf.io.parse_example` reads both, and drops the feature lists without a word. A shard counts as SequenceExamples if
    any of its records has a feature list.
    """

    code = "record-type-conflict"
    severity = "error"
    fix = "Keep the two in separate datasets, or read them all with `tf.io.parse_sequence_example`."
    names_records = True

    def observe(self, shard: ShardProfile) -> Iterator[tuple[None, RecordType, Group]]:
        if shard.profile.records.total:
            yield None, shard.profile.record_type, Group.of(shard, shard.profile.records)

    def judge(self, subject: None, groups: Mapping[RecordType, Group]) -> Iterator[Finding]:
        if len(groups) > 1:
            odd, usual = sorted(groups, key=lambda kind: (groups[kind].weight, kind))
            yield self.finding(
                f"There are {_NAMES[usual]} in {counted(groups[usual].shards, 'shard')}, but {_NAMES[odd]} in"
                f" {self.name(groups[odd])} ({counted(groups[odd].records, 'record')}).",
                groups[odd],
                selector=self.in_shards(groups[odd]),
            )
