"""Beam's side of Shardwise's mergeable values."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import apache_beam as beam

from shardwise.storage.spill import SpilledIfLarge

_Accumulator: TypeAlias = tuple[list[Any], int]  # The values that wait or their pickled merge, and their weight.


class Merge(beam.CombineFn):
    """Combines with a function that merges many values at once, which costs much less than two at a time.

    Up to `capacity` of them wait to be merged, each counting for its `weight`. With a `scratch` folder, a large merge
    passes from one worker to the next through a file there.
    """

    def __init__(
        self,
        merge: Callable[[Sequence[Any]], Any],
        capacity: int = 64,
        weight: Callable[[Any], int] = lambda _: 1,
        scratch: str | None = None,
    ) -> None:
        self._merge = merge
        self._capacity = capacity
        self._weight = weight
        self._scratch = scratch

    def create_accumulator(self) -> _Accumulator:
        return [], 0

    def add_input(self, accumulator: _Accumulator, element: Any) -> _Accumulator:
        waiting, load = _unpacked(accumulator), accumulator[1] + self._weight(element)
        waiting.append(element)
        return (self.merged((waiting, load)), 0) if load >= self._capacity else (waiting, load)

    def merge_accumulators(self, accumulators: Iterable[_Accumulator]) -> _Accumulator:
        merged = self.create_accumulator()
        for accumulator in accumulators:
            for element in _unpacked(accumulator):
                merged = self.add_input(merged, element)
        return merged

    def compact(self, accumulator: _Accumulator) -> _Accumulator:
        """Beam calls it before an accumulator is shuffled."""
        merged = self.merged(accumulator)
        return [SpilledIfLarge.of(pickle.dumps(each), self._scratch) for each in merged] if self._scratch else merged, 0

    def merged(self, accumulator: _Accumulator) -> list[Any]:
        """One value, or none if none was added."""
        waiting = _unpacked(accumulator)
        return [self._merge(waiting)] if len(waiting) > 1 else waiting

    def extract_output(self, accumulator: _Accumulator) -> Any:
        return (self.merged(accumulator) or [self._merge([])])[0]


def _unpacked(accumulator: _Accumulator) -> list[Any]:
    waiting, _ = accumulator
    return [pickle.loads(waiting[0].content())] if waiting and isinstance(waiting[0], SpilledIfLarge) else waiting


class BundleMerger:
    """For `Spill`: gives the merge of a bundle's elements, if it has any, so that they never reach the runner."""

    def __init__(self, merge: Merge) -> None:
        self._merge = merge
        self._accumulator = merge.create_accumulator()

    def add(self, element: Any) -> list[Any]:
        self._accumulator = self._merge.add_input(self._accumulator, element)
        return []

    def close(self) -> list[Any]:
        return self._merge.merged(self._accumulator)
