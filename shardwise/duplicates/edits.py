"""Pairs records that `diff` could not match with their most similar counterparts, to name the edited features."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import xxhash
from numpy.typing import NDArray

from shardwise.config import Limits
from shardwise.inputs import Shard
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column, FeatureId, offsets_of
from shardwise.records.source import read_chunks
from shardwise.records.tally import merge_by_key

_ROWS_AT_ONCE = 4096

_Hashes: TypeAlias = NDArray[np.uint64]
# By the shard and index of a record: how many features differ in its most similar counterpart, and which.
Pairings: TypeAlias = Mapping[tuple[int, int], tuple[int, tuple[FeatureId, ...]]]


class HashedRecords(NamedTuple):
    """A hash of each feature of some records, which is 0 where a record lacks it."""

    places: list[tuple[int, int]]  # Each record's shard and index.
    hashes: Mapping[FeatureId, _Hashes]

    def of(self, feature: FeatureId) -> _Hashes:
        return self.hashes[feature] if feature in self.hashes else np.zeros(len(self.places), np.uint64)

    @staticmethod
    def join(parts: Sequence["HashedRecords"]) -> "HashedRecords":
        features = {feature for part in parts for feature in part.hashes}
        hashes = {feature: np.concatenate([part.of(feature) for part in parts]) for feature in features}
        return HashedRecords([place for part in parts for place in part.places], hashes)


def hash_records(shard: Shard, indexes: NDArray[np.int64], limits: Limits) -> Iterator[HashedRecords]:
    """Reads the shard as far as the last of these records. Those that are not Examples are left out."""
    last = indexes.max()
    for chunk in read_chunks(shard, limits):
        frames = chunk.frames[np.isin(chunk.frames["index"].astype(np.int64), indexes)]
        for start in range(0, len(frames), _ROWS_AT_ONCE):
            batch = Batch(replace(chunk, frames=frames[start : start + _ROWS_AT_ONCE]), limits)
            if batch.has_kinds():
                hashes = {column.feature: _row_hashes(column, len(batch)) for column in batch.columns()}
                yield HashedRecords([(shard.number, index) for index in batch.frames["index"].tolist()], hashes)
        if len(chunk.frames) and chunk.frames["index"][-1] >= last:
            return


def pair(candidates: HashedRecords, sample: HashedRecords) -> Pairings:
    """For each record of the sample, the candidate that differs from it in the fewest features."""
    features = sorted({*candidates.hashes, *sample.hashes})
    distances = np.zeros((len(sample.places), len(candidates.places)), np.int32)
    for feature in features:
        distances += sample.of(feature)[:, None] != candidates.of(feature)
    nearest = distances.argmin(axis=1)
    differs = np.array([sample.of(feature) != candidates.of(feature)[nearest] for feature in features]).T
    edits = (tuple(itertools.compress(features, row)) for row in differs)
    return {place: (len(edited), edited) for place, edited in zip(sample.places, edits, strict=True)}


def merge_pairings(parts: Iterable[Pairings]) -> Pairings:
    return merge_by_key(parts, min)


def edited_features(pairings: Pairings) -> list[FeatureId]:
    return sorted({feature for _, edited in pairings.values() for feature in edited})


def _row_hashes(column: Column, rows: int) -> _Hashes:
    data, ends = column.data.data, column.data_offsets.tolist()
    texts = [xxhash.xxh3_64_intdigest(data[start:end]) for start, end in itertools.pairwise(ends)]
    values: dict[str, NDArray[Any]] = {
        "int64": column.ints,
        "float": column.floats.view(np.uint32),
        "bytes": np.array(texts, np.uint64),
    }
    cells = column.kinds.astype(np.uint64)
    for kind, code in KIND_CODES.items():
        cells += _hash_runs(values[kind].astype(np.uint64), column.lengths * (column.kinds == code))
    steps = column.steps if column.feature.is_list else np.ones(len(column.rows), np.uint32)
    hashes = np.zeros(rows, np.uint64)
    hashes[column.rows] = _hash_runs(cells, steps) | np.uint64(1)
    return hashes


def _hash_runs(words: _Hashes, lengths: NDArray[np.uint32]) -> _Hashes:
    """A hash of each run of consecutive words, which depends on their order."""
    offsets = offsets_of(lengths)
    positions = np.arange(1, len(words) + 1) - np.repeat(offsets[:-1], lengths)
    sums = np.zeros(len(words) + 1, np.uint64)
    np.cumsum(_mixed(words + _mixed(positions.astype(np.uint64))), out=sums[1:])
    return np.diff(sums[offsets])


def _mixed(words: _Hashes) -> _Hashes:
    for factor in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):
        words = (words ^ words >> np.uint64(31)) * np.uint64(factor)
    return words ^ words >> np.uint64(31)
