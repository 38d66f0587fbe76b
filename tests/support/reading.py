"""Reads one shard with the product, and gathers what its chunks hold."""

from typing import NamedTuple

from shardwise import find_shards
from shardwise.config import Limits
from shardwise.records.faults import merge_faults
from shardwise.records.source import CHUNK_SIZE, read_chunks


class Read(NamedTuple):
    payloads: list
    offsets: list
    faults: dict
    compression: str


def read_shard(shard, chunk_size=CHUNK_SIZE, **limits):
    # Payloads are taken only at the end, so that a window that was reused too early shows.
    chunks = list(read_chunks(shard, Limits(**limits), chunk_size))
    return Read(
        [bytes(payload) for chunk in chunks for payload in chunk.records.payloads()],
        [offset for chunk in chunks for offset in chunk.frames["offset"].tolist()],
        merge_faults(chunk.faults for chunk in chunks),
        chunks[0].compression,
    )


def read_bytes(folder, content, chunk_size=CHUNK_SIZE, name="shard", **limits):
    (folder / name).write_bytes(content)
    return read_shard(find_shards(folder / name).shards[0], chunk_size, **limits)


def flipped(content, at, bits=1):
    changed = bytearray(content)
    changed[at] ^= bits
    return bytes(changed)


def places(finding):
    return [(example.record, example.offset) for example in finding.examples]
