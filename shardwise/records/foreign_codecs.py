"""The codecs that TensorFlow cannot read: bzip2, Zstandard, and Hadoop's Snappy and LZ4."""

import bz2
import re
from collections.abc import Callable, Iterator
from typing import Literal

import zstandard

from shardwise.records import hadoop
from shardwise.records.faults import Fault
from shardwise.records.shard_file import ShardFile

_STARTS: dict[Literal["bzip2", "zstd"], re.Pattern[bytes]] = {
    "bzip2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"),  # A first block, or the end of an empty stream.
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),  # A frame, or one to be skipped.
}
_LONGEST_START = 10
_READ_SIZE = 1 << 18
_BZIP2_OUTPUT = 1 << 16  # A call that fails gives none of its output.
_ZSTD_INPUT = 1 << 9  # Its output cannot be capped, and is up to 32,768 times its input.


def detect(head: bytes) -> Literal["bzip2", "zstd", "snappy", "lz4"] | None:
    for name, start in _STARTS.items():
        if start.match(head):
            return name
    return hadoop.detect(head)


def inflate(file: ShardFile, codec: str, note: Callable[[Fault, str], None]) -> Iterator[bytes]:
    """All that can be saved of the file, in bounded pieces. `note` is told of each fault as it is met."""
    if codec in ("snappy", "lz4"):
        return iter(hadoop.Blocks(file, codec == "snappy", note))
    return _streams(file, "bzip2" if codec == "bzip2" else "zstd", note)


def _streams(file: ShardFile, codec: Literal["bzip2", "zstd"], note: Callable[[Fault, str], None]) -> Iterator[bytes]:
    """One stream after another. Neither codec can resume after damage, but a later stream starts afresh."""
    data = memoryview(file.read(_READ_SIZE))
    while data:
        stream = _Bzip2() if codec == "bzip2" else _Zstd()
        start = 1  # Where in `data` another stream could begin.
        while not stream.is_ended:
            try:
                output, used = stream.inflate(data)
            except ValueError as error:
                note(Fault.STREAM_BROKEN, str(error).rpartition(": ")[2].lower())
                data = _next_stream(file, bytes(data[start:]), _STARTS[codec])
                break
            if not output and not data and not stream.is_ended:
                note(Fault.STREAM_CUT, "")
                return
            yield output
            data, start = data[used:] or memoryview(file.read(_READ_SIZE)), max(start - used, 0)


def _next_stream(file: ShardFile, data: bytes, start: re.Pattern[bytes]) -> memoryview:
    while not (match := start.search(data)):
        if not (more := file.read(_READ_SIZE)):
            return memoryview(b"")
        data = data[1 - _LONGEST_START :] + more
    return memoryview(data)[match.start() :]


class _Bzip2:
    def __init__(self) -> None:
        self._inflater = bz2.BZ2Decompressor()
        self._given = 0  # The bytes at the start of the data that the inflater already holds.
        self.is_ended = False

    def inflate(self, data: memoryview) -> tuple[bytes, int]:
        """Some output, and how many bytes of the data are done with. Raises ValueError on damage."""
        try:
            output = self._inflater.decompress(data[self._given :], _BZIP2_OUTPUT)
        except OSError as error:
            raise ValueError(error) from None
        self.is_ended = self._inflater.eof
        if self.is_ended or self._inflater.needs_input:
            self._given = 0
            return output, len(data) - len(self._inflater.unused_data)
        self._given = len(data)
        return output, 0


class _Zstd:
    def __init__(self) -> None:
        self._inflater = zstandard.ZstdDecompressor().decompressobj()
        self.is_ended = False

    def inflate(self, data: memoryview) -> tuple[bytes, int]:
        data = data[:_ZSTD_INPUT]
        try:
            output = self._inflater.decompress(data)
        except zstandard.ZstdError as error:
            raise ValueError(error) from None
        self.is_ended = self._inflater.eof
        return output, len(data) - len(self._inflater.unused_data)
