"""Distinct keys and a count for each, as arrays that NumPy merges."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise.state.occurrences import is_first


@dataclass(frozen=True, eq=False)
class KeyCounts:
    """The keys ascend. They are integers or byte strings."""

    keys: NDArray[Any]
    counts: NDArray[np.int64]

    @staticmethod
    def of(keys: NDArray[Any], counts: NDArray[np.int64] | None = None) -> "KeyCounts":
        """Of keys in any order, which may repeat. Without `counts`, each counts once."""
        if counts is None:
            return KeyCounts(*np.unique(keys, return_counts=True))
        order = np.argsort(keys, kind="stable")  # It is quick on sorted runs.
        return KeyCounts.of_sorted(keys[order], counts[order])

    @staticmethod
    def of_sorted(keys: NDArray[Any], counts: NDArray[np.int64]) -> "KeyCounts":
        starts = run_starts(keys)
        return KeyCounts(keys[starts], np.add.reduceat(counts, starts))

    @staticmethod
    def merge(parts: Sequence["KeyCounts"]) -> "KeyCounts":
        if not (filled := [part for part in parts if len(part)]) or len(filled) == 1:
            return (filled or parts)[0]
        return KeyCounts.of(
            np.concatenate([part.keys for part in filled]), np.concatenate([part.counts for part in filled])
        )

    def __len__(self) -> int:
        return len(self.keys)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, KeyCounts)
            and np.array_equal(self.counts, other.counts)
            and np.array_equal(self.keys, other.keys)
        )

    def __hash__(self) -> int:
        return hash(self.counts.tobytes())

    def taken(self, places: slice | NDArray[Any]) -> "KeyCounts":
        return KeyCounts(self.keys[places].copy(), self.counts[places].copy())


def run_starts(ordered: NDArray[Any]) -> NDArray[np.intp]:
    """Where each run of equal values starts."""
    return np.flatnonzero(is_first(ordered))


def places_in(ordered: NDArray[Any], keys: NDArray[Any]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Where each key is among the `ordered` ones, and whether it is there at all."""
    if not len(ordered):
        return np.zeros(len(keys), np.intp), np.zeros(len(keys), bool)
    places = np.minimum(ordered.searchsorted(keys), len(ordered) - 1)
    return places, ordered[places] == keys


def is_among(keys: NDArray[Any], ordered: NDArray[Any]) -> NDArray[np.bool_]:
    """As np.isin, which would sort `ordered` again for each shard."""
    return places_in(ordered, keys)[1]
