"""Parquet files as records, read back with protobuf."""

import datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shardwise import Config, ShardwiseError
from shardwise.pipelines import convert
from shardwise.records.source import read_chunks
from shardwise.summary.tables import find_records
from tests.support.records import example, write_shards
from tests.support.running import shardwise
from tests.support.tables import read


def write(folder, column):
    pq.write_table(pa.table({"x": column}), folder / "table.parquet", version="2.6")
    return folder


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pa.array([True, None, False]), [{"x": [1]}, {}, {"x": [0]}]),
        (pa.array([-3], pa.int8()), [{"x": [-3]}]),
        (pa.array([2**63 - 1], pa.uint64()), [{"x": [2**63 - 1]}]),
        (pa.array([0.5, None]), [{"x": [0.5]}, {}]),
        (pa.array([Decimal(12)]), [{"x": [12]}]),
        (pa.array([Decimal("1.25")]), [{"x": [1.25]}]),
        (pa.array(["a", "", None]).dictionary_encode(), [{"x": [b"a"]}, {"x": [b""]}, {}]),
        (pa.array([b"ab"], pa.binary(2)), [{"x": [b"ab"]}]),
        (pa.array([datetime.date(1970, 1, 3)]), [{"x": [2]}]),
        (pa.array([1500], pa.timestamp("ms", "Asia/Tokyo")), [{"x": [1_500_000]}]),
        (pa.array([2000], pa.timestamp("ns")), [{"x": [2]}]),
        (pa.array([2], pa.time32("ms")), [{"x": [2000]}]),
        (pa.array([2, None], pa.time64("us")), [{"x": [2]}, {}]),
        (pa.array([2], pa.duration("s")), [{"x": [2_000_000]}]),
        (pa.array([None], pa.decimal128(5, 2)), [{}]),
        (pa.array([[1, 2], [], None]), [{"x": [1, 2]}, {"x": []}, {}]),
        (pa.array([[1, 2], [3, 4]], pa.list_(pa.int32(), 2)), [{"x": [1, 2]}, {"x": [3, 4]}]),
        (pa.array([[["a"], []], None, []]), [{"*x": [[b"a"], []]}, {}, {"*x": []}]),
        (pa.array([{"a": 1, "b": {"c": "t"}}, None]), [{"x/a": [1], "x/b/c": [b"t"]}, {}]),
        (pa.array([[{"a": 1, "b": 2}, {"a": 3, "b": 4}]]), [{"x/a": [1, 3], "x/b": [2, 4]}]),
        (pa.array([[("k", 5)], None], pa.map_(pa.string(), pa.int64())), [{"x/key": [b"k"], "x/value": [5]}, {}]),
        (pa.nulls(1), [{}]),
    ],
    ids=lambda value: str(getattr(value, "type", "")),
)
@pytest.mark.parametrize("chunk_size", [1, 1 << 20])
def test_each_type_has_its_feature(tmp_path, column, expected, chunk_size):
    assert read(write(tmp_path, column), chunk_size=chunk_size) == expected


def test_a_file_without_an_extension_is_known_by_its_content(tmp_path):
    (write(tmp_path, [1]) / "table.parquet").rename(tmp_path / "000000_0")
    assert read(tmp_path) == [{"x": [1]}]


def test_a_cut_file_stops_the_run(tmp_path):
    (path := write(tmp_path, list(range(100))) / "table.parquet").write_bytes(path.read_bytes()[:-20])
    ran = shardwise("convert", path, "--to", "tfrecord", "--out", tmp_path / "out", "--skip-damaged")
    assert (ran.status, f"{path}: it is not sound Parquet" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("first", "value"),
    [
        (None, bytes(100_000)),
        ([], ["x" * 50_000] * 2),
        (None, {"id": 1, "texts": ["x" * 100_000]}),
        ([], [-1] * 10_000),
    ],
    ids=["bytes", "list", "struct", "integers"],
)
def test_a_small_file_of_repeated_values_streams(tmp_path, first, value):
    write(tmp_path, [first, *[value] * 200])
    [shard] = find_records(tmp_path, Config(), "written").shards
    chunks = [(len(chunk.frames), len(chunk.window)) for chunk in read_chunks(shard, Config().limits, 1 << 18)]
    assert (shard.size < 100_000, sum(rows for rows, _ in chunks)) == (True, 201)
    assert max(size for _, size in chunks) < 2 << 20


def test_rows_that_damage_hides_are_missed_aloud(tmp_path):
    path = write(tmp_path, list(range(37))) / "table.parquet"
    head, _, tail = path.read_bytes().rpartition(b"\x16\x4a\x19")  # The footer's count of rows.
    path.write_bytes(head + b"\x16\x4c\x19" + tail)
    with pytest.raises(ShardwiseError, match=r"after row 37 \(its footer counts 38 rows"):
        convert(path, tmp_path / "out", to="tfrecord")


def test_a_changed_value_is_caught_by_the_manifest(tmp_path):
    data = write_shards(tmp_path / "data", [example(x=0x1122334455667788)])
    convert(data, tmp_path / "table", Config(rewrite={"compression": "none"}), to="parquet")
    [path] = tmp_path.glob("table/*/*.parquet")
    path.write_bytes(path.read_bytes().replace(b"\x88\x77\x66", b"\x89\x77\x66"))
    with pytest.raises(ShardwiseError, match="another checksum"):
        convert(tmp_path / "table", tmp_path / "back", to="tfrecord")
