"""Mutates ArrayRecord files and shards under other codecs, and reads them: python -m fuzz.containers SECONDS FOLDER"""

import faulthandler
import itertools
import random
import struct
import sys
import time
from collections.abc import Iterator
from pathlib import Path

from shardwise import find_shards
from shardwise.config import Limits
from shardwise.records.faults import Fault
from shardwise.records.source import read_chunks
from shardwise.scanner.unpacking import highway_hash
from tests.support.containers import CODECS, encoded, write_array_record
from tests.support.records import example, framed

RECORDS = [example(id=number, text="word " * number) for number in range(30)]
FIRST_GROUP, HEADER_SIZE = 64, 40
TIMEOUT = 20


def seeds(folder: Path) -> Iterator[tuple[bytes, bool]]:
    """Each with whether it is an ArrayRecord file."""
    for codec, part_size in itertools.product(CODECS, (300, 1 << 18)):
        yield encoded(framed(RECORDS), codec, part_size), False
    for codec, size in itertools.product(("uncompressed", "zstd", "brotli", "snappy", "zstd,transpose"), (1, 8)):
        yield write_array_record(folder / "seed", RECORDS, f"group_size:{size},{codec}").read_bytes(), True


def mutated(data: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice([1, 1, 2, 5])):
        # Most of an ArrayRecord file this small is padding.
        at = chance.randrange(min(len(data), chance.choice([16, 200, 4000, 1 << 30])) + 1)
        size, other = chance.choice([1, 1, 4, 30]), chance.randrange(len(data) + 1)
        new = chance.choice([chance.randbytes(size), bytes(size), b"\xff" * size, data[other : other + size], b""])
        end = chance.choices([at + len(new), at, at + size, len(data)], [10, 2, 2, 1])[0]
        data = data[:at] + new + data[end:]
    return data


def forged(data: bytes, chance: random.Random) -> bytes:
    """With a first group that is wrong and whose hashes hold, which no mutation would find."""
    start = FIRST_GROUP + HEADER_SIZE
    _, size, _, kind_and_records, decoded_size = struct.unpack_from("<5Q", data, FIRST_GROUP)
    group = mutated(data[start : start + size], chance)[:size].ljust(size, b"\0")
    fields = [size, highway_hash(group), kind_and_records, decoded_size]
    if chance.random() < 0.3:
        fields[chance.choice([0, 2, 3])] ^= 1 << chance.randrange(64)
    header = struct.pack("<4Q", *fields)
    return data[:FIRST_GROUP] + struct.pack("<Q", highway_hash(header)) + header + group + data[start + size :]


def read(path: Path, chunk_size: int) -> tuple[list[bytes], set[Fault]]:
    [shard] = find_shards(path).shards
    chunks = list(read_chunks(shard, Limits(), chunk_size))
    assert sum(chunk.stored_size for chunk in chunks) == shard.size
    payloads = [bytes(payload) for chunk in chunks for payload in chunk.records.payloads()]
    return payloads, {fault for chunk in chunks for fault in chunk.faults}


def check(path: Path, is_forged: bool) -> None:
    payloads, faults = read(path, 1 << 20)
    assert (payloads, faults) == read(path, 500), "the result depends on the size of a chunk"
    assert Fault.UNREADABLE not in faults, "damage was taken for a failure to read"
    assert is_forged or set(payloads) <= set(RECORDS), "a record was made up"


def fuzz(seconds: float, folder: Path, chance: random.Random) -> int:
    """Returns the number of inputs. One that fails stays in the folder, as `container`."""
    sound, path, count = list(seeds(folder)), folder / "container", 0
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        data, is_array_record = chance.choice(sound)
        is_forged = is_array_record and chance.random() < 0.5
        path.write_bytes(forged(data, chance) if is_forged else mutated(data, chance))
        faulthandler.dump_traceback_later(TIMEOUT, exit=True)
        check(path, is_forged)
        faulthandler.cancel_dump_traceback_later()
        count += 1
    path.unlink()
    return count


if __name__ == "__main__":
    print(f"Read {fuzz(int(sys.argv[1]), Path(sys.argv[2]), random.Random()):,} containers, with no failure.")
