"""Chooses each record's new split. Records that must stay together have one hash, and are called a unit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.config import Config, Limits
from shardwise.inputs import Listing
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.decoder import DecodedRecords
from shardwise.records.fingerprints import fingerprints
from shardwise.records.frames import FramedRecords
from shardwise.records.values import Hashes, Integers
from shardwise.rewriting import keys
from shardwise.rewriting.block import Block
from shardwise.rewriting.normalizing.plan import NormalizePlan
from shardwise.state.class_counts import ClassFeature
from shardwise.state.identity import Identity
from shardwise.state.key_counts import is_among
from shardwise.state.sampling import Sample
from shardwise.summary.identity_plan import plan_identity
from shardwise.summary.labels import class_feature


@dataclass(frozen=True, eq=False)
class Moves:
    """The units that do not simply go where a hash sends them, in order, and where they go."""

    units: Hashes
    splits: NDArray[np.intp]

    @staticmethod
    def merge(parts: Sequence["Moves"]) -> "Moves":
        """Of parts that share no unit."""
        units = np.concatenate([np.zeros(0, np.uint64), *(part.units for part in parts)])
        splits, order = np.concatenate([np.zeros(0, np.intp), *(part.splits for part in parts)]), np.argsort(units)
        return Moves(units[order], splits[order])

    def applied(self, units: Hashes, chosen: NDArray[np.intp]) -> NDArray[np.intp]:
        is_moved, moved = is_among(units, self.units), chosen.copy()
        moved[is_moved] = self.splits[self.units.searchsorted(units[is_moved])]
        return moved


@dataclass(frozen=True)
class Splitter:
    shares: Mapping[str, float]
    key: str | None = None
    identity: Identity | None = None  # If a copy may differ from its original, in an id or a label.
    classes: ClassFeature | None = None  # To stratify by. Stratifying by the key balances only the sizes.

    @staticmethod
    def of(listing: Listing, config: Config) -> "Splitter":
        settings = config.rewrite
        splitter = Splitter(dict(sorted(settings.split.items())), settings.split_key)
        if settings.split_key is not None and settings.stratify in (None, settings.split_key):
            return splitter
        sample = Sample(listing.shards, config.limits)
        if settings.stratify is not None:
            feature, as_list = FeatureId(settings.stratify), FeatureId(settings.stratify, True)
            feature = as_list if sample.column(as_list) and not sample.column(feature) else feature
            splitter = replace(splitter, classes=class_feature(feature, sample.column(feature)))
        if settings.split_key is None:
            identity = plan_identity(sample, config)
            if identity.labels or identity.left_out or identity.context or identity.keys:
                splitter = replace(splitter, identity=identity)
        return splitter

    def units(
        self, batch: Batch, kept: Integers, block: Block, plan: NormalizePlan
    ) -> tuple[Hashes, NDArray[np.bool_]]:
        """For each record of the block, which has the batch's `kept` ones: its unit, and whether it has the key."""
        if self.key is not None:
            words = keys.split_keys(batch, kept, block.records, self.key, plan)
            return words[:, 0], np.any(words, axis=1)
        units, is_plain = np.zeros(len(block), np.uint64), np.ones(len(block), bool)
        if self.identity:
            written = _decoded(batch, kept, block, plan)
            found = _as_written(self.identity, plan).hashes(written)
            # Rows that are alike by chance are no copies, and would fall into a few lumps.
            places = np.flatnonzero(written.is_decoded)[found.is_telling]
            units[places], is_plain[places] = found.inputs[found.is_telling], False
        if plan.clusters:
            leaders = plan.clusters.leaders(batch)[kept]
            units[leaders != 0], is_plain[leaders != 0] = leaders[leaders != 0], False
        units[is_plain] = _whole(block.records._replace(frames=block.records.frames[is_plain]), batch.limits)
        return units, np.ones(len(block), bool)

    def classes_of(self, batch: Batch, kept: Integers, block: Block, plan: NormalizePlan) -> tuple[Integers, Hashes]:
        """Each class of each of the block's records: as it is written, or if it is dropped, as it was read."""
        if not self.classes:
            return np.zeros(0, np.int64), np.zeros(0, np.uint64)
        if self.classes.feature in plan.dropped:
            records = DecodedRecords(batch.records._replace(frames=batch.records.frames[kept]), batch.limits)
        else:
            records = _decoded(batch, kept, block, plan)
        (feature,) = _renamed([self.classes.feature], plan)
        rows, classes = self.classes._replace(feature=feature).hashed(records)
        return np.flatnonzero(records.is_decoded)[rows], classes

    def choose(self, units: Hashes) -> NDArray[np.intp]:
        """Each unit's split, as its place among `shares`."""
        return np.searchsorted(np.cumsum(list(self.shares.values())[:-1]), (units >> np.uint64(11)) / 2**53, "right")

    def own_splits(self, block: Block, limits: Limits) -> NDArray[np.intp]:
        """Where each record goes if it has no key, no class to balance and no earlier copy."""
        return self.choose(_whole(block.records, limits))

    def assign(
        self, batch: Batch, kept: Integers, block: Block, plan: NormalizePlan, moves: Moves | None
    ) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
        """For each record of the block: its split, and whether it has the key."""
        is_by_unit = self.key is not None or self.classes is not None
        if not is_by_unit and not (moves and len(moves.units)):
            return self.own_splits(block, batch.limits), np.ones(len(block), bool)
        units, has_key = self.units(batch, kept, block, plan)
        chosen = self.choose(units) if is_by_unit else self.own_splits(block, batch.limits)
        return moves.applied(units, chosen) if moves else chosen, has_key


def by_bucket(entries: NDArray[Any], buckets: int) -> Iterator[tuple[int, bytes]]:
    """Deals entries that have a `unit` so that those of one unit meet."""
    numbers = entries["unit"] % np.uint64(buckets)
    order = np.argsort(numbers, kind="stable")
    distinct, starts = np.unique(numbers[order], return_index=True)
    return zip(distinct.tolist(), (part.tobytes() for part in np.split(entries[order], starts[1:])), strict=False)


def _whole(records: FramedRecords, limits: Limits) -> Hashes:
    return fingerprints(records, (), limits.nesting, for_splitting=True)[0][:, 0]


def _decoded(batch: Batch, kept: Integers, block: Block, plan: NormalizePlan) -> DecodedRecords:
    is_as_read = len(kept) == len(batch.chunk.frames) and not plan.features and not plan.dropped
    return batch if is_as_read else DecodedRecords(block.records, batch.limits)


def _renamed(features: Iterable[FeatureId], plan: NormalizePlan) -> tuple[FeatureId, ...]:
    return tuple(dict.fromkeys(found.feature if (found := plan.of(each)) else each for each in features))


def _as_written(identity: Identity, plan: NormalizePlan) -> Identity:
    """Records are compared as they are written, since a rule can make copies of what differed."""
    if not plan.features and not plan.dropped:
        return identity
    keeps_most = len(set(identity.inputs).intersection(plan.dropped)) < thresholds.MAJORITY * len(identity.inputs)
    return replace(
        identity,
        labels=_renamed(identity.labels, plan),
        left_out=_renamed(identity.left_out, plan),
        contents=_renamed(identity.contents, plan),
        context=_renamed(identity.context, plan),
        keys=_renamed(identity.keys, plan),
        is_telling=identity.is_telling and keeps_most,
    )
