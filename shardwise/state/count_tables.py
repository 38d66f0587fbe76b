"""The counts of many features as two tables of numbers, which are cheap to merge and to send between steps."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shardwise.records.decoder import DecodedRecords
from shardwise.records.tally import MAX_LOCATIONS, Tally
from shardwise.scanner.native import COUNT_FIELDS, MARKS
from shardwise.scanner.tally_sums import sum_tallies
from shardwise.storage.packing import Packing

WireKey: TypeAlias = tuple[bytes, bool]  # A feature's wire name, and whether it is a list.
_Renumbered: TypeAlias = tuple[NDArray[np.int64], Iterable[int], Iterable[int]]  # As `sum_tallies` takes them.


def keys_as_text(keys: Iterable[WireKey]) -> list[str]:
    """For JSON. Latin-1 holds any bytes."""
    return list(map(_key_as_text, keys))


def keys_from_text(texts: Iterable[str]) -> list[WireKey]:
    return list(map(_key_from_text, texts))


@lru_cache(maxsize=1 << 14)  # Every shard has much the same keys.
def _key_as_text(key: WireKey) -> str:
    return f"{key[1]:d}{key[0].decode('latin-1')}"


@lru_cache(maxsize=1 << 14)
def _key_from_text(text: str) -> WireKey:
    return text[1:].encode("latin-1"), text[0] == "1"


class Field(IntEnum):
    """What a tally's label is: the fields of a FeatureProfile."""

    KIND = COUNT_FIELDS.index("KIND")
    LENGTH = COUNT_FIELDS.index("LENGTH")
    STEPS = COUNT_FIELDS.index("STEPS")
    MARK = COUNT_FIELDS.index("MARK")
    CONTENT = COUNT_FIELDS.index("CONTENT")


# The columns of `tallies`. From FIRST on, each location is a number in `paths`, a record and an offset.
FEATURE, FIELD, LABEL, TOTAL, FIRST = range(5)
NOWHERE = -1  # In place of a location, and of a content's label for the bounds of numbers.
NO_KEY = MARKS.index("no_key")

_TALLY_WIDTH = FIRST + 3 * MAX_LOCATIONS
_LOW, _HIGH, _BOUND_WIDTH = 3, 4, 5
_PACKING = Packing("count tables", 2, level=1)


class CountTables(NamedTuple):
    """Rows are in order. A row of `bounds` is a feature, a content's label, an axis, and the least and greatest."""

    keys: list[WireKey]
    paths: list[str]
    tallies: NDArray[np.int64]
    bounds: NDArray[np.float64]

    @staticmethod
    def empty() -> "CountTables":
        return CountTables([], [], np.empty((0, _TALLY_WIDTH), np.int64), np.empty((0, _BOUND_WIDTH)))

    @staticmethod
    def of(batch: DecodedRecords) -> "CountTables":
        keys, tallies, bounds = batch.raw_counts()
        return CountTables(keys, [batch.origin], *_as_tables(tallies, bounds))

    def pack(self) -> bytes:
        """Pack everything but the paths, so that a shard's tables stay valid if the shard is moved."""
        return _PACKING.pack(keys_as_text(self.keys), [self.tallies.tobytes(), self.bounds.tobytes()])

    @staticmethod
    def unpack(packed: bytes, paths: list[str]) -> "CountTables":
        keys, (tallies, bounds) = _PACKING.unpack(packed)
        return CountTables(keys_from_text(keys), paths, *_as_tables(tallies, bounds))

    @staticmethod
    def merge(parts: Sequence[tuple[Tally, "CountTables"]], keys: list[WireKey]) -> "CountTables":
        """Of these features only. Each part comes with its records, and they come in the order of those."""
        paths = sorted({at.shard for records, _ in parts for at in records.first}.union(*(c.paths for _, c in parts)))
        key_numbers, path_numbers = ({each: n for n, each in enumerate(names)} for names in (keys, paths))
        tallies, bounds, holders = [], [CountTables.empty().bounds], []
        for records, part in parts:
            features = [key_numbers.get(key, NOWHERE) for key in part.keys]
            tallies.append((part.tallies, features, [path_numbers[path] for path in part.paths]))
            bounds.append(part.bounds.copy())
            _renumber(bounds[-1][:, FEATURE], features)
            first = [number for at in records.first for number in (path_numbers[at.shard], at.record, at.offset)]
            holders.append(([number for number in features if number != NOWHERE], records.total, first))
        absences = ((rows, range(len(keys)), range(len(paths))) for rows in _absences(holders, len(keys)))
        return _summed(keys, paths, itertools.chain(tallies, absences), np.concatenate(bounds))

    def summed(self) -> "CountTables":
        """With one row for each label of each feature, and only the paths that those name."""
        tallies = self.tallies, range(len(self.keys)), range(len(self.paths))
        return _summed(self.keys, self.paths, [tallies], self.bounds)


def _summed(
    keys: list[WireKey], paths: list[str], tallies: Iterable[_Renumbered], bounds: NDArray[np.float64]
) -> CountTables:
    summed = np.frombuffer(sum_tallies(tallies), np.int64).reshape(-1, _TALLY_WIDTH)
    is_used = np.zeros(len(paths) + 1, bool)
    is_used[summed[:, FIRST::3]] = True
    _renumber(summed[:, FIRST::3], is_used[:-1].cumsum() - 1)
    return CountTables(keys, list(itertools.compress(paths, is_used)), summed, _widest(bounds))


def _as_tables(
    tallies: bytes | memoryview, bounds: bytes | memoryview
) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
    return np.frombuffer(tallies, np.int64).reshape(-1, _TALLY_WIDTH), np.frombuffer(bounds).reshape(-1, _BOUND_WIDTH)


def _renumber(numbers: NDArray[Any], new: NDArray[np.int64] | list[int]) -> None:
    numbers[...] = np.append(new, NOWHERE)[numbers.astype(np.int64)]  # NOWHERE is the last, and so stays.


def _widest(bounds: NDArray[np.float64]) -> NDArray[np.float64]:
    """One row for each axis of each content of each known feature, in order."""
    bounds = bounds[bounds[:, FEATURE] != NOWHERE]
    bounds = bounds[np.lexsort(bounds[:, 2::-1].T)]
    starts = np.flatnonzero(np.diff(bounds[:, :3], axis=0, prepend=-2).any(1))
    widest: NDArray[np.float64] = bounds[starts]
    widest[:, _LOW] = np.minimum.reduceat(bounds[:, _LOW], starts)
    widest[:, _HIGH] = np.maximum.reduceat(bounds[:, _HIGH], starts)
    return widest


def _absences(holders: list[tuple[list[int], int, list[int]]], count: int) -> Iterator[NDArray[np.int64]]:
    """Tallies of the records of the parts that never have a feature's key."""
    unseen = np.full(count, sum(records for _, records, _ in holders))
    for features, records, _ in holders:
        unseen[features] -= records
    # Only the earliest parts that lack a feature can hold its first absences.
    wanted = np.where(unseen > 0, MAX_LOCATIONS, 0)
    for features, _, first in holders:
        if not wanted.any():
            return
        is_lacking = wanted > 0
        is_lacking[features] = False
        if len(lacking := np.flatnonzero(is_lacking)):
            rows = np.full((len(lacking), _TALLY_WIDTH), NOWHERE)
            rows[:, FEATURE], rows[:, FIELD], rows[:, LABEL] = lacking, Field.MARK, NO_KEY
            rows[:, TOTAL], rows[:, FIRST : FIRST + len(first)] = unseen[lacking], first
            yield rows
            unseen[lacking] = 0
            wanted[lacking] -= 1
