import csv
import io
import json
import subprocess
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from shardwise.reading import survey, table
from tests.support.imports import heavy_imports_of_reading
from tests.support.reading import flipped
from tests.support.records import example, framed, write_shard, write_shards
from tests.support.running import shardwise


def rows(sql, *arguments):
    ran = shardwise("query", sql, *arguments, "--format", "jsonl")
    assert ran.status == 0, ran.err
    return [tuple(json.loads(line).values()) for line in ran.out.splitlines()]


def refusal(sql, *arguments):
    ran = shardwise("query", sql, *arguments)
    assert (ran.status, ran.out) == (2, "")
    assert ran.err.startswith("error: ")
    return ran.err


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    write_shard(folder / "test/part-0", [example(id=0, label=1, f=float("nan"))])
    write_shard(folder / "train/part-0", [example(id=n, label=n % 2, f=n / 10) for n in (1, 2, 3)], "gzip")
    write_shard(folder / "train/part-1", [example(id=4, label=0, f=-1.5, late="new", lists={"steps": [[1, 2], [3]]})])
    return folder


@pytest.mark.parametrize("room", [survey.KEPT_SIZE, 6000, 0], ids=["all kept", "some kept", "read again"])
@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            "SELECT _split, label, count(*) FROM records GROUP BY ALL ORDER BY 3 DESC, 1, 2",
            [("train", 0, 2), ("train", 1, 2), ("test", 1, 1)],
        ),
        ("SELECT count(*) FROM records a JOIN records b USING (label)", [(13,)]),
        ("SELECT id FROM records WHERE id > (SELECT avg(id) FROM records)", [(3,), (4,)]),
        ("SELECT id, late, _record, _shard[-6:] FROM records WHERE late IS NOT NULL", [(4, "new", 0, "part-1")]),
    ],
)
def test_every_scan_sees_every_record(data, monkeypatch, room, sql, expected):
    monkeypatch.setattr(survey, "KEPT_SIZE", room)
    assert rows(sql, data, "--workers", 1) == expected


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT count(*) FROM records;", [(5,)]),
        ("SELECT id FROM records QUALIFY count(*) OVER (PARTITION BY label) = 2 ORDER BY id", [(2,), (4,)]),
        (
            "SELECT id FROM records a WHERE id = (SELECT max(id) FROM records b WHERE a.label = b.label) ORDER BY 1",
            [(3,), (4,)],
        ),
        ("SELECT count(*) FROM (SUMMARIZE SELECT * EXCLUDE (f) FROM records)", [(7,)]),
        ("SELECT f FROM records WHERE f > 0.25", [("NaN",), (0.3,)]),
        ("SELECT count(*) FROM records a JOIN records b USING (f)", [(5,)]),
        ("SELECT f FROM records ORDER BY f DESC LIMIT 1", [("NaN",)]),
        ("WITH c AS NOT MATERIALIZED (FROM records) SELECT count(*) FROM c, c AS d", [(25,)]),
        (
            "WITH RECURSIVE t(n) AS (SELECT 0 UNION SELECT id FROM t JOIN records ON id = n + 1) SELECT max(n) FROM t",
            [(4,)],
        ),
        ("SELECT count(*) FROM records a NATURAL JOIN records b", [(1,)]),
        ("SELECT count(DISTINCT r) FROM records r", [(5,)]),
        ("SELECT max(#2) FROM records", [(4,)]),
        ("SELECT max(b) FROM records t(a, b)", [(4,)]),
        ("SELECT max(COLUMNS('^la')) FROM records", [(1, "new")]),
        (
            "SELECT late.upper(), lists.steps, lists.id, steps FROM records WHERE ID = 4",
            [("NEW", [1, 2, 3], [4], [[1, 2], [3]])],
        ),
        ("SELECT lists.late FROM records LIMIT 1", [([],)]),
        ("PIVOT records ON _split USING count(*) GROUP BY label ORDER BY label", [(0, 0, 2), (1, 1, 2)]),
    ],
)
def test_a_statement_gets_the_columns_that_it_needs(data, sql, expected):
    assert rows(sql, data) == expected


def test_a_late_change_of_kind_stops_only_the_queries_that_need_the_feature(tmp_path):
    write_shards(tmp_path, [example(x=1, y=1)] * 3, [example(x=2, y=2), example(x=0.5, y=3)])
    for sql in ("SELECT sum(x) FROM records", "FROM records LIMIT 1", "SELECT * EXCLUDE (x) FROM records WHERE x = 1"):
        assert f"x is int64 in 4 records and float in 1 record. The first float is in {tmp_path}/part-1, record 1" in (
            refusal(sql, tmp_path)
        )
    assert rows("SELECT * FROM (SELECT sum(y) FROM records)", tmp_path) == [(8,)]
    assert rows("SELECT * EXCLUDE (x, _shard) FROM records WHERE y = 3", tmp_path) == [(3, "all", 1)]


def test_a_late_record_that_changes_a_type_is_named(tmp_path):
    write_shards(tmp_path, [example(name="abc", code="x")] * 3, [example(name=["d", "e"], code=b"\xff")])
    ran = shardwise("query", "SELECT len(name), code FROM records LIMIT 1", tmp_path)
    place = f"first in {tmp_path}/part-1, record 0"
    assert f"name is a list, since it does not have exactly one value in 1 of 4 records, {place}" in ran.err
    assert f"code is a blob, since it is not text in 1 of 4 values, {place}" in ran.err


@pytest.mark.parametrize(
    "last", [flipped(framed([example(x=1)]), 14), framed([example(x=1)])[:-3], framed([b"\xff\xff"])]
)
def test_damage_anywhere_gives_no_answer_unless_it_is_skipped(tmp_path, last):
    write_shards(tmp_path, [example(x=1)] * 2)
    (tmp_path / "part-1").write_bytes(framed([example(x=1)]) + last)
    assert f"{tmp_path}/part-1 has " in refusal("SELECT x FROM records LIMIT 1", tmp_path)
    ran = shardwise("query", "SELECT sum(x) AS n FROM records", tmp_path, "--skip-damaged", "--format", "csv")
    assert (ran.out, "Damage was skipped in 1 place" in ran.err) == ("n\n3\n", True)


def test_a_missing_shard_is_named(tmp_path):
    write_shard(tmp_path / "part-00000-of-00002", [example(x=1)])
    assert "lacks 1 numbered shard" in shardwise("query", "SELECT count(*) FROM records", tmp_path).err


def test_names_are_exact_where_case_is_all_that_tells_them_apart(tmp_path):
    write_shards(tmp_path, [example({"Id": n, "id": -n, "a/b\"c'": 5, "_Record": 9, "_split": "own"}) for n in (1, 2)])
    ran = shardwise("query", 'SELECT Id, id, "a/b""c\'" FROM records ORDER BY id', tmp_path, "--format", "jsonl")
    assert json.loads(ran.out.splitlines()[0]) == {"Id": 2, "id": -2, "a/b\"c'": 5}
    assert rows("SELECT sum(id) FROM (SELECT a.id, b.Id FROM records a JOIN records b USING (Id))", tmp_path) == [(-3,)]
    assert rows("SELECT id FROM (SELECT Id AS id FROM records)", tmp_path) == [(1,), (2,)]
    assert rows("SELECT _Record, _record, _split, _split_ FROM records LIMIT 1", tmp_path) == [(9, 0, "own", "all")]
    assert "Did you mean" in refusal("SELECT ID FROM records", tmp_path)


def test_records_are_taken_only_as_they_are_needed(tmp_path, monkeypatch):
    write_shards(tmp_path, [example(x=n) for n in range(5000)])
    taken, scan = [], table.RecordTable.scan
    monkeypatch.setattr(table, "_MAX_CELLS", 100)
    monkeypatch.setattr(table.RecordTable, "scan", lambda self: (taken.append(each) or each for each in scan(self)))
    assert rows("SELECT x FROM records LIMIT 1", tmp_path) == [(0,)]
    assert len(taken) <= 2


def test_a_shard_that_changes_during_a_query_is_named(tmp_path, monkeypatch):
    write_shards(tmp_path, [example(x=1)])
    scan = table.RecordTable.scan
    monkeypatch.setattr(table.RecordTable, "scan", lambda self: write_shards(tmp_path, []) and scan(self))
    assert refusal("FROM records", tmp_path).startswith(f"error: Could not read {tmp_path}/part-0: it changed")


def test_a_query_can_only_read_its_table(data, tmp_path):
    (own := tmp_path / "own.csv").write_text("a\n1\n")
    assert "can reach no file" in refusal(f"FROM read_csv('{own}')", data)
    for sql in (
        f"COPY records TO '{tmp_path}/copy.csv'",
        "SET threads = 2",
        "SELECT 1; SELECT 2",
        "",
    ):
        assert "one statement that only reads" in refusal(sql, data)
    assert list(tmp_path.iterdir()) == [own]


def test_mistakes_are_explained(data):
    assert 'No record has "lable". Did you mean "label"?' in refusal("SELECT lable FROM records", data)
    assert 'No record has "lable"' in refusal("SELECT r.lable FROM records r", data)
    assert 'Did you mean "records"?' in refusal("FROM record", data)
    assert "not valid SQL" in refusal("SELEC 1", data)
    assert "Raise --memory" in refusal("SELECT list(range) FROM range(10000000)", data, "--memory", "8MB")


def test_csv_keeps_formulas_as_text_and_numbers_as_numbers(tmp_path):
    texts = ["=1+1", "+1", "-1+1", "@SUM(A1)", " =1", "\t1", "-1.5", "a;=1", 'a,"b"\n', ""]
    write_shards(tmp_path, [example({"=t": text, "n": -3, "f": -0.1}) for text in texts])
    out = shardwise("query", 'SELECT "=t", n, f FROM records', tmp_path, "--format", "csv").out
    heading, *found = csv.reader(io.StringIO(out))
    assert heading == ["'=t", "n", "f"]
    assert found == [["'" * (number < 6) + text, "-3", "-0.1"] for number, text in enumerate(texts)]
    assert '\n"a;=1",' in out


def test_json_is_exact_at_every_depth(data):
    sql = """SELECT 170141183460469231731687303715884105727, -0.5::DECIMAL(2, 2), DATE '2026-01-02',
        {'f': [0.1::FLOAT, '-inf'::FLOAT, NULL], 'it''s': {'b': '\\xFF'::BLOB}}, MAP {'k': [[], NULL]},
        1 AS a, 2 AS a"""
    nested = {"f": [0.1, "-Infinity", None], "it's": {"b": "/w=="}}
    assert rows(sql, data) == [(2**127 - 1, -0.5, "2026-01-02", nested, {"k": [[], None]}, 1, 2)]


def test_a_table_is_aligned_and_safe_in_a_terminal(tmp_path):
    write_shards(tmp_path, [example({"t\x1b": "\x1b[2J\n\u202e", "n": 10, "b": b"\xff"}), example({"t\x1b": "日本"})])
    assert shardwise("query", 'SELECT "t\x1b", n, b FROM records', tmp_path).out.splitlines() == [
        r"t\x1b               n  b",
        r"---------------  ----  -------------",
        r"\x1b[2J\n\u202e    10  <raw 1 B: ff>",
        r"日本             NULL  NULL",
    ]


@pytest.mark.slow
def test_a_closed_pipe_is_quiet_and_leaves_no_files(data, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-m", "shardwise", "query", "FROM records, range(100000000)", data, "--format", "csv"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.wait(60), process.stderr.read(), list(tmp_path.iterdir())) == (0, b"", [])


def test_reading_imports_neither_beam_nor_tensorflow(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n1,a\n2,b\n")
    (tmp_path / "t.jsonl").write_text('{"x": 1}\n{"x": 2}\n')
    pq.write_table(pa.table({"x": [1, 2]}), tmp_path / "t.parquet")
    write_shard(tmp_path / "shard", [example(x=1), example(x=2)])
    assert heavy_imports_of_reading(*tmp_path.iterdir()) == []
