"""A chunk's records, decoded into columns."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise.config import Limits
from shardwise.inputs import Shard
from shardwise.records.chunks import WHOLE, Chunk, Span, locate
from shardwise.records.columns import FeatureId, SourceValues
from shardwise.records.decoder import DecodedRecords
from shardwise.records.faults import UNDECODED, Fault, Incidents, merge_faults
from shardwise.records.frames import FRAMING_SIZE
from shardwise.records.personal_strings import PersonalStrings
from shardwise.records.source import read_chunks
from shardwise.records.tally import Location


class Batch(DecodedRecords):
    """Some consecutive records of one shard, decoded on first use. A row is a record whose payload is a valid proto."""

    def __init__(self, chunk: Chunk, limits: Limits) -> None:
        super().__init__(chunk.records, limits, chunk.shard.path)
        self.chunk = chunk
        self._personal_strings: PersonalStrings | None = None

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        return Batch, (self.chunk, self.limits)

    @property
    def shard(self) -> Shard:
        return self.chunk.shard

    @property
    def personal_strings(self) -> PersonalStrings:
        if self._personal_strings is None:
            self._personal_strings = PersonalStrings(self.table)
        return self._personal_strings

    @property
    def personal(self) -> frozenset[FeatureId]:
        """The features that hold an e-mail address, a phone number or a card number in some row."""
        return self.personal_strings.features

    @property
    def masked(self) -> "Batch":
        """The same rows with a stand-in for each such string. Any string that is kept or shown comes from here."""
        return _MaskedBatch(self) if self.personal else self

    @property
    def original(self) -> "Batch":
        """The rows as they were before `masked`."""
        return self

    def source_values(self, feature: FeatureId) -> SourceValues | None:
        return self.chunk.source_values.get(feature)

    def location(self, row: int) -> Location:
        index, offset, _ = self.frames[row].tolist()
        return Location(self.shard.path, index, offset)

    def faults(self) -> dict[Fault, Incidents]:
        """The chunk's faults, and those of its payloads."""
        found = {}
        for fault, frames in self.frames_by_fault().items():
            skipped = int(frames["length"].sum()) + FRAMING_SIZE * len(frames) if fault in UNDECODED else 0
            found[fault] = Incidents(locate(self.shard.path, frames), skipped)
        if (row := self.first_row_over_limit) is not None:
            found[Fault.TOO_MANY_NAMES] = Incidents.at(self.location(row))
        return merge_faults([self.chunk.faults, found])

    def split_by_kinds(self) -> Iterator[tuple[NDArray[np.int64], "Batch"]]:
        """Parts in which the records agree on each feature's kind, each with its rows. Usually that is the batch."""
        groups = self.rows_by_kinds()
        return ((rows, _BatchPart(self, rows) if len(groups) > 1 else self) for rows in groups)


class _MaskedBatch(Batch):
    def __init__(self, original: Batch) -> None:
        super().__init__(original.chunk, original.limits)
        self._original, self._personal_strings = original, original.personal_strings
        self._decoded = original.personal_strings.masked_table(), original.fault_codes

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        return getattr, (self._original, "masked")

    @property
    def masked(self) -> Batch:
        return self

    @property
    def original(self) -> Batch:
        return self._original


class _BatchPart(Batch):
    """Some rows of a batch, whose Arrow form keeps a column for every feature of the whole."""

    def __init__(self, whole: Batch, rows: NDArray[np.int64]) -> None:
        super().__init__(replace(whole.chunk, frames=whole.frames[rows]), whole.limits)
        self._whole = whole
        self._rows = rows

    def to_arrow(self) -> pa.RecordBatch:
        return self._whole.rows_to_arrow(self._rows)


def read_batches(shard: Shard, limits: Limits, span: Span = WHOLE) -> Iterator[Batch]:
    """The span's records in order, in batches of a few megabytes. There is always at least one batch."""
    return (Batch(chunk, limits) for chunk in read_chunks(shard, limits, span=span))
