"""CSV and JSON lines as records. Python's csv and json modules write the files, and protobuf reads the records."""

import bz2
import csv
import gzip
import json
import math
import random

import numpy as np
import pytest

from shardwise import Config, ShardwiseError, find_shards
from shardwise.records import text_survey
from shardwise.records.source import read_chunks
from shardwise.summary import tables
from shardwise.summary.tables import find_records, with_table_schema
from tests.support.records import example, write_shard
from tests.support.rewrites import decoded
from tests.support.running import findings, names, shardwise
from tests.support.tables import read

CLEAN = 'id,name,price\n1,Zoë,19.99\n2,"a, ""b""",\n'
RECORDS = [{"id": [1], "name": ["Zoë".encode()], "price": [np.float32(19.99)]}, {"id": [2], "name": [b'a, "b"']}]


def put(path, content):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


def faults(path):
    shards = find_records(path, Config(), "read").shards
    chunks = [chunk for shard in shards for chunk in read_chunks(shard, Config().limits)]
    found = [(fault.name, each.tally.total, each.detail) for chunk in chunks for fault, each in chunk.faults.items()]
    return sum(len(chunk.frames) for chunk in chunks), found


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("excel.CSV", "\ufeff" + CLEAN.replace("\n", ",\r\n") + ",,,\r\n"),
        ("mixed.csv", CLEAN.replace("\n", "\r\n", 1) + "  \n\n"),
        ("european.csv", 'id;name;price\n1;Zoë;19,99\n2;"a, ""b""";\n'),
        ("typed.csv", 'id, name, price\n1, Zoë, 19.99\n2, "a, ""b""", NA'),
        ("spark.csv.bz2", bz2.compress(CLEAN.replace('""b""', r"\"b\"").encode())),
        ("t.tsv.gz", gzip.compress('id\tname\tprice\n1\tZoë\t19.99\n2\t"a, ""b"""\t\n'.encode())),
        ("t.json", '\ufeff{"id":1,"name":"Zoë","price":19.99}\r\n\r\n{"price":null,"name":"a, \\"b\\"","id":2}'),
    ],
    ids=lambda value: value if "." in str(value)[-5:] and len(value) < 20 else "",
)
def test_a_file_as_people_save_it_gives_the_same_records(tmp_path, name, content):
    assert read(put(tmp_path / name, content)) == RECORDS


def test_each_column_has_the_kind_that_keeps_its_values(tmp_path):
    columns = {
        "gaps": (["1", "", "-3"], [[1], None, [-3]]),
        "zip": (["98765", "01234", "7"], [[b"98765"], [b"01234"], [b"7"]]),
        "widest": ([str(2**63 - 1), str(-(2**63)), "0"], [[2**63 - 1], [-(2**63)], [0]]),
        "too_wide": ([str(2**63), "1", ""], [[b"9223372036854775808"], [b"1"], None]),
        "long_and_half": ([str(2**53 + 1), "0.5", ""], [[b"9007199254740993"], [b"0.5"], None]),
        "pandas_id": (["9007199254740993.0", "", "3.0"], [[2**53 + 1], None, [3]]),
        "number": (["1", "2.5e-1", "-inf"], [[1.0], [0.25], [-math.inf]]),
        "overflow": (["1e999", "1", ""], [[b"1e999"], [b"1"], None]),
        "flag": (["TRUE", "false", "NA"], [[1], [0], None]),
        "country": (["NA", "#1", " x "], [[b"NA"], [b"#1"], [b" x "]]),
        "phone": (["+4915", "0x1F", "12"], [[b"+4915"], [b"0x1F"], [b"12"]]),
    }
    rows = [list(columns), *zip(*(cells for cells, _ in columns.values()), strict=True)]
    records = read(put(tmp_path / "t.csv", "\n".join(map(",".join, rows))))
    assert {name: [record.get(name) for record in records] for name in columns} == {
        name: values for name, (_, values) in columns.items()
    }
    assert type(records[0]["number"][0]) is float


def test_any_text_comes_back_as_it_was_written(tmp_path):
    draw = random.Random(1)
    rows = [["".join(draw.choices("ab,\"'\n\\;\t é#|", k=draw.randint(1, 8))) for _ in range(3)] for _ in range(3000)]
    with (tmp_path / "t.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([["x", "y", "z"], *rows])
    found = read(tmp_path / "t.csv", chunk_size=50_000)
    assert [[record[name][0].decode() for name in "xyz"] for record in found] == rows


@pytest.mark.parametrize(
    ("content", "texts"),
    [
        ('text\tn, in all, so far\n"Hello" she said\t1\nplain\t2\n', [b'"Hello" she said', b"plain"]),
        ('text\tn\n"open\t1\nlost\t2\nshut"\t3\n', [b'"open', b"lost", b'shut"']),
        ('text\tn\n"two\nlines"\t1\n"a ""b"""\t2\n', [b"two\nlines", b'a "b"']),
        ('n\ttext\r\n1\t"a\tb"\n2\tc\r\n', [b"a\tb", b"c"]),
    ],
    ids=["stray quotes", "quotes that pair up", "quoted", "mixed line ends"],
)
def test_tsv_keeps_every_row_with_or_without_quoting(tmp_path, content, texts):
    assert [record["text"][0] for record in read(put(tmp_path / "t.tsv", content))] == texts


def test_a_header_that_may_be_a_row_is_named(tmp_path, capsys):
    assert read(put(tmp_path / "t.csv", "0,1\n1,0\n")) == [{"0": [1], "1": [0]}]
    assert "has only numbers" in capsys.readouterr().err


def test_one_schema_serves_every_file_and_every_row(tmp_path):
    put(tmp_path / "day=1/t.csv", "price,code,note\n" + "1,7,\n" * 25_000 + "2,007,\n")
    put(tmp_path / "day=2/t.csv", "note,code,price\nx,8,0.5\n")
    put(tmp_path / "day=3/t.jsonl", '{"code": 9, "price": 3}\n')
    put(tmp_path / "day=4/t.csv", "")
    layouts = [shard.table.layout for shard in find_records(tmp_path, Config(), "written").shards]
    assert {(path[0], kind) for layout in layouts for path, kind in layout.columns} == {
        ("price", "float"),
        ("code", "bytes"),
        ("note", "bytes"),
    }
    assert findings(tmp_path, "type-conflict") == []


def test_json_keeps_its_nesting_and_its_strings(tmp_path):
    rows = [
        {"id": 10**20 + 1, "n": "12", "a": 1, "A": {"x": [1, 2]}, "steps": [[1], []], "boxes": [{"w": 1}, {"w": 2.5}]},
        {"id": 1, "A": {}, "steps": None, "boxes": [], "late": True, "either": [1]},
        {"either": {"k": 1}},
    ]
    path = put(tmp_path / "t.jsonl", "\n".join(map(json.dumps, rows)))
    assert (
        read(path, chunk_size=2)
        == read(path)
        == [
            {
                "id": [b"100000000000000000001"],
                "n": [b"12"],
                "a": [1],
                "A/x": [1, 2],
                "*steps": [[1], []],
                "boxes/w": [1, 2.5],
            },
            {"id": [b"1"], "boxes/w": [], "late": [1], "either": [b"[1]"]},
            {"either": [b'{"k":1}']},
        ]
    )


def test_a_bad_row_is_located_by_its_line(tmp_path):
    path = put(tmp_path / "t.csv", b'a,b\n1,"x\ny"\n\n2\n3,4,5\n6,z\n7,\xeb\n')
    [finding] = findings(path, "corrupt-record")
    assert finding.count == 3
    assert "line 5 has fewer cells than the header, line 6 has more cells" in finding.message
    assert "line 8 is not UTF-8" in finding.message
    path = put(tmp_path / "t.jsonl", '{"a":1}\n\n[1]\n{"a":1,"a":2}\n{"a":3}\n{"a":')
    detail = "line 3 is not a JSON object, line 4 has a key twice and line 6 is not valid JSON"
    assert faults(path) == (2, [("BAD_ROW", 3, detail)])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", CLEAN.encode("utf-16"), "UTF-16"),
        ("t.csv", "Report,,\n" + CLEAN, "title"),
        ("t.csv", "Report\n" + CLEAN.replace(",", ";"), "title"),
        ("t.csv", "sep=,\n" + CLEAN, "separator"),
        ("t.csv", "5,1.5,x\n6,2.5,y\n7,3.5,z\n", "Add a line of column names"),
        ("t.csv", "a,b,a\n1,2,3\n", "name a 2 times"),
        ("t.csv", b"PK\3\4\x14\0", "zip archive"),
        ("t.csv.gz", gzip.compress(CLEAN.encode() * 9)[:-12], "ends before its trailer"),
        ("t.jsonl", '[{"a": 1}]', "JSON array"),
    ],
    ids=lambda value: value if isinstance(value, str) and "\n" not in value else "",
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, cause):
    count, [(fault, _, detail)] = faults(put(tmp_path / name, content))
    assert (count, fault) == (0, "UNREADABLE")
    assert cause in detail


def test_numbers_that_are_read_as_text_are_named(tmp_path, capsys):
    path = put(tmp_path / "t.csv", "price;count\n1,5;12.000\n#DIV/0!;3\n2,5;4\n")
    assert read(path)[0] == {"price": [b"1,5"], "count": [b"12.000"]}
    assert "price is read as text, since its cell on line 3 of" in capsys.readouterr().err


def test_the_first_records_of_much_text_need_only_its_start(tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_QUICKLY_READ", 0)
    monkeypatch.setattr(tables, "_PREVIEW_SIZE", 0.5)
    path = put(tmp_path / "t.csv", "id,text\n" + "".join(f"{row},{'x' * 999}\n" for row in range(2000)) + "007,y\n")
    assert '"id": [2]' in shardwise("head", path, "-n", 3).out
    assert '"id": ["2"]' in shardwise("head", path, "-n", 1, "--record", 2).out
    assert len(shardwise("head", path, "-n", 1500).out.splitlines()) == 1500


def test_only_writing_needs_leave_to_round(tmp_path, capsys):
    path = put(tmp_path / "t.csv", f"third\n{1 / 3}\n")
    with pytest.raises(ShardwiseError, match="float32 would round"):
        read(path)
    assert faults(path) == (1, [])
    assert "third has numbers that float32 would round" in capsys.readouterr().err
    assert read(path, Config(normalize={"rules": {"third": {"cast": "bytes"}}})) == [{"third": [b"0.3333333333333333"]}]


def test_a_table_beside_records_is_a_side_file(tmp_path):
    put(tmp_path / "meta/labels.csv", CLEAN)
    put(tmp_path / "meta/info.json", "{}")
    assert names(shard.path for shard in find_shards(tmp_path).shards) == ["labels.csv"]
    write_shard(tmp_path / "train/part-0", [example(x=1)])
    for inputs in (tmp_path, [tmp_path / "meta", tmp_path / "train"]):
        assert names(shard.path for shard in find_shards(inputs).shards) == ["part-0"]


def test_with_state_only_new_files_are_surveyed(tmp_path, monkeypatch):
    def listed(state):
        return with_table_schema(find_shards(tmp_path / "data"), Config(), "read", state=state).shards

    put(tmp_path / "data/1.csv", "a;b\n1,5;x\n2\n3;4\n")
    listed(str(tmp_path / "state"))
    put(tmp_path / "data/2.jsonl", '{"a": "x", "c": [{"d": 1}]}')
    expected, surveyed, survey = listed(None), [], text_survey.survey
    monkeypatch.setattr(text_survey, "survey", lambda shard: surveyed.append(shard.path) or survey(shard))
    assert [listed(str(tmp_path / "state")) for _ in range(2)] == [expected] * 2
    assert names(surveyed) == ["2.jsonl"]


def test_names_and_values_of_every_size_are_encoded_as_protobuf_would(tmp_path):
    row = {"k" * size: [-1, 0.5, "v" * (116 - size), "v" * 9][size % 4] for size in range(1, 116)}
    row |= {f"{size:03}": "v" * size for size in [*range(20), *range(108, 132), 20_000]}
    [shard] = find_records(put(tmp_path / "t.jsonl", json.dumps(row)), Config(), "written").shards
    [payload] = map(bytes, next(read_chunks(shard, Config().limits)).records.payloads())
    assert (decoded(payload), len(payload)) == (decoded(example(row)), len(example(row)))
