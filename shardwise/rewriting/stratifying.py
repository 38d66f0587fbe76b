"""Finds the units to move so that each split has its share of each class.

Units meet in buckets, so each is whole in one place. Of very large data, most stay where their hash puts them, and only
enough of each class to undo the hash's error go on to be balanced. Nothing depends on the order of the records.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.errors import ShardwiseError
from shardwise.records.columns import FeatureId, first_names
from shardwise.records.values import Hashes, Integers, hash_numbers
from shardwise.rewriting import keys
from shardwise.rewriting.balancing import Members, balanced
from shardwise.rewriting.counts import MAX_NAMES
from shardwise.rewriting.splitting import Moves, Splitter, by_bucket
from shardwise.state.key_counts import KeyCounts
from shardwise.state.occurrences import is_first
from shardwise.wording import counted, listed

MOVABLE = 100_000  # Up to so many entries, all are balanced.

_ENTRY = np.dtype([("unit", "u8"), ("class", "u8"), ("records", "i8")])
_ALL, _UNLABELLED = np.uint64(0), np.uint64(1)  # In place of a class: every record, and those that have none.
_SPREADS = 8  # Standard deviations of the hash's error that the movable units of a class can undo.
_FEWEST = 4

Entries = NDArray[Any]  # Of _ENTRY.


class Strata(NamedTuple):
    """Of some buckets."""

    movable: Entries
    fixed: tuple[KeyCounts, ...]  # For each split, the records of each class that stay there.


@dataclass(frozen=True)
class Stratifier:
    splitter: Splitter
    buckets: int
    counts_copies: bool = True  # False where `--dedupe` will leave one record of each unit.

    def scatter(self, units: Hashes, rows: Integers, classes: Hashes) -> Iterator[tuple[int, bytes]]:
        """By bucket, given each record's unit, and each class of each record."""
        bare = units[np.bincount(rows, minlength=len(units)) == 0]
        entries: Entries = np.ones(len(rows) + len(bare) + len(units), _ENTRY)
        entries["unit"] = np.concatenate([units[rows], bare, units])
        entries["class"] = np.concatenate([classes, np.full(len(bare), _UNLABELLED), np.full(len(units), _ALL)])
        entries = _summed(entries)
        return by_bucket(entries, self.buckets)

    def sift(self, bucket: tuple[int, Iterable[bytes]]) -> Strata:
        entries = _summed(np.frombuffer(b"".join(bucket[1]), _ENTRY))
        if not self.counts_copies:
            entries["records"] = 1
        is_movable = np.isin(entries["unit"], entries["unit"][self._are_needed(entries)])
        fixed = entries[~is_movable]
        splits = self.splitter.choose(fixed["unit"])
        parts = (fixed[splits == split] for split in range(len(self.splitter.shares)))
        return Strata(entries[is_movable], tuple(KeyCounts.of(part["class"], part["records"]) for part in parts))

    def _are_needed(self, entries: Entries) -> NDArray[np.bool_]:
        """Of each class: some units at random, and the largest, whose place matters most."""
        _, classes, sizes = np.unique(entries["class"], return_inverse=True, return_counts=True)
        spread = np.sqrt(sizes / self.buckets / min(self.splitter.shares.values()))
        quotas = np.maximum(_SPREADS * spread + MOVABLE / self.buckets / len(sizes), _FEWEST)
        is_needed = np.full(len(entries), len(entries) * self.buckets <= MOVABLE)
        draws = hash_numbers(entries["unit"].astype(np.int64))
        for order in (np.lexsort((draws, classes)), np.lexsort((draws, -entries["records"], classes))):
            ranks = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[classes[order]]
            is_needed[order] |= ranks < quotas[classes[order]]
        return is_needed

    def settle(self, names: Sequence[FeatureId], parts: Iterable[Strata]) -> Moves:
        """`names` are some of the data's features. Raises ShardwiseError if the feature does not hold classes."""
        parts, shares = list(parts), np.array(list(self.splitter.shares.values()))
        if not parts:
            return Moves(np.zeros(0, np.uint64), np.zeros(0, np.intp))
        entries = _summed(np.concatenate([part.movable for part in parts]))
        fixed = [KeyCounts.merge([part.fixed[split] for part in parts]) for split in range(len(shares))]
        totals = KeyCounts.merge([KeyCounts.of(entries["class"], entries["records"]), *fixed])
        self._check(totals, names)
        counts = np.zeros((len(totals), len(shares)))
        for split, held in enumerate(fixed):
            counts[totals.keys.searchsorted(held.keys), split] = held.counts
        units, numbers = np.unique(entries["unit"], return_inverse=True)
        members = Members(numbers, totals.keys.searchsorted(entries["class"]), entries["records"])
        splits = balanced(members, hash_numbers(units.astype(np.int64)), counts, shares)
        is_moved = splits != self.splitter.choose(units)
        return Moves(units[is_moved], splits[is_moved])

    def _check(self, totals: KeyCounts, names: Sequence[FeatureId]) -> None:
        if not self.splitter.classes:
            return
        name, counts = self.splitter.classes.feature.name, totals.counts[totals.keys > _UNLABELLED]
        if not len(counts):
            raise ShardwiseError(
                f"No record has a value for --stratify {listed([name])}. Nothing was written.{keys.hint(name, names)}"
            )
        if np.sum(counts == 1) > thresholds.MAJORITY * counts.sum():
            raise ShardwiseError(
                f"--stratify needs classes, but {listed([name])} has {len(counts):,} different values in"
                f" {counted(int(totals.counts[0]), 'record')}. Nothing was written."
            )


def merge_names(parts: Sequence[Iterable[FeatureId]]) -> list[FeatureId]:
    return first_names({name for part in parts for name in part}, MAX_NAMES)


def _summed(entries: Entries) -> Entries:
    """One entry for each unit and class, in that order."""
    entries = entries[np.lexsort((entries["class"], entries["unit"]))]
    starts = np.flatnonzero(is_first(entries["unit"], entries["class"]))
    summed: Entries = entries[starts]
    summed["records"] = np.add.reduceat(entries["records"], starts)
    return summed
