from collections.abc import Iterator

from shardwise.checks.check import Check
from shardwise.checks.evidence import Group
from shardwise.config import Severity
from shardwise.history.night import Subject
from shardwise.stored.finding import Finding


class HistoryCheck(Check[None, None]):
    """A check that reports part of the comparison of tonight with the history."""

    def changed(self, aspect: str) -> list[Subject]:
        tonight = self.context.tonight
        return [subject for subject in tonight.judgement.changes if subject.aspect == aspect] if tonight else []

    def against_history(self, subject: Subject, advice: str, severity: Severity | None = None) -> Iterator[Finding]:
        assert self.context.tonight
        changes = self.context.tonight.judgement.changes[subject]
        opening = f"In {subject.split}: " if subject.feature and len(self.context.tonight.night.splits) > 1 else ""
        found = self.finding(
            opening + " ".join(change.words for change in changes),
            Group(splits=frozenset([subject.split])),
            [subject.feature] if subject.feature else [],
            fix=self.fix_by_accepting(advice),
            severity=severity,
        )
        yield found.model_copy(update={"figures": tuple(change.figure for change in changes if change.figure)})
