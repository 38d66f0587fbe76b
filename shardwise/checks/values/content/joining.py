"""Labels many small columns as one, since wide data has thousands and each would cost a hundred calls of NumPy."""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from shardwise.records.columns import Column, offsets_of
from shardwise.state.rules import Rows, RuleKey

MAX_BYTES = 1 << 17  # Of a column that is worth copying.


def joined(columns: Sequence[Column], records: int) -> Column:
    """Under the first one's name, with each column's bytes values in `records` rows of its own."""
    if len(columns) == 1:
        return columns[0]

    def each(field: str) -> Any:
        return np.concatenate([getattr(column, field) for column in columns])

    rows = each("rows") + np.repeat(np.arange(len(columns)) * records, [len(column.rows) for column in columns])
    sizes = np.concatenate([column.data_offsets[1:] - column.data_offsets[:-1] for column in columns])
    cells = {field: each(field) for field in ("steps", "kinds", "lengths", "ints", "floats", "data")}
    return Column(columns[0].feature, rows, data_offsets=offsets_of(sizes), **cells)


def separated(key: RuleKey, rows: Rows, columns: Sequence[Column], records: int) -> Iterator[tuple[RuleKey, Rows]]:
    """What a label of the joined column says of each of those."""
    if len(columns) == 1:
        yield key, rows
        return
    owners, own_rows = np.divmod(rows, records)
    starts = np.flatnonzero(np.diff(owners, prepend=-1))
    for owner, (start, end) in zip(owners[starts].tolist(), pairwise([*starts.tolist(), len(rows)]), strict=True):
        yield RuleKey(key.code, (columns[owner].feature,), key.label), own_rows[start:end]
