"""Tonight's summary with its judgement, and what the report and the history are told of it."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from shardwise.config import CheckSettings, Config
from shardwise.config.section import matches
from shardwise.history.judging import Judgement, Past, judge
from shardwise.history.night import Night, Subject
from shardwise.history.store import History
from shardwise.history.summarizing import summarize
from shardwise.history.trail import MIN_NIGHTS
from shardwise.profiles.dataset import DatasetProfile
from shardwise.records.columns import FeatureId
from shardwise.schemas.domains import Statistics
from shardwise.stored.finding import SEVERITIES, Finding
from shardwise.stored.report import HistorySummary
from shardwise.wording import counted, listed, printable, storable

_CODES = {"feature": "drift", "volume": "volume-change", "repeats": "repeated-delivery"}
_SCHEMA_CHANGE = "schema-change"


@dataclass(frozen=True)
class Tonight:
    history: History
    night: Night
    judgement: Judgement

    @staticmethod
    def of(history: History, dataset: DatasetProfile, statistics: Statistics, config: Config) -> "Tonight":
        def is_wanted(subject: Subject) -> bool:
            settings = config.checks.get(_CODES[subject.aspect], CheckSettings())
            if subject.feature and (not config.statistics.enabled or matches(subject.feature.name, settings.ignore)):
                return False
            return settings.severity != "off"

        night = summarize(history.date, dataset, statistics)
        night = replace(night, accepted=history.is_accepted(night))
        return Tonight(history, night, judge(night, Past(history.earlier.nights), config.samples, is_wanted))

    def concluded(self, findings: Sequence[Finding], config: Config) -> tuple["Tonight", list[Finding]]:
        """With the night's verdict. If these same records were accepted, the accepted changes no longer fail the audit.

        A change or an error keeps the night from being learnt even if `fail_on` lets the audit pass.
        """
        changes = [found for found in findings if found.code in (*_CODES.values(), _SCHEMA_CHANGE)]
        changes = [found for found in changes if found.is_at_least("warning")]
        reshaped = {
            Subject.of(split, feature)
            for found in changes
            if found.code == _SCHEMA_CHANGE
            for split in found.splits
            for feature in [*map(FeatureId, found.features), *(FeatureId(name, True) for name in found.feature_lists)]
        }
        least = config.fail_on if config.fail_on == "warning" else "error"
        failed = bool(changes) or any(found.is_at_least(least) for found in findings)
        changed = frozenset([*self.judgement.changes, *reshaped] if failed else [])
        night = replace(self.night, failed=failed, changed=changed, accepted=failed and self.night.accepted)
        accepted = {"severity": "info", "fix": "None is needed, because this night was accepted."}
        said = [
            found.model_copy(update=accepted) if night.accepted and found in changes else found for found in findings
        ]
        return replace(self, night=night), sorted(said, key=lambda found: SEVERITIES.index(found.severity))

    def summary(self) -> HistorySummary:
        learnt = Past(self.history.earlier.nights).learnt
        return HistorySummary(
            folder=storable(self.history.folder),
            date=self.night.date,
            nights=len(learnt),
            is_learning=len(learnt) < MIN_NIGHTS,
            is_learnt=self.night.is_learnt,
        )

    def notes(self) -> Iterator[str]:
        history, past = self.history, Past(self.history.earlier.nights)
        count, folder = len(past.learnt), printable(history.given)
        if not count:
            why = "no night that passed or was accepted" if past.nights else "no night"
            yield f"This night was compared with nothing: the history {folder} has {why} before {history.date}."
        if count < MIN_NIGHTS:
            yield (
                f"The history is still learning. It has {count} of the {MIN_NIGHTS} earlier nights that it needs,"
                " and until then finds only gross faults."
            )
        elif names := sorted({subject.name for subject in past.relearning()}):
            yield f"The history is still relearning {listed(names, most=6)}, and finds only gross faults there."
        if count and history.date - past.learnt[-1].date > datetime.timedelta(7):
            yield f"The latest night that the history has learnt from is {past.learnt[-1].date}."
        if unreadable := history.earlier.unreadable:
            yield f"{counted(len(unreadable), 'night')} of the history could not be read: {listed(unreadable)}."
        if not self.night.is_learnt:
            yield f"This night is recorded, but not learnt from. If it is right, run: {history.accept_command}"
