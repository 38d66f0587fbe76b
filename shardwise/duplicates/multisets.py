"""Whether two datasets hold the same records, each the same number of times: `diff` without Beam."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from shardwise.duplicates import repeats
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId, first_names
from shardwise.records.tally import merge_by_key
from shardwise.scanner.checksums import column_checksum

SIDES = ("old", "new")  # The splits that the two datasets' shards are put in.
MAX_PLACES = 10
MAX_FEATURES = 100_000


class Excess(NamedTuple):
    """The records that one side has more of than the other."""

    records: int = 0
    first: tuple[repeats.RecordPlace, ...] = ()

    @staticmethod
    def merge(parts: Sequence["Excess"]) -> "Excess":
        first = sorted(place for part in parts for place in part.first)[:MAX_PLACES]
        return Excess(sum(part.records for part in parts), tuple(first))


class Balance(NamedTuple):
    """`Balance()` is the balance of no records. A feature's checksum is the old side's minus the new side's."""

    records: Mapping[str, int] = {}  # By side, as is `excess`.
    excess: Mapping[str, Excess] = {}
    checksums: Mapping[FeatureId, int] = {}

    @staticmethod
    def merge(parts: Sequence["Balance"]) -> "Balance":
        checksums = merge_by_key((part.checksums for part in parts), lambda words: sum(words) % 2**64)
        if len(checksums) > MAX_FEATURES:
            checksums = {feature: checksums[feature] for feature in first_names(checksums, MAX_FEATURES)}
        return Balance(
            merge_by_key((part.records for part in parts), sum),
            merge_by_key((part.excess for part in parts), Excess.merge),
            checksums,
        )

    @property
    def features(self) -> list[FeatureId]:
        """Those whose values, taken by themselves and in any order, are not the same on both sides."""
        return sorted(feature for feature, checksum in self.checksums.items() if checksum)


def weigh_batch(batch: Batch) -> Balance:
    """The batch's record counts and checksums. Other messages that merely parse as features are left out."""
    sign = 1 if batch.shard.split == SIDES[0] else -1
    checksums = {}
    for column in batch.columns() if batch.has_kinds() else ():
        steps = column.steps if column.feature.is_list else np.ones(len(column.rows), np.uint32)
        values = (column.ints, column.floats.view(np.uint32), column.data, column.data_offsets)
        checksums[column.feature] = sign * column_checksum(steps, column.kinds, column.lengths, *values) % 2**64
    return Balance({batch.shard.split: len(batch.chunk.frames)}, {}, checksums)


def fingerprint_batch(batch: Batch, buckets: int) -> Iterator[tuple[int, bytes]]:
    return repeats.fingerprint_batch(batch, SIDES, (), buckets)


def weigh_bucket(packed: Iterable[bytes]) -> Balance:
    """The excess among the fingerprints of one bucket. A record is located at its first copy."""
    seen = np.frombuffer(b"".join(packed), repeats.OCCURRENCE)
    seen = seen[np.lexsort((seen["first"][:, 0], seen["source"], seen["low"], seen["high"]))]
    is_first = repeats.is_first(seen["high"], seen["low"])
    groups, signs = np.cumsum(is_first) - 1, 1 - 2 * seen["split"].astype(np.int64)
    surplus = np.add.reduceat(signs * seen["count"].astype(np.int64), np.flatnonzero(is_first))
    excess = {}
    for side, sign in zip(SIDES, (1, -1), strict=True):
        rows = np.flatnonzero((signs == sign) & (sign * surplus[groups] > 0))
        odd = seen[rows[repeats.is_first(groups[rows])]]
        odd = odd[np.lexsort((odd["first"][:, 0], odd["source"]))[:MAX_PLACES]]
        places = tuple(
            (source, *first) for source, first in zip(odd["source"].tolist(), odd["first"].tolist(), strict=True)
        )
        excess[side] = Excess(int(np.maximum(sign * surplus, 0).sum()), places)
    return Balance({}, excess)
