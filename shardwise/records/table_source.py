"""The source of tables: each row becomes an Example, or if a column has lists of lists, a SequenceExample.

A reader turns a file of one format into Arrow columns. All that follows is the same for every format.
"""

from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import closing
from typing import IO, NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise import storage
from shardwise.config import Limits
from shardwise.errors import ShardwiseError
from shardwise.inputs import Shard
from shardwise.inputs.table_file import TableFile, TableFormat
from shardwise.records.chunks import Chunk
from shardwise.records.columns import KIND_CODES, FeatureId, SourceValues, offsets_of
from shardwise.records.containers import unlike_manifest
from shardwise.records.faults import Fault, Faults, Incidents
from shardwise.records.frames import FRAME, FRAMING_SIZE, FramedRecords
from shardwise.records.parquet import read_parquet
from shardwise.records.shard_file import Checkpoint, ShardFile
from shardwise.records.table_columns import NamedArray, TableFeature, TableRows, features_of
from shardwise.records.table_rules import Loss, TableRules
from shardwise.records.tally import Location
from shardwise.scanner.rewriting import Splicer, frame

_EMPTY_ITEM = b"\n\0"
_ROUNDINGS = {Loss.ROUNDED, Loss.OVERFLOW, Loss.NOT_INT64, Loss.NANOSECONDS, Loss.NULLS}


class _Reader(NamedTuple):
    """`read` takes a shard, its open file and a chunk's size. It raises OSError or ArrowException on a bad file."""

    name: str
    read: Callable[[Shard, IO[bytes], int], Iterator[TableRows]]


_READERS: Mapping[TableFormat, _Reader] = {"parquet": _Reader("Parquet", read_parquet)}


def read_table(shard: Shard, table: TableFile, limits: Limits, chunk_size: int) -> Generator[Chunk, None, None]:
    """Raises ShardwiseError for a value that an Example cannot hold exactly, unless the rules allow that."""
    count = offset = reported = 0
    faults: Faults = {}
    reader, rules = _READERS[table.format], TableRules(table.rules)
    try:
        with closing(storage.at(shard.path).open(shard.path)) as opened:
            for rows in reader.read(shard, opened, chunk_size):
                features = _features(rows, table, rules)
                is_first, first, count = not count, count, count + rows.size
                if rules.has_losses:  # The rest is read too, since the advice must suit all of a column's values.
                    continue
                records = _as_records(features, rows, limits, first, offset)
                offset += len(records.window)
                done = int(shard.size * rows.progress)
                sources = _sources(features)
                yield Chunk(shard, "none", *records, {}, done - reported, is_first, None, source_values=sources)
                reported = done
        rules.check("compared" if table.is_compared else "written")
        if shard.manifest_entry:
            faults = unlike_manifest(shard, count, _checksum(shard))
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        reason = getattr(error, "strerror", None) or f"it is not sound {reader.name} after row {count:,} ({error})"
        faults = {Fault.UNREADABLE: Incidents.at(Location(shard.path, count, offset), reason)}
    nothing = FramedRecords(np.empty(0, np.uint8), offset, np.empty(0, FRAME))
    yield Chunk(shard, "none", *nothing, faults, shard.size - reported, not count, count)


def _checksum(shard: Shard) -> int:
    """A table's own checksums are optional, so a changed value may show only here."""
    with closing(ShardFile(shard, Checkpoint(0, 0))) as file:
        while file.read(1 << 20):
            pass
        return file.crc32c


def _features(rows: TableRows, table: TableFile, rules: TableRules) -> list[TableFeature]:
    names = {column.name for column in rows.columns}
    partition = [NamedArray(name, pa.repeat(value, rows.size)) for name, value in table.partition if name not in names]
    features: dict[FeatureId, TableFeature] = {}
    for column in [*rows.columns, *partition]:
        for each in features_of(column, rules):
            if features.setdefault(each.feature, each) is not each:
                raise ShardwiseError(f"Two columns would both become the feature {each.feature}. Rename one of them.")
    if not table.is_compared:
        return list(features.values())
    return [part for each in features.values() for part in _to_compare(each, rules)]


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
    count, splicer = rows.size, Splicer(rows.size, False, rows.are_lists)
    for feature, kind, places, steps, lengths, values, _ in features:
        *_, byte_offsets, data = pa.concat_arrays([values]).buffers()  # From its first value on.
        ends = np.frombuffer(byte_offsets, np.int64) if kind == "bytes" else np.empty(0, np.int64)
        raw = np.frombuffer(data or b"", np.uint8)
        splicer.put(feature.wire_name, feature.is_list, KIND_CODES[kind], places, steps, lengths, raw, ends)
    items = np.zeros(count, np.int64)  # A ranking list starts with as many empty items as it is to have.
    for each in features if rows.are_lists else ():
        items[each.rows] = np.maximum(items[each.rows], each.steps * each.feature.is_list)
    blank = b"".join(frame(_EMPTY_ITEM * size) for size in items.tolist()) if items.any() else frame(b"") * count
    empty = _frames(FRAMING_SIZE + len(_EMPTY_ITEM) * items, 0, 0).view(np.uint8)
    data, sizes = splicer.splice(blank, 0, empty, np.ones(count, np.uint8), limits.nesting)
    return FramedRecords(np.frombuffer(data, np.uint8), offset, _frames(np.frombuffer(sizes, np.int64), first, offset))


def _frames(sizes: NDArray[np.int64], first: int, offset: int) -> NDArray[np.void]:
    frames = np.empty(len(sizes), FRAME)
    frames["index"], frames["offset"] = first + np.arange(len(sizes)), offset + offsets_of(sizes)[:-1]
    frames["length"] = sizes - FRAMING_SIZE
    return frames
