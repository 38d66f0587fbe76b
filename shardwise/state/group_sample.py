"""The patients, users or speakers among some records, as hashes. Of very many it keeps those with the smallest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.columns import Columns, FeatureId
from shardwise.records.values import EMPTY_STRING, MINUS_ONE, Hashes, Integers, hashed_values, once_a_row
from shardwise.state.key_counts import KeyCounts, run_starts

# Of one split, at 16 bytes each. A guessed group must cost little, and one that the user names must be exact.
GUESSED_GROUPS = 1 << 17
GIVEN_GROUPS = 1 << 22


class GroupFeature(NamedTuple):
    feature: FeatureId
    size: int  # The most groups to keep.


def groups_of(records: Columns, feature: FeatureId) -> tuple[Integers, Hashes]:
    """Each group of each record once: the row, and a hash of the group. An empty string and -1 name nobody."""
    if not (column := records.column(feature)):
        return np.zeros(0, np.int64), np.zeros(0, np.uint64)
    rows, hashes = hashed_values(column)
    is_named = (hashes != EMPTY_STRING) & (hashes != MINUS_ONE)
    rows, hashes = rows[is_named], hashes[is_named]
    kept = once_a_row(rows, hashes)
    return rows[kept], hashes[kept]


@dataclass(frozen=True, eq=False)
class GroupSample:
    """The records of each group. A group that is kept has its exact count, since it is kept in every part."""

    size: int
    groups: KeyCounts
    firsts: NDArray[np.int64] | None  # Within one shard, the index and offset of each group's first record.

    @staticmethod
    def of(batch: Batch, planned: GroupFeature) -> "GroupSample":
        rows, hashes = groups_of(batch, planned.feature)
        frames = batch.frames[rows]
        places = np.stack([frames["index"], frames["offset"]], -1).astype(np.int64)
        return GroupSample._smallest(planned.size, hashes, np.ones(len(rows), np.int64), places)

    @staticmethod
    def merge(parts: Sequence["GroupSample"], is_one_shard: bool) -> "GroupSample":
        firsts = [part.firsts for part in parts if part.firsts is not None]
        return GroupSample._smallest(
            parts[0].size,
            np.concatenate([part.groups.keys for part in parts]),
            np.concatenate([part.groups.counts for part in parts]),
            np.concatenate(firsts) if is_one_shard else None,
        )

    @staticmethod
    def _smallest(size: int, hashes: Hashes, counts: Integers, places: Integers | None) -> "GroupSample":
        order = np.argsort(hashes, kind="stable")
        hashes = hashes[order]
        firsts = None if places is None else np.minimum.reduceat(places[order], run_starts(hashes))[:size].copy()
        return GroupSample(size, KeyCounts.of_sorted(hashes, counts[order]).taken(slice(size)), firsts)

    @property
    def ceiling(self) -> int:
        """It has every group whose hash is at most this."""
        return int(self.groups.keys[-1]) if len(self.groups) == self.size else 2**64 - 1

    def __eq__(self, other: object) -> bool:
        return isinstance(other, GroupSample) and self.groups == other.groups

    def __hash__(self) -> int:
        return hash(self.groups)
