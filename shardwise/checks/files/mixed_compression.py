from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.profiles.shard import ShardProfile
from shardwise.records.compression import Compression
from shardwise.records.tally import Tally
from shardwise.stored.finding import Finding
from shardwise.wording import counted


class MixedCompression(Check[None, Compression]):
    """Shards are compressed in different ways.

    A TFRecordDataset takes one compression type, and reports a shard of another as corrupt. Compression is told from
    each file's content, never from its name.
    """

    code = "mixed-compression"
    severity = "warning"
    fix = "Give them one compression with `shardwise reshard --compression`."

    def observe(self, shard: ShardProfile) -> Iterator[tuple[None, Compression, Group]]:
        if shard.profile.records.total and shard.compression != self.context.dataset.commonest_compression:
            yield None, shard.compression, Group.of(shard, Tally())

    def judge(self, subject: None, groups: Mapping[Compression, Group]) -> Iterator[Finding]:
        dataset = self.context.dataset
        usual = dataset.commonest_compression
        odd = [f"{compression} in {self.name(group)}" for compression, group in sorted(groups.items())]
        yield self.finding(
            f"Compression is {usual} in {counted(dataset.compressions[usual], 'shard')}, but {', and '.join(odd)}.",
            Group.merge(groups.values()),
            fix=f"Give them one compression:\n{self.context.commands.rewrite('reshard', '--compression', usual)}",
        )
