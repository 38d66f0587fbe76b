"""The merged profile of many shards."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TypeAlias, TypeVar

from shardwise.inputs.splits import SplitHints
from shardwise.records.columns import FeatureId, first_names
from shardwise.records.compression import Compression
from shardwise.records.tally import merge_by_key
from shardwise.state.histograms import PackedHistograms
from shardwise.state.profile import Profile
from shardwise.state.shard import ShardProfile

MAX_PEERS = 31
MIN_PEER_RECORDS = 20

_Part = TypeVar("_Part")
Peers: TypeAlias = tuple[PackedHistograms, ...]  # A sample of shards, by a hash of their content and not by place.


@dataclass(frozen=True)
class DatasetProfile:
    """`DatasetProfile()` is the profile of no shards. Its size does not grow with their number."""

    splits: Mapping[str, Profile] = field(default_factory=dict)
    files: Mapping[str, int] = field(default_factory=dict)  # By split.
    shards: Mapping[str, int] = field(default_factory=dict)  # By split: the files that hold Examples.
    compressions: Mapping[Compression, int] = field(default_factory=dict)  # Of those.
    ever_complete: frozenset[FeatureId] = frozenset()  # In every record of at least one shard.
    other_records: int = 0  # Sound records that are not Examples.
    max_names: int = 0
    peers: Mapping[str, Peers] = field(default_factory=dict)  # By split.

    @staticmethod
    def of(shard: ShardProfile, max_names: int) -> "DatasetProfile":
        split, profile = shard.shard.split, shard.profile
        examples = profile.records.total
        return DatasetProfile(
            {split: profile},
            {split: 1},
            {split: int(examples > 0)},
            {shard.compression: 1} if examples else {},
            frozenset(profile.features.present_in(examples)),
            shard.sound.total - examples,
            max_names,
            {split: (shard.histograms,)} if examples >= MIN_PEER_RECORDS else {},
        )

    @staticmethod
    def merge(parts: Sequence["DatasetProfile"]) -> "DatasetProfile":
        max_names = max((part.max_names for part in parts), default=0)
        complete = frozenset[FeatureId]().union(*(part.ever_complete for part in parts))
        return DatasetProfile(
            merge_by_key((part.splits for part in parts), lambda profiles: Profile.merge(profiles, max_names)),
            merge_by_key((part.files for part in parts), sum),
            merge_by_key((part.shards for part in parts), sum),
            merge_by_key((part.compressions for part in parts), sum),
            frozenset(first_names(complete, max_names)) if len(complete) > max_names else complete,
            sum(part.other_records for part in parts),
            max_names,
            merge_by_key((part.peers for part in parts), _merge_peers),
        )

    def pooled(self, hints: SplitHints) -> "DatasetProfile":
        """As it would be under --no-find-splits."""

        def renamed(by_split: Mapping[str, _Part]) -> list[dict[str, _Part]]:
            return [{hints.pooled_name(split): part} for split, part in by_split.items()]

        return replace(
            self,
            splits=merge_by_key(renamed(self.splits), lambda profiles: Profile.merge(profiles, self.max_names)),
            files=merge_by_key(renamed(self.files), sum),
            shards=merge_by_key(renamed(self.shards), sum),
            peers=merge_by_key(renamed(self.peers), _merge_peers),
        )

    def trimmed(self) -> "DatasetProfile":
        """With no more identities than its samples are meant to hold, which a merge leaves until they are large."""
        splits = {
            split: replace(each, identities=each.identities.trimmed()) if each.identities else each
            for split, each in self.splits.items()
        }
        return replace(self, splits=splits)

    def without_identities(self) -> "DatasetProfile":
        """Their samples take megabytes, which a runner would copy at every later step."""
        return replace(self, splits={split: replace(each, identities=None) for split, each in self.splits.items()})

    @cached_property
    def whole(self) -> Profile:
        """All the splits together."""
        profiles = list(self.splits.values())
        return profiles[0] if len(profiles) == 1 else Profile.merge(profiles, self.max_names)

    @property
    def commonest_compression(self) -> Compression:
        return max(sorted(self.compressions), key=self.compressions.__getitem__, default="none")


def _merge_peers(samples: Sequence[Peers]) -> Peers:
    return tuple(
        sorted(itertools.chain.from_iterable(samples), key=lambda peer: (peer.digest, peer.packed or b""))[:MAX_PEERS]
    )
