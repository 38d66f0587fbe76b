from collections.abc import Iterator, Mapping
from typing import ClassVar

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix
from shardwise.checks.verdicts import Problem, Records, Verdict
from shardwise.records.faults import Fault, Incidents
from shardwise.records.tally import Tally
from shardwise.state.shard import ShardProfile
from shardwise.wording import printable

Cause = tuple[Fault, str] | None  # A fault and its detail, or None for all of them together.


class FaultCheck(Check[None, Cause]):
    """A check that reports some of the faults found in reading. They share one finding, except `separate_faults`."""

    stops_rewrites = True
    faults: ClassVar[tuple[Fault, ...]]
    separate_faults: ClassVar[tuple[Fault, ...]] = ()  # Each has a finding of its own.

    def judge_separate(self, fault: Fault, group: Group) -> Problem:
        raise NotImplementedError

    def describe(self, everything: Group, causes: Mapping[tuple[Fault, str], Group]) -> str:
        raise NotImplementedError

    def fix_for(self, faults: set[Fault], everything: Group) -> Fix:
        return Fix(self.fix)

    def at_fault(self, everything: Group) -> Records | Group:
        return everything

    def bounds(self, shard: ShardProfile) -> tuple[int, ...]:
        """Numbers of a faulty shard whose least and greatest `describe` needs."""
        return ()

    def observe(self, shard: ShardProfile) -> Iterator[tuple[None, Cause, Group]]:
        for fault in shard.faults.keys() & self.separate_faults:
            yield None, (fault, ""), Group.of(shard, shard.faults[fault].tally)
        found = {fault: shard.faults[fault] for fault in self.faults if fault in shard.faults}
        for fault, incidents in found.items():
            yield None, (fault, incidents.detail), Group.of(shard, incidents.tally, incidents.skipped)
        if found:
            together = Incidents.merge(list(found.values()))
            first = sorted(location for incidents in found.values() for location in incidents.tally.first)
            tally = Tally(together.tally.total, tuple(first))
            yield None, None, Group.of(shard, tally, together.skipped, self.bounds(shard))

    def judge(self, subject: None, groups: Mapping[Cause, Group]) -> Iterator[Verdict]:
        if None in groups:
            causes = [cause for cause in groups if cause and cause[0] in self.faults]
            causes.sort(key=lambda cause: (self.faults.index(cause[0]), cause[1]))
            message = self.describe(groups[None], {cause: groups[cause] for cause in causes})
            fix = self.fix_for({fault for fault, _ in causes}, groups[None])
            yield self.problem(message, self.at_fault(groups[None]), fix=fix)
        for fault in self.separate_faults:
            if (fault, "") in groups:
                yield self.judge_separate(fault, groups[fault, ""])

    @staticmethod
    def itemize(causes: Mapping[tuple[Fault, str], Group]) -> str:
        """The causes as a list, each with its number of occurrences if there are several."""
        items = []
        for (fault, detail), group in causes.items():
            count = f" ({group.hits:,})" if len(causes) > 1 else ""
            items.append(": ".join(filter(None, [fault.value, printable(detail)])) + count)
        return "; ".join(items)
