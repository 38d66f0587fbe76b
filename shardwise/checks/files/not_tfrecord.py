from collections.abc import Mapping

from shardwise.checks.evidence import Group
from shardwise.checks.files.fault_check import FaultCheck
from shardwise.records.faults import Fault


class NotTfrecord(FaultCheck):
    """A file is not a TFRecord at all.

    The finding says what it seems to be. Well-known side files, such as _SUCCESS, checksums and READMEs, are skipped
    and listed instead, unless one is given as an input of its own.
    """

    code = "not-tfrecord"
    severity = "error"
    fix = "Move it out of the folder or narrow the input. If it should be a shard, fetch or unpack it again."
    faults = (Fault.FOREIGN,)

    def describe(self, everything: Group, causes: Mapping[tuple[Fault, str], Group]) -> str:
        return " ".join(
            f"{self.name(group)} {'seems' if group.shards == 1 else 'each seem'} to be {what}."
            for (_, what), group in causes.items()
        )
