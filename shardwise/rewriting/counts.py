"""Counts of what became of every record."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from shardwise.records.columns import FeatureId, first_names
from shardwise.records.compression import Compression
from shardwise.records.faults import Fault, Incidents
from shardwise.records.tally import merge_by_key

MAX_DAMAGE_LISTED = 1000
MAX_NAMES = 1000


class AppliedChange(NamedTuple):
    feature: FeatureId | None  # None for a change to the record's encoding.
    action: str


@dataclass(frozen=True)
class RewriteCounts:
    """`RewriteCounts()` is that of no records. `damage` keeps the first shards by path."""

    read: int = 0
    passed: int = 0
    changes: Mapping[AppliedChange, int] = field(default_factory=dict)
    rejections: Mapping[str, int] = field(default_factory=dict)  # By reason.
    undecodable: int = 0  # Rejected records that are damage, which does not count towards the share of rejects.
    damage: Mapping[tuple[str, str], Incidents] = field(default_factory=dict)  # By shard and the fault's name.
    shards: Mapping[tuple[str, Compression], int] = field(default_factory=dict)  # Input shards with records, by split.
    duplicates: int = 0  # Records that were removed as repeats, and so did not pass.
    keyless: int = 0  # Records that could not be repeats, lacking one of the features to compare by.
    keyed: Mapping[str, int] = field(default_factory=dict)  # Records with a value for each of `duplicates.keys`.
    names: tuple[FeatureId, ...] = ()  # Some features of batches that lack a key, to suggest in its place.
    filtered: int = 0  # Records that `--where` or `--sample` left out.
    redacted: int = 0  # Rejected records from which dropped features were taken out.
    emptied: int = 0  # Rejected payloads that were left empty, since they might hold a dropped feature.
    relabelled: int = 0  # Repeats that had another label than the first.

    @staticmethod
    def merge(parts: Sequence["RewriteCounts"]) -> "RewriteCounts":
        damage = merge_by_key((part.damage for part in parts), Incidents.merge)
        return RewriteCounts(
            sum(part.read for part in parts),
            sum(part.passed for part in parts),
            merge_by_key((part.changes for part in parts), sum),
            merge_by_key((part.rejections for part in parts), sum),
            sum(part.undecodable for part in parts),
            dict(itertools.islice(sorted(damage.items()), MAX_DAMAGE_LISTED)),
            merge_by_key((part.shards for part in parts), sum),
            sum(part.duplicates for part in parts),
            sum(part.keyless for part in parts),
            merge_by_key((part.keyed for part in parts), sum),
            tuple(first_names({name for part in parts for name in part.names}, MAX_NAMES)),
            sum(part.filtered for part in parts),
            sum(part.redacted for part in parts),
            sum(part.emptied for part in parts),
            relabelled=sum(part.relabelled for part in parts),
        )

    @property
    def rejected(self) -> int:
        return sum(self.rejections.values())

    @property
    def commonest_compression(self) -> Compression:
        counts = merge_by_key(({compression: count} for (_, compression), count in self.shards.items()), sum)
        return max(sorted(counts), key=counts.__getitem__, default="none")


def damage_of(path: str, faults: Mapping[Fault, Incidents]) -> dict[tuple[str, str], Incidents]:
    return {(path, fault.name): incidents for fault, incidents in faults.items()}
