"""Groups bulk data by key, in bounded memory on every runner."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import apache_beam as beam
from apache_beam.transforms.window import GlobalWindows

from shardwise.config import Config
from shardwise.storage.spill import Extent, SpillFile, read_extents

BUFFER_SIZE = 128 << 20


class Exchange(beam.PTransform):
    """GroupByKey for pairs of a key and bytes. One key's bytes must fit in memory.

    The local runner keeps all of a GroupByKey's input in the launcher's memory, and Flink needs each value to fit a
    sort buffer. So there, given a `scratch` folder, the bytes go through files in it, and only places are grouped.
    """

    def __init__(self, config: Config, scratch: str | None) -> None:
        super().__init__()
        self._scratch = None if config.runner == "dataflow" else scratch

    def expand(self, keyed: beam.PCollection) -> beam.PCollection:
        if self._scratch is None:
            return keyed | beam.GroupByKey()
        return keyed | "Spill" >> beam.ParDo(_Spill(self._scratch)) | beam.GroupByKey() | "Fetch" >> beam.Map(_fetch)


class _Spill(beam.DoFn):
    def __init__(self, scratch: str) -> None:
        self._scratch = scratch

    def start_bundle(self) -> None:
        self._buffered: dict[Any, list[bytes]] = defaultdict(list)
        self._size = 0

    def process(self, keyed: tuple[Any, bytes]) -> Iterator[Any]:
        self._buffered[keyed[0]].append(keyed[1])
        self._size += len(keyed[1]) + 64
        if self._size >= BUFFER_SIZE:
            yield from self._flush()

    def finish_bundle(self) -> Iterator[Any]:
        yield from map(GlobalWindows.windowed_value, self._flush() if self._size else ())

    def _flush(self) -> list[Any]:
        file = SpillFile(self._scratch)
        places = [(key, (file.append(b"".join(parts)), list(map(len, parts)))) for key, parts in self._buffered.items()]
        file.close()
        self.start_bundle()
        return places


def _fetch(grouped: tuple[Any, Iterable[tuple[Extent, list[int]]]]) -> tuple[Any, list[bytes]]:
    extents, sizes = zip(*sorted(grouped[1]), strict=True)
    parts = []
    for data, its_sizes in zip(read_extents(extents), sizes, strict=True):
        start = 0
        for size in its_sizes:
            parts.append(data[start : start + size])
            start += size
    return grouped[0], parts
