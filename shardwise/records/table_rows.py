"""What the reader of a table's format gives: its rows as Arrow columns, a few megabytes at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import pyarrow as pa


class NamedArray(NamedTuple):
    """Some rows of one of a table's columns."""

    name: str
    array: pa.Array
    nulls_have_keys: bool = False  # Whether a null stands for a key with no kind, and not for no key.
    nanoseconds: pa.Array | None = None  # Times that need more than 64 bits, read again in a unit that wraps around.
    is_remainder: bool = False  # Whether it has the cells that the column before it, of the same name, could not hold.


class TableRows(NamedTuple):
    """Consecutive rows of a table, as a reader gives them."""

    size: int
    columns: list[NamedArray]
    progress: float  # The share of the file that has been read.
    are_lists: bool = False  # Whether they were ranking lists, and are to be again.


def resized(batches: Iterable[pa.RecordBatch], size: int) -> Iterator[pa.RecordBatch]:
    """The same rows, in batches that make about `size` bytes of records."""
    waiting: list[pa.RecordBatch] = []
    load = 0
    for batch in batches:
        weight = batch.get_total_buffer_size() + 16 * batch.num_columns * len(batch)
        if waiting and load + weight > size:
            yield _joined(waiting)
            waiting, load = [], 0
        if weight > size:
            rows = len(batch) * size // weight + 1
            yield from (batch.slice(start, rows) for start in range(0, len(batch), rows))
        else:
            waiting.append(batch)
            load += weight
    if waiting:
        yield _joined(waiting)


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    return batches[0] if len(batches) == 1 else pa.Table.from_batches(batches).combine_chunks().to_batches()[0]
