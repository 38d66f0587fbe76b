from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Rewrite
from shardwise.checks.verdicts import Verdict
from shardwise.records.compression import FOREIGN_CODECS, Compression, for_tensorflow
from shardwise.records.tally import Tally
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted


class MixedCompression(Check[None, Compression]):
    """Shards are compressed in different ways.

    A TFRecordDataset takes one compression type, and reports a shard of another as corrupt. Compression is detected
    from each file's content, never from its name. ArrayRecord files among TFRecord files count as another type. Shards
    that TensorFlow cannot read with any type get `foreign-compression` instead.
    """

    code = "mixed-compression"
    severity = "warning"
    fix = "Give them one compression with `shardwise reshard --compression`."

    def observe(self, shard: ShardProfile) -> Iterator[tuple[None, Compression, Group]]:
        if shard.profile.records.total and shard.compression not in (self._usual, *FOREIGN_CODECS):
            yield None, shard.compression, Group.of(shard, Tally())

    def judge(self, subject: None, groups: Mapping[Compression, Group]) -> Iterator[Verdict]:
        dataset, usual = self.context.dataset, self._usual
        wanted = "gzip" if dataset.compressions.keys() & FOREIGN_CODECS else for_tensorflow(usual)
        step = Rewrite(action="give them one compression", settings=(("rewrite.compression", wanted),))
        odd = [f"{compression} in {self.name(group)}" for compression, group in sorted(groups.items())]
        yield self.problem(
            f"Compression is {usual} in {counted(dataset.compressions[usual], 'shard')}, but {', and '.join(odd)}.",
            Group.merge(groups.values()),
            fix=Fix(steps=(step,)),
        )

    @property
    def _usual(self) -> Compression:
        counts = self.context.dataset.compressions
        return max(sorted(counts.keys() - FOREIGN_CODECS), key=counts.__getitem__, default="none")
