from collections.abc import Mapping

from shardwise.checks.evidence import Group
from shardwise.checks.files.fault_check import FaultCheck
from shardwise.checks.verdicts import Problem
from shardwise.records.faults import Fault
from shardwise.wording import counted, printable


class UnreadableShard(FaultCheck):
    """A file cannot be opened or read to its end, or it changed or vanished during the run.

    Read errors are retried four times, from the byte at which they occurred. Records read before the failure are
    counted. This does not mean that the data is damaged.

    A checksum that fails once and passes on a second read is a bad read, not a bad file. No record is lost to it.
    """

    code = "unreadable-shard"
    severity = "error"
    grading = "error, or info for a bad read that succeeded on retry"
    fix = "Check permissions, links and the storage, wait for any writer to finish, and run again."
    faults = (Fault.UNREADABLE, Fault.CHANGED)
    separate_faults = (Fault.BAD_READ,)

    def judge_separate(self, fault: Fault, group: Group) -> Problem:
        return self.problem(
            f"{counted(group.hits, 'bad read')} of {self.name(group)}: the bytes were different on a second read."
            " Later reads agreed with each other, and were used, so no record was lost to this.",
            group,
            fix="The read was at fault, not the file. If it happens again, check the disk, network or mount.",
            severity="info",
        )

    def describe(self, everything: Group, causes: Mapping[tuple[Fault, str], Group]) -> str:
        return " ".join(f"Could not read {self.name(group)}: {printable(why)}." for (_, why), group in causes.items())
