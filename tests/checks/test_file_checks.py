"""The checks of files and their bytes."""

import bz2
import gzip
import io
import lzma
import pickle
import random
import struct
import tarfile
import zipfile
import zlib

import numpy as np
import pytest
import tensorflow as tf
from tensorflow.core.example import example_pb2
from tensorflow.core.util import event_pb2
from tensorflow_metadata.proto.v0 import statistics_pb2

from tests.support.reading import flipped, places
from tests.support.records import delimited, entry, example, framed, write_shard, write_shards
from tests.support.running import findings, names, profiles, read_report, shardwise

RECORDS = [example(x=number) for number in range(20)]
NO_REPEATS = {"duplicate-records": {"severity": "off"}}  # For tests that write RECORDS more than once.
SIZE = len(framed(RECORDS[:1]))


def npy():
    np.save(file := io.BytesIO(), np.arange(9))
    return file.getvalue()


def zipped():
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("part-0", framed(RECORDS))
    return file.getvalue()


def tarred():
    member = tarfile.TarInfo("part-0")
    member.size = len(framed(RECORDS))
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w") as archive:
        archive.addfile(member, io.BytesIO(framed(RECORDS)))
    return file.getvalue()


FOREIGN = {
    ".npy": npy(),
    "zip archive": zipped(),
    "HTML page": b"\n<!DOCTYPE html><title>403</title>",
    "Git LFS pointer": b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 12\n",
    "tar archive": tarred(),
    "tar archive (inside gzip)": gzip.compress(tarred()),
    "XML": b'<?xml version="1.0"?><Error/>',
    "CSV text (inside bzip2)": bz2.compress(b"x,y\n1,2\n"),
    "xz": lzma.compress(framed(RECORDS)),
    "compressed twice": gzip.compress(gzip.compress(framed(RECORDS))),
    "zlib stream that is damaged": zlib.compress(framed(RECORDS))[:2] + b"\xff" * 40,
    "pickle": pickle.dumps({"x": 1}),
    "JSON": b'{"x": 1}\n',
    "CSV": b"x,y\n1,2\n",
    "all zeros": bytes(5000),
    "no TFRecord framing": RECORDS[0],
    "unknown kind": random.Random(0).randbytes(5000),
}


@pytest.mark.parametrize("seems", FOREIGN)
def test_another_kind_of_file_named_like_a_shard(tmp_path, seems):
    write_shard(tmp_path / "a.tfrecord", RECORDS)
    (tmp_path / "b.tfrecord").write_bytes(FOREIGN[seems])
    [found] = findings(tmp_path)
    assert (found.code, names(found.shards)) == ("not-tfrecord", ["b.tfrecord"])
    assert seems in found.message
    assert [shard.records for shard in profiles(tmp_path)] == [20, 0]


@pytest.mark.slow
def test_empty_shards_that_sort_first_change_nothing_else(tmp_path):
    write_shards(tmp_path / "data", RECORDS[:10], RECORDS[10:])
    shardwise("audit", tmp_path / "data", "--out", tmp_path / "before", "--no-statistics")
    for compression in ("gzip", "none", "zlib"):
        write_shard(tmp_path / f"data/a-{compression}", [], compression)
    assert shardwise("audit", tmp_path / "data", "--out", tmp_path / "after", "--no-statistics").status == 0
    [found] = read_report(tmp_path / "after")["findings"]
    assert (found["code"], names(found["shards"])) == ("empty-shard", ["a-gzip", "a-none", "a-zlib"])
    before, after = ((tmp_path / out / "schema/schema.pbtxt").read_text() for out in ("before", "after"))
    assert before == after


def test_a_payload_that_is_not_a_proto(tmp_path):
    write_shard(tmp_path / "a", [*RECORDS[:3], b"\x0a\x7fshort", *RECORDS[3:]])
    [found] = findings(tmp_path)
    assert (found.code, places(found)) == ("corrupt-record", [(3, 3 * SIZE)])
    assert "not a valid proto. Skipped 23 bytes" in found.message
    assert profiles(tmp_path)[0].records == 20


def test_a_million_bad_records_are_one_finding(tmp_path):
    for name in "ab":
        (tmp_path / name).write_bytes(framed(RECORDS) + flipped(framed(RECORDS[:1]), 14) * 500_000)
    [found] = findings(tmp_path, checks=NO_REPEATS)
    assert (found.code, found.count, names(found.shards)) == ("corrupt-record", 1_000_000, ["a", "b"])
    assert places(found) == [(record, record * SIZE) for record in range(20, 30)]


def test_a_dangling_link_is_unreadable(tmp_path):
    write_shard(tmp_path / "a", RECORDS)
    (tmp_path / "b").symlink_to(tmp_path / "gone")
    assert [(found.code, names(found.shards)) for found in findings(tmp_path)] == [("unreadable-shard", ["b"])]


def test_mixed_compression_names_the_minority(tmp_path):
    write_shards(tmp_path, RECORDS, RECORDS, compression="gzip")
    write_shard(tmp_path / "odd", RECORDS)
    [found] = findings(tmp_path, checks=NO_REPEATS)
    assert (found.code, names(found.shards)) == ("mixed-compression", ["odd"])


def test_uneven_shards_are_judged_within_a_split(tmp_path):
    write_shards(tmp_path / "Split-train", *[RECORDS * 20] * 4)
    write_shards(tmp_path / "Split-eval", *[RECORDS] * 4)
    assert findings(tmp_path) == []
    write_shard(tmp_path / "Split-eval/huge", RECORDS * 20)
    [found] = findings(tmp_path)
    assert (found.code, found.severity, names(found.shards)) == ("uneven-shards", "info", ["huge"])


def test_examples_beside_sequence_examples(tmp_path):
    write_shards(tmp_path, RECORDS, RECORDS, [example(x=1, lists={"steps": [1]})] * 20)
    [found] = findings(tmp_path, "record-type-conflict")
    assert names(found.shards) == ["part-2"]


def test_other_messages_stay_out_of_the_schema(tmp_path):
    statistics = statistics_pb2.DatasetFeatureStatisticsList()
    statistics.datasets.add(name="All Examples", num_examples=3).features.add(name="y")
    others = {
        "events": event_pb2.Event(wall_time=1.5, step=3, file_version="brain.Event:2").SerializeToString(),
        "nested": delimited(1, example(a=1, b=0.5)) + delimited(1, example(a=2)) + delimited(3, b"an id"),
        "statistics": statistics.SerializeToString(),
        "strings": b"just a line of text",
    }
    write_shards(tmp_path / "data", RECORDS)
    for name, payload in others.items():
        write_shard(tmp_path / "data" / name, [payload] * 3)
    assert shardwise("audit", tmp_path / "data", "--out", tmp_path / "out").status == 1
    report = read_report(tmp_path / "out")
    assert (report["records"], list(report["features"]), report["feature_lists"]) == (20, ["x"], {})
    assert [(found["code"], names(found["shards"])) for found in report["findings"]] == [("not-example", list(others))]


PACKED, UNPACKED, UNKNOWN = delimited(1, b"\x01\x02"), b"\x08\x03", b"\x48\x01"
ONE_FLOAT = struct.pack("<f", 0.5)
INTS = delimited(3, PACKED)
NAME = delimited(1, b"x")


def padded(field):
    return bytes([field[0] | 0x80, 0]) + field[1:]


# Encodings of one tf.train.Feature that protobuf accepts.
CELLS = {
    "packed": INTS,
    "unpacked": delimited(3, UNPACKED * 2),
    "packed then unpacked": delimited(3, PACKED + UNPACKED),
    "unpacked then packed": delimited(3, UNPACKED + PACKED),
    "packed twice": delimited(3, PACKED * 2),
    "unpacked floats": delimited(2, (b"\x0d" + ONE_FLOAT) * 2),
    "mixed floats": delimited(2, b"\x0d" + ONE_FLOAT + delimited(1, ONE_FLOAT)),
    "two lists": INTS * 2,
    "two kinds": delimited(1, delimited(1, b"a")) + INTS,
    "unknown before the list": UNKNOWN + INTS,
    "unknown after the list": INTS + UNKNOWN,
    "unknown before the values": delimited(3, UNKNOWN + PACKED),
    "unknown after packed values": delimited(3, PACKED + UNKNOWN),
    "unknown after unpacked values": delimited(3, UNPACKED + UNKNOWN),
    "unknown after strings": delimited(1, delimited(1, b"a") + UNKNOWN),
    "padded list tag": padded(INTS),
    "padded values tag": delimited(3, padded(PACKED)),
    "padded length": b"\x1a\x84\x00" + PACKED,
    "ten-byte varint": delimited(3, delimited(1, b"\xff" * 9 + b"\x01")),
    "empty list": delimited(3, b""),
    "empty packed run": delimited(3, delimited(1, b"")),
}


def maps(value):
    """Encodings of a Features or FeatureLists that give `x` this value."""
    return {
        "name twice in the map": entry(b"x", value) * 2,
        "unknown in the map": entry(b"x", value) + UNKNOWN,
        "value before name": delimited(1, delimited(2, value) + NAME),
        "no name": entry(b"x", value) + delimited(1, delimited(2, value)),
        "no value": entry(b"x", value) + delimited(1, delimited(1, b"y")),
        "two values": delimited(1, NAME + delimited(2, value) * 2),
        "padded entry tag": padded(entry(b"x", value)),
        "padded name tag": delimited(1, padded(NAME) + delimited(2, value)),
    }


USUAL = delimited(1, entry(b"x", INTS))
ENCODINGS = {
    **{f"feature, {name}": delimited(1, entry(b"x", cell)) for name, cell in CELLS.items()},
    **{f"step, {name}": delimited(2, entry(b"x", delimited(1, cell) * 2)) for name, cell in CELLS.items()},
    **{f"features, {name}": delimited(1, encoded) for name, encoded in maps(INTS).items()},
    **{f"lists, {name}": delimited(2, encoded) for name, encoded in maps(delimited(1, INTS)).items()},
    **{
        f"context, {name}": delimited(1, encoded) + delimited(2, entry(b"x", delimited(1, INTS)))
        for name, encoded in maps(INTS).items()
    },
    "unknown among steps": delimited(2, entry(b"x", delimited(1, INTS) + UNKNOWN)),
    "unknown at the top": UNKNOWN + USUAL + delimited(7, b"abc"),
    "group at the top": USUAL + b"\x4b\x4c",
    "padded top tag": padded(USUAL),
    "two Examples joined": example(y=1) + USUAL,
}


def tensorflow_agrees_with_protobuf(payload):
    parsed = example_pb2.SequenceExample.FromString(payload)
    is_list = parsed.HasField("feature_lists")
    cells = parsed.feature_lists.feature_list["x"].feature if is_list else [parsed.context.feature["x"]]
    kind = cells[0].WhichOneof("kind")
    spec = {"x": tf.io.RaggedFeature({"int64_list": tf.int64, "float_list": tf.float32, "bytes_list": tf.string}[kind])}
    try:
        if is_list:
            read = tf.io.parse_sequence_example([payload], sequence_features=spec)[1]["x"].to_list()[0]
        else:
            read = tf.io.parse_example([payload], spec)["x"].to_list()
    except (tf.errors.InvalidArgumentError, UnicodeDecodeError):  # Its message quotes the payload.
        return False
    return read == [list(getattr(cell, kind).value) for cell in cells]


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_unparsable_means_that_tensorflow_refuses_or_misreads_it(tmp_path, encoding):
    write_shard(tmp_path / "a", [RECORDS[0], ENCODINGS[encoding]])
    found = [places(finding) for finding in findings(tmp_path, "unparsable-record")]
    assert found == ([] if tensorflow_agrees_with_protobuf(ENCODINGS[encoding]) else [[(1, SIZE)]])
    assert profiles(tmp_path)[0].records == 2
