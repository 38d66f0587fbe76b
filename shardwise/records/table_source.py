"""The source of tables: each row becomes an Example, or if a column has lists of lists, a SequenceExample.

A reader turns a file of one format into Arrow columns. All that follows is the same for every format.
"""

import errno
import sys
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise.config import Config, Limits
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing, Shard
from shardwise.inputs.table_file import TableFile, TableFormat
from shardwise.records.chunks import Chunk
from shardwise.records.columns import KIND_CODES, FeatureId, Kind, SourceValues, offsets_of
from shardwise.records.containers import unlike_manifest
from shardwise.records.faults import Fault, Faults, Incidents
from shardwise.records.frames import FRAME, FRAMING_SIZE, FramedRecords
from shardwise.records.parquet import read_parquet
from shardwise.records.shard_file import Checkpoint, ShardFile
from shardwise.records.table_columns import TableFeature, features_of
from shardwise.records.table_rows import NamedArray, TableRows
from shardwise.records.table_rules import Loss, TableRules
from shardwise.records.table_schema import with_schema
from shardwise.records.tally import Location, Tally
from shardwise.records.text_tables import read_csv, read_json_lines
from shardwise.scanner.rewriting import Splicer, frame
from shardwise.scanner.table_encoder import TableEncoder

_EMPTY_ITEM = b"\n\0"
_ROUNDINGS = {Loss.ROUNDED, Loss.OVERFLOW, Loss.NOT_INT64, Loss.NANOSECONDS, Loss.NULLS}


class _Reader(NamedTuple):
    """`read` takes a shard and a chunk's size. It raises OSError or ArrowException on a bad file."""

    name: str
    read: Callable[[Shard, int], Iterator[TableRows]]


_READERS: Mapping[TableFormat, _Reader] = {
    "parquet": _Reader("Parquet", read_parquet),
    "csv": _Reader("CSV", read_csv),
    "jsonl": _Reader("JSON lines", read_json_lines),
}


def read_table(shard: Shard, table: TableFile, limits: Limits, chunk_size: int) -> Generator[Chunk, None, None]:
    """Raises ShardwiseError for a value that an Example cannot hold, if it is to be written and no rule allows that."""
    if not table.use:  # As `find_shards` alone leaves it.
        [shard] = with_schema(Listing((shard,)), Config(), "written", {}, {}).shards
        table = shard.table or table
    count = offset = reported = 0
    faults = _bad_rows(shard, table)
    reader, rules = _READERS[table.format], _rules(shard, table)
    try:
        for rows in reader.read(shard, chunk_size):
            features = _features_to_read(rows, table, rules) if table.use == "read" else _features(rows, table, rules)
            is_first, first, count = not count, count, count + rows.size
            if rules.has_losses:  # The rest is read too, since the advice must suit all of a column's values.
                continue
            records = _as_records(features, rows, limits, first, offset)
            offset += len(records.window)
            done = int(shard.size * rows.progress)
            sources = _sources(features)
            yield Chunk(shard, "none", *records, faults, done - reported, is_first, None, source_values=sources)
            faults, reported = {}, done
        rules.check(table.use or "written")
        if table.layout and count != table.layout.rows:
            raise OSError(errno.EIO, f"one read gave {table.layout.rows:,} rows, and the next {count:,}")
        if shard.manifest_entry:
            faults = {**faults, **unlike_manifest(shard, count, _checksum(shard))}
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        reason = getattr(error, "strerror", None) or f"it is not sound {reader.name} after row {count:,} ({error})"
        faults = {**faults, Fault.UNREADABLE: Incidents.at(Location(shard.path, count, offset), reason)}
    nothing = FramedRecords(np.empty(0, np.uint8), offset, np.empty(0, FRAME))
    yield Chunk(shard, "none", *nothing, faults, shard.size - reported, not count, count)


def _bad_rows(shard: Shard, table: TableFile) -> Faults:
    """They go with the first chunk, so that even a reader who stops there hears of them."""
    if not table.layout or not (bad := table.layout.bad_rows).total:
        return {}
    places = tuple(Location(shard.path, *place) for place in bad.first)
    return {Fault.BAD_ROW: Incidents(Tally(bad.total, places), detail=bad.detail)}


def _rules(shard: Shard, table: TableFile) -> TableRules:
    written = shard.manifest_entry.columns if shard.manifest_entry else ()
    floats = (FeatureId(each.feature, is_list) for each in written if each.kind == "float" for is_list in (False, True))
    kinds: dict[FeatureId, Kind] = dict.fromkeys(floats, "float")
    return TableRules(table.rules, kinds | {FeatureId(*feature): kind for feature, kind in table.kinds})


def _checksum(shard: Shard) -> int:
    """A table's own checksums are optional, so a changed value may show only here."""
    with closing(ShardFile(shard, Checkpoint(0, 0))) as file:
        while file.read(1 << 20):
            pass
        return file.crc32c


def _features(rows: TableRows, table: TableFile, rules: TableRules) -> list[TableFeature]:
    names = {column.name for column in rows.columns}
    partition = [NamedArray(name, pa.repeat(value, rows.size)) for name, value in table.partition if name not in names]
    features: dict[tuple[FeatureId, bool], TableFeature] = {}
    for column in [*rows.columns, *partition]:
        for each in features_of(column, rules):
            if features.setdefault((each.feature, column.is_remainder), each) is not each:
                raise ShardwiseError(f"Two columns would both become the feature {each.feature}. Rename one of them.")
    if table.use != "compared":
        return list(features.values())
    return [part for each in features.values() for part in _to_compare(each, rules)]


def _features_to_read(rows: TableRows, table: TableFile, rules: TableRules) -> list[TableFeature]:
    """Nothing is written, so nothing is refused: each value is the nearest that a record can hold, with a warning."""
    features = _features(rows, table, rules)
    columns = [rules[each.feature] for each in features]
    too_large = [column for column in columns if column.losses & {Loss.OVERFLOW, Loss.NOT_INT64}]
    for column in too_large:
        column.rule = column.rule.model_copy(update={"cast": "bytes"})
    if too_large:
        features = _features(rows, table, rules)
    for sentence in rules.allow_losses():
        _warn_once(sentence)
    return features


@cache
def _warn_once(sentence: str) -> None:
    print(f"warning: {sentence}", file=sys.stderr)


def _to_compare(each: TableFeature, rules: TableRules) -> Iterator[TableFeature]:
    """A comparison needs no leave to lose anything: where a record cannot hold a row's values, it holds their text."""
    column, source = rules[each.feature], each.source
    is_exact = bool(column.losses & _ROUNDINGS) or column.rule.drop
    column.losses -= _ROUNDINGS
    if source is None or not is_exact:
        yield each
        return
    changed = source.rows[source.is_changed]
    is_kept = ~np.isin(each.rows, changed)
    cells = np.repeat(is_kept, each.steps)
    values = each.values.filter(pa.array(np.repeat(cells, np.maximum(each.lengths, 0))))
    yield TableFeature(each.feature, each.kind, each.rows[is_kept], each.steps[is_kept], each.lengths[cells], values)
    ones, texts = np.ones_like(changed), source.changed_texts()
    if each.feature.is_list:  # The text joins the steps, so their lengths go with it.
        steps = np.split(each.lengths[~cells], offsets_of(each.steps[~is_kept])[1:-1])
        texts = [text + lengths.tobytes() for text, lengths in zip(texts, steps, strict=False)]
    yield TableFeature(each.feature, "bytes", changed, ones, ones, pa.array(texts, pa.large_binary()))


def _sources(features: list[TableFeature]) -> dict[FeatureId, SourceValues]:
    return {each.feature: each.source for each in features if each.source}


def _as_records(
    features: list[TableFeature], rows: TableRows, limits: Limits, first: int, offset: int
) -> FramedRecords:
    writer = Splicer(rows.size, False, True) if rows.are_lists else TableEncoder(rows.size)
    for feature, kind, places, steps, lengths, values, _ in features:
        *_, byte_offsets, data = pa.concat_arrays([values]).buffers()  # From its first value on.
        ends = np.frombuffer(byte_offsets, np.int64) if kind == "bytes" else np.empty(0, np.int64)
        raw = np.frombuffer(data or b"", np.uint8)
        writer.put(feature.wire_name, feature.is_list, KIND_CODES[kind], places, steps, lengths, raw, ends)
    data, sizes = _as_lists(writer, features, rows.size, limits) if isinstance(writer, Splicer) else writer.encode()
    return FramedRecords(np.frombuffer(data, np.uint8), offset, _frames(np.frombuffer(sizes, np.int64), first, offset))


def _as_lists(splicer: Splicer, features: list[TableFeature], count: int, limits: Limits) -> tuple[bytes, bytes]:
    """A ranking list starts with as many empty items as it is to have."""
    items = np.zeros(count, np.int64)
    for each in features:
        items[each.rows] = np.maximum(items[each.rows], each.steps * each.feature.is_list)
    blank = b"".join(frame(_EMPTY_ITEM * size) for size in items.tolist())
    empty = _frames(FRAMING_SIZE + len(_EMPTY_ITEM) * items, 0, 0).view(np.uint8)
    return splicer.splice(blank, 0, empty, np.ones(count, np.uint8), limits.nesting)


def _frames(sizes: NDArray[np.int64], first: int, offset: int) -> NDArray[np.void]:
    frames = np.empty(len(sizes), FRAME)
    frames["index"], frames["offset"] = first + np.arange(len(sizes)), offset + offsets_of(sizes)[:-1]
    frames["length"] = sizes - FRAMING_SIZE
    return frames
