"""A rewrite stops at, or counts, what its output would lack or should not have."""

import pytest
import tensorflow as tf

from shardwise import Config, find_shards, pipelines
from shardwise.config import Limits
from shardwise.records.batch import read_batches
from shardwise.records.unknown_fields import has_unknown_fields
from tests.support.records import NO_KIND, example, write_shard, write_shards
from tests.support.rewrites import decoded, manifest, normalize, payloads
from tests.support.running import shardwise


@pytest.mark.parametrize("name", ["emial", "'emial*'"])
def test_a_mistyped_drop_stops_the_run_even_after_a_reshard(tmp_path, name):
    shardwise("reshard", write_shards(tmp_path / "data", [example(id=1, email="a")]), "--out", tmp_path / "copy")
    ran = normalize(tmp_path / "copy", tmp_path / "out", config=f"normalize: {{rules: {{{name}: {{drop: true}}}}}}")
    assert (ran.status, "email would not be dropped" in ran.err, (tmp_path / "out").exists()) == (2, True, False)


def test_a_drop_beside_a_near_name_runs_on_a_table_and_on_its_own_output(tmp_path):
    data = write_shards(tmp_path / "data", [example(email="a", emails=2)])
    config = Config(workers=1, normalize={"rules": {"email": {"drop": True}}})
    pipelines.convert(data, tmp_path / "table", Config(workers=1), to="parquet")
    pipelines.convert(tmp_path / "table", tmp_path / "first", config, to="tfrecord")
    pipelines.normalize(tmp_path / "first", tmp_path / "second", config)
    assert list(map(decoded, payloads(tmp_path / "second"))) == [{"emails": [2]}]


def test_a_gap_in_the_numbering_is_noted(tmp_path):
    for number in (0, 2):
        write_shard(tmp_path / f"data/part-0000{number}-of-00003", [example(x=number)])
    ran = shardwise("reshard", tmp_path / "data", "--out", tmp_path / "out")
    assert (ran.status, "part-00001-of-00003" in ran.out) == (0, True)
    assert "part-00001-of-00003" in manifest(tmp_path / "out")["notes"][0]


def field(number, content):
    return bytes([number << 3 | 2, len(content)]) + content


def test_unknown_fields_are_those_of_protobuf_and_a_conversion_counts_them(tmp_path):
    value = tf.train.Feature(int64_list={"value": [1]}).SerializeToString()
    inner = field(1, field(1, field(1, b"x") + field(2, value + field(9, b"?"))))
    plain = [example(x=1, text="long" * 99), example({"x": 1}, {"s": [[1]]}), example(x=NO_KIND), b""]
    records = [*plain, plain[0] + field(7, b"?"), b"\x38\x01" + plain[1], inner]

    def has_unknown(payload):
        parsed = tf.train.SequenceExample.FromString(payload)
        parsed.DiscardUnknownFields()
        return parsed.ByteSize() < len(payload)

    data = write_shards(tmp_path / "data", records)
    (batch,) = read_batches(find_shards(data).shards[0], Limits())
    assert has_unknown_fields(batch).tolist() == list(map(has_unknown, records))
    assert "3  had fields that tf.train" in shardwise("convert", data, "--to", "jsonl", "--out", tmp_path / "out").out
