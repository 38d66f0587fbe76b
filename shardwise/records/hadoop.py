"""Hadoop's framing of Snappy and LZ4, which is what Spark writes. It has no magic number and no checksum.

A block is its decoded size, and then chunks until that size is reached. A chunk is its stored size, and then raw Snappy
or LZ4. Sizes are 32 bits, big-endian.
"""

import re
import struct
from collections.abc import Callable, Generator, Iterator
from typing import Literal

from shardwise.records.faults import Fault
from shardwise.records.shard_file import ShardFile
from shardwise.scanner.native import is_header
from shardwise.scanner.unpacking import Unpacker

_SIZES = struct.Struct(">II")
_PIECE = 1 << 20
_BLOCK_START = re.compile(rb"(?=(\0(?!\0\0\0)[\0-\x0f]..){2})", re.DOTALL)  # Two sizes under _PIECE.
_SEARCH_WORK = 64 * _PIECE  # For each piece that is searched, so that recovery is linear in the file.
_WORK_OF_A_TRIAL = 1 << 10


def detect(head: bytes) -> Literal["snappy", "lz4"] | None:
    """The codec of a file that starts with these bytes. Damage in the first chunk's middle does not hide it."""
    if head == bytes(4):  # Either codec writes this for an empty partition.
        return "snappy"
    if len(head) <= _SIZES.size:
        return None
    size, stored = _SIZES.unpack_from(head)
    scores = []
    for is_snappy in (True, False):
        unpacker = Unpacker(is_snappy, size)
        output, used = unpacker.unpack(head[_SIZES.size : _SIZES.size + stored], _PIECE)
        is_whole = unpacker.is_whole and used == stored and len(output) == size > 0
        scores.append((is_whole, is_header(output), not unpacker.is_broken))
    best = max(scores)
    return None if not any(best[:2]) else "snappy" if best == scores[0] else "lz4"


class Blocks:
    """The decoded bytes of a file. After damage it tells `note`, and goes on from the next sound block."""

    def __init__(self, file: ShardFile, is_snappy: bool, note: Callable[[Fault, str], None]) -> None:
        self._file = file
        self._is_snappy = is_snappy
        self._note = note
        self._held = memoryview(b"")

    def __iter__(self) -> Iterator[bytes]:
        try:
            while self._hold(1):
                left = self._size()
                while left:
                    produced = yield from self._chunk(self._size(), left)
                    if not produced:
                        self._note(Fault.STREAM_BROKEN, "a block does not decode")
                        self._skip_to_block()
                        break
                    left -= produced
        except EOFError:
            self._note(Fault.STREAM_CUT, "")

    def _chunk(self, stored: int, most: int) -> Generator[bytes, None, int]:
        """Returns the size of its output, or 0 if it is damaged."""
        unpacker, produced = Unpacker(self._is_snappy, most), 0
        while True:
            is_all_here = self._hold(min(stored, _PIECE))
            output, used = unpacker.unpack(self._held[:stored], _PIECE)
            self._held, stored, produced = self._held[used:], stored - used, produced + len(output)
            yield output
            if unpacker.is_broken:
                return 0
            if not used and not output:
                if not is_all_here:
                    raise EOFError
                return produced if unpacker.is_whole and not stored else 0

    def _skip_to_block(self) -> None:
        while self._hold(1):
            self._hold(2 * _PIECE + _SIZES.size)
            work = 0
            for match in _BLOCK_START.finditer(self._held, 0, _PIECE + _SIZES.size):
                size, stored = _SIZES.unpack_from(self._held, match.start())
                start, unpacker = match.start() + _SIZES.size, Unpacker(self._is_snappy, size)
                output, used = unpacker.unpack(self._held[start : start + stored], _PIECE)
                if unpacker.is_whole and (len(output), used) == (size, stored):
                    self._held = self._held[match.start() :]
                    return
                if (work := work + _WORK_OF_A_TRIAL + len(output)) > _SEARCH_WORK:
                    break
            self._held = self._held[_PIECE:]

    def _size(self) -> int:
        if not self._hold(4):
            raise EOFError
        size, self._held = int.from_bytes(self._held[:4]), self._held[4:]
        return size

    def _hold(self, size: int) -> bool:
        """Read until this many bytes are held, and say whether the file had them."""
        while len(self._held) < size and (more := self._file.read(_PIECE)):
            self._held = memoryview(b"".join([self._held, more]))
        return len(self._held) >= size
