"""Repairs come first: `--reject` drops only the records that are still at fault once the config's rules have run."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from shardwise.checks.comparisons.matching import Matching
from shardwise.checks.selection import Selection
from shardwise.checks.selectors import union
from shardwise.config.rewriting import NormalizeSettings
from shardwise.records.batch import Batch
from shardwise.rewriting.choosing import Spellings
from shardwise.rewriting.normalizing.editing import repaired
from shardwise.rewriting.normalizing.plan import FeaturePlan, make_plan
from shardwise.rewriting.normalizing.shard_facts import ShardFacts
from shardwise.rewriting.outcomes import RecordOutcomes
from shardwise.state.dataset import DatasetProfile
from shardwise.state.rules import Rows


@dataclass(frozen=True)
class AfterRepairs:
    """A selection, less the records that the plans of these features would mend."""

    selection: Selection
    repairs: tuple[FeaturePlan, ...]
    writes_lists: bool

    @staticmethod
    def of(
        selection: Selection, dataset: DatasetProfile, settings: NormalizeSettings, spellings: Spellings
    ) -> "AfterRepairs":
        # A feature that is dropped is not repaired, and what would round a value is left to the real plan to refuse.
        plan = make_plan(dataset, ShardFacts(had_drops=True), settings, None, spellings, True, may_refuse=False)
        repairs = tuple(replace(feature, length_feature=None, rejects=frozenset()) for feature in plan.features)
        return AfterRepairs(selection, repairs, plan.writes_lists)

    def __call__(self, batch: Batch) -> Iterator[tuple[str, Rows]]:
        every = self.selection.selectors
        yield from Selection(tuple(each for each in every if isinstance(each[1], Matching)))(batch)
        mendable = Selection(tuple(each for each in every if not isinstance(each[1], Matching)))
        found = list(mendable(batch))
        suspects = union(rows for _, rows in found)
        if not self.repairs or not len(suspects):
            yield from found
            return
        chosen = Batch(replace(batch.chunk, frames=batch.frames[suspects]), batch.limits)
        outcomes = RecordOutcomes(len(suspects))
        window, offset, frames = repaired(chosen, self.repairs, self.writes_lists, outcomes).records
        after = Batch(replace(batch.chunk, window=window, offset=offset, frames=frames), batch.limits)
        kept, beyond_repair = suspects[outcomes.is_kept], suspects[~outcomes.is_kept]
        for (name, rows), (_, remaining) in zip(found, mendable(after), strict=True):
            yield name, np.intersect1d(rows, union([beyond_repair, kept[remaining]]))
