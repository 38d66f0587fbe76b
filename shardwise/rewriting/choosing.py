"""Which records `normalize` keeps: `--sample`, then `--where`, then `--reject`."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.decoder import DecodedRecords
from shardwise.rewriting.outcomes import RecordOutcomes
from shardwise.rewriting.shuffling import random_words
from shardwise.state.dataset import DatasetProfile
from shardwise.state.profile import Profile
from shardwise.state.rules import Rows

if TYPE_CHECKING:
    from shardwise.sql.filters import Filter

# Keeps the sample's random numbers independent of the shuffle's, or a sample would fill only the first buckets.
_APART_FROM_SHUFFLE = 0x5A3C_96E1_7B2D_48F0

Spellings: TypeAlias = Mapping[FeatureId, Mapping[bytes, bytes]]  # The common spelling of each rare one.


@dataclass(frozen=True)
class RecordChoice:
    """`RecordChoice()` keeps every record."""

    sample: float | None = None
    seed: int = 0
    where: "Filter | None" = None
    rule_names: frozenset[str] = frozenset()  # Of the user's rules that `--reject` may name.
    # The rest is known once the data has been checked.
    rejected: Callable[[Batch], Iterable[tuple[str, Rows]]] | None = None  # The rows of each finding or rule.
    idle: tuple[str, ...] = ()  # The names of `--reject` that found nothing.
    spellings: Spellings = field(default_factory=dict)

    @staticmethod
    def of(config: Config) -> "RecordChoice":
        """Raises ShardwiseError for bad SQL."""
        where = None
        if config.normalize.where is not None:
            from shardwise.sql.filters import Filter

            where = Filter.parse(config.normalize.where)
        rule_names = frozenset(config.rules if config.normalize.reject else ())
        return RecordChoice(config.normalize.sample, config.rewrite.seed or 0, where, rule_names)

    def apply(self, batch: Batch, outcomes: RecordOutcomes) -> None:
        if self == RecordChoice():
            return
        records = np.flatnonzero(batch.is_decoded)
        if self.sample is not None:
            indexes = batch.frames["index"].astype(np.uint64)
            words = random_words(self.seed ^ _APART_FROM_SHUFFLE, batch.shard.number, indexes)
            outcomes.filter(records[(words >> np.uint64(11)) / 2**53 >= self.sample])
        if self.where:
            outcomes.filter(records[~self.where.passes(batch)])
        for name, rows in self.rejected(batch) if self.rejected else ():
            outcomes.reject(records[rows], self._reason(name))

    def _reason(self, name: str) -> str:
        """`name` is a rule's, a finding's code, or CODE:FEATURE."""
        if name in self.rule_names:
            return f"breaks the rule {name}"
        code, has_feature, feature = name.partition(":")
        return f"fails the {code} check" + f" on {feature}" * bool(has_feature)


def profile_chosen(batch: Batch, choice: RecordChoice) -> DatasetProfile:
    """The profile of the records that stay.

    Changes are planned from it, so a dropped record cannot force a cast or stop the run.
    """
    outcomes = RecordOutcomes(len(batch.chunk.frames))
    choice.apply(batch, outcomes)
    chosen: DecodedRecords = batch
    if not outcomes.is_kept.all():
        kept = batch.records._replace(frames=batch.records.frames[outcomes.is_kept])
        chosen = DecodedRecords(kept, batch.limits, batch.shard.path)
    return DatasetProfile({batch.shard.split: Profile.of_records(chosen, ())}, max_names=batch.limits.feature_names)
