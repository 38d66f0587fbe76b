import math
from collections.abc import Iterator, Mapping

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.stored.finding import Finding
from shardwise.wording import counted


class VolumeChange(Check[None, None]):
    """A split has far more or fewer records than in the baseline audit, or has come or gone.

    The change must pass `drift.volume`, a share of the baseline's records, and also what chance could give.
    """

    code = "volume-change"
    severity = "warning"
    grading = "error if a split has gone or is empty; otherwise warning"
    fix = "Check that the writer finished and read all its input. If this is growth, raise `drift.volume`."
    needs = ("baseline",)

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Finding]:
        assert self.context.baseline
        before = {name: split.records for name, split in self.context.baseline.report.splits.items()}
        after = {name: profile.records.total for name, profile in self.context.dataset.splits.items()}
        for split in before.keys() | after.keys():
            was, now = before.get(split, 0), after.get(split, 0)
            is_large = abs(now - was) > max(self.context.config.drift.volume * was, 4 * math.sqrt(was + now))
            if is_large or bool(was) != bool(now):
                change = f" ({(now - was) / was:+.0%})" if was else ""
                name = self.context.name_splits([split])
                message = f"In the baseline {name} had {counted(was, 'record')}, and now it has {now:,}{change}."
                yield self.finding(message, Group(splits=frozenset([split])), severity=None if now else "error")
