"""Puts each record of a repeat, a leak or a conflict beside its partners, for `head --finding`."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import replace

from shardwise.checks.comparisons.matching import Matching
from shardwise.records.batch import Batch
from shardwise.records.chunks import Chunk
from shardwise.records.frames import FRAMING_SIZE


class Partners:
    """Holds the first `most` matches, since the last shard may have the partner of the first record."""

    def __init__(self, selectors: Iterable[Matching], most: float) -> None:
        self._selectors, self._most = list(selectors), most
        self._held: Counter[tuple[int, str]] = Counter()
        self._kept_whole = {each.partners for each in self._selectors}
        self._matches: dict[int, dict[tuple[int, int], Chunk]] = defaultdict(dict)

    def add(self, batch: Batch) -> None:
        chunk, frames = batch.chunk, batch.frames
        for selector in self._selectors:
            for row, key in zip(*(each.tolist() for each in selector.members(batch)), strict=True):
                is_wanted = key in self._matches or len(self._matches) < self._most
                if not is_wanted or self._held[key, batch.shard.split] >= self._most:
                    continue
                self._held[key, batch.shard.split] += 1
                index, offset, length = frames[row].tolist()
                window = chunk.window[offset - chunk.offset :][: length + FRAMING_SIZE].copy()
                alone = replace(chunk, window=window, offset=offset, frames=frames[[row]], faults={}, source_values={})
                self._matches[key][chunk.shard.number, index] = alone

    def in_turn(self) -> Iterator[Chunk]:
        """A chunk for each record. In a leak, evaluation comes first."""
        for records in sorted(self._matches.values(), key=min):
            chunks = [chunk for _, chunk in sorted(records.items())]
            chunks.sort(key=lambda chunk: chunk.shard.split not in self._kept_whole)
            yield from chunks
