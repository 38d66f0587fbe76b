from collections.abc import Iterator

from shardwise.checks.check import Check
from shardwise.checks.context import Context
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix
from shardwise.checks.verdicts import Problem
from shardwise.config import Severity
from shardwise.drift.history.night import Monitored


def or_accept(advice: str, context: Context) -> Fix:
    assert context.history
    return Fix(f"{advice} If this night is right, make it the new normal:", (context.history.accept_command,))


class HistoryCheck(Check[None, None]):
    """A check that reports part of the comparison of tonight with the history."""

    def changed(self, aspect: str) -> list[Monitored]:
        tonight = self.context.tonight
        return [subject for subject in tonight.judgement.changes if subject.aspect == aspect] if tonight else []

    def against_history(self, subject: Monitored, advice: str, severity: Severity | None = None) -> Iterator[Problem]:
        assert self.context.tonight
        changes = self.context.tonight.judgement.changes[subject]
        opening = f"In {subject.split}: " if subject.feature and len(self.context.tonight.night.splits) > 1 else ""
        yield self.problem(
            opening + " ".join(change.words for change in changes),
            Group(splits=frozenset([subject.split])),
            [subject.feature] if subject.feature else [],
            fix=or_accept(advice, self.context),
            severity=severity,
            figures=tuple(change.figure for change in changes if change.figure),
        )
