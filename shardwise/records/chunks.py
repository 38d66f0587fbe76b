"""What a source makes of a shard: chunks of sound records, with their places in the file and the faults among them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.inputs import Shard
from shardwise.records.columns import FeatureId, SourceValues
from shardwise.records.compression import Compression
from shardwise.records.faults import Faults
from shardwise.records.frames import FramedRecords
from shardwise.records.tally import MAX_LOCATIONS, Location, Tally


class Span(NamedTuple):
    """The bytes of an uncompressed shard from one record's start to another's, or to its end, and what came before."""

    start: int = 0
    end: int | None = None
    indexes: int = 0  # Taken up by records and by gaps.
    records: int = 0
    crc32c: int = 0
    bad_reads: Tally = Tally()  # Met while the span was being found.


WHOLE = Span()


@dataclass(frozen=True)
class Chunk:
    """Consecutive sound records of one shard, and the faults among them. Every shard gives at least one chunk."""

    shard: Shard
    compression: Compression
    window: NDArray[np.uint8]  # Uncompressed bytes, from `offset` on.
    offset: int
    frames: NDArray[np.void]
    faults: Faults
    stored_size: int  # The bytes of the file that were read for this chunk.
    is_first: bool  # In its span.
    span_records: int | None  # In a span's last chunk only: the sound records of all of them.
    span: Span = WHOLE
    damage_end: int = 0  # The furthest offset that the length field of any damaged record so far points to.
    bad_reads: Tally = field(default_factory=Tally)  # In the span so far. Its last chunk has them among its faults.
    source_values: Mapping[FeatureId, SourceValues] = field(default_factory=dict)  # Only a table's chunk has any.

    @property
    def is_whole_shard(self) -> bool:
        return self.is_first and self.span_records is not None and self.span == WHOLE

    @property
    def first_index(self) -> int:
        return int(self.frames["index"][0]) if len(self.frames) else 0

    @property
    def records(self) -> FramedRecords:
        return FramedRecords(self.window, self.offset, self.frames)


def locate(path: str, frames: NDArray[np.void]) -> Tally:
    """The tally of these frames or gaps."""
    return Tally(len(frames), tuple(Location(path, frame[0], frame[1]) for frame in frames[:MAX_LOCATIONS].tolist()))
