"""Records as the rows of a table, with one set of columns for all the files."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from shardwise.config import Limits
from shardwise.profiles.profile import Profile
from shardwise.records.columns import FeatureId, Kind, offsets_of
from shardwise.records.decoder import DecodedRecords
from shardwise.records.frames import FRAMING_SIZE, FramedRecords
from shardwise.wording import storable

ROW_GROUP_SIZE = 48 << 20  # Of the records that make one.

_NUMBERS = {"int64": pa.int64(), "float": pa.float32()}


class TableColumn(NamedTuple):
    name: str
    feature: FeatureId
    kind: Kind
    is_text: bool
    is_scalar: bool

    @property
    def type(self) -> pa.DataType:
        value = _NUMBERS.get(self.kind, pa.string() if self.is_text else pa.binary())
        return value if self.is_scalar else pa.list_(pa.list_(value) if self.feature.is_list else value)


def table_columns(profile: Profile) -> tuple[TableColumn, ...]:
    """Of records without a type conflict: the features by name, and then the feature lists."""
    columns: dict[str, TableColumn] = {}
    for feature, counts in sorted(profile.features.items(), key=lambda item: item[0][::-1]):
        name = storable(feature.name) or "_"
        while name in columns:  # A feature list may have a feature's name.
            name += "_list"
        is_text = all(form.format in ("text", "empty") for form in counts.contents)
        is_scalar = not feature.is_list and counts.lengths.keys() <= {1}
        columns[name] = TableColumn(name, feature, counts.commonest_kind or "bytes", is_text, is_scalar)
    return tuple(columns.values())


def row_groups(
    parts: Iterable[FramedRecords], columns: tuple[TableColumn, ...], limits: Limits, size: int = ROW_GROUP_SIZE
) -> Iterator[list[pa.Array]]:
    """An array for each column, for about `size` bytes of records at a time. Absent is null."""
    for records in _joined(parts, size):
        decoded = DecodedRecords(records, limits)
        yield [_array(decoded, column) for column in columns]


def _joined(parts: Iterable[FramedRecords], size: int) -> Iterator[FramedRecords]:
    waiting, load = [], 0
    for part in parts:
        waiting.append(part)
        load += len(part.window)
        if load >= size:
            joined, waiting, load = _end_to_end(waiting), [], 0
            yield joined
    if waiting:
        yield _end_to_end(waiting)


def _end_to_end(parts: list[FramedRecords]) -> FramedRecords:
    frames = np.concatenate([part.frames for part in parts])
    frames["offset"] = offsets_of(frames["length"].astype(np.int64) + FRAMING_SIZE)[:-1]
    return FramedRecords(np.concatenate([part.window for part in parts]), 0, frames)


def _array(records: DecodedRecords, wanted: TableColumn) -> pa.Array:
    if not (column := records.column(wanted.feature)):
        return pa.nulls(len(records), wanted.type)
    rows = column.rows[column.kinds != 0] if wanted.is_scalar else column.rows
    values = column.values(wanted.kind) if wanted.is_scalar else column.to_arrow(wanted.kind)
    if len(rows) < len(records):
        places = np.full(len(records), -1)
        places[rows] = np.arange(len(rows))
        values = values.take(pa.array(places, mask=places < 0))
    return values.cast(wanted.type)
