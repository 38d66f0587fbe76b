"""A first read of one CSV or JSON lines file, for what its columns hold and which of its rows are bad."""

import csv
import itertools
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from shardwise.cores import available_cores
from shardwise.inputs import Shard
from shardwise.inputs.table_file import CsvDialect, FieldPath, TextLayout
from shardwise.records.cells import CellCounts, count_true, settle_decimal_mark
from shardwise.records.csv_file import CsvRows, MixedLineEnds, read_header, unnamed_column
from shardwise.records.json_lines import MAX_FIELDS, JsonRows, too_many_fields
from shardwise.records.text_file import UnreadableTable

_BATCH_SIZE = 16 << 20
_MAX_READERS = 4  # Each holds some 100 MB.


@dataclass
class Survey:
    """The layout has no columns yet, since their kinds depend on the other files."""

    layout: TextLayout
    columns: dict[FieldPath, CellCounts] = field(default_factory=dict)  # Of a CSV, in their order.
    empty_rows: int = 0
    has_line_breaks: bool = False  # In the cells of a TSV.


def survey_all(shards: Sequence[Shard]) -> list[Survey]:
    pool = ThreadPoolExecutor(min(available_cores(), _MAX_READERS), thread_name_prefix="survey")
    try:
        return list(pool.map(survey, shards))
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def survey(shard: Shard) -> Survey:
    """A file that cannot be read has that as its layout's problem."""
    try:
        found = _survey_csv(shard) if shard.table and shard.table.format == "csv" else _survey_json(shard)
        if found.layout.bad_rows.total and not found.layout.rows:
            raise UnreadableTable(f"none of its rows is sound: {found.layout.bad_rows.detail}")
        return found
    except (OSError, pa.ArrowException) as error:
        return Survey(TextLayout(problem=getattr(error, "strerror", None) or str(error)))


def locate(shard: Shard, found: Survey, records: Collection[int]) -> dict[int, tuple[int, int, int]]:
    """The index, byte and line of each of these records, for which the file is read again up to the last of them."""
    is_csv = shard.table and shard.table.format == "csv"
    rows = CsvRows(shard, found.layout.dialect, len(found.columns)) if is_csv else JsonRows(shard)
    with suppress(OSError, pa.ArrowException, csv.Error):  # The next read reports a failure.
        places = enumerate(itertools.islice(rows.places(), max(records) + 1))
        return {record: (record, *place) for record, place in places if record in records}
    return {}


def _survey_csv(shard: Shard) -> Survey:
    """Where the header's dialect gives bad rows, another is taken if it gives fewer."""
    dialect, names = read_header(shard)
    if not names:
        return Survey(TextLayout())
    unified = dialect._replace(has_mixed_line_ends=True)
    try:
        found = _count_cells(shard, dialect, names)
    except MixedLineEnds:
        found = _count_cells(shard, unified, names)
    if found.layout.bad_rows.total and not found.layout.dialect.has_mixed_line_ends:
        found = min(found, _count_cells(shard, unified, names), key=_bad_rows)
    # Much TSV has no quoting. Two stray quotes then make one cell of all the lines between them, with no bad row.
    if dialect.delimiter == "\t" and (found.layout.bad_rows.total or found.has_line_breaks):
        with suppress(MixedLineEnds):
            unquoted = _count_cells(shard, found.layout.dialect._replace(has_quoting=False), names)
            found = min(found, unquoted, key=lambda each: (_bad_rows(each), -each.layout.rows))
    return found


def _bad_rows(found: Survey) -> int:
    return found.layout.bad_rows.total


def _count_cells(shard: Shard, dialect: CsvDialect, names: Sequence[str]) -> Survey:
    rows, count, has_line_breaks = CsvRows(shard, dialect, len(names)), 0, False
    columns = [CellCounts(has_semicolons=dialect.delimiter == ";") for _ in names]
    for batch in rows.batches(_BATCH_SIZE):
        if dialect.delimiter == "\t" and not has_line_breaks:
            has_line_breaks = any(count_true(pc.match_substring(cells, "\n")) for cells in batch.columns)
        records = np.arange(count, count := count + len(batch))
        for column, cells in zip(columns, batch.columns, strict=True):
            column.add(cells, records)
    paths: list[FieldPath] = []
    for place, (name, column) in enumerate(zip(names, columns, strict=True)):
        if not name and not place:  # pandas and R leave their index unnamed.
            name = next((each for each in ("index", "level_0") if each not in names), "")
        if not name and column.forms:
            raise unnamed_column(place + 1)
        paths.append((name or f" {place}",))  # No name starts with a space, and the column gives no feature.
    dialect = dialect._replace(has_decimal_comma=settle_decimal_mark(columns))
    layout = TextLayout(rows=count, bad_rows=rows.bad_rows, dialect=dialect)
    return Survey(layout, dict(zip(paths, columns, strict=True)), rows.empty_rows, has_line_breaks)


def _survey_json(shard: Shard) -> Survey:
    rows, count = JsonRows(shard), 0
    columns: dict[FieldPath, CellCounts] = defaultdict(CellCounts)
    for block in rows.blocks(_BATCH_SIZE // 4):
        fields = block.fields()
        for part in block.values(fields, _BATCH_SIZE):
            for path, cells, records in _cells(part, (), np.arange(count, count := count + len(part))):
                if fields[path] == "VARCHAR":
                    columns[path].add_strings(cells, records)
                else:
                    columns[path].add_json(cells, records)
        if len(columns) > MAX_FIELDS:
            raise too_many_fields()
    return Survey(TextLayout(rows=count, bad_rows=rows.bad_rows), dict(columns))


def _cells(
    array: pa.Array, path: FieldPath, records: NDArray[np.int64]
) -> Iterator[tuple[FieldPath, pa.Array, NDArray[np.int64]]]:
    if pa.types.is_struct(array.type):
        for key, child in zip(array.type, array.flatten(), strict=True):
            if child.null_count < len(child):
                yield from _cells(child, (*path, key.name), records)
    elif pa.types.is_nested(array.type):
        sizes = pc.list_value_length(array).fill_null(0).to_numpy()
        yield from _cells(array.flatten(), (*path, None), np.repeat(records, sizes))
    else:
        yield path, array, records
