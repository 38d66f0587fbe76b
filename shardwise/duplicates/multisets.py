"""Whether two datasets hold the same records, each the same number of times."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.duplicates.buckets import buckets_of, whole_records
from shardwise.duplicates.repeats import RecordPlace
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId, first_names
from shardwise.records.tally import merge_by_key
from shardwise.scanner.checksums import column_checksum
from shardwise.state.occurrences import is_first, joined

SIDES = ("old", "new")  # The splits that the two datasets' shards are put in.
MAX_PLACES = 10
MAX_PAIRED = 1000
MAX_FEATURES = 100_000


class Unmatched(NamedTuple):
    """The records that one side has more of than the other."""

    records: int = 0
    first: tuple[RecordPlace, ...] = ()
    sample: tuple[tuple[int, int, int], ...] = ()  # Those with the lowest hashes: the hash, the shard and the index.

    @staticmethod
    def merge(parts: Sequence["Unmatched"]) -> "Unmatched":
        first = sorted(place for part in parts for place in part.first)[:MAX_PLACES]
        sample = sorted(each for part in parts for each in part.sample)[:MAX_PAIRED]
        return Unmatched(sum(part.records for part in parts), tuple(first), tuple(sample))


class DiffCounts(NamedTuple):
    """What is known of both sides after one read. A feature's checksum is the old side's minus the new side's."""

    records: Mapping[str, int] = {}  # By side, as are `unmatched` and `damage`.
    unmatched: Mapping[str, Unmatched] = {}
    checksums: Mapping[FeatureId, int] = {}
    damage: Mapping[str, int] = {}  # The damaged places that were skipped.

    @staticmethod
    def merge(parts: Sequence["DiffCounts"]) -> "DiffCounts":
        checksums = merge_by_key((part.checksums for part in parts), lambda words: sum(words) % 2**64)
        if len(checksums) > MAX_FEATURES:
            checksums = {feature: checksums[feature] for feature in first_names(checksums, MAX_FEATURES)}
        return DiffCounts(
            merge_by_key((part.records for part in parts), sum),
            merge_by_key((part.unmatched for part in parts), Unmatched.merge),
            checksums,
            merge_by_key((part.damage for part in parts), sum),
        )

    def only_in(self, side: str) -> Unmatched:
        return self.unmatched.get(side, Unmatched())

    @property
    def side_to_pair(self) -> str | None:
        """The side with fewer unmatched records, if records were both edited and removed or added.

        Removing a record changes every feature's checksum, so only pairs of records can then show what was edited.
        """
        old, new = (self.only_in(side).records for side in SIDES)
        return SIDES[new < old] if old and new and old != new else None

    @property
    def edited_features(self) -> list[FeatureId]:
        """The features whose values differ, in any order, given that there is no `side_to_pair`."""
        has_edits = all(self.only_in(side).records for side in SIDES)
        return sorted(feature for feature, checksum in self.checksums.items() if checksum and has_edits)


class MatchedBucket(NamedTuple):
    counts: DiffCounts
    indexes: list[tuple[str, int, NDArray[np.int64]]]  # Of all the unmatched records, with their side and shard.


def count_batch(batch: Batch, damage: int = 0) -> DiffCounts:
    """The batch's record counts and checksums. Other messages that merely parse as features are left out."""
    side = batch.shard.split
    sign = 1 if side == SIDES[0] else -1
    checksums = {}
    for column in batch.columns() if batch.has_kinds() else ():
        steps = column.steps if column.feature.is_list else np.ones(len(column.rows), np.uint32)
        values = (column.ints, column.floats.view(np.uint32), column.data, column.data_offsets)
        checksums[column.feature] = sign * column_checksum(steps, column.kinds, column.lengths, *values) % 2**64
    return DiffCounts({side: len(batch.chunk.frames)}, {}, checksums, {side: damage})


def fingerprint_batch(batch: Batch, buckets: int) -> Iterator[tuple[int, bytes]]:
    return buckets_of(whole_records(batch), SIDES.index(batch.shard.split), buckets)


def match_bucket(packed: Iterable[bytes]) -> MatchedBucket:
    """The unmatched records among the fingerprints of one bucket. A record is located at its first copy."""
    seen = joined(packed)
    seen = seen[np.lexsort((seen["index"], seen["source"], seen["low"], seen["high"]))]
    is_new = is_first(seen["high"], seen["low"])
    groups, signs = np.cumsum(is_new) - 1, 1 - 2 * seen["split"].astype(np.int64)
    surplus = np.add.reduceat(signs * seen["count"].astype(np.int64), np.flatnonzero(is_new))
    unmatched, indexes = {}, []
    for side, sign in zip(SIDES, (1, -1), strict=True):
        rows = np.flatnonzero((signs == sign) & (sign * surplus[groups] > 0))
        odd = seen[rows[is_first(groups[rows])]]
        sample = tuple((int(each["high"]), int(each["source"]), int(each["index"])) for each in odd[:MAX_PAIRED])
        odd = odd[np.lexsort((odd["index"], odd["source"]))]
        first = tuple((int(each["source"]), int(each["index"]), int(each["offset"])) for each in odd[:MAX_PLACES])
        unmatched[side] = Unmatched(int(np.maximum(sign * surplus, 0).sum()), first, sample)
        for part in np.split(odd, np.flatnonzero(is_first(odd["source"])))[1:]:
            indexes.append((side, int(part["source"][0]), part["index"].astype(np.int64)))
    return MatchedBucket(DiffCounts({}, unmatched), indexes)
