"""Beam's side of Shardwise's mergeable values."""

import pickle
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeAlias

import apache_beam as beam

from shardwise.storage.spill import SpilledIfLarge

_Accumulator: TypeAlias = tuple[list[Any], int]  # The values that wait, some perhaps pickled, and their weight.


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
        waiting, load = accumulator
        if isinstance(element, SpilledIfLarge) and not waiting:
            return [element], 0  # It may never need to be opened here.
        waiting.append(element := _opened(element))
        load += self._weight(element)
        return (self._merged(waiting), 0) if load >= self._capacity else (waiting, load)

    def merge_accumulators(self, accumulators: Iterable[_Accumulator]) -> _Accumulator:
        merged = self.create_accumulator()
        for waiting, _ in accumulators:
            for element in waiting:
                merged = self.add_input(merged, element)
        return merged

    def compact(self, accumulator: _Accumulator) -> _Accumulator:
        """Beam calls it before an accumulator is shuffled. What is left in it can be the input of another merge."""
        return list(map(self._packed, self._merged(accumulator[0]))), 0

    def extract_output(self, accumulator: _Accumulator) -> Any:
        return _opened((self._merged(accumulator[0]) or [self._merge([])])[0])

    def _merged(self, waiting: list[Any]) -> list[Any]:
        """One value, or none if none was added."""
        return [self._merge(list(map(_opened, waiting)))] if len(waiting) > 1 else waiting

    def _packed(self, value: Any) -> Any:
        if not self._scratch or isinstance(value, SpilledIfLarge):
            return value
        return SpilledIfLarge.of(pickle.dumps(value), self._scratch)


def _opened(value: Any) -> Any:
    return pickle.loads(value.content()) if isinstance(value, SpilledIfLarge) else value


class BundleMerger:
    """For `Spill`: gives the merge of a bundle's elements, if it has any, so that they never reach the runner."""

    def __init__(self, merge: Merge) -> None:
        self._merge = merge
        self._accumulator = merge.create_accumulator()

    def add(self, element: Any) -> list[Any]:
        self._accumulator = self._merge.add_input(self._accumulator, element)
        return []

    def close(self) -> list[Any]:
        return self._merge.compact(self._accumulator)[0]
