"""Beam's side of writing elements to scratch files."""

from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

import apache_beam as beam
from apache_beam.transforms.window import GlobalWindows
from apache_beam.utils.windowed_value import WindowedValue

from shardwise.storage.spill import Spiller

T = TypeVar("T")
R = TypeVar("R")


class Spill(beam.DoFn, Generic[T, R]):
    """Each bundle gets a spiller of its own, so a bundle that is retried never meets its first attempt's files."""

    def __init__(self, new_spiller: Callable[[], Spiller[T, R]]) -> None:
        self._new_spiller = new_spiller

    def start_bundle(self) -> None:
        self._spiller = self._new_spiller()

    def process(self, element: T) -> Iterator[R]:
        yield from self._spiller.add(element)

    def finish_bundle(self) -> Iterator[WindowedValue]:
        yield from map(GlobalWindows.windowed_value, self._spiller.close())
