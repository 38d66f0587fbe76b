"""Reads CSV and JSON lines as Arrow columns, of the kinds that their layout gives."""

import base64
import binascii
from collections.abc import Callable, Iterator, Mapping

import pyarrow as pa
import pyarrow.compute as pc

from shardwise.inputs import Shard
from shardwise.inputs.table_file import FieldPath, TextLayout, WrittenColumn
from shardwise.records.cells import parse
from shardwise.records.columns import FeatureId, Kind, offsets_of
from shardwise.records.csv_file import CsvRows
from shardwise.records.json_lines import JsonRows
from shardwise.records.table_rows import NamedArray, TableRows
from shardwise.records.text_file import UnreadableTable


def feature_at(path: FieldPath) -> FeatureId:
    return FeatureId("/".join(key for key in path if key is not None), path.count(None) > 1)


def read_csv(shard: Shard, chunk_size: int) -> Iterator[TableRows]:
    layout = _layout(shard)
    if not layout.columns:
        return
    rows = CsvRows(shard, layout.dialect, len(layout.columns))
    for batch in rows.batches(chunk_size):
        columns = [
            part
            for (path, kind), cells in zip(layout.columns, batch.columns, strict=True)
            if cells.null_count < len(cells)
            for part in _parsed(NamedArray(feature_at(path).name, cells), kind, layout.dialect.has_decimal_comma)
        ]
        yield TableRows(len(batch), columns, rows.progress)


def read_json_lines(shard: Shard, chunk_size: int) -> Iterator[TableRows]:
    layout = _layout(shard)
    written = {each.name: each for each in shard.manifest_entry.columns} if shard.manifest_entry else {}
    rows, kinds = JsonRows(shard, is_known_sound=not layout.bad_rows.total), dict(layout.columns)
    are_lists = any(each.is_of_items for each in written.values())
    keyed = {name: each for name, each in written.items() if each.nulls_have_keys}
    for block in rows.blocks(chunk_size // 2):
        for part in block.values(dict.fromkeys(kinds, "VARCHAR"), chunk_size):
            fields = {key.name: array for key, array in zip(part.type, part.flatten(), strict=True)}
            columns = [each for key, array in fields.items() for each in _field(key, array, kinds, written.get(key))]
            nulls = pa.nulls(len(part), pa.string())
            columns += [NamedArray(each.feature, nulls, True) for name, each in keyed.items() if name not in fields]
            yield TableRows(len(part), columns, rows.progress, are_lists)


def _layout(shard: Shard) -> TextLayout:
    layout = (shard.table and shard.table.layout) or TextLayout()
    if layout.problem:
        raise UnreadableTable(layout.problem)
    return layout


def _parsed(column: NamedArray, kind: Kind, has_decimal_comma: bool = False) -> Iterator[NamedArray]:
    """A cell that is not of a kind that the user gave stays text, for the audit to find or the rewrite to reject."""
    values, misfits = parse(column.array, kind, has_decimal_comma)
    yield column._replace(array=values)
    if misfits is not None:
        yield column._replace(array=misfits, is_remainder=True)


def _field(
    key: str, array: pa.Array, kinds: Mapping[FieldPath, Kind], written: WrittenColumn | None
) -> Iterator[NamedArray]:
    column = NamedArray(written.feature, array, written.nulls_have_keys) if written else NamedArray(key, array)
    if array.null_count == len(array) and not column.nulls_have_keys:
        return
    if (key,) in kinds and not written:
        yield from _parsed(column, kinds[key,])
        return

    def typed(path: FieldPath, cells: pa.Array) -> pa.Array:
        if written and written.is_base64:
            return _decoded(key, cells)
        values, misfits = parse(cells, kinds[path])
        return values if misfits is None else cells

    yield column._replace(array=_with_leaves(array, (key,), typed))


def _with_leaves(array: pa.Array, path: FieldPath, typed: Callable[[FieldPath, pa.Array], pa.Array]) -> pa.Array:
    if pa.types.is_struct(array.type):
        names = [key.name for key in array.type]
        children = (_with_leaves(child, (*path, key), typed) for key, child in zip(names, array.flatten(), strict=True))
        return pa.StructArray.from_arrays(list(children), names)
    if not pa.types.is_nested(array.type):
        return typed(path, array)
    offsets = offsets_of(pc.list_value_length(array).fill_null(0).to_numpy())
    is_null = pa.concat_arrays([array.is_null(), pa.array([False])]).to_numpy(zero_copy_only=False)
    values = _with_leaves(array.flatten(), (*path, None), typed)
    return pa.LargeListArray.from_arrays(pa.array(offsets, mask=is_null), values)


def _decoded(key: str, cells: pa.Array) -> pa.Array:
    try:
        blobs = [None if cell is None else base64.b64decode(cell, validate=True) for cell in cells.to_pylist()]
    except (binascii.Error, ValueError):
        raise UnreadableTable(f"its manifest says that {key} is base64, and a value is not") from None
    return pa.array(blobs, pa.large_binary())
