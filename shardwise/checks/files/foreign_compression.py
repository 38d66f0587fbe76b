from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, Rewrite
from shardwise.checks.verdicts import Verdict
from shardwise.records.compression import FOREIGN_CODECS, Compression
from shardwise.records.faults import Fault
from shardwise.records.tally import Tally
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted


class ForeignCompression(Check[None, Compression]):
    """Shards are compressed with a codec that TensorFlow cannot read: Hadoop's Snappy or LZ4, bzip2 or Zstandard.

    Spark and Hadoop jobs write these when a codec is set for all their output. TensorFlow reports such a file as
    corrupt at its first record, although nothing in it is damaged. Shardwise reads the records, and audits them like
    any others. The codec is detected from each file's content, never from its name.
    """

    code = "foreign-compression"
    severity = "error"
    fix = "Convert them to gzip with `shardwise reshard`, and have the writer use gzip or no compression."

    def observe(self, shard: ShardProfile) -> Iterator[tuple[None, Compression, Group]]:
        if shard.compression in FOREIGN_CODECS and Fault.FOREIGN not in shard.faults:
            yield None, shard.compression, Group.of(shard, Tally(), shard.sound.total)

    def judge(self, subject: None, groups: Mapping[Compression, Group]) -> Iterator[Verdict]:
        codecs = {codec: groups[codec] for codec in FOREIGN_CODECS if codec in groups}
        found = Group.merge(codecs.values())
        where = ", and ".join(f"{FOREIGN_CODECS[codec]} in {self.name(group)}" for codec, group in codecs.items())
        step = Rewrite(action="write them again with gzip", settings=(("rewrite.compression", "gzip"),))
        yield self.problem(
            f"TensorFlow cannot read the compression, which is {where}."
            f" Shardwise read {counted(found.total, 'sound record')} there.",
            found,
            fix=Fix("Have the writer use gzip.", steps=(step,)),
        )
