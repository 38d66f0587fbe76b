from collections.abc import Mapping

from shardwise.checks.evidence import Group
from shardwise.checks.files.fault_check import FaultCheck
from shardwise.checks.fixes import Fix, skipping_damage
from shardwise.records.faults import Fault
from shardwise.wording import counted


class TruncatedShard(FaultCheck):
    """A file ends in the middle of a record, or of its compressed stream.

    The usual causes are a writer that was never closed and a copy that was cut short. The whole records before the cut
    are read. A plain file that was cut exactly between two records cannot be told from a whole one.

    An ArrayRecord file ends with its index, without which Grain and TFDS read none of it. Shardwise reads its whole
    groups of records. A plain Riegeli file has no index, and so is reported in the same way.
    """

    code = "truncated-shard"
    severity = "error"
    fix = "Close the writer, or copy the file again. `shardwise reshard --skip-damaged` keeps the whole records."
    faults = (Fault.CUT_SHORT, Fault.STREAM_CUT, Fault.NO_INDEX)

    def describe(self, everything: Group, causes: Mapping[tuple[Fault, str], Group]) -> str:
        return (
            f"Cut short: {self.name(everything)}, with {self.itemize(causes)}."
            f" Salvaged {counted(everything.records, 'whole record')},"
            f" and skipped {counted(everything.total, 'byte')}."
        )

    def fix_for(self, faults: set[Fault], everything: Group) -> Fix:
        return skipping_damage("Close the writer, or copy the file again, if you can.")
