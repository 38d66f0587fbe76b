"""Views of a batch's columns, a record at a time, that several rules share."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, Column, FeatureId, Kind, offsets_of
from shardwise.state.rules import Rows


def features_containing(batch: Batch, *words: bytes) -> list[FeatureId]:
    """The features that have any of the words in their names, sorted. It is cheap where there are none."""
    keys = batch.table.keys()
    names = b"\n".join([name for name, _ in keys])
    return sorted({FeatureId.from_wire(*key) for word in words if word in names for key in keys if word in key[0]})


def value_counts(column: Column | None, records: int, kind: Kind | None = None) -> NDArray[np.int64]:
    """How many values each record has, of one kind or of any. A feature list's are those of all its steps."""
    counts = np.zeros(records, np.int64)
    if column:
        lengths = column.lengths * (column.kinds == KIND_CODES[kind]) if kind else column.lengths
        is_list = column.feature.is_list
        counts[column.rows] = np.diff(offsets_of(lengths)[offsets_of(column.steps)]) if is_list else lengths
    return counts


def owners(counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """The row of each value, given each row's number of values."""
    return np.repeat(np.arange(len(counts)), counts)


def rows_by_values(rows: Rows, columns: Sequence[NDArray[Any]]) -> Iterator[tuple[list[int], Rows]]:
    """Each distinct combination of the columns' integers, with the rows that have it. `rows` ascend, and may repeat."""
    if not len(rows):
        return
    table = np.stack(columns)
    varying = table[(table != table[:, :1]).any(axis=1)]
    order = np.lexsort(varying) if len(varying) else np.arange(len(rows))
    varying, rows = varying[:, order], rows[order]
    is_first = np.append(True, (varying[:, 1:] != varying[:, :-1]).any(axis=0))
    is_kept = is_first | np.append(True, rows[1:] != rows[:-1])
    rows, starts = rows[is_kept], np.flatnonzero(is_first[is_kept]).tolist()
    for values, start, end in zip(table[:, order[is_first]].T.tolist(), starts, [*starts[1:], None], strict=True):
        yield values, rows[start:end]
