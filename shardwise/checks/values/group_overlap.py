"""The groups that several splits share."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from shardwise.checks.context import Context
from shardwise.checks.values.resplitting import by_use
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.values import Hashes
from shardwise.state.group_sample import groups_of
from shardwise.state.key_counts import KeyCounts, is_among
from shardwise.state.rules import Rows


@dataclass(frozen=True, eq=False)
class Overlap:
    feature: FeatureId
    splits: Mapping[str, KeyCounts]  # Training first. Each has the same sample of the groups.
    share: float  # Of all the groups, that the sample has.

    @staticmethod
    def of(context: Context, feature: FeatureId) -> "Overlap":
        found = {split: context.dataset.splits[split].values.groups.get(feature) for split in by_use(context)}
        samples = {split: sample for split, sample in found.items() if sample and len(sample.groups)}
        ceiling = min((sample.ceiling for sample in samples.values()), default=2**64 - 1)
        splits = {
            split: sample.groups.taken(slice(sample.groups.keys.searchsorted(np.uint64(ceiling), "right")))
            for split, sample in samples.items()
        }
        return Overlap(feature, splits, (ceiling + 1) / 2**64)

    @cached_property
    def leaking(self) -> dict[str, Hashes]:
        """For each split, its groups that a later one also has."""
        splits, found = list(self.splits.items()), {}
        for place, (split, own) in enumerate(splits):
            is_shared = np.zeros(len(own), bool)
            for _, later in splits[place + 1 :]:
                is_shared |= is_among(own.keys, later.keys)
            found[split] = own.keys[is_shared]
        return found

    @cached_property
    def shared(self) -> Hashes:
        shared: Hashes = np.unique(np.concatenate([np.zeros(0, np.uint64), *self.leaking.values()]))
        return shared

    @property
    def groups(self) -> int:
        return self.scaled(sum(map(len, self.splits.values())) - sum(map(len, self.leaking.values())))

    @property
    def is_apart(self) -> bool:
        return len(self.splits) > 1 and not len(self.shared)

    def records_of(self, split: str, groups: Hashes) -> int:
        own = self.splits[split]
        return self.scaled(int(own.counts[is_among(own.keys, groups)].sum()))

    def scaled(self, count: int) -> int:
        return round(count / self.share)


@dataclass(frozen=True, eq=False)
class InGroups:
    """The rows of the groups that are given for their split."""

    feature: FeatureId
    groups: Mapping[str, Hashes]

    def __call__(self, batch: Batch) -> Rows:
        rows, hashes = groups_of(batch, self.feature)
        leaking: Rows = np.unique(rows[is_among(hashes, self.groups.get(batch.shard.split, hashes[:0]))])
        return leaking
