"""What follows a gzip or zlib stream, against what TensorFlow makes of it."""

import gzip
import random
import zlib

import pytest
import tensorflow as tf

from tests.support.reading import places, read_bytes
from tests.support.records import example, framed
from tests.support.running import findings, shardwise

RECORDS = [example(id=number) for number in range(20)]
FIRST, SECOND = framed(RECORDS[:8]), framed(RECORDS[8:])


def tensorflow_reads(paths, compression):
    """The records, or None if it raises."""
    try:
        return list(tf.data.TFRecordDataset(list(map(str, paths)), compression).as_numpy_iterator())
    except tf.errors.DataLossError:
        return None


@pytest.mark.parametrize(
    ("compression", "content", "reached"),
    [
        ("ZLIB", zlib.compress(FIRST) + zlib.compress(SECOND), 8),
        ("ZLIB", zlib.compress(FIRST) + bytes(100) + zlib.compress(SECOND), 8),
        ("ZLIB", zlib.compress(FIRST + SECOND[:5]) + zlib.compress(SECOND[5:]), 8),
        ("ZLIB", zlib.compress(b"") + zlib.compress(FIRST + SECOND), 0),
        ("GZIP", gzip.compress(FIRST) + gzip.compress(b"") + gzip.compress(SECOND), 8),
        ("GZIP", gzip.compress(b"") + gzip.compress(FIRST + SECOND), 0),
    ],
    ids=["zlib", "padded", "inside-a-record", "empty-zlib-first", "empty-member", "empty-member-first"],
)
def test_records_that_tensorflow_silently_misses_are_an_error_that_reshard_mends(
    tmp_path, compression, content, reached
):
    assert read_bytes(tmp_path, content, 50).payloads == RECORDS
    assert tensorflow_reads([tmp_path / "shard"], compression) in (RECORDS[:reached], None)
    [found] = findings(tmp_path)
    assert (found.code, found.severity, found.count) == ("corrupt-record", "error", 20 - reached)
    assert places(found)[0] == (reached, len(framed(RECORDS[:reached])))
    assert shardwise("reshard", tmp_path / "shard", "--out", tmp_path / "out").status == 0
    assert tensorflow_reads(sorted((tmp_path / "out").rglob("*-of-*")), compression) == RECORDS


@pytest.mark.parametrize(("compression", "compress"), [("GZIP", gzip.compress), ("ZLIB", zlib.compress)])
@pytest.mark.parametrize("tail", [b"\0", b"\n", b"\r\n", bytes(512), bytes(600_000), None], ids=range(6))
def test_padding_is_a_fault_exactly_where_tensorflow_fails(tmp_path, compression, compress, tail):
    read = read_bytes(tmp_path, compress(FIRST + SECOND) + (tail or compress(b"")))
    assert read.payloads == RECORDS
    assert tensorflow_reads([tmp_path / "shard"], compression) == (None if read.faults else RECORDS)


def test_an_empty_gzip_member_far_from_the_end_is_harmless(tmp_path):
    large = random.Random(0).randbytes(270_000)
    read = read_bytes(tmp_path, gzip.compress(FIRST) + gzip.compress(b"") + gzip.compress(framed([large])))
    assert (read.payloads, read.faults) == (tensorflow_reads([tmp_path / "shard"], "GZIP"), {})
