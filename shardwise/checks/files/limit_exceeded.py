from collections.abc import Iterator, Mapping

from shardwise.checks.evidence import Group
from shardwise.checks.files.fault_check import Cause, FaultCheck
from shardwise.checks.verdicts import Problem, Verdict
from shardwise.records.faults import Fault
from shardwise.wording import counted


class LimitExceeded(FaultCheck):
    """A record's size, the nesting of its unknown fields, or the number of distinct names is above its limit.

    The limits keep one file from exhausting memory, and are set above real use. A record that is too large or too deep
    is skipped. With too many names, the 1,000 shortest are kept and their counts are lower bounds, no feature gets
    statistics, and the checks that compare presence and length are skipped.

    One limit is fixed. A ranking list is skipped if its number of items, multiplied by its number of distinct feature
    names, is over eight times its size in bytes. That happens when the names contain ids.
    """

    code = "limit-exceeded"
    severity = "error"
    fix = "If the data is really like this, raise the limit under `limits` in the config."
    faults = (Fault.TOO_LONG, Fault.TOO_DEEP, Fault.TOO_MANY_NAMES)
    separate_faults = (Fault.TOO_SPARSE,)

    def judge_separate(self, fault: Fault, group: Group) -> Problem:
        return self.problem(
            f"Skipped {counted(group.hits, 'record')} in {self.name(group)}, for being {fault.value}.",
            group,
            fix="Move the varying part of the items' feature names into the values of one feature.",
        )

    def conclude(self, evidence: Mapping[None, Mapping[Cause, Group]]) -> Iterator[Verdict]:
        yield from super().conclude(evidence)
        named = any(cause and cause[0] is Fault.TOO_MANY_NAMES for cause in evidence.get(None, {}))
        if self.whole.is_capped and not named:
            yield self.problem(f"The data as a whole has {self._passed(Fault.TOO_MANY_NAMES)}.", Group())

    def describe(self, everything: Group, causes: Mapping[tuple[Fault, str], Group]) -> str:
        return " ".join(
            f"Found {self._passed(fault)} in {self.name(group)}"
            + (f", and skipped {counted(group.total, 'byte')}." if group.total else ".")
            for (fault, _), group in causes.items()
        )

    def _passed(self, fault: Fault) -> str:
        limits = self.context.config.limits
        limit = dict(zip(self.faults, (limits.record_size, limits.nesting, limits.feature_names), strict=True))[fault]
        return f"{fault.value} ({limit:,d})"
