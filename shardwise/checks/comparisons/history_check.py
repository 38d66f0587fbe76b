from collections.abc import Iterator, Sequence
from dataclasses import replace

from shardwise.checks.check import Check
from shardwise.checks.context import Context
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix
from shardwise.checks.verdicts import Problem
from shardwise.config import Severity
from shardwise.drift.history.judging import EarlierNights
from shardwise.drift.history.night import Monitored
from shardwise.drift.timeline import Deviation
from shardwise.records.columns import FeatureId

_MAX_SENTENCES = 3


def or_accept(advice: str, context: Context) -> Fix:
    assert context.history
    return Fix(f"{advice} If this night is right, accept it:", (context.history.accept_command,))


class HistoryCheck(Check[None, None]):
    """A check that reports part of the comparison of tonight with the history."""

    def incidents(self, aspect: str) -> list[list[Monitored]]:
        """Those whose cause is of this aspect."""
        tonight = self.context.tonight
        return [each for each in tonight.judgement.incidents if each[0].aspect == aspect] if tonight else []

    def against_history(self, incident: Sequence[Monitored], advice: str, severity: Severity | None = None) -> Problem:
        tonight = self.context.tonight
        assert tonight
        changes = [tonight.judgement.changes[subject] for subject in incident]
        said = changes[0] if len(changes) == 1 else [own[0] for own in changes]
        said = [each for place, each in enumerate(said) if not place or not each.is_tie]  # Its partner has said it.
        since = EarlierNights(tonight.history.earlier.nights).failing_since(incident[0])
        fix = or_accept(advice, self.context)
        named = [
            each.name for split, each in tonight.night.suspects if Monitored.of(split, FeatureId(each.name)) in incident
        ]
        if named:
            night = "--history", tonight.history.folder, "--as-of", str(tonight.history.date)
            command = self.context.commands.line("head", *night, "--finding", f"{self.code}:{named[0]}")
            advice = f"{advice} The first command prints the records. If this night is right, the second accepts it:"
            fix = Fix(advice, (command, *fix.code))
        return self._told(incident, said, f" It has failed each night since {since}." if since else "", fix, severity)

    def merely_moved(self, aspect: str) -> Iterator[Problem]:
        """One note for each split."""
        moved = self.context.tonight.judgement.moved if self.context.tonight else {}
        for split in sorted({subject.split for subject in moved}):
            if own := [subject for subject in moved if (subject.split, subject.aspect) == (split, aspect)]:
                own.sort(key=lambda subject: -moved[subject].excess)
                fix = Fix("None is needed: real tables move this much, and the history learns from it.")
                yield replace(self._told(own, [moved[each] for each in own], "", fix, "info"), severity="info")

    def _told(
        self, subjects: Sequence[Monitored], said: Sequence[Deviation], ending: str, fix: Fix, severity: Severity | None
    ) -> Problem:
        assert self.context.tonight
        split, features = subjects[0].split, [each.feature for each in subjects if each.feature]
        opening = f"In {split}: " if features and len(self.context.tonight.night.splits) > 1 else ""
        more = f" {len(said) - _MAX_SENTENCES:,} more changed with these." * (len(said) > _MAX_SENTENCES)
        return self.problem(
            opening + " ".join(each.words for each in said[:_MAX_SENTENCES]) + more + ending,
            Group(splits=frozenset([split])),
            features,
            fix=fix,
            severity=severity,
            figures=tuple(each.figure for each in said if each.figure),
        )
