"""The line that a conversion prints, run as it is printed."""

import pytest

from tests.support.records import example, write_shard
from tests.support.running import shardwise

LONG_ID = 2**62 + 1
ODD = 'it\'s "a" {split} [0]*\\n\n$HOME/day=1/_grün'


def opened(tmp_path, out, records, *flags):
    write_shard(tmp_path / "data/train/a.tfrecord", records[:-1])
    write_shard(tmp_path / "data/test/a.tfrecord", records[-1:])
    ran = shardwise("convert", tmp_path / "data", "--out", tmp_path / out, *flags)
    assert ran.status == 0, ran.err
    names = {}
    exec(ran.out.splitlines()[-1].strip(), names)
    return names


@pytest.mark.parametrize(
    ("to", "out"),
    [
        ("parquet", ODD),
        pytest.param("parquet", "not UTF-8 \udcff", marks=pytest.mark.slow),
        pytest.param("jsonl", ODD, marks=pytest.mark.slow),
    ],
)
def test_a_table_opens_with_its_splits_and_exact_values(tmp_path, to, out):
    records = [example(id=LONG_ID, zip="007"), example(zip="1"), example(id=5, zip="2")]
    table = opened(tmp_path, out, records, "--to", to, "--shards", 2)["table"]
    assert table.to_dict("list") == {
        "id": [5, LONG_ID, None],
        "zip": ["2", "007", "1"],
        "_split": ["test"] + ["train"] * 2,
    }


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["tfrecord", "tfrecord --compression zlib", "tfrecord --layout tfx", "array-record"])
def test_records_open_by_split(tmp_path, flags):
    records = [example(id=row) for row in range(3)]
    index = ["--index"] * (flags == "tfrecord")
    splits = opened(tmp_path, ODD, records, "--shards", 2, *index, "--to", *flags.split())["splits"]
    read = {name: [each if isinstance(each, bytes) else each.numpy() for each in some] for name, some in splits.items()}
    assert read == {"train": records[:2], "test": records[2:]}


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["tfrecord --index", "array-record"])
def test_tfds_opens_by_split(tmp_path, flags):
    records = [example(id=row) for row in range(3)]
    splits = opened(tmp_path, "it's", records, "--layout", "tfds", "--to", *flags.split())["splits"]
    assert {name: [int(each["id"]) for each in some] for name, some in splits.items()} == {"train": [0, 1], "test": [2]}
