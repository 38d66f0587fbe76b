from collections.abc import Iterator, Mapping

from shardwise.checks.comparisons.history_check import HistoryCheck
from shardwise.checks.evidence import Group
from shardwise.stored.finding import Finding


class RepeatedDelivery(HistoryCheck):
    """Tonight's records are largely those of an earlier night in the history.

    Each night keeps the 512 smallest hashes of its records, which tell the shared part to within a few percent,
    whatever the order, sharding and compression. It must be 30% or more, and well above what this table's nights
    usually share, so a table of snapshots is reported only when it has not changed at all.
    """

    code = "repeated-delivery"
    severity = "warning"
    fix = "Check that the writer read tonight's input, and that the audit was given tonight's partition."
    needs = ("history",)
    reads_features = True

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Finding]:
        for subject in self.changed("repeats"):
            yield from self.against_history(subject, self.fix)
