"""Writes TFRecords with protobuf and an independent CRC32C."""

import gzip
import struct
import zlib

import google_crc32c
from tensorflow.core.example import example_pb2, feature_pb2

NO_KIND = object()


def empty(kind):
    """A typed empty list."""
    made = feature_pb2.Feature()
    getattr(made, f"{kind}_list").SetInParent()
    return made


def feature(values):
    """A Feature from a value or a list of ints, floats, bytes or str."""
    if values is NO_KIND:
        return feature_pb2.Feature()
    if isinstance(values, feature_pb2.Feature):
        return values
    values = values if isinstance(values, list) else [values]
    if isinstance(values[0], int):
        return feature_pb2.Feature(int64_list={"value": values})
    if isinstance(values[0], float):
        return feature_pb2.Feature(float_list={"value": values})
    return feature_pb2.Feature(bytes_list={"value": [v.encode() if isinstance(v, str) else v for v in values]})


def example(features=None, lists=None, **more):
    """A serialized Example, or with `lists` a SequenceExample."""
    made = example_pb2.SequenceExample()
    for name, values in {**(features or {}), **more}.items():
        made.context.feature[name].CopyFrom(feature(values))
    for name, steps in (lists or {}).items():
        made.feature_lists.feature_list[name].feature.extend(map(feature, steps))
    return made.SerializeToString(deterministic=True)


def ranking_list(items, context=None):
    """A serialized ExampleListWithContext, from the features of each item and of the context."""
    tail = b"" if context is None else delimited(2, example(context))
    return b"".join(delimited(1, example(item)) for item in items) + tail


def masked_crc(data):
    crc = google_crc32c.value(bytes(data))
    return struct.pack("<I", (((crc >> 15) | (crc << 17)) + 0xA282EAD8) & 0xFFFFFFFF)


def header(length):
    packed = struct.pack("<Q", length)
    return packed + masked_crc(packed)


def framed(payloads):
    return b"".join(header(len(payload)) + payload + masked_crc(payload) for payload in payloads)


def compressed(data, compression):
    return {"none": bytes, "gzip": gzip.compress, "zlib": zlib.compress}[compression](data)


def write_shard(path, payloads, compression="none"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(compressed(framed(payloads), compression))
    return path


def write_shards(folder, *shards, compression="none"):
    """Writes part-0, part-1 and so on, one for each list of payloads, and returns the folder."""
    for number, payloads in enumerate(shards):
        write_shard(folder / f"part-{number}", payloads, compression)
    return folder


def varint(number):
    number &= 2**64 - 1
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def delimited(field, content):
    return varint(field << 3 | 2) + varint(len(content)) + content


def entry(name, value):
    """One map entry of Features or FeatureLists, by hand."""
    return delimited(1, delimited(1, name) + delimited(2, value))
