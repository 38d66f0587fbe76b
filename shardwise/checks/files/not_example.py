from collections.abc import Iterator, Mapping
from typing import Literal

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, skipping_damage
from shardwise.checks.verdicts import Verdict
from shardwise.records.faults import Fault
from shardwise.state.shard import ShardProfile
from shardwise.wording import command_line, counted

_Extent = Literal["shards", "records"]

_OVER_LIMITS = (Fault.TOO_DEEP, Fault.TOO_SPARSE)


class NotExample(Check[_Extent, None]):
    """Intact records are not Examples, SequenceExamples or ranking lists.

    TFRecord is only a container. A shard in which no feature has a kind probably holds some other message, such as
    TensorBoard events, TFDV statistics or Waymo scenarios, or bare strings. Many of those parse as an Example without
    an error, giving no features or garbage names. They are kept out of the schema, the statistics and the record count.
    So is a single record among Examples that has garbage names and no feature with a kind.
    """

    code = "not-example"
    severity = "error"
    reads_features = True
    stops_rewrites = True
    fix = (
        "Narrow the input to the Example shards. For records of any type, `shardwise head` prints the fields,"
        " `shardwise audit --any-message` checks the files, and `shardwise reshard` copies them."
    )

    def observe(self, shard: ShardProfile) -> Iterator[tuple[_Extent, None, Group]]:
        unread = sum(shard.faults[fault].tally.total for fault in _OVER_LIMITS if fault in shard.faults)
        if shard.sound.total > unread and not shard.profile.records.total:
            yield "shards", None, Group.of(shard, shard.sound._replace(first=shard.sound.first[:1]))
        elif Fault.OTHER_MESSAGE in shard.faults:
            yield "records", None, Group.of(shard, shard.faults[Fault.OTHER_MESSAGE].tally)

    def judge(self, subject: _Extent, groups: Mapping[None, Group]) -> Iterator[Verdict]:
        found = groups[None]
        records = counted(found.hits, "record")
        if subject == "records":
            yield self.problem(
                f"Some other message is in {records} of {self.name(found)}.",
                found,
                fix=skipping_damage("Have the writer put those in other files."),
            )
            return
        yield self.problem(
            f"No feature has a kind in the {records} of {self.name(found)}."
            " They are not tf.Example, tf.SequenceExample or ranking lists.",
            found,
            fix=self._fix_for_shards(found),
        )

    def _fix_for_shards(self, found: Group) -> Fix:
        commands, is_mixed = self.context.commands, bool(self.whole.records.total)
        out = f"{commands.out.rpartition('clean')[0]}any-message"
        return Fix(
            f"{'Narrow the input to the Example shards. ' * is_mixed}The first command shows what they hold, by field"
            " number, or with --descriptor-set FILE by name. The second checks the files, counts and repeats.",
            (
                command_line("head", found.paths[0]) if is_mixed else commands.line("head"),
                commands.line("audit", "--out", out, "--any-message", "--duplicates"),
            ),
        )
