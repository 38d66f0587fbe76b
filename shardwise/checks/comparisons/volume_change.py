import math
from collections.abc import Iterator, Mapping

from shardwise.checks.comparisons.history_check import HistoryCheck
from shardwise.checks.evidence import Group
from shardwise.checks.verdicts import Problem, Verdict
from shardwise.wording import counted


class VolumeChange(HistoryCheck):
    """A split has far more or fewer records than usual, or has come or gone.

    Against a history, the count must be 15% or more from the nearest nights, allowing for the day of the week and the
    trend, and move far more than it usually does. A jump in the share of copies, as from a bad join, counts too.
    Against a baseline, the relative change must exceed both `drift.volume` and random variation.
    """

    code = "volume-change"
    severity = "warning"
    grading = "error if a split has gone or is empty; info if it has merely moved; otherwise warning"
    fix = "Check that the writer finished and read all its input. If this is growth, raise `drift.volume`."
    needs = ("baseline",)

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        tonight = self.context.tonight
        for incident in self.incidents("volume"):
            has_records = tonight and tonight.night.split(incident[0].split).records
            advice = "Check that the writer finished, and read all its input once."
            yield self.against_history(incident, advice, None if has_records else "error")
        yield from self.merely_moved("volume")
        reported = {each.split for each in tonight.judgement.changes if each.aspect == "volume"} if tonight else set()
        yield from (found for found in self._against_baseline() if reported.isdisjoint(found.where.splits))

    def _against_baseline(self) -> Iterator[Problem]:
        if not self.context.baseline:
            return
        before = {name: split.records for name, split in self.context.baseline.report.splits.items()}
        after = {name: profile.records.total for name, profile in self.context.dataset.splits.items()}
        for split in before.keys() | after.keys():
            was, now = before.get(split, 0), after.get(split, 0)
            is_large = abs(now - was) > max(self.context.config.drift.volume * was, 4 * math.sqrt(was + now))
            if is_large or bool(was) != bool(now):
                change = f" ({(now - was) / was:+.0%})" if was else ""
                name = self.context.name_splits([split])
                message = f"In the baseline {name} had {counted(was, 'record')}, and now it has {now:,}{change}."
                yield self.problem(message, Group(splits=frozenset([split])), severity=None if now else "error")
