"""How many of a Parquet file's rows to read at a time. A small file can hold gigabytes, and in any of its rows."""

import itertools
from collections.abc import Iterator
from typing import IO, Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from shardwise.records.table_rows import resized

BUFFER_SIZE = 1 << 20
DELTA_ENCODINGS = {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"}  # pyarrow cannot read these as a dictionary.

_MAX_ROWS = 20_000
_WORST_CASE_CHUNKS = 4  # What a batch may come to if every value in it is the longest of its column.
_STEP_SIZE = 8 << 10  # Of each column, on average. Smaller steps would cost more than their decoding.
_FEW_ROWS = 8


def read_group(
    opened: IO[bytes], file: pq.ParquetFile, number: int, places: list[int], owners: list[int], chunk_size: int
) -> Iterator[pa.RecordBatch]:
    """A row group's columns at these places. `owners` has the place of each of Parquet's own columns."""
    group = file.metadata.row_group(number)
    columns, count = list(map(group.column, range(group.num_columns))), max(group.num_rows, 1)
    size = max(group.total_byte_size, 8 * sum(column.num_values for column in columns))
    # A record repeats every name, which a column does not.
    rows = min(chunk_size // (size // count + 24 * len(columns) + 1) + 1, _MAX_ROWS)
    step = _STEP_SIZE * len(columns) // (size // count + 1) + 1
    columns = list(itertools.compress(columns, map(set(places).__contains__, owners)))
    # Large rows may lie together, where no average shows them. So such a group is read in small steps.
    may_be_uneven = any(_size_if_variable(column, count) > _WORST_CASE_CHUNKS * chunk_size for column in columns)
    strings = [column for column in columns if column.physical_type == "BYTE_ARRAY"]
    paths = [column.path_in_schema for column in strings if DELTA_ENCODINGS.isdisjoint(column.encodings)]
    if len(paths) < len(strings):
        rows = min(rows, _FEW_ROWS)
    if paths and not (may_be_uneven and step <= _FEW_ROWS):
        # The stated size is that of the encoding, in which a value that repeats takes up next to nothing.
        coded = pq.ParquetFile(opened, metadata=file.metadata, read_dictionary=paths, buffer_size=BUFFER_SIZE)
        longest = _first_dictionaries(read_columns(coded, number, min(rows, step), places), len(paths))
        worst = sum(most * columns[place].num_values for place, most in longest.items())
        rows = min(rows, _WORST_CASE_CHUNKS * chunk_size // (worst // count + 1) + 1)
    if not may_be_uneven or rows <= step:
        return read_columns(file, number, rows, places)
    steps = read_columns(file, number, step, places)
    can_be_joined = not any(kind in str(file.schema_arrow.types) for kind in ("dictionary<", "Dictionary", "Extension"))
    return resized(steps, chunk_size) if can_be_joined else steps


def _size_if_variable(column: Any, rows: int) -> int:
    is_variable = column.physical_type == "BYTE_ARRAY" or column.num_values > rows
    return max(column.total_uncompressed_size, 8 * column.num_values) if is_variable else 0


def read_columns(file: pq.ParquetFile, group: int, rows: int, places: list[int]) -> Iterator[pa.RecordBatch]:
    """The columns at these places. A name also selects the fields whose path it is, so those are sorted out."""
    names = file.schema_arrow.names
    wanted = None if len(places) == len(names) else [names[place] for place in places]
    for batch in filter(len, file.iter_batches(rows, [group], wanted, use_threads=False)):
        yield pa.RecordBatch.from_arrays([batch.column(name) for name in wanted], wanted) if wanted else batch


def _first_dictionaries(batches: Iterator[pa.RecordBatch], wanted: int) -> dict[int, int]:
    """The longest value of each column of text or bytes, by its place. A dictionary comes whole with its first use."""
    longest: dict[int, int] = {}
    for batch in batches:
        sizes = (size for array in batch.columns for size in _longest_values(array))
        longest |= {place: size for place, size in enumerate(sizes) if size is not None}
        if len(longest) >= wanted:
            break
    return longest


def _longest_values(array: pa.Array) -> Iterator[int | None]:
    """For each of Parquet's columns in the array, the size of the longest value in its dictionary, if it has one."""
    if isinstance(array, pa.ExtensionArray):
        yield from _longest_values(array.storage)
    elif pa.types.is_struct(array.type):
        for child in array.flatten():
            yield from _longest_values(child)
    elif pa.types.is_nested(array.type):
        yield from _longest_values(array.values)
    elif pa.types.is_dictionary(array.type):
        yield pc.max(pc.binary_length(array.dictionary)).as_py()
    else:
        yield None
