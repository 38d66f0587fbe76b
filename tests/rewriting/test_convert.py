"""convert, held to pandas, DuckDB, the json module, ArrayRecord's reader and TFDS."""

import base64
import json

import duckdb
import pandas as pd
import pyarrow.parquet as pq
import pytest
import tensorflow_datasets as tfds
from array_record.python.array_record_module import ArrayRecordReader
from tensorflow.core.example.example_pb2 import SequenceExample

from shardwise.pipelines import convert, diff
from tests.support.records import NO_KIND, empty, example, ranking_list, write_shards
from tests.support.rewrites import manifest, payloads
from tests.support.running import CORPUS, needs_corpus, shardwise

BIG = 2**63 - 1
FIRST = example({"id": BIG, "name": "grün", "x": 0.1, "blob": b"\xff\0", "tags": ["a", "b"]}, {"x": [[1, 2], NO_KIND]})
SECOND = example(id=-1, name=NO_KIND, x=float("inf"), tags=empty("bytes"), late=7)
ROWS = [
    {
        "blob": b"\xff\0",
        "id": BIG,
        "late": None,
        "name": "grün",
        "tags": ["a", "b"],
        "x": 0.1,
        "x_list": [[1, 2], None],
    },
    {"blob": None, "id": -1, "late": 7, "name": None, "tags": [], "x": float("inf"), "x_list": None},
]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("data"), [FIRST], [SECOND])


def paths(out):
    return [out / shard["path"] for shard in manifest(out)["shards"]]


def values(records):
    """Without the keys that have no kind."""
    parsed = list(map(SequenceExample.FromString, records))
    return [
        (
            {name: cell.SerializeToString() for name, cell in each.context.feature.items() if cell.WhichOneof("kind")},
            {name: steps.SerializeToString() for name, steps in each.feature_lists.feature_list.items()},
        )
        for each in parsed
    ]


def test_parquet_has_one_schema_and_goes_back_to_the_same_values(tmp_path, data):
    out = tmp_path / "table"
    assert shardwise("convert", data, "--to", "parquet", "--out", out, "--shards", 3).status == 0
    assert len({pq.read_schema(path) for path in paths(out)}) == 1
    rows = duckdb.read_parquet(f"{out}/*/*.parquet").fetchall()
    assert rows == [tuple((row | {"x": pytest.approx(row["x"])}).values()) for row in ROWS]
    assert pd.read_parquet(out / "Split-all")["id"].tolist() == [BIG, -1]
    convert(out, tmp_path / "back", to="tfrecord")
    assert values(payloads(tmp_path / "back")) == values([FIRST, SECOND])
    paths(out)[0].unlink()
    assert "which the folder lacks" in shardwise("convert", out, "--to", "tfrecord", "--out", tmp_path / "next").err


def test_json_lines_hold_exact_integers_and_no_bare_infinity(tmp_path, data):
    convert(data, tmp_path, to="jsonl")
    rows = [json.loads(line, parse_constant=pytest.fail) for path in paths(tmp_path) for line in path.open()]
    assert rows == [ROWS[0] | {"blob": base64.b64encode(b"\xff\0").decode()}, ROWS[1] | {"x": "Infinity"}]


def test_filters_decide_the_columns(tmp_path, data):
    flags = ["--where", "id < 0", "--keep", "id", "--keep", "ta*"]
    assert shardwise("convert", data, "--to", "parquet", "--out", tmp_path, *flags).status == 0
    assert pq.read_table(tmp_path / "Split-all").to_pylist() == [{"id": -1, "tags": []}]


@pytest.mark.parametrize(("whole", "expected"), [(1, [1, 0.5]), (2**40 + 1, ["1099511627777", "0.5"])])
@pytest.mark.slow
def test_a_type_conflict_stops_a_table_with_the_rule_that_mends_it(tmp_path, whole, expected):
    data = write_shards(tmp_path / "data", [example(x=whole)], [example(x=0.5)])
    command = ["convert", data, "--to", "parquet", "--out", tmp_path / "table"]
    ran = shardwise(*command)
    assert (ran.status, (tmp_path / "table").exists()) == (2, False)
    (tmp_path / "rules.yaml").write_text(ran.err[ran.err.index("normalize:") :])
    assert shardwise(*command, "--config", tmp_path / "rules.yaml").status == 0
    assert pq.read_table(tmp_path / "table/Split-all")["x"].to_pylist() == expected


@pytest.mark.parametrize("to", ["parquet", "jsonl"])
def test_duckdb_never_takes_one_column_for_another_of_other_case(tmp_path, to):
    data = write_shards(tmp_path / "data", [example(Label=1, label=2, label_1=3)])
    notes = convert(data, tmp_path / "table", to=to).notes
    table = duckdb.sql(f"FROM '{paths(tmp_path / 'table')[0]}'")
    assert "Label is Label_2 and label is label_3" in notes[0]
    assert table.select("Label_2, label_3, label_1").fetchall() == [(1, 2, 3)]
    with pytest.raises(duckdb.BinderException):
        table.select("label")
    assert to == "jsonl" or diff(data, tmp_path / "table").is_same


@pytest.mark.parametrize("late", [b"caf\xe9", b"a" * 100_000 + b"\xe9"], ids=["short", "long"])
def test_a_late_value_that_is_not_text_is_announced_with_its_base64(tmp_path, late):
    data = write_shards(tmp_path / "data", [example(name="ann")] * 50, [example(name=late)])
    ran = shardwise("convert", data, "--to", "jsonl", "--out", tmp_path / "out")
    note = "Every value of name is base64, since 1 of them is not text."
    assert (note in ran.out, manifest(tmp_path / "out")["notes"]) == (True, [note])
    names = [json.loads(line)["name"] for path in paths(tmp_path / "out") for line in path.open()]
    assert list(map(base64.b64decode, names)) == [b"ann"] * 50 + [late]


@pytest.mark.parametrize(
    "records",
    [
        [example(x=1, tags=NO_KIND, never=NO_KIND), example(x=NO_KIND, tags=["a", "b"], never=NO_KIND)],
        [ranking_list([{"a": 1, "b": "t"}, {"a": 2}], {"query": "q"}), ranking_list([{"b": "u"}, {}], {"query": "r"})],
    ],
    ids=["keys with no kind", "ranking lists"],
)
@pytest.mark.slow
def test_parquet_goes_back_to_the_same_records(tmp_path, records):
    data = write_shards(tmp_path / "data", records)
    assert convert(data, tmp_path / "table", to="parquet").notes == []
    convert(tmp_path / "table", tmp_path / "back", to="tfrecord")
    assert (diff(data, tmp_path / "table").is_same, diff(data, tmp_path / "back").is_same) == (True, True)


def test_a_null_that_has_two_meanings_is_noted(tmp_path):
    data = write_shards(tmp_path / "data", [example(x=1), example(x=NO_KIND), example(y=1)])
    assert convert(data, tmp_path / "table", to="parquet").notes == [
        "Null stands both for no key and for a key with no kind in x."
    ]


def test_records_of_another_message_make_no_table(tmp_path):
    data = write_shards(tmp_path / "data", [FIRST], [b"\x08\x01"])
    ran = shardwise("convert", data, "--to", "jsonl", "--out", tmp_path / "out")
    assert (ran.status, "not Examples" in ran.err) == (2, True)


def test_array_record_holds_any_payload_byte_for_byte(tmp_path):
    records = [FIRST, b"", b"\xff not a proto"]
    convert(write_shards(tmp_path / "data", records), tmp_path / "out", to="array-record")
    reader = ArrayRecordReader(str(*paths(tmp_path / "out")))
    assert (reader.read_all(), "group_size:1," in reader.writer_options_string()) == (records, True)


def test_tfds_reads_array_record_at_random(tmp_path):
    data = write_shards(tmp_path / "data", [example(id=row, name="a") for row in range(10)])
    ran = shardwise(
        "convert", data, "--to", "array-record", "--out", tmp_path / "out", "--layout", "tfds", "--shards", 2
    )
    assert ran.status == 0, ran.err
    source = tfds.builder_from_directory(tmp_path / "out").as_data_source("train")
    assert (len(source), source[7]["id"]) == (10, 7)


def test_absent_features_stop_array_record_for_tfds_with_the_rules_that_mend_them(tmp_path):
    data = write_shards(tmp_path / "data", [example(id=0, x=0.5, name="a", never=NO_KIND), example(x=NO_KIND)])
    command = ["convert", data, "--to", "array-record", "--out", tmp_path / "out", "--layout", "tfds"]
    ran = shardwise(*command)
    assert (ran.status, (tmp_path / "out").exists()) == (2, False)
    (tmp_path / "rules.yaml").write_text(ran.err[ran.err.index("normalize:") :])
    assert shardwise(*command, "--config", tmp_path / "rules.yaml").status == 0
    rows = tfds.builder_from_directory(tmp_path / "out").as_data_source("train")
    found = [[list(row[name]) for name in ("x", "name", "never")] for row in rows]
    assert rows[1]["id"] is None  # It needed no rule.
    assert found == [[[0.5], [b"a"], []], [[], [], []]]


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([], "Add --to"),
        (["--to", "parquet", "--layout", "tfx"], "cannot hold parquet"),
        (["--to", "jsonl", "--compression", "zlib"], "cannot be written with zlib"),
    ],
)
def test_flags_that_do_not_suit_the_format_are_refused(tmp_path, data, flags, said):
    ran = shardwise("convert", data, "--out", tmp_path / "out", *flags)
    assert (ran.status, said in ran.err) == (2, True)


@pytest.mark.slow
@needs_corpus
@pytest.mark.parametrize("name", ["tfx-taxi-eval"])
def test_real_files_go_to_parquet_and_back(tmp_path, name):
    convert(CORPUS / name / "data", tmp_path / "copy", to="tfrecord")
    convert(CORPUS / name / "data", tmp_path / "table", to="parquet")
    convert(tmp_path / "table", tmp_path / "back", to="tfrecord")
    assert values(payloads(tmp_path / "back")) == values(payloads(tmp_path / "copy"))
    assert diff(tmp_path / "copy", tmp_path / "back").is_same
