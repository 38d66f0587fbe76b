from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.selectors import union
from shardwise.checks.verdicts import Problem, Records, Verdict, in_shards
from shardwise.records.batch import Batch
from shardwise.records.decoder import RecordType
from shardwise.records.tally import Tally
from shardwise.state.rules import Rows
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted

_NOUNS: dict[RecordType, str] = {
    "example": "Example",
    "sequence_example": "SequenceExample",
    "example_list": "ranking list",
}


@dataclass(frozen=True)
class _Selector:
    """The ranking lists, or else the Examples and SequenceExamples."""

    takes_lists: bool

    def __call__(self, batch: Batch) -> Rows:
        by_type = batch.rows_by_type().items()
        return union(rows for name, rows in by_type if (name == "example_list") == self.takes_lists)


class RecordTypeConflict(Check[None, RecordType]):
    """Examples, SequenceExamples and ranking lists are mixed.

    `tf.io.parse_example` reads the first two, and silently drops the feature lists. A shard counts as
    SequenceExamples if any of its records has a feature list.

    No parser reads both ranking lists and Examples, so those are told apart record by record. While they are mixed, the
    checks that compare presence and length are skipped.
    """

    code = "record-type-conflict"
    severity = "error"
    reads_features = True
    fix = (
        "Keep them in separate datasets. Examples and SequenceExamples can also be read together, with"
        " `tf.io.parse_sequence_example`."
    )
    names_records = True

    def observe(self, shard: ShardProfile) -> Iterator[tuple[None, RecordType, Group]]:
        profile = shard.profile
        others = dict(profile.types)
        if lists := others.pop("example_list", None):
            yield None, "example_list", Group.of(shard, lists)
        if others:
            records = Tally.merge(others.values()) if self.whole.mixes_lists else profile.records
            yield None, "sequence_example" if "sequence_example" in others else "example", Group.of(shard, records)

    def judge(self, subject: None, groups: Mapping[RecordType, Group]) -> Iterator[Verdict]:
        others: dict[RecordType, Group] = {name: group for name, group in groups.items() if name != "example_list"}
        if others and "example_list" in groups:
            yield self._lists_and_others(groups["example_list"], others)
        if len(others) > 1:
            odd, usual = sorted(others, key=lambda kind: (groups[kind].weight, kind))
            yield self.problem(
                f"There are {_NOUNS[usual]}s in {counted(groups[usual].shards, 'shard')}, but {_NOUNS[odd]}s in"
                f" {self.name(groups[odd])} ({counted(groups[odd].records, 'record')}).",
                in_shards(groups[odd]),
                fix="Keep the two in separate datasets, or read them all with `tf.io.parse_sequence_example`.",
            )

    def _lists_and_others(self, lists: Group, others: Mapping[RecordType, Group]) -> Problem:
        sides = [(Group.merge(others.values()), _NOUNS[min(others)]), (lists, _NOUNS["example_list"])]
        (odd, odd_noun), (usual, usual_noun) = sorted(sides, key=lambda side: side[0].hits)
        return self.problem(
            f"Beside {counted(usual.hits, usual_noun)}, the data has {counted(odd.hits, odd_noun)} in {self.name(odd)}."
            " No parser reads both.",
            Records(_Selector(takes_lists=odd is lists), odd),
            fix=or_reject("Keep the two in separate datasets.", "they are sound records of another dataset"),
        )
