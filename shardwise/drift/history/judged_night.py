"""Tonight's summary with its judgement, and what the report and the history are told of it."""

import datetime
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from shardwise.config import Config
from shardwise.drift.history.judging import EarlierNights, Judgement, judge
from shardwise.drift.history.night import FailedFigure, Monitored, Night, Reason
from shardwise.drift.history.pooling import NIGHTS_BY_SPLIT, nights_by_split
from shardwise.drift.history.replacing import describe, is_rerun
from shardwise.drift.history.store import History
from shardwise.drift.history.summarizing import night_of
from shardwise.drift.reference import WINDOW
from shardwise.errors import ShardwiseError
from shardwise.outputs.stored.report import HistorySummary
from shardwise.records.columns import FeatureId
from shardwise.records.tally import merge_by_key
from shardwise.state.dataset import DatasetProfile
from shardwise.state.row_sample import RowSample
from shardwise.summary.feature import Summaries
from shardwise.summary.roles import Role
from shardwise.thresholds import MIN_NIGHTS
from shardwise.wording import counted, listed, printable, storable


@dataclass(frozen=True)
class JudgedNight:
    history: History
    night: Night
    judgement: Judgement
    replaced: str = ""  # In words, any other data that is recorded under tonight's date.

    @staticmethod
    def of(
        history: History,
        dataset: DatasetProfile,
        summaries: Summaries,
        pooled_summaries: Summaries,
        samples: Mapping[str, RowSample],
        roles: Mapping[FeatureId, Role],
        config: Config,
    ) -> "JudgedNight":
        """Raises ShardwiseError if the night would replace that of another table."""
        night, hints = night_of(history.date, dataset, summaries, samples, roles), history.split_hints
        if history.is_pooled:
            pools = merge_by_key(({hints.pooled_name(name): each} for name, each in samples.items()), RowSample.merge)
            pooled = night_of(history.date, dataset.pooled(hints), pooled_summaries, pools, roles)
            night = replace(pooled, parts=night.splits)
        night = replace(night, origin=history.origin, paths=history.paths, is_partition=history.partition is not None)
        night = replace(night, accepted=history.is_accepted(night))
        replaced = _replaced(history, night, config.replace_night)
        judgement = judge(night, EarlierNights(history.earlier.nights), config)
        suspects = [
            (subject.split, named[0])
            for subject, own in judgement.changes.items()
            if (named := [each.suspects for each in own if each.suspects])
        ]
        return JudgedNight(history, replace(night, suspects=suspects), judgement, replaced)

    def with_outcome(self, reasons: Sequence[Reason], changed: Iterable[Monitored]) -> "JudgedNight":
        """`changed` is what the findings of other checks were about. Only a night that failed can be accepted."""
        if not reasons:
            return replace(self, night=replace(self.night, accepted=False))
        figures = [
            FailedFigure(subject, figure.name, figure.value, figure.usual_low, figure.usual_high)
            for subject, own in sorted(self.judgement.changes.items())
            for each in own
            if (figure := each.figure) and math.isfinite(figure.value + figure.usual_low + figure.usual_high)
        ]
        changes = frozenset([*self.judgement.changes, *changed])
        night = replace(self.night, failed=True, changed=changes, reasons=reasons, figures=figures)
        return replace(self, night=night)

    def summary(self) -> HistorySummary:
        count = min(len(self.history.earlier.nights), WINDOW)
        return HistorySummary(
            folder=storable(self.history.folder),
            date=self.night.date,
            nights=count,
            is_learning=count < MIN_NIGHTS,
            is_learnt=self.night.is_learnt,
        )

    def notes(self) -> Iterator[str]:
        history, past = self.history, EarlierNights(self.history.earlier.nights)
        count, folder = len(past.nights), printable(history.given)
        if self.replaced:
            yield f"This night replaces the one that was recorded for {history.date}, of {self.replaced}."
        if history.is_pooled:
            yield (
                f"The history holds {listed(sorted(history.split_hints.found))} as one split, so they were judged as"
                f" one. It has {nights_by_split(past.nights)} of the {NIGHTS_BY_SPLIT} nights that it needs to judge"
                " each."
            )
        if not count:
            kind = "night" if history.partition is None else "night of one partition"
            yield f"This night was compared with nothing: the history {folder} has no {kind} before {history.date}."
        if count < MIN_NIGHTS:
            yield (
                f"The history is still learning. It has {count} of the {MIN_NIGHTS} earlier nights that it needs,"
                " and until then finds only very large changes."
            )
        if history.partition == frozenset():
            yield "No shard is new since the last night, so the history judged an empty night."
        elif history.partition:
            yield f"The history judged the {counted(len(history.partition), 'shard')} that the last night lacked."
        if count and history.date - past.nights[-1].date > datetime.timedelta(7):
            yield f"The latest earlier night in the history is {past.nights[-1].date}."
        if unreadable := history.earlier.unreadable:
            yield f"{counted(len(unreadable), 'night')} of the history could not be read: {listed(unreadable)}."
        if not self.night.is_learnt:
            yield f"What failed tonight is recorded, but not learnt. If it is right, run: {history.accept_command}"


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
