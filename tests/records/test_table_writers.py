"""Parquet as pandas, DuckDB, Spark and Hive write it, held to values that are computed here."""

import datetime
import shutil
import uuid
from pathlib import Path

import duckdb
import fsspec
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shardwise import Config, ShardwiseError
from shardwise.pipelines import diff
from tests.support.media import image
from tests.support.records import example, write_shards
from tests.support.running import shardwise
from tests.support.tables import read

STORED = Path(__file__).parent / "tables"
EPOCH = datetime.datetime(1970, 1, 1)


def microseconds(*moment):
    return (datetime.datetime(*moment) - EPOCH) // datetime.timedelta(microseconds=1)


def put(path, **columns):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path)


def by_id(rows):
    return sorted(rows, key=lambda row: row["id"])


def test_what_pandas_writes(tmp_path):
    frame = pd.DataFrame(
        {
            "id": pd.array([2**60 + 1, 5, None], "Int64"),
            "kind": pd.Categorical(["a", "b", None]),
            "at": pd.to_datetime(["2026-03-01 09:00"] * 3).tz_localize("Asia/Tokyo"),
            "opens": [datetime.time(9, 30), None, datetime.time(0, 0, 0, 1)],
            "wait": pd.to_timedelta([1, 2, 3], "s"),
        }
    )
    frame.iloc[[2, 0, 1]].iloc[:2].to_parquet(tmp_path / "t.parquet", index=True)
    assert "__index_level_0__" in pq.read_schema(tmp_path / "t.parquet").names
    at = [microseconds(2026, 3, 1)]
    assert read(tmp_path) == [
        {"at": at, "opens": [1], "wait": [3_000_000]},
        {"id": [2**60 + 1], "kind": [b"a"], "at": at, "opens": [34_200_000_000], "wait": [1_000_000]},
    ]


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.Index([7], name="id"), {"id": [7]}),
        (pd.Index(["ann"]), {"index": [b"ann"]}),
        (pd.MultiIndex.from_tuples([(3, "ann")]), {"level_1": [b"ann"]}),
    ],
)
def test_an_index_that_holds_data_is_kept(tmp_path, index, expected):
    pd.DataFrame({"x": [1]}, index).to_parquet(tmp_path / "t.parquet")
    assert read(tmp_path) == [{"x": [1]} | expected]


def test_a_column_that_is_only_named_as_an_index_is_kept(tmp_path):
    put(tmp_path / "t.parquet", __index_level_0__=[4])
    assert read(tmp_path) == [{"__index_level_0__": [4]}]


@pytest.mark.parametrize("version", ["v1", "v2"])
@pytest.mark.parametrize("chunk_size", [50_000, 1 << 22])
def test_what_duckdb_writes(tmp_path, version, chunk_size):
    path = tmp_path / "a [*].parquet"
    duckdb.connect().execute(
        f"""COPY (SELECT i * 7919 AS id, 'name ' || i AS "s.name", (i / 4)::FLOAT AS x, i % 2 = 0 AS even,
            ['a' || i, 'b'] AS tags, MAP(['k' || i], [i]) AS m, TIME '12:00:01.5' AS opens,
            {{'name': 't' || i, 'key': '{uuid.UUID(int=5)}'::UUID, 'ok': true}} AS s,
            TIMESTAMPTZ '2026-03-01 09:00:00+09' AS at, DATE '9999-12-31' AS day, INTERVAL 3 DAY AS wait,
            CASE WHEN i % 3 > 0 THEN 'n' || i END AS note
            FROM range(5000) t(i)) TO '{tmp_path}/t' (FORMAT parquet, PARQUET_VERSION {version}, ROW_GROUP_SIZE 3000)"""
    )
    (tmp_path / "t").rename(path)
    same = {
        "opens": [43_201_500_000],
        "s/key": [uuid.UUID(int=5).bytes],
        "s/ok": [1],
        "at": [microseconds(2026, 3, 1)],
        "day": [(datetime.datetime(9999, 12, 31) - EPOCH).days],
        "wait": [3 * 86_400 * 10**6],
    }
    assert read(path, chunk_size=chunk_size) == [
        {"id": [i * 7919], "s.name": [b"name %d" % i], "x": [i / 4], "even": [1 - i % 2], "tags": [b"a%d" % i, b"b"]}
        | {"m/key": [b"k%d" % i], "m/value": [i], "s/name": [b"t%d" % i]}
        | ({"note": [b"n%d" % i]} if i % 3 else {})
        | same
        for i in range(5000)
    ]


def test_a_file_whose_only_column_has_a_new_encoding(tmp_path):
    query = "SELECT 'n' || i AS x FROM range(3000) t(i)"
    duckdb.connect().execute(f"COPY ({query}) TO '{tmp_path}/t.parquet' (PARQUET_VERSION v2)")
    assert read(tmp_path, chunk_size=10_000) == [{"x": [b"n%d" % i]} for i in range(3000)]


@pytest.mark.parametrize(("is_remote", "large_row"), [(False, 1 << 15), (True, 1 << 15), (False, 0)])
def test_version_2_as_spark_encodes_it(is_remote, large_row, monkeypatch):
    monkeypatch.setattr("shardwise.records.parquet._LARGE_ROW", large_row)
    path = STORED / "version-2.parquet"
    if is_remote:
        fsspec.filesystem("memory").pipe("/tables/v2/t.parquet", path.read_bytes())
    assert read("memory://tables/v2" if is_remote else path, chunk_size=9000) == [
        {"id": [i * 0x9E3779B97F4A7C15 % 2**64 - 2**63], "Name": [b"other %d" % i], "cents": [i]}
        | {"flag": [int(i % 3 == 0)], "wait": [i * 10**6]}
        | ({"name": [b"name %d" % i]} if i % 7 else {})
        for i in range(300)
    ]


@pytest.mark.slow
def test_pictures_in_a_table_are_shown(tmp_path):
    pixels = np.random.default_rng(0)
    put(tmp_path / "t.parquet", image=[{"bytes": image(pixels)} for _ in range(9)])
    assert shardwise("audit", tmp_path / "t.parquet", "--out", tmp_path / "out").status == 0
    assert "data:image/jpeg" in (tmp_path / "out/report.html").read_text()


def test_damage_that_duckdb_meets_stops_the_run(tmp_path):
    content = bytearray((STORED / "version-2.parquet").read_bytes())
    start = pq.read_metadata(STORED / "version-2.parquet").row_group(1).column(1).data_page_offset
    content[start : start + 40] = b"\xff" * 40
    (tmp_path / "t.parquet").write_bytes(content)
    ran = shardwise("convert", tmp_path / "t.parquet", "--to", "tfrecord", "--out", tmp_path / "out")
    assert (ran.status, "is not sound Parquet" in ran.err) == (2, True)


def test_an_encoding_that_neither_library_reads_is_named(tmp_path):
    ran = shardwise("convert", STORED / "split-integers.parquet", "--to", "tfrecord", "--out", tmp_path)
    assert (ran.status, "column count has the encoding BYTE_STREAM_SPLIT" in ran.err) == (2, True)


def test_a_type_that_is_newer_than_pyarrow():
    assert read(STORED / "float16.parquet") == [{"half": [0.5], "text": [b"a"]}, {"half": [-2]}]


@pytest.mark.skipif(not pa.__version__.startswith("10."), reason="A newer pyarrow reads it")
def test_a_column_that_neither_library_reads_exactly_is_named():
    with pytest.raises(ShardwiseError, match=r"The column at of .* cannot be read exactly"):
        read(STORED / "float16-and-nanoseconds.parquet")


def test_int96_holds_any_year(tmp_path):
    moments = [(9999, 12, 31), (1, 1, 1), (1969, 12, 31, 23, 59, 59, 999_999)]
    times = pa.array([datetime.datetime(*each) for each in moments])
    table = pa.table({"n": [1, 2, 3], "at": times, "all": pa.ListArray.from_arrays([0, 3, 3, 3], times)})
    pq.write_table(table, tmp_path / "t.parquet", flavor="spark")
    assert pq.read_metadata(tmp_path / "t.parquet").schema.column(1).physical_type == "INT96"
    expected = [microseconds(*each) for each in moments]
    assert read(tmp_path, chunk_size=1) == [
        {"n": [n + 1], "at": [expected[n]], "all": [] if n else expected} for n in range(3)
    ]


def test_the_nanoseconds_of_int96_are_not_lost_unasked(tmp_path):
    times = pa.array([1999, -1], pa.timestamp("ns"))
    pq.write_table(pa.table({"at": times}), tmp_path / "t.parquet", flavor="spark")
    with pytest.raises(ShardwiseError, match="finer than the microseconds"):
        read(tmp_path)
    assert read(tmp_path, Config(normalize={"rules": {"at": {"lossy": True}}})) == [{"at": [1]}, {"at": [-1]}]


@pytest.mark.parametrize("given", ["table", "table/*", "table/*/*/*/*/*.parquet", "expanded"])
def test_hive_partitions_are_features(tmp_path, given):
    root = tmp_path / "run=3"
    root.mkdir()
    rows = "(1, 0, 'a/b =é', DATE '1970-01-03', '007'), (2, -1, NULL, NULL, '12'),(3, NULL, '', DATE '1969-12-31', '1')"
    duckdb.connect().execute(
        f"""COPY (FROM (VALUES {rows}) t(id, label, "the city", day, zip)) TO '{root}/t'
        (FORMAT parquet, PARTITION_BY (label, "the city", day, zip))"""
    )
    (root / "t").rename(root / "table")
    assert by_id(read(sorted(root.glob("table/*")) if given == "expanded" else root / given)) == [
        {"id": [1], "label": [0], "the city": ["a/b =é".encode()], "day": [2], "zip": [b"007"]},
        {"id": [2], "label": [-1], "zip": [b"12"]},
        {"id": [3], "the city": [b""], "day": [-1], "zip": [b"1"]},
    ]


def test_hives_own_layout(tmp_path):
    put(tmp_path / "label=1/000000_0", id=[1])
    put(tmp_path / "label=__HIVE_DEFAULT_PARTITION__/000000_0", id=[2])
    put(tmp_path / "label=2/000000_0_copy_1", id=[3], label=[2])
    (tmp_path / "_SUCCESS").touch()
    assert by_id(read(tmp_path)) == [{"id": [1], "label": [1]}, {"id": [2]}, {"id": [3], "label": [2]}]


def test_diff_sees_labels_that_are_swapped_between_partitions(tmp_path):
    for name, labels in {"old": [0, 1], "new": [1, 0]}.items():
        pd.DataFrame({"id": [1, 2], "label": labels}).to_parquet(tmp_path / name, partition_cols=["label"])
    put(tmp_path / "flat/t.parquet", id=[1, 2], label=[0, 1])
    assert [diff(tmp_path / "old", tmp_path / other).is_same for other in ("new", "flat")] == [False, True]


@pytest.mark.parametrize(
    ("log", "name"),
    [
        ("_delta_log/00000000000000000000.json", "a Delta Lake table"),
        ("metadata/v1.metadata.json", "an Iceberg table"),
        (".hoodie/hoodie.properties", "a Hudi table"),
        ("_spark_metadata/0", "the output of a Spark stream"),
    ],
)
@pytest.mark.parametrize("given", ["", "t", "t/data", "t/data/day=1", "t/*/*/*.parquet", "t/data/day=1/a.parquet"])
def test_a_table_with_a_log_is_refused_by_name(tmp_path, log, name, given):
    put(tmp_path / "t/data/day=1/a.parquet", x=[1])
    (tmp_path / "t" / log).parent.mkdir()
    (tmp_path / "t" / log).write_text("{}")
    with pytest.raises(ShardwiseError, match=f"{tmp_path}/t is {name}"):
        read(tmp_path / given)


def test_a_log_concerns_only_its_own_table(tmp_path):
    put(tmp_path / "delta/_delta_log/0.checkpoint.parquet", x=[0])
    put(tmp_path / "data/a.parquet", x=[1])
    (tmp_path / "metadata").mkdir()
    (tmp_path / "metadata/about.json").write_text("{}")
    assert read(tmp_path / "data") == [{"x": [1]}]


def test_parquet_files_are_all_read_however_they_are_named(tmp_path):
    names = ["jan.parquet.gzip", "feb.parquet", "mar.parquet.gz", "000000_0", "notice-1.parq", "B.PARQUET", "c.snappy"]
    for number, name in enumerate(names):
        put(tmp_path / name, id=[number])
    assert by_id(read(tmp_path)) == by_id(read(list(tmp_path.iterdir()))) == [{"id": [n]} for n in range(len(names))]


def test_a_table_in_another_format_is_not_left_out_in_silence(tmp_path):
    put(tmp_path / "jan.parquet", x=[1])
    (tmp_path / "feb.csv").write_text("x\n2\n")
    with pytest.raises(ShardwiseError, match=r"in other formats.*: .*feb\.csv"):
        read(tmp_path)
    assert read(tmp_path / "*.parquet") == [{"x": [1]}]


def test_diff_names_the_tables_that_it_takes_for_side_files(tmp_path):
    shutil.copytree(write_shards(tmp_path / "old", [example(x=1)]), tmp_path / "new")
    put(tmp_path / "new/extra.parquet", x=[2])
    ran = shardwise("diff", tmp_path / "old", tmp_path / "new")
    assert (ran.status, "were not compared" in ran.err, "extra.parquet" in ran.err) == (0, True, True)
