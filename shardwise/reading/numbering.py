"""Numbers the records of a split through all its shards, for `head --record`."""

from collections import Counter
from collections.abc import Iterable, Iterator

from shardwise.inputs import Listing, Shard
from shardwise.records.chunks import Chunk
from shardwise.records.faults import JOINS, Fault

_GAPS = (Fault.BAD_HEADER, Fault.BAD_PAYLOAD, Fault.OVERRUN, Fault.CUT_SHORT, Fault.TOO_LONG)  # Each takes a number.
_COUNT_IS_SURE = (Fault.BAD_PAYLOAD, Fault.TOO_LONG, Fault.BAD_READ, *JOINS)


class SplitNumbering:
    """A damaged record keeps its number, as it does within its shard."""

    def __init__(self) -> None:
        self.sound = 0  # The records so far.
        self._taken: Counter[str] = Counter()  # The numbers that each split has used.
        self._firsts: dict[int, int] = {}
        self._unsure: list[Shard] = []

    def counting(self, chunks: Iterable[Chunk]) -> Iterator[Chunk]:
        """The same chunks, which must be whole and in the listing's order."""
        for chunk in chunks:
            shard = chunk.shard
            first = self._firsts.setdefault(shard.number, self._taken[shard.split])
            gaps = sum(found.tally.total for fault, found in chunk.faults.items() if fault in _GAPS)
            after_last = first + int(chunk.frames["index"].max(initial=-1)) + 1
            self._taken[shard.split] = max(self._taken[shard.split] + len(chunk.frames) + gaps, after_last)
            self.sound += len(chunk.frames)
            if chunk.faults.keys() - _COUNT_IS_SURE:
                self._unsure.append(shard)
            yield chunk

    def first_of(self, shard: Shard) -> int:
        """The number in its split of the first record of a shard that has been reached."""
        return self._firsts[shard.number]

    def doubt(self, shard: Shard, listing: Listing) -> str | None:
        """Why the shard's first number may be wrong, if an unknown number of records were lost before it."""
        for earlier in self._unsure:
            if earlier.split == shard.split and earlier.number < shard.number:
                return f"{earlier.path} is damaged"
        missing = [path for hole in listing.holes if hole.split == shard.split for path in hole.paths]
        return next((f"{path} is missing" for path in missing if path < shard.path), None)
