"""Finds equal records exactly, from their fingerprints, one bucket of fingerprints at a time."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.fingerprints import fingerprints
from shardwise.records.tally import merge_by_key

MAX_PAIRS = 5
MAX_SHARDS = 1000

_INPUT_A_BUCKET = 32 << 20

# One distinct record of one batch: how often it is there, and its first two places. `source` numbers a shard or a run.
OCCURRENCE = np.dtype(
    [
        ("high", "u8"),
        ("low", "u8"),
        ("split", "u4"),
        ("source", "u4"),
        ("count", "i8"),
        ("first", "i8", 2),
        ("second", "i8", 2),
    ]
)

RecordPlace = tuple[int, int, int]  # A source, a record's index and its offset.
Occurrences = NDArray[np.void]


class Repeats(NamedTuple):
    """Records that have a copy. Within a split, the first of each does not count."""

    records: int = 0
    sources: tuple[int, ...] = ()  # The first of those that hold them.
    pairs: tuple[tuple[RecordPlace, RecordPlace], ...] = ()  # One of them, and its original.

    @staticmethod
    def merge(parts: Sequence["Repeats"]) -> "Repeats":
        return Repeats(
            sum(part.records for part in parts),
            tuple(sorted({source for part in parts for source in part.sources})[:MAX_SHARDS]),
            tuple(sorted(pair for part in parts for pair in part.pairs)[:MAX_PAIRS]),
        )


NamedRepeats = Mapping[tuple[str, str], Repeats]  # By their split and their originals'.


def bucket_count(input_size: int) -> int:
    return 4 + input_size // _INPUT_A_BUCKET


def occurrences_of(
    words: NDArray[np.uint64], places: NDArray[np.int64], split: int, source: int
) -> tuple[Occurrences, NDArray[np.int64]]:
    """One batch's distinct records in the order of their fingerprints, and the places of its own repeats.

    Counting those here keeps a million copies of one record from meeting in one bucket.
    """
    order = np.lexsort((words[:, 1], words[:, 0]))
    words, places = words[order], places[order]
    is_new = is_first(words[:, 0], words[:, 1])
    firsts = np.flatnonzero(is_new)
    occurrences = np.zeros(len(firsts), OCCURRENCE)
    occurrences["high"], occurrences["low"] = words[firsts].T
    occurrences["split"], occurrences["source"] = split, source
    occurrences["count"] = counts = np.diff(firsts, append=len(words))
    occurrences["first"], occurrences["second"] = places[firsts], places[firsts + (counts > 1)]
    return occurrences, places[~is_new]


def scatter(occurrences: Occurrences, buckets: int) -> Iterator[tuple[int, bytes]]:
    high = occurrences["high"].astype(np.uint64)
    numbers, starts = np.unique((high >> np.uint64(32)) * np.uint64(buckets) >> np.uint64(32), return_index=True)
    return zip(numbers.tolist(), (part.tobytes() for part in np.split(occurrences, starts[1:])), strict=False)


def find_repeats(packed: Iterable[bytes]) -> dict[tuple[int, int], Repeats]:
    """By a split and the split that has their originals, which may be the same: the records of one bucket."""
    seen, originals_at = _collect(packed)
    splits, counts = seen["split"].astype(np.int64), seen["count"].astype(np.int64)
    is_original = originals_at == np.arange(len(seen))
    groups = np.cumsum(is_first(seen["high"], seen["low"]))
    found = {}
    for split, other in itertools.product(np.unique(splits).tolist(), repeat=2):
        if split == other:
            rows = np.flatnonzero((splits == split) & (counts > is_original))
            copies = np.where(is_original[rows, None], seen["second"][rows], seen["first"][rows])
            originals, records = originals_at[rows], int((counts[rows] - is_original[rows]).sum())
        else:
            theirs = np.flatnonzero((splits == other) & is_original)
            rows = np.flatnonzero((splits == split) & np.isin(groups, groups[theirs]))
            copies, records = seen["first"][rows], int(counts[rows].sum())
            originals = theirs[np.searchsorted(groups[theirs], groups[rows])]
        if records:
            sources = seen["source"][rows]
            pairs = [
                (_place(sources[at], copies[at]), _place(seen["source"][originals[at]], seen["first"][originals[at]]))
                for at in np.lexsort((copies[:, 0], sources))[:MAX_PAIRS]
            ]
            found[split, other] = Repeats(records, tuple(np.unique(sources)[:MAX_SHARDS].tolist()), tuple(pairs))
    return found


def later_copies(packed: Iterable[bytes]) -> Iterator[tuple[tuple[int, int], NDArray[np.int64]]]:
    """By split and source, the indexes of one bucket's records that have an earlier copy in their split."""
    seen, originals_at = _collect(packed)
    later = seen[originals_at != np.arange(len(seen))]
    later = later[np.lexsort((later["source"], later["split"]))]
    for part in np.split(later, np.flatnonzero(is_first(later["split"], later["source"])))[1:]:
        yield (int(part["split"][0]), int(part["source"][0])), part["first"][:, 0].astype(np.int64)


def merge_repeats(parts: Iterable[Mapping[tuple[int, int], Repeats]]) -> dict[tuple[int, int], Repeats]:
    return merge_by_key(parts, Repeats.merge)


def fingerprint_batch(
    batch: Batch, splits: Sequence[str], keys: Sequence[str], buckets: int
) -> Iterator[tuple[int, bytes]]:
    """The batch's distinct records, by bucket."""
    words, has_key = fingerprints(batch.records, keys, batch.limits.nesting)
    places = np.stack([batch.chunk.frames["index"], batch.chunk.frames["offset"]], -1).astype(np.int64)
    distinct, _ = occurrences_of(words[has_key], places[has_key], splits.index(batch.shard.split), batch.shard.number)
    return scatter(distinct, buckets)


def name_splits(found: Mapping[tuple[int, int], Repeats], splits: Sequence[str]) -> NamedRepeats:
    return {(splits[split], splits[other]): each for (split, other), each in found.items()}


def _place(source: np.generic, index_and_offset: NDArray[np.generic]) -> RecordPlace:
    index, offset = index_and_offset.tolist()
    return source.item(), index, offset


def _collect(packed: Iterable[bytes]) -> tuple[Occurrences, NDArray[np.int64]]:
    """The occurrences in order, and for each, which is the first of that record in its split."""
    seen = np.frombuffer(b"".join(packed), OCCURRENCE)
    seen = seen[np.lexsort((seen["first"][:, 0], seen["source"], seen["split"], seen["low"], seen["high"]))]
    is_original = is_first(seen["high"], seen["low"], seen["split"])
    return seen, np.flatnonzero(is_original)[np.cumsum(is_original) - 1]


def is_first(*columns: NDArray[np.generic]) -> NDArray[np.bool_]:
    """Whether each row differs from the one before."""
    differs = np.ones(len(columns[0]), bool)
    differs[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return differs
