from collections.abc import Iterator, Mapping

from shardwise.checks.comparisons.history_check import HistoryCheck
from shardwise.checks.evidence import Group
from shardwise.checks.verdicts import Verdict


class RepeatedDelivery(HistoryCheck):
    """Tonight's records are largely those of an earlier night in the history.

    The history keeps the 512 smallest record hashes of each night. They estimate the overlap between two nights to
    within a few percent, whatever the order, sharding and compression. The overlap must be 30% or more, and well above
    what is usual for this table, so a table of snapshots is reported only when it has not changed at all.
    """

    code = "repeated-delivery"
    severity = "warning"
    fix = "Check that the writer read tonight's input, and that the audit was given tonight's partition."
    needs = ("history",)
    reads_features = True

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        return (self.against_history(each, self.fix) for each in self.incidents("repeats"))
