"""The sinks of `convert`, without Beam, held to pyarrow, DuckDB and the json module."""

import errno
import io
import json
import random
import resource
import tempfile
import tracemalloc
from contextlib import contextmanager

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shardwise import storage
from shardwise.config import Limits
from shardwise.records.arrow_columns import SparseColumn
from shardwise.records.decoder import DecodedRecords
from shardwise.rewriting import json_sink, parquet_sink
from shardwise.rewriting.array_record_sink import ArrayRecordSink
from shardwise.rewriting.block import Block
from shardwise.rewriting.drafts import Draft, write_draft
from shardwise.rewriting.json_sink import JsonLinesSink
from shardwise.rewriting.parquet_sink import ParquetSink
from shardwise.rewriting.tables import table_columns
from shardwise.scanner.rewriting import frame
from shardwise.state.profile import Profile
from tests.support.records import NO_KIND, empty, example

VALUES = {
    "int": lambda rng: rng.randrange(-(2**63), 2**63),
    "float": lambda rng: rng.choice([0.5, -2.0, 1024.0]),
    "text": lambda rng: rng.choice(["", 'a"\\\n', "grün"]),
    "ints": lambda rng: [rng.randrange(9) for _ in range(rng.randrange(3))],
    "texts": lambda rng: ["x", "null"] * rng.randrange(2),
    "steps": lambda rng: [rng.choice([[1, 2], [], None]) for _ in range(rng.randrange(3))],
}


def random_rows(seed):
    rng = random.Random(seed)
    rates = {f"{kind}{at}": (kind, rate) for kind in VALUES for at, rate in enumerate([0.02, 0.5, 1])}
    rows = [
        {name: VALUES[kind](rng) if rng.random() < rate else None for name, (kind, rate) in rates.items()}
        for _ in range(100)
    ]
    typical = {"int": 1, "float": 0.5, "text": "a", "ints": [1, 2], "texts": ["a", "b"], "steps": [[1]]}
    return [*rows, {name: typical[kind] for name, (kind, _) in rates.items()}]


def as_example(row):
    def cell(name, value):
        return NO_KIND if value is None else empty("bytes" if "texts" in name else "int64") if value == [] else value

    features = {name: cell(name, value) for name, value in row.items() if value is not None or name.endswith("1")}
    steps = {name: features.pop(name) for name in list(features) if "steps" in name}
    return example(
        features, {name: [cell(name, step) for step in row[name]] for name in steps if row[name] is not None}
    )


def part(payloads):
    frames = list(map(frame, payloads))
    return Block("all", 0, 0, b"".join(frames), np.array(list(map(len, frames)))).records


def columns_of(records):
    return table_columns(Profile.of_records(DecodedRecords(records, Limits()), ()))


def written(sink_type, setting, payloads):
    file, parts = io.BytesIO(), [part(payloads[at : at + 7]) for at in range(0, len(payloads), 7)]
    assert sink_type(columns_of(part(payloads)), Limits(), setting).write(parts, Draft(file)) == len(payloads)
    return file.getvalue()


@pytest.mark.parametrize(("band", "group"), [(1, 1), (2000, 9000), (1 << 20, 1 << 20)])
def test_parquet_is_the_same_table_however_it_is_cut(tmp_path, monkeypatch, band, group):
    monkeypatch.setattr(parquet_sink, "BAND_SIZE", band)
    monkeypatch.setattr(parquet_sink, "ROW_GROUP_SIZE", group)
    rows = random_rows(band)
    (path := tmp_path / "t.parquet").write_bytes(written(ParquetSink, None, list(map(as_example, rows))))
    assert pq.read_table(path).to_pylist() == rows
    assert pq.read_metadata(path).num_rows == len(rows)
    relation = duckdb.read_parquet(str(path))
    assert [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()] == rows


@pytest.mark.parametrize("size", [50, 1 << 20])
def test_json_lines_are_what_the_json_module_writes(monkeypatch, size):
    monkeypatch.setattr(json_sink, "_WRITE_SIZE", size)
    monkeypatch.setattr(json_sink, "_GROUP_SIZE", size)
    rows = random_rows(size)
    names = sorted(rows[0], key=lambda name: ("steps" in name, name))
    lines = [json.dumps({name: row[name] for name in names}, ensure_ascii=False, separators=(",", ":")) for row in rows]
    assert written(JsonLinesSink, False, list(map(as_example, rows))).decode() == "\n".join([*lines, ""])


def test_any_range_of_a_sparse_column_is_dense():
    rows = random_rows(0)
    records = part(list(map(as_example, rows)))
    for column in columns_of(records):
        array = SparseColumn.of(DecodedRecords(records, Limits()), column).dense(37, 80)
        array.validate(full=True)
        assert (array.type, array.to_pylist()) == (column.type, [row[column.name] for row in rows[37:80]])


class Discarding(io.RawIOBase):
    arrow_peak = 0

    def write(self, data):
        self.arrow_peak = max(self.arrow_peak, pa.total_allocated_bytes())
        return len(data)


@pytest.mark.parametrize("sink_type", [ParquetSink, JsonLinesSink])
def test_nulls_take_no_memory(monkeypatch, sink_type):
    monkeypatch.setattr(parquet_sink, "BAND_SIZE", 1 << 20)
    records = part([example({f"f{at}": at}) for at in range(300)] * 100)
    sink, file, before = sink_type(columns_of(records), Limits(), None), Discarding(), pa.total_allocated_bytes()
    tracemalloc.start()
    try:
        sink.write([records], Draft(file))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak + file.arrow_peak - before < 300 * 30_000 * 8 / 3


@contextmanager
def files_of_at_most(size):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_a_local_output_needs_no_temporary_folder_and_is_named_when_full(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    records = part([example(blob=random.Random(0).randbytes(3 << 20))])
    for sink in ParquetSink(columns_of(records), Limits(), None), ArrayRecordSink(False, str(tmp_path)):

        def fill(draft, sink=sink):
            return sink.write([records], draft)

        assert write_draft("shard", str(tmp_path), fill).records == 1
        with pytest.raises(OSError, match="File too large") as raised, files_of_at_most(1 << 20):
            write_draft("shard", str(tmp_path), fill)
        assert raised.value.filename.startswith(str(tmp_path))


def test_a_full_temporary_folder_is_named_and_not_the_store():
    path = "memory://out/shard"
    files = storage.at(path)
    with pytest.raises(OSError, match="TMPDIR") as raised, files_of_at_most(1 << 20), files.create(path) as file:
        file.write(bytes(9 << 20))
    assert (raised.value.errno, raised.value.filename) == (errno.EFBIG, tempfile.gettempdir())
