from collections.abc import Mapping

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.files.fault_check import FaultCheck
from shardwise.checks.fixes import Fix, Rewrite, skipping_damage
from shardwise.checks.verdicts import Problem
from shardwise.records.faults import JOINS, READ_TWICE, Fault
from shardwise.state.shard import ShardProfile
from shardwise.wording import counted

_GAPS = (Fault.BAD_HEADER, Fault.BAD_PAYLOAD, Fault.OVERRUN)
_MAX_FILES = 3  # Whose bad rows a message lists.


class CorruptRecord(FaultCheck):
    """A checksum fails, a payload is not a valid proto, or compressed streams are joined so that records are missed.

    TensorFlow stops here with a DataLossError or a parse error. Shardwise skips to the next sound record and goes on.
    After a damaged length the offset is exact, but the indexes that follow may not be, since nothing says how many
    records the gap held. A damaged compressed stream is read up to the damage, and then from the next member, frame or
    block if there is one. In an ArrayRecord file, damage loses the whole group of records around it. Damage is reported
    only when a second read gives the same bytes.

    TensorFlow reads only the first of several zlib streams that were joined with `cat`, and raises no error. It can
    stop in the same way at an empty gzip member in a file's last 256 KiB. The records after such a join are sound,
    and `shardwise reshard` keeps them all.

    In CSV or JSON lines, this is a row that cannot be read, such as one with more cells than the header. The message
    gives its line, counted from 1.
    """

    code = "corrupt-record"
    severity = "error"
    fix = "Copy the shard again from its source, or keep its sound records with `shardwise normalize --skip-damaged`."
    faults = (*_GAPS, Fault.MALFORMED, Fault.STREAM_BROKEN, Fault.BAD_GROUP, Fault.BAD_INDEX, Fault.BAD_ROW)
    separate_faults = JOINS

    def judge_separate(self, fault: Fault, group: Group) -> Problem:
        cause = {
            Fault.AFTER_ZLIB_END: "stops with no error at the end of the first zlib stream, and never reads",
            Fault.AFTER_EMPTY_MEMBER: "can stop with no error at an empty gzip member, and so miss",
        }[fault]
        return self.problem(
            f"Compressed streams are joined in {self.name(group)}. TensorFlow {cause} {counted(group.hits, 'record')}.",
            group,
            fix=Fix(steps=(Rewrite(action="write them again, which keeps every record"),)),
        )

    def fix_for(self, faults: set[Fault], everything: Group) -> Fix:
        if Fault.BAD_ROW in faults:
            return skipping_damage("Mend those lines, or export the table again.", "the rows can often be mended")
        is_large = max(everything.bounds) >= thresholds.LARGE_GAP_PERCENT
        risk = "so large a gap may hold many sound records" if is_large else ""
        return skipping_damage("Copy the shard again from its source, if you can.", risk)

    def bounds(self, shard: ShardProfile) -> tuple[int, ...]:
        """The percentage of the file that gaps take up. Of a compressed file it is overstated, which is safe."""
        skipped = sum(shard.faults[fault].skipped for fault in _GAPS if fault in shard.faults)
        is_little = skipped < thresholds.SMALL_GAP_BYTES and Fault.BAD_HEADER not in shard.faults
        return (0 if is_little else 100 * skipped // max(shard.shard.size, 1),)

    def describe(self, everything: Group, causes: Mapping[tuple[Fault, str], Group]) -> str:
        if all(fault is Fault.BAD_ROW for fault, _ in causes):
            places = [f" In {self.name(group)}, {lines}." for (_, lines), group in causes.items()]
            rest = f" There are more in {self.name(everything)}." * (len(places) > _MAX_FILES)
            return f"Could not read {counted(everything.hits, 'row')}.{''.join(places[:_MAX_FILES])}{rest}"
        message = f"Damage at {counted(everything.hits, 'place')} in {self.name(everything)}: {self.itemize(causes)}."
        skipped = f" Skipped {counted(everything.total, 'byte')}." if everything.total else ""
        if any(fault in READ_TWICE for fault, _ in causes):
            message += " A second read gave the same bytes."
        if any(fault is Fault.STREAM_BROKEN for fault, _ in causes):
            return f"{message}{skipped} Any records in the rest of a damaged stream are lost."
        if any(fault is Fault.BAD_GROUP for fault, _ in causes):
            return f"{message}{skipped} The records in those bytes are lost."
        if max(everything.bounds) >= thresholds.LARGE_GAP_PERCENT:
            return (
                f"{message}{skipped} That is a large part of a file. It may hold many records, which are damaged or"
                " are under a compression that Shardwise does not know, and --skip-damaged would lose them."
            )
        return f"{message}{skipped} Every sound record was read."
