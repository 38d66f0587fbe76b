"""The scanner, held to protobuf's parser and TensorFlow's writer."""

import math
import pickle
from typing import get_args

import google_crc32c
import pytest
import tensorflow as tf
from google.protobuf.message import DecodeError
from hypothesis import given, settings
from hypothesis import strategies as st
from tfx_bsl.coders.example_coder import ExamplesToRecordBatchDecoder

from shardwise import find_shards
from shardwise.config import Limits
from shardwise.records.batch import read_batches
from shardwise.records.columns import KIND_CODES, Kind
from shardwise.records.faults import Fault
from shardwise.records.source import read_chunks
from shardwise.scanner import native
from shardwise.state.content import Format
from shardwise.state.feature import Mark
from tests.support.records import NO_KIND, empty, example, write_shard
from tests.support.strategies import wire_records


def only_batch(path):
    (batch,) = read_batches(find_shards(path).shards[0], Limits())
    return batch


def comparable(values):
    return ["nan" if isinstance(value, float) and math.isnan(value) else value for value in values]


def by_protobuf(payload):
    def cell(feature):
        kind = feature.WhichOneof("kind")
        return kind and (kind.removesuffix("_list"), comparable(getattr(feature, kind).value))

    parsed = tf.train.SequenceExample.FromString(payload)
    features = {(name, False): [cell(feature)] for name, feature in parsed.context.feature.items()}
    lists = parsed.feature_lists.feature_list
    return features | {(name, True): [cell(step) for step in steps.feature] for name, steps in lists.items()}


def by_scanner(batch):
    records = [{} for _ in range(len(batch))]
    for column in batch.columns():
        values = {code: (kind, iter(column.values(kind).to_pylist())) for kind, code in KIND_CODES.items()}
        cells = iter(
            (values[code][0], comparable(next(values[code][1]) for _ in range(length))) if code else None
            for code, length in zip(column.kinds, column.lengths, strict=True)
        )
        for place, row in enumerate(column.rows):
            count = column.steps[place] if column.feature.is_list else 1
            records[row][tuple(column.feature)] = [next(cells) for _ in range(count)]
    return records


@settings(max_examples=300)
@given(st.lists(wire_records, max_size=4))
def test_decodes_any_valid_encoding_as_protobuf_does(tmp_path, payloads):
    assert by_scanner(only_batch(write_shard(tmp_path / "shard", payloads))) == list(map(by_protobuf, payloads))


@settings(max_examples=500)
@given(wire_records.filter(bool), st.data())
def test_accepts_a_mutated_payload_only_if_protobuf_does(tmp_path, payload, data):
    at = data.draw(st.integers(0, len(payload) - 1))
    mutated = payload[:at] + data.draw(st.binary(max_size=2)) + payload[at + data.draw(st.integers(0, 2)) :]
    before, after = example(a=1), example(a=2.0, b="x")
    batch = only_batch(write_shard(tmp_path / "shard", [before, mutated, after]))
    decoded = by_scanner(batch)
    try:
        expected = [by_protobuf(mutated)]
        if Fault.OTHER_MESSAGE in batch.faults():  # Only what has no value at all may be taken for another message.
            assert not any(cell for cells in expected.pop().values() for cell in cells)
    except DecodeError:
        expected = []
        if len(decoded) == 3:  # TensorFlow takes names that are not UTF-8, so the scanner does too.
            expected = decoded[1:2] if _parses_with_raw_names(mutated) else []
    assert decoded == [by_protobuf(before), *expected, by_protobuf(after)]


def _parses_with_raw_names(payload):
    """Whether protobuf accepts it under the same messages, declared with bytes for names."""
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    pool = descriptor_pool.DescriptorPool()
    for message in (tf.train.Feature, tf.train.SequenceExample):
        file = descriptor_pb2.FileDescriptorProto.FromString(message.DESCRIPTOR.file.serialized_pb)
        for entry in (nested for outer in file.message_type for nested in outer.nested_type):
            entry.options.map_entry = False
            entry.field[0].type = descriptor_pb2.FieldDescriptorProto.TYPE_BYTES
        pool.Add(file)
    try:
        message_factory.GetMessageClass(pool.FindMessageTypeByName("tensorflow.SequenceExample")).FromString(payload)
    except DecodeError:
        return False
    return True


def test_the_type_annotations_name_what_the_scanner_exports():
    for annotation, exported in [(Kind, native.KIND_CODES), (Mark, native.MARKS), (Format, native.FORMATS)]:
        assert set(get_args(annotation)) == set(exported)


@given(st.binary(max_size=300), st.binary(max_size=30))
def test_crc32c_agrees_with_googles(first, second):
    assert native.crc32c(second, native.crc32c(first)) == google_crc32c.value(first + second)


@pytest.mark.parametrize("compression", ["", "GZIP", "ZLIB"])
@pytest.mark.parametrize("chunk_size", [1, 100, 1 << 20])
def test_frames_what_tensorflow_wrote_whatever_the_name_and_window(tmp_path, compression, chunk_size):
    payloads = [bytes([size % 251]) * size for size in (0, 1, 7, 300, 70_000, 0, 12)]
    with tf.io.TFRecordWriter(str(tmp_path / "shard.gz"), compression) as writer:
        for payload in payloads:
            writer.write(payload)
    chunks = list(read_chunks(find_shards(tmp_path).shards[0], Limits(), chunk_size))
    assert [bytes(payload) for chunk in chunks for payload in chunk.records.payloads()] == payloads
    assert {chunk.compression for chunk in chunks} == {compression.lower() or "none"}
    assert not any(chunk.faults for chunk in chunks)


def test_arrow_batch_equals_tfx_bsls_even_after_pickling(tmp_path):
    payloads = [example(a=[1, 2], b="x"), example(a=empty("int64"), c=0.5), example(a=NO_KIND, b=["y", "z"])]
    batch = pickle.loads(pickle.dumps(only_batch(write_shard(tmp_path / "shard", payloads))))
    assert batch.to_arrow().equals(ExamplesToRecordBatchDecoder().DecodeBatch(payloads))


def test_arrow_batch_nests_feature_lists(tmp_path):
    payloads = [example({"a": 1}, {"s": [[1, 2], NO_KIND]}), example(a=2), example({}, {"s": []})]
    assert only_batch(write_shard(tmp_path / "shard", payloads)).to_arrow().to_pydict() == {
        "a": [[1], [2], None],
        "##SEQUENCE##": [{"s": [[1, 2], None]}, {"s": None}, {"s": []}],
    }
