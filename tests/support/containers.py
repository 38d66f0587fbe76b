"""Writes records under the codecs that TensorFlow cannot read, and as ArrayRecord, with independent encoders."""

import bz2
import struct

import pyarrow as pa
import zstandard

CODECS = ("snappy", "lz4", "bzip2", "zstd")


def hadoop_block(data, codec, chunk_size=1 << 30):
    encoder = pa.Codec({"snappy": "snappy", "lz4": "lz4_raw"}[codec])
    chunks = [encoder.compress(data[at : at + chunk_size], asbytes=True) for at in range(0, len(data), chunk_size)]
    return struct.pack(">I", len(data)) + b"".join(struct.pack(">I", len(chunk)) + chunk for chunk in chunks)


def encoded(data, codec, part_size=1 << 18):
    """With a block or a stream for each part."""
    encode = {"bzip2": bz2.compress, "zstd": zstandard.compress}.get(codec, lambda part: hadoop_block(part, codec))
    return b"".join(encode(data[at : at + part_size]) for at in range(0, len(data) or 1, part_size))


def write_array_record(path, payloads, options="group_size:10"):
    from array_record.python.array_record_module import ArrayRecordWriter

    path.parent.mkdir(parents=True, exist_ok=True)
    writer = ArrayRecordWriter(str(path), options)
    for payload in payloads:
        writer.write(payload)
    writer.close()
    return path
