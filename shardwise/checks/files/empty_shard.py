from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Rewrite
from shardwise.checks.verdicts import Verdict
from shardwise.records.faults import Fault
from shardwise.records.tally import Tally
from shardwise.state.shard import ShardProfile


class EmptyShard(Check[None, None]):
    """A shard has no records.

    It is harmless to readers, and has no effect on the schema. It may mean that a writer failed, or that there are more
    shards than the data needs. An input with no records at all is an error, since there is nothing to train on.
    """

    code = "empty-shard"
    severity = "warning"
    grading = "error if the whole input has no records; otherwise warning"
    fix = "Check that its writer had nothing to write. `shardwise reshard` evens the shards out."

    def observe(self, shard: ShardProfile) -> Iterator[tuple[None, None, Group]]:
        if not shard.sound.total and shard.faults.keys() <= {Fault.BAD_READ}:
            yield None, None, Group.of(shard, Tally())

    def judge(self, subject: None, groups: Mapping[None, Group]) -> Iterator[Verdict]:
        if not self.whole.records.total and not self.context.dataset.other_records:
            message = f"The input has no records at all: there are none in {self.name(groups[None])}."
            fix = "Check that the writer ran, had input, and closed its files."
            yield self.problem(message, groups[None], fix=fix, severity="error")
            return
        steps = (Rewrite(action="even the shards out"),) if self.whole.records.total else ()
        message = f"There are no records in {self.name(groups[None])}."
        yield self.problem(message, groups[None], fix=Fix("Check that its writer had nothing to write.", steps=steps))
