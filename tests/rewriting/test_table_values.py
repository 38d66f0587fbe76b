"""A table's values that an Example cannot hold: the fixes that are printed, and what filters, keys and diff see."""

import math
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml

from shardwise import Config, ShardwiseError
from shardwise.pipelines import convert, diff
from tests.support.rewrites import decoded, manifest, payloads
from tests.support.running import shardwise
from tests.support.tables import read

ID = 2**40  # float32 makes one number of this and the next 65,535.
MAP = pa.map_(pa.string(), pa.int64())


def put(path, **columns):
    pq.write_table(pa.table(columns), path, version="2.6")
    return path


def written(out):
    return list(map(decoded, payloads(out)))


def printed_config(message):
    return message[message.index("normalize:") :]


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        ([1 / 3], [{"x": [np.float32(1 / 3)]}]),
        ([Decimal("0.1000000001")], [{"x": [np.float32(0.1)]}]),
        ([123456790.0], [{"x": [123456790]}]),
        ([ID + 1.0, None], [{"x": [ID + 1]}, {}]),
        ([Decimal(f"{2**60 + 1}.00")], [{"x": [2**60 + 1]}]),
        ([ID + 1.0, math.nan], [{"x": [b"1099511627777.0"]}, {"x": [b"nan"]}]),
        ([0.1, 1772323200.25], [{"x": [b"0.1"]}, {"x": [b"1772323200.25"]}]),
        ([0.1, 1e300], [{"x": [b"0.1"]}, {"x": [b"1e+300"]}]),
        (pa.array([2**64 - 1], pa.uint64()), [{"x": [b"18446744073709551615"]}]),
        ([Decimal(10**50)], [{"x": [b"1" + b"0" * 50]}]),
        (pa.array([1999], pa.timestamp("ns")), [{"x": [1]}]),
        (pa.array([1999], pa.time64("ns")), [{"x": [1]}]),
        ([[1, None, 3]], [{"x": [1, -1, 3]}]),
        ([[None], [-1]], [{"x": [-(2**63)]}, {"x": [-1]}]),
        ([["", None]], [{"x": [b"", b"<null>"]}]),
        ([[0.1], [None, 0.5]], [{"x": [np.float32(0.1)]}, {"x": [pytest.approx(math.nan, nan_ok=True), 0.5]}]),
        ([[ID + 1.0, None]], [{"x": [ID + 1, -1]}]),
        ([[[1, None], None]], [{"*x": [[1, -1], []]}]),
        (pa.array([[("a", None), ("b", 2)], None], MAP), [{"x/key": [b"a", b"b"], "x/value": [-1, 2]}, {}]),
        ([[{"a": None, "b": "p"}, None, {"a": 3, "b": "q"}]], [{"x/a": [-1, -1, 3], "x/b": [b"p", b"", b"q"]}]),
        ([[[[1]]]], [{}]),
    ],
)
def test_the_rule_that_a_refusal_prints_gives_these_values(tmp_path, column, expected):
    path = put(tmp_path / "t.parquet", x=column)
    with pytest.raises(ShardwiseError, match="would lose information") as refusal:
        read(path, chunk_size=1)
    assert read(path, Config(**yaml.safe_load(printed_config(str(refusal.value))))) == expected


def test_the_printed_config_keeps_the_rules_that_were_given(tmp_path):
    columns = {"userId": [ID + 1.0], "v": [[0.5, None]], "tags": [["a", None]], "junk": [0.1], "p": [0.1]}
    table = put(tmp_path / "t.parquet", **columns, never=pa.array([2**62], pa.timestamp("ms")))
    config = tmp_path / "rules.yaml"
    config.write_text("normalize: {rules: {userId: {rename: user}, 'ju*': {drop: true}}}")
    command = ["convert", table, "--to", "tfrecord", "--out", tmp_path / "out", "--config", config]
    config.write_text(printed_config(shardwise(*command).err))
    assert shardwise(*command).status == 0
    floats = [0.5, pytest.approx(math.nan, nan_ok=True)]
    assert written(tmp_path / "out") == [{"user": [ID + 1], "v": floats, "tags": [b"a", b""], "p": [np.float32(0.1)]}]


def test_a_type_conflict_between_files_is_mended_by_the_printed_rule(tmp_path):
    (table := tmp_path / "table").mkdir()
    put(table / "a.parquet", id=[ID + 1])
    put(table / "b.parquet", id=[7.0, None])
    command = ["convert", table, "--to", "parquet", "--out", tmp_path / "out"]
    (tmp_path / "rules.yaml").write_text(printed_config(shardwise(*command).err))
    assert shardwise(*command, "--config", tmp_path / "rules.yaml").status == 0
    assert pq.read_table(tmp_path / "out/Split-all")["id"].to_pylist() == [ID + 1, 7, None]


@pytest.mark.parametrize(
    ("column", "rule", "problem"),
    [
        (pa.array([[("a", None), ("b", 2)]], MAP), {"lossy": True}, "nulls inside"),
        ([[None, 0.1]], {"cast": "float", "lossy": True}, "nulls inside"),
        ([1e300], {"cast": "float", "lossy": True}, "too large"),
        ([0.5], {"cast": "int64"}, "int64 cannot hold"),
        ([[1, None]], {"fill_nulls": "none"}, "'none', which is not int64"),
    ],
)
def test_a_rule_allows_no_more_than_it_says(tmp_path, column, rule, problem):
    with pytest.raises(ShardwiseError, match=problem):
        read(put(tmp_path / "t.parquet", x=column), Config(normalize={"rules": {"x*": rule}}))


def test_lossy_alone_leaves_the_nulls_out_of_a_plain_list(tmp_path):
    config = Config(normalize={"rules": {"x": {"lossy": True}}})
    assert read(put(tmp_path / "t.parquet", x=[[1, None, 3]]), config) == [{"x": [1, 3]}]


def test_a_column_that_keep_names_with_brackets_is_not_taken_for_dropped(tmp_path):
    with pytest.raises(ShardwiseError, match="float32 would round"):
        read(put(tmp_path / "t.parquet", **{"x[0]/a": [1 / 3]}), Config(normalize={"keep": "x[0]/*"}))


CLOSE_VALUES = {
    "double": ([ID + 0.0, ID + 1.0, ID + 2.0, ID + 1.0], f"x = {ID + 1}"),
    "decimal": ([Decimal(f"{2**60}.{cents}") for cents in (1, 2, 3, 2)], f"x = {2**60}.2"),
    "uint64": (pa.array([2**64 - n for n in (1, 2, 3, 2)], pa.uint64()), f"x = {2**64 - 2}"),
    "nanoseconds": (pa.array([1000, 1001, 1002, 1001], pa.timestamp("ns")), "x = 1.001"),
    "nulls": ([["a"], [None, "a"], ["a", None], [None, "a"]], "lists.x[2] = 'a'"),
}


@pytest.mark.parametrize("name", CLOSE_VALUES)
@pytest.mark.slow
def test_a_filter_and_a_key_see_the_exact_values_of_a_dropped_column(tmp_path, name):
    values, condition = CLOSE_VALUES[name]
    table = put(tmp_path / "t.parquet", row=[0, 1, 2, 3], x=values)
    convert(table, tmp_path / "some", Config(normalize={"keep": "row", "where": condition}), to="tfrecord")
    assert written(tmp_path / "some") == [{"row": [1]}, {"row": [3]}]
    config = Config(normalize={"keep": "row"}, rewrite={"dedupe": True}, duplicates={"keys": ["x"]})
    convert(table, tmp_path / "once", config, to="tfrecord")
    assert written(tmp_path / "once") == [{"row": [0]}, {"row": [1]}, {"row": [2]}]


def test_a_filter_and_a_key_see_a_column_before_its_rule_rounds_it(tmp_path):
    table = put(tmp_path / "t.parquet", row=[0, 1, 2, 3], x=CLOSE_VALUES["double"][0])
    normalize = {"rules": {"x": {"rename": "id", "cast": "float", "lossy": True}}, "where": f"x > {ID}"}
    config = Config(normalize=normalize, rewrite={"dedupe": True}, duplicates={"keys": ["id"]})
    convert(table, tmp_path / "out", config, to="tfrecord")
    assert written(tmp_path / "out") == [{"row": [1], "id": [ID]}, {"row": [2], "id": [ID]}]


def test_a_dropped_split_key_is_hashed_unrounded(tmp_path):
    table = put(tmp_path / "t.parquet", row=range(200), x=[ID + float(row // 2) for row in range(200)])
    config = Config(normalize={"keep": "row"}, rewrite={"split": "a=0.5,b=0.5", "split_key": "x"})
    convert(table, tmp_path / "out", config, to="parquet")
    assert all(60 < shard["records"] < 140 for shard in manifest(tmp_path / "out")["shards"])
    rows = pq.read_table(tmp_path / "out/Split-a")["row"].to_pylist()
    assert {row ^ 1 for row in rows} == set(rows)


def test_diff_compares_tables_exactly_and_needs_no_rule(tmp_path):
    columns = {name: values for name, (values, _) in CLOSE_VALUES.items()} | {"steps": [[[0.1], [0.2]], None, [], [[]]]}
    old = put(tmp_path / "old.parquet", **columns)
    pq.write_table(pq.read_table(old).take([3, 0, 2, 1]), tmp_path / "same.parquet", version="2.6")
    assert diff(old, tmp_path / "same.parquet").is_same
    others = {name: pq.read_table(old)[name].take([0, 1, 2, 2]) for name in CLOSE_VALUES}
    found = diff(old, put(tmp_path / "new.parquet", **others, steps=[[[0.1, 0.2], []], None, [], [[]]]))
    assert (found.is_same, found.features, found.feature_lists) == (False, sorted(CLOSE_VALUES), ["steps"])


def test_diff_tells_the_longest_decimals_apart(tmp_path):
    old, new = (put(tmp_path / f"{last}.parquet", x=[Decimal(10**50 + last)]) for last in (1, 2))
    assert diff(old, new).features == ["x"]


def test_diff_finds_a_table_the_same_as_its_records_under_the_rules_that_made_them(tmp_path):
    table = put(tmp_path / "t.parquet", x=[0.1, 0.5], v=[[1, None], []])
    config = Config(normalize={"rules": {"x": {"cast": "float", "lossy": True}, "v": {"fill_nulls": 0}}})
    convert(table, tmp_path / "out", config, to="tfrecord")
    assert (diff(table, tmp_path / "out", config).is_same, diff(table, tmp_path / "out").is_same) == (True, False)
