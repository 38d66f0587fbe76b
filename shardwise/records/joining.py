"""Reads small shards in groups, and joins their batches, since much of the work on a batch is the same at any size."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise.inputs import Shard
from shardwise.records.batch import Batch
from shardwise.records.decoder import RawCounts, RawHistograms

SMALL_SIZE = 256 << 10  # Above it, joining saves less than it costs if a step must decode the shard again.
_MAX_SHARDS = 64
_MAX_SIZE = 4 << 20
_GROUPS_A_READER = 4  # So that the readers finish together.


class JoinedBatch(Batch):
    """The records of several whole, sound shards of one split, in the order of `parts`.

    `shard` is the first of them, and the frames' offsets are in the joined window. So only the parts can locate a row.
    """

    def __init__(self, parts: Sequence[Batch]) -> None:
        chunks = [part.chunk for part in parts]
        frames = np.concatenate([chunk.frames for chunk in chunks])
        starts = np.cumsum([0, *(len(chunk.window) for chunk in chunks[:-1])])
        shifts = starts - [chunk.offset for chunk in chunks]
        frames["offset"] = frames["offset"].astype(np.int64) + np.repeat(
            shifts, [len(chunk.frames) for chunk in chunks]
        )
        window = np.concatenate([chunk.window for chunk in chunks])
        super().__init__(replace(chunks[0], window=window, offset=0, frames=frames), parts[0].limits)
        self.parts = parts
        self.starts = np.cumsum([0, *(len(chunk.frames) for chunk in chunks)])  # Each part's first row, and the end.

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        return JoinedBatch, (self.parts,)

    def counted_parts(self) -> list[Batch]:
        """The parts, with the counts and histograms that they would otherwise be decoded again for."""
        starts, types = self.starts.tolist(), self.type_codes
        counts = self.table.counts(starts, np.concatenate([part.chunk.frames for part in self.parts]).view(np.uint8))
        own_types = (types[start:end] for start, end in itertools.pairwise(starts))
        return list(map(_CountedPart, self.parts, own_types, counts, self.table.histograms(starts)))

    def unfit_parts(self) -> set[int]:
        """The places of the parts that have a faulty payload, or if none has, of those with no feature of any kind."""
        if self.fault_codes.any():
            return self._holding(np.flatnonzero(self.fault_codes))
        lacking, columns = set(range(len(self.parts))), self.columns()
        while lacking and (column := next(columns, None)):
            lacking -= self._holding(column.rows[~column.untyped_rows()])
        return lacking

    def _holding(self, rows: NDArray[np.integer[Any]]) -> set[int]:
        return set(np.flatnonzero(np.diff(rows.searchsorted(self.starts))).tolist())


class _CountedPart(Batch):
    """A shard of a joined batch, and so sound. It is decoded only if its columns are asked for."""

    def __init__(self, part: Batch, type_codes: bytes, counts: RawCounts, histograms: RawHistograms) -> None:
        super().__init__(part.chunk, part.limits)
        self._type_codes, self._counts, self._histograms = type_codes, counts, histograms

    def __len__(self) -> int:
        return len(self._type_codes)

    @property
    def fault_codes(self) -> NDArray[np.uint8]:
        return np.zeros(len(self), np.uint8)

    @property
    def first_row_over_limit(self) -> None:
        return None

    @property
    def type_codes(self) -> bytes:
        return self._type_codes

    def raw_counts(self) -> RawCounts:
        return self._counts

    def raw_histograms(self) -> RawHistograms:
        return self._histograms


def parts_of(batch: Batch) -> Sequence[Batch]:
    """The batch as batches of one shard each."""
    return batch.parts if isinstance(batch, JoinedBatch) else [batch]


def frames_by_shard(batch: Batch) -> list[tuple[Shard, NDArray[np.void]]]:
    """The frames of the rows, with the offsets that they have in their own shards."""
    if isinstance(batch, JoinedBatch):
        return [(part.shard, part.chunk.frames) for part in batch.parts]
    return [(batch.shard, batch.frames)]


def reading_groups(shards: Sequence[Shard], readers: int) -> list[list[Shard]]:
    """Each shard in one group, the largest groups first. Only small shards of one split share a group."""
    groups = [[shard] for shard in shards if shard.size > SMALL_SIZE]
    small = sorted((shard for shard in shards if shard.size <= SMALL_SIZE), key=lambda shard: shard.split)
    most = min(_MAX_SHARDS, 1 + len(small) // (readers * _GROUPS_A_READER))
    for _, alike in itertools.groupby(small, lambda shard: shard.split):
        while group := list(itertools.islice(alike, most)):
            groups.append(group)
    return sorted(groups, key=lambda group: -sum(shard.size for shard in group))


def joined(batches: Iterable[Batch]) -> Iterator[Batch]:
    """The records of one split's batches, with the small and sound shards among them joined."""
    waiting: list[Batch] = []
    size = 0
    for batch in batches:
        if not _can_join(batch):
            yield batch
            continue
        waiting.append(batch)
        size += len(batch.chunk.window)
        if size >= _MAX_SIZE:
            yield from _as_one(waiting)
            waiting, size = [], 0
    yield from _as_one(waiting)


def _can_join(batch: Batch) -> bool:
    chunk = batch.chunk
    is_small = chunk.is_whole_shard and len(chunk.window) <= SMALL_SIZE and chunk.shard.table is None
    return is_small and not chunk.faults


def _as_one(parts: list[Batch]) -> list[Batch]:
    """Shards stay apart if they have more feature names together than a batch may have."""
    if len(parts) < 2 or (whole := JoinedBatch(parts)).first_row_over_limit is not None:
        return parts
    if not (unfit := whole.unfit_parts()):
        return [whole]
    others = [part for place, part in enumerate(parts) if place not in unfit]
    return [*(parts[place] for place in sorted(unfit)), *_as_one(others)]
