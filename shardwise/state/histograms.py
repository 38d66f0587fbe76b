"""Coarse histograms of one shard's values, by which it can be told from its neighbours."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import xxhash
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.scanner import native
from shardwise.state.count_tables import keys_as_text, keys_from_text
from shardwise.storage.packing import Packing

FINE_BUCKETS, BUCKETS = native.FINE_BUCKETS, native.BUCKETS  # Each value is in one of the fine ones.
MAX_FEATURES = 10_000  # Of a whole shard.

_PACKING = Packing("histograms", 2, level=1)
_NO_HISTOGRAMS = _PACKING.pack([[], ["u1"] * 3], [b""] * 4)


class Histograms(NamedTuple):
    """A row for each of `names`, which are a feature's wire name and whether it is a list."""

    names: list[tuple[bytes, bool]]
    counts: NDArray[np.int64]
    bounds: NDArray[np.float64]  # The least and greatest value.
    records: NDArray[np.int64]  # Those that have the key.


class _Sparse(NamedTuple):
    """Histograms as their filled buckets, so that a name with one value costs little."""

    names: list[tuple[bytes, bool]]
    cells: NDArray[np.int64]  # A row times BUCKETS, plus a bucket.
    counts: NDArray[np.int64]
    bounds: NDArray[np.float64]
    records: NDArray[np.int64]


@dataclass(frozen=True)
class PackedHistograms:
    """Kept compressed, since there is one for every shard. `packed` is None past the limit on feature names."""

    packed: bytes | None
    features: int = 0
    digest: int = 0  # A hash of the counts.

    @staticmethod
    def of(batch: Batch) -> "PackedHistograms":
        if batch.first_row_over_limit is not None:
            return PackedHistograms(None)
        names, cells, counts, bounds, records = batch.raw_histograms()
        cells_and_counts = np.frombuffer(cells, np.int64), np.frombuffer(counts, np.int64)
        ends, holders = np.frombuffer(bounds).reshape(-1, 2), np.frombuffer(records, np.int64)
        return _pack(_Sparse(names, *cells_and_counts, ends, holders))

    @staticmethod
    def merge(parts: Sequence["PackedHistograms"], max_names: float = math.inf) -> "PackedHistograms":
        if any(part.packed is None for part in parts):
            return PackedHistograms(None)
        sparse = [part._sparse() for part in parts]
        names = sorted(dict.fromkeys(name for part in sparse for name in part.names))
        return _pack(_summed(sparse, names)) if len(names) <= max_names else PackedHistograms(None)

    def commonest(self) -> "PackedHistograms":
        """Only the MAX_FEATURES names that most records have. Which they are is known only of a whole shard."""
        if self.features <= MAX_FEATURES:
            return self
        sparse = self._sparse()
        rows = np.sort(np.argsort(-sparse.records, kind="stable")[:MAX_FEATURES])
        return _pack(_summed([sparse], [sparse.names[row] for row in rows]))

    def unpack(self) -> Histograms:
        sparse = self._sparse()
        counts = np.zeros(len(sparse.names) * BUCKETS, np.int64)
        counts[sparse.cells] = sparse.counts
        return Histograms(sparse.names, counts.reshape(-1, BUCKETS), sparse.bounds, sparse.records)

    def _sparse(self) -> _Sparse:
        (names, types), (*arrays, bounds) = _PACKING.unpack(self.packed or _NO_HISTOGRAMS)
        gaps, counts, records = (np.frombuffer(*each).astype(np.int64) for each in zip(arrays, types, strict=True))
        return _Sparse(keys_from_text(names), gaps.cumsum(), counts, np.frombuffer(bounds).reshape(-1, 2), records)


def aligned(parts: Sequence[Histograms], names: list[tuple[bytes, bool]]) -> Histograms:
    """The parts stacked along a new first axis, each with a row for each of these names."""
    shape = (len(parts), len(names))
    stacked = Histograms(names, np.zeros((*shape, BUCKETS), np.int64), np.empty((*shape, 2)), np.zeros(shape, np.int64))
    stacked.bounds[:] = np.inf, -np.inf
    places = {name: place for place, name in enumerate(names)}
    for number, part in enumerate(parts):
        rows = np.array([places.get(name, -1) for name in part.names], np.int64)
        for target, source in zip(stacked[1:], part[1:], strict=True):
            target[number, rows[rows >= 0]] = source[rows >= 0]
    return stacked


def _summed(parts: Sequence[_Sparse], names: list[tuple[bytes, bool]]) -> _Sparse:
    """The sum of the parts' rows for these names."""
    places = {name: place for place, name in enumerate(names)}
    bounds, records = np.tile([np.inf, -np.inf], (len(names), 1)), np.zeros(len(names), np.int64)
    moved, amounts = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    for part in parts:
        targets = np.array([places.get(name, -1) for name in part.names], np.int64)
        is_kept = targets >= 0
        rows = targets[is_kept]
        bounds[rows, 0] = np.minimum(bounds[rows, 0], part.bounds[is_kept, 0])
        bounds[rows, 1] = np.maximum(bounds[rows, 1], part.bounds[is_kept, 1])
        records[rows] += part.records[is_kept]
        sources, buckets = np.divmod(part.cells, BUCKETS)
        moved.append((targets[sources] * BUCKETS + buckets)[is_kept[sources]])
        amounts.append(part.counts[is_kept[sources]])
    cells = np.concatenate(moved)
    order = np.argsort(cells, kind="stable")
    firsts = np.flatnonzero(np.diff(cells[order], prepend=-1))
    counts = np.add.reduceat(np.concatenate(amounts)[order], firsts)
    return _Sparse(names, cells[order][firsts], counts, bounds, records)


def _pack(sparse: _Sparse) -> PackedHistograms:
    """The names must be in order, so that equal histograms are equal bytes."""
    gaps = sparse.cells.copy()  # They compress better than cells.
    gaps[1:] -= sparse.cells[:-1]
    numbers = gaps, sparse.counts, sparse.records
    digest = xxhash.xxh3_64_intdigest(b"".join(array.tobytes() for array in (*numbers, sparse.bounds)))
    # Most need one byte, and compressing takes time for each.
    narrow = [array.astype(np.min_scalar_type(array.max(initial=0))) for array in numbers]
    fields = keys_as_text(sparse.names), [array.dtype.str for array in narrow]
    packed = _PACKING.pack(fields, [array.tobytes() for array in (*narrow, sparse.bounds)])
    return PackedHistograms(packed, len(sparse.names), digest)
