"""CSV and JSON lines through whole commands."""

import math
import subprocess
import sys

import pytest
import tensorflow as tf

from tests.support.records import example, write_shard
from tests.support.rewrites import decoded, manifest, payloads
from tests.support.running import read_report, shardwise

SCHEMA = 'feature { name: "zip" type: BYTES } feature { name: "price" type: FLOAT } feature { name: "n" type: INT }'


def convert(data, out, *flags, to="tfrecord"):
    return shardwise("convert", data, "--to", to, "--out", out, *flags)


def test_a_schema_fixes_the_kinds_and_a_misfit_is_rejected(tmp_path):
    (data := tmp_path / "t.csv").write_text("zip,price,n,other\n12345,2,007,1\n1,3,4.0,2\n2,4,many,3\n")
    (schema := tmp_path / "schema.pbtxt").write_text(SCHEMA)
    assert convert(data, tmp_path / "out", "--schema", schema).status == 1
    assert repr(list(map(sorted, (decoded(each).items() for each in payloads(tmp_path / "out"))))) == repr(
        [
            [("n", [7]), ("other", [1]), ("price", [2.0]), ("zip", [b"12345"])],
            [("n", [4]), ("other", [2]), ("price", [3.0]), ("zip", [b"1"])],
        ]
    )
    assert manifest(tmp_path / "out")["records_rejected"] == 1


@pytest.mark.slow
def test_a_bad_row_stops_a_rewrite_unless_it_is_skipped(tmp_path):
    (data := tmp_path / "t.csv").write_text("a,b\n1,2\n3\n4,5\n")
    ran = shardwise("reshard", data, "--out", tmp_path / "out")
    assert (ran.status, "t.csv, line 3 has fewer cells" in ran.err) == (2, True)
    assert shardwise("normalize", data, "--out", tmp_path / "out", "--skip-damaged").status == 1
    assert list(map(decoded, payloads(tmp_path / "out"))) == [{"a": [1], "b": [2]}, {"a": [4], "b": [5]}]


@pytest.mark.slow
def test_json_lines_come_back_as_the_same_records(tmp_path):
    def record(row):
        made = tf.train.SequenceExample.FromString(
            example(
                {"Label": row, "label": "007", "blob": b"\xff\0", "word": "NaN", "big": 2**63 - 1, "whole": 123456792.0}
                | {"odd": [math.inf, 1 / 3, 3e38, 1e-40][row:], "nan": math.nan}
            )
        )
        made.context.feature["none"].int64_list.SetInParent()
        made.context.feature["kindless"].SetInParent()
        for step in range(row + 1):
            made.feature_lists.feature_list["blob"].feature.add().float_list.value.extend([0.1] * step)
        return made.SerializeToString()

    write_shard(tmp_path / "data/part-0", list(map(record, range(3))))
    assert convert(tmp_path / "data", tmp_path / "lines", "--compression", "gzip", to="jsonl").status == 0
    back = convert(tmp_path / "lines", tmp_path / "back")
    assert (back.status, back.err) == (0, "")
    forms = [str(tf.train.SequenceExample.FromString(each)) for each in payloads(tmp_path / "back")]
    assert forms == [str(tf.train.SequenceExample.FromString(record(row))) for row in range(3)]
    assert shardwise("diff", tmp_path / "data", tmp_path / "lines").status == 0


@pytest.mark.slow
def test_state_is_rebuilt_where_a_new_file_widens_a_kind(tmp_path):
    (data := tmp_path / "data").mkdir()
    for day, (price, read) in enumerate([(1, 1), (2, 1), (2.5, 3)]):
        (data / f"{day}.csv").write_text(f"price\n{price}\n")
        assert shardwise("audit", data, "--out", tmp_path / "out", "--state", tmp_path / "state").status == 0
        assert read_report(tmp_path / "out")["shards_read"] == read


@pytest.mark.slow
@pytest.mark.parametrize("flag", ["--history", "--baseline"])
def test_a_night_of_whole_prices_has_not_changed_its_schema(tmp_path, flag):
    def changes(day, cells):
        (data := tmp_path / "t.csv").write_text("price,zip,n\n" + cells * 50)
        earlier = [tmp_path / "h", "--as-of", f"2026-01-0{day}"] if flag == "--history" else [tmp_path / "1"]
        shardwise("audit", data, "--out", tmp_path / str(day), *[flag, *earlier] * (day > 1 or flag == "--history"))
        found = read_report(tmp_path / str(day))["findings"]
        return [each["features"] for each in found if each["code"] == "schema-change"]

    nights = ["1.5,01234,1\n", "2,12345,1.0\n", "2,12345,1.5\n"]
    assert [changes(day, cells) for day, cells in enumerate(nights, 1)] == [[], [], [["n"]]]


@pytest.mark.slow
def test_head_reads_tables_without_beam_or_tensorflow(tmp_path):
    (tmp_path / "a.csv").write_text("x\n1\n")
    (tmp_path / "b.jsonl").write_text('{"x": 0.5}\n')
    code = "import sys; from shardwise.pipelines import cli; cli.run(sys.argv[1:]); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", code, "head", tmp_path], capture_output=True, text=True, timeout=120)
    assert '"x": [1.0]' in done.stdout
    assert not {"apache_beam", "tensorflow"} & set(done.stdout.split())
