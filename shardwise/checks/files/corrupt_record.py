from collections.abc import Mapping

from shardwise.checks.evidence import Group
from shardwise.checks.files.fault_check import FaultCheck
from shardwise.records.faults import READ_TWICE, Fault
from shardwise.wording import counted


class CorruptRecord(FaultCheck):
    """A checksum fails, or a payload is not a valid proto.

    TensorFlow stops here with a DataLossError or a parse error. Shardwise skips to the next sound record and goes on.
    After a damaged length the offset is exact, but the indexes that follow may not be, since nothing says how many
    records the gap held. A damaged gzip or zlib stream is read up to the damage, and then from the next gzip member if
    there is one. Damage is reported only when a second read gives the same bytes.
    """

    code = "corrupt-record"
    severity = "error"
    fix = "Copy the shard again from its source, or keep its sound records with `shardwise normalize --skip-damaged`."
    faults = (Fault.BAD_HEADER, Fault.BAD_PAYLOAD, Fault.OVERRUN, Fault.MALFORMED, Fault.STREAM_BROKEN)

    def describe(self, everything: Group, causes: Mapping[tuple[Fault, str], Group]) -> str:
        message = f"Damage at {counted(everything.hits, 'place')} in {self.name(everything)}: {self.itemize(causes)}."
        skipped = f" Skipped {counted(everything.amount, 'byte')}." if everything.amount else ""
        if any(fault in READ_TWICE for fault, _ in causes):
            message += " A second read gave the same bytes."
        if any(fault is Fault.STREAM_BROKEN for fault, _ in causes):
            return f"{message}{skipped} Any records in the rest of a damaged stream are lost."
        return f"{message}{skipped} Every sound record was read."
