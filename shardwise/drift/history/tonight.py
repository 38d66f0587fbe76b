"""Tonight's summary with its judgement, and what the report and the history are told of it."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from shardwise.config import CheckSettings, Config
from shardwise.config.section import matches
from shardwise.drift.history.judging import Judgement, Past, judge
from shardwise.drift.history.night import Night, Subject
from shardwise.drift.history.pooling import NIGHTS_BY_SPLIT, nights_by_split
from shardwise.drift.history.replacing import describe, is_rerun
from shardwise.drift.history.store import History
from shardwise.drift.history.summarizing import summarize
from shardwise.drift.history.trail import MIN_NIGHTS
from shardwise.errors import ShardwiseError
from shardwise.outputs.stored.finding import SEVERITIES, Finding
from shardwise.outputs.stored.report import HistorySummary
from shardwise.records.columns import FeatureId
from shardwise.state.dataset import DatasetProfile
from shardwise.summary.schemas.domains import Statistics
from shardwise.wording import counted, listed, printable, storable

_CODES = {"feature": "drift", "volume": "volume-change", "repeats": "repeated-delivery"}
_SCHEMA_CHANGE = "schema-change"


@dataclass(frozen=True)
class Tonight:
    history: History
    night: Night
    judgement: Judgement
    replaced: str = ""  # In words, any other data that is recorded under tonight's date.

    @staticmethod
    def of(
        history: History,
        dataset: DatasetProfile,
        statistics: Statistics,
        config: Config,
        pooled_statistics: Statistics | None = None,
    ) -> "Tonight":
        """Raises ShardwiseError if the night would replace that of another table."""

        def is_wanted(subject: Subject) -> bool:
            settings = config.checks.get(_CODES[subject.aspect], CheckSettings())
            if subject.feature and (not config.statistics.enabled or matches(subject.feature.name, settings.ignore)):
                return False
            return settings.severity != "off"

        night = summarize(history.date, dataset, statistics)
        if history.is_pooled:
            pooled = summarize(history.date, dataset.pooled(history.split_hints), pooled_statistics or {})
            night = replace(pooled, parts=night.splits)
        night = replace(night, accepted=history.is_accepted(night), origin=history.origin)
        replaced = _replaced(history, night, config.replace_night)
        return Tonight(history, night, judge(night, Past(history.earlier.nights), config.samples, is_wanted), replaced)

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
        if self.replaced:
            yield f"This night replaces the one that was recorded for {history.date}, of {self.replaced}."
        if history.is_pooled:
            yield (
                f"The history holds {listed(sorted(history.split_hints.found))} as one split, so they were judged as"
                f" one. It has {nights_by_split(past.nights)} of the {NIGHTS_BY_SPLIT} nights that it needs to judge"
                " each."
            )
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


def _replaced(history: History, night: Night, is_forced: bool) -> str:
    recorded = history.recorded()
    if not recorded:
        return ""
    if not is_forced and not is_rerun(night, recorded, history.earlier.nights):
        raise ShardwiseError(
            f"The history {printable(history.given)} already has a night for {history.date}, of {describe(recorded)}."
            f" This audit, of {describe(night)}, seems to be of another table, and was not recorded. Give each table"
            " a --history of its own, or if this is the same table, add --replace-night."
        )
    return "" if recorded.identity == night.identity else describe(recorded)
