"""Beam's side of Shardwise's mergeable values."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import apache_beam as beam


class Merge(beam.CombineFn):
    """Combines with a function that merges many values at once, which costs much less than two at a time.

    Up to `capacity` of them wait to be merged, each counting for its `weight`.
    """

    def __init__(
        self, merge: Callable[[Sequence[Any]], Any], capacity: int = 64, weight: Callable[[Any], int] = lambda _: 1
    ) -> None:
        self._merge = merge
        self._capacity = capacity
        self._weight = weight

    def create_accumulator(self) -> tuple[list[Any], int]:
        return [], 0

    def add_input(self, accumulator: tuple[list[Any], int], element: Any) -> tuple[list[Any], int]:
        waiting, load = accumulator
        waiting.append(element)
        load += self._weight(element)
        return self.compact(accumulator) if load >= self._capacity else (waiting, load)

    def merge_accumulators(self, accumulators: Iterable[tuple[list[Any], int]]) -> tuple[list[Any], int]:
        merged = self.create_accumulator()
        for waiting, _ in accumulators:
            for element in waiting:
                merged = self.add_input(merged, element)
        return merged

    def compact(self, accumulator: tuple[list[Any], int]) -> tuple[list[Any], int]:
        waiting, _ = accumulator
        return [self._merge(waiting)] if len(waiting) > 1 else waiting, 0

    def extract_output(self, accumulator: tuple[list[Any], int]) -> Any:
        waiting, _ = accumulator
        return waiting[0] if len(waiting) == 1 else self._merge(waiting)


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
