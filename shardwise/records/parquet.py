"""The Parquet source: each row becomes an Example, or if a column has lists of lists, a SequenceExample."""

from collections.abc import Generator, Iterator
from contextlib import closing
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from numpy.typing import NDArray

from shardwise import storage
from shardwise.config import Limits
from shardwise.config.rewriting import NormalizeSettings
from shardwise.errors import ShardwiseError
from shardwise.inputs import Shard
from shardwise.records.chunks import Chunk
from shardwise.records.columns import KIND_CODES, FeatureId, offsets_of
from shardwise.records.containers import unlike_manifest
from shardwise.records.faults import Fault, Faults, Incidents
from shardwise.records.frames import FRAME, FRAMING_SIZE, FramedRecords
from shardwise.records.refusals import Refusals
from shardwise.records.shard_file import Checkpoint, ShardFile
from shardwise.records.table_columns import features_of
from shardwise.records.tally import Location
from shardwise.scanner.rewriting import Splicer, frame

FEATURE_NAME = b"shardwise.feature"  # In a field's metadata, if its column could not take the feature's name.

_MAX_ROWS = 20_000
_WORST_CASE_CHUNKS = 4  # What a batch may come to if every value in it is the longest of its column.


def read_parquet(
    shard: Shard, rules: NormalizeSettings, limits: Limits, chunk_size: int
) -> Generator[Chunk, None, None]:
    """Raises ShardwiseError for a value that an Example cannot hold exactly, unless the rules allow that."""
    rows = offset = reported = 0
    faults: Faults = {}
    try:
        with closing(storage.at(shard.path).open(shard.path)) as opened:
            file = pq.ParquetFile(opened, buffer_size=1 << 20)
            for batch in _batches(opened, file, chunk_size):
                records = _as_records(batch, rules, limits, rows, offset)
                is_first, rows, offset = not rows, rows + len(batch), offset + len(records.window)
                done = shard.size * rows // max(file.metadata.num_rows, rows)
                yield Chunk(shard, "none", *records, {}, done - reported, is_first, None)
                reported = done
            if rows != file.metadata.num_rows:
                raise pa.ArrowInvalid(f"its footer counts {file.metadata.num_rows:,} rows")
        if shard.manifest_entry:
            faults = unlike_manifest(shard, rows, _checksum(shard))
    except (OSError, pa.ArrowException, UnicodeDecodeError) as error:
        reason = getattr(error, "strerror", None) or f"it is not sound Parquet after row {rows:,} ({error})"
        faults = {Fault.UNREADABLE: Incidents.at(Location(shard.path, rows, offset), reason)}
    nothing = FramedRecords(np.empty(0, np.uint8), offset, np.empty(0, FRAME))
    yield Chunk(shard, "none", *nothing, faults, shard.size - reported, not rows, rows)


def _checksum(shard: Shard) -> int:
    """Parquet's own checksums are optional, so a changed value may show only here."""
    with closing(ShardFile(shard, Checkpoint(0, 0))) as file:
        while file.read(1 << 20):
            pass
        return file.crc32c


def _batches(opened: IO[bytes], file: pq.ParquetFile, chunk_size: int) -> Iterator[pa.RecordBatch]:
    """A row group's stated size is that of its encoding, in which a value that repeats takes up next to nothing."""
    paths = [column.path for column in file.schema if column.physical_type == "BYTE_ARRAY"]
    for number in range(file.num_row_groups):
        group = file.metadata.row_group(number)
        columns, count = list(map(group.column, range(group.num_columns))), max(group.num_rows, 1)
        size = max(group.total_byte_size, 8 * sum(column.num_values for column in columns))
        # A record repeats every name, which a column does not.
        rows = min(chunk_size // (size // count + 24 * len(columns) + 1) + 1, _MAX_ROWS)
        if paths:
            coded = pq.ParquetFile(opened, metadata=file.metadata, read_dictionary=paths, buffer_size=1 << 20)
            longest = _first_dictionaries(coded.iter_batches(rows, [number], use_threads=False), len(paths))
            worst = sum(most * columns[place].num_values for place, most in longest.items())
            rows = min(rows, _WORST_CASE_CHUNKS * chunk_size // (worst // count + 1) + 1)
        yield from filter(len, file.iter_batches(rows, [number], use_threads=False))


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


def _as_records(
    batch: pa.RecordBatch, rules: NormalizeSettings, limits: Limits, first: int, offset: int
) -> FramedRecords:
    count, splicer = len(batch), Splicer(len(batch), False)
    written: set[FeatureId] = set()
    refusals = Refusals()
    for field, column in zip(batch.schema, batch.columns, strict=True):
        name = (field.metadata or {}).get(FEATURE_NAME, field.name.encode()).decode(errors="surrogateescape")
        for feature, kind, rows, steps, lengths, values in features_of(name, column, rules, refusals):
            if feature in written:
                raise ShardwiseError(f"Two columns would both become the feature {feature}. Rename one of them.")
            written.add(feature)
            *_, byte_offsets, data = (values := pa.concat_arrays([values])).buffers()  # From its first value on.
            ends = np.frombuffer(byte_offsets, np.int64) if kind == "bytes" else np.empty(0, np.int64)
            raw = np.frombuffer(data or b"", np.uint8)
            splicer.put(feature.wire_name, feature.is_list, KIND_CODES[kind], rows, steps, lengths, raw, ends)
    refusals.check()
    empty = _frames(np.full(count, FRAMING_SIZE), 0, 0).view(np.uint8)
    data, sizes = splicer.splice(frame(b"") * count, 0, empty, np.ones(count, np.uint8), limits.nesting)
    return FramedRecords(np.frombuffer(data, np.uint8), offset, _frames(np.frombuffer(sizes, np.int64), first, offset))


def _frames(sizes: NDArray[np.int64], first: int, offset: int) -> NDArray[np.void]:
    frames = np.empty(len(sizes), FRAME)
    frames["index"], frames["offset"] = first + np.arange(len(sizes)), offset + offsets_of(sizes)[:-1]
    frames["length"] = sizes - FRAMING_SIZE
    return frames
