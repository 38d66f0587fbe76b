import pyarrow.parquet as pq
import pytest

import shardwise
from shardwise import ShardwiseError
from shardwise.reading import table
from tests.support import running
from tests.support.records import NO_KIND, empty, example, write_shard, write_shards


@pytest.fixture
def data(tmp_path):
    first = [example(x=n, X=0.5, name="é", tags=["a"], blob=b"\xff") for n in range(3)]
    last = [example(x=NO_KIND, tags=empty("bytes"), late=[1, 2], lists={"x": [[1.5], NO_KIND]})]
    return write_shards(tmp_path / "data", first, last)


def test_types_follow_from_every_record_and_batches_are_cut(data, monkeypatch):
    monkeypatch.setattr(table, "_MAX_CELLS", 14)
    batches = list(shardwise.read(data))
    assert [len(batch) for batch in batches] == [2, 1, 1]
    assert [row for batch in batches for row in batch.to_pylist()][2:] == [
        {"X_1": 0.5, "blob": b"\xff", "late": None, "name": "é", "tags": ["a"], "x_2": 2, "x_list": None},
        {"X_1": None, "blob": None, "late": [1, 2], "name": None, "tags": [], "x_2": None, "x_list": [[1.5], None]},
    ]


@pytest.mark.slow
def test_it_gives_what_convert_writes(data, tmp_path):
    assert running.shardwise("convert", data, "--to", "parquet", "--shards", 1, "--out", tmp_path / "out").status == 0
    (written,) = (tmp_path / "out").rglob("*.parquet")
    assert shardwise.read(data).read_all().equals(pq.ParquetFile(written).read())


def test_columns_are_chosen_by_either_name(data):
    found = shardwise.read({"train": data}, columns=["_record", "x", "_split"]).read_all().to_pydict()
    assert found == {"_record": [0, 1, 2, 0], "x": [0, 1, 2, None], "_split": ["train"] * 4}
    assert shardwise.read(data, columns=["X_1"]).read_all().to_pydict() == {"X_1": [0.5, 0.5, 0.5, None]}
    with pytest.raises(ShardwiseError, match="Did you mean 'name'"):
        shardwise.read(data, columns=["nam"])


def test_a_feature_of_several_kinds_is_refused_unless_it_is_left_out(tmp_path):
    write_shards(tmp_path, [example(x=1, y=1)], [example(x="a", y=2)])
    with pytest.raises(ShardwiseError, match="several kinds"):
        shardwise.read(tmp_path)
    assert shardwise.read(tmp_path, columns=["y"]).read_all().to_pydict() == {"y": [1, 2]}


def test_a_shard_that_changes_between_the_reads_is_an_error(data):
    reader = shardwise.read(data)
    write_shard(data / "part-1", [example(x=[1, 2])])
    with pytest.raises(ShardwiseError, match="part-1: it changed"):
        reader.read_all()
