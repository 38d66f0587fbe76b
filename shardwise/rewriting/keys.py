"""The features that `--dedupe` and `--split-key` go by, which rules may rename, change or drop."""

import itertools
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from shardwise.records.columns import FeatureId, offsets_of
from shardwise.records.decoder import DecodedRecords
from shardwise.records.fingerprints import fingerprints
from shardwise.records.frames import FramedRecords
from shardwise.rewriting.normalizing.cells import FeatureCells, Ints, cast_column
from shardwise.rewriting.normalizing.plan import FeaturePlan, NormalizePlan
from shardwise.wording import nearest, storable

Fingerprints = NDArray[np.uint64]  # Two words a record. Both are zero for a record that has no value.


class DedupeKeys(NamedTuple):
    words: Fingerprints
    counts: dict[str, int]  # How many records have a value for each key.


def dedupe_keys(read: DecodedRecords, keys: Sequence[str], plan: NormalizePlan) -> DedupeKeys:
    """For each of the records, a fingerprint of its keys if it has a value for all of them.

    Renames and exact casts count, since they keep distinct values distinct. No other change does.
    """
    words = np.zeros((len(read.records.frames), 2), np.uint64)
    is_comparable, counts = np.ones(len(words), bool), {}
    for key in dict.fromkeys(keys):
        feature = plan.of(FeatureId(key))
        found = _after_casting(read, feature) if feature else _of(read.records, FeatureId(key), read.limits.nesting)
        for source in feature.sources if feature else [FeatureId(key)]:
            rows, exact = _of_changed(read, source)
            found[rows] = exact
        counts[key] = int(found.any(axis=1).sum())
        is_comparable &= found.any(axis=1)
        if feature and feature.fill:
            # An earlier run may have filled the key. Records that had no key must not become duplicates in a second
            # run.
            is_comparable &= (found != _of_cells(_filled(feature), feature.feature)).any(axis=1)
        words += found
    words[~is_comparable] = 0
    return DedupeKeys(words, counts)


def split_keys(read: DecodedRecords, kept: Ints, written: FramedRecords, key: str, plan: NormalizePlan) -> Fingerprints:
    """For each record that is kept, a fingerprint of the key as it is written, or if it is dropped, as it was read."""
    name, feature, nesting = FeatureId(key), plan.of(FeatureId(key)), read.limits.nesting
    if name not in plan.dropped:
        return _of(written, feature.feature if feature else name, nesting)
    words = np.zeros((len(read.records.frames), 2), np.uint64)
    words[kept] = _of(read.records._replace(frames=read.records.frames[kept]), name, nesting)
    rows, exact = _of_changed(read, name)
    words[rows] = exact
    return words[kept]


def hint(key: str, names: Collection[FeatureId]) -> str:
    """What to add to a message that no record has a value for the key, given names that the records do have."""
    if FeatureId(key, True) in names:
        return " It is a feature list, and a key must be a feature."
    near = nearest(key, [storable(name.name) for name in sorted(names) if not name.is_list and name.name != key])
    return f" Did you mean {near!r}?" if near else ""


def _of(records: FramedRecords, feature: FeatureId, max_nesting: int) -> Fingerprints:
    words, has_key = fingerprints(records, [feature.name], max_nesting)
    words[~has_key] = 0
    return words


def _of_changed(read: DecodedRecords, feature: FeatureId) -> tuple[Ints, Fingerprints]:
    """The records that do not hold their table's values exactly, and fingerprints of the table's."""
    if not (source := read.source_values(feature)):
        return np.empty(0, np.int64), np.empty((0, 2), np.uint64)
    texts, seed = source.changed_texts(), xxhash.xxh3_64_intdigest(feature.wire_name)
    return source.rows[source.is_changed], _hashed(b"".join(texts), offsets_of(np.array(list(map(len, texts)))), seed)


def _after_casting(read: DecodedRecords, feature: FeaturePlan) -> Fingerprints:
    """Values that the cast would round are taken as they were read."""
    words, records = np.zeros((len(read.records.frames), 2), np.uint64), np.flatnonzero(read.is_decoded)
    for column in filter(None, map(read.column, reversed(feature.sources))):
        cells, inexact, impossible = cast_column(column, feature.kind)
        cells = cells.select(cells.lengths > 0)
        words[records[cells.rows]] = _of_cells(cells, feature.feature)
        if len(rounded := records[np.union1d(inexact, impossible)]):
            some = read.records._replace(frames=read.records.frames[rounded])
            words[rounded] = _of(some, column.feature, read.limits.nesting)
    return words


def _filled(feature: FeaturePlan) -> FeatureCells:
    """The fill value as it is written."""
    values, (low, high) = feature.fill or (), feature.lengths
    cells = FeatureCells.constant(
        feature.kind, np.zeros(1, np.int64), values[: int(high)] if feature.truncates else values
    )
    return cells if feature.pad is None else cells.padded(low, feature.pad)


def _of_cells(cells: FeatureCells, feature: FeatureId) -> Fingerprints:
    """The name is hashed too, so that two keys whose values are swapped add up to another fingerprint."""
    values, starts, seed = cells.values(), offsets_of(cells.lengths), xxhash.xxh3_64_intdigest(feature.wire_name)
    if cells.kind != "bytes":
        numbers = values.to_numpy()
        return _hashed(numbers.tobytes(), starts * numbers.itemsize, seed)
    *_, packed_offsets, data = values.buffers()
    offsets = np.frombuffer(packed_offsets or bytes(8), np.int64)[: len(values) + 1]
    sizes = _hashed(np.diff(offsets).tobytes(), starts * offsets.itemsize, seed ^ 1)
    return sizes + _hashed(data or b"", offsets[starts], seed)


def _hashed(data: bytes, offsets: Ints, seed: int) -> Fingerprints:
    view = memoryview(data)
    digests = [xxhash.xxh3_128_digest(view[start:end], seed) for start, end in itertools.pairwise(offsets.tolist())]
    return np.frombuffer(b"".join(digests), np.uint64).reshape(-1, 2)
