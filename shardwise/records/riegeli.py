"""The chunks of a Riegeli file, which is the format under ArrayRecord. Each chunk holds one group of records.

A chunk is a header and data, each with a hash. Every 64 KiB, whatever is there is interrupted by a block header, which
says where the next chunk starts. That is where reading goes on after a damaged chunk header.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from shardwise.inputs import Shard
from shardwise.records.containers import ContainerDamage
from shardwise.records.faults import Fault
from shardwise.records.shard_file import ShardFile, TwiceReadFile
from shardwise.scanner.unpacking import highway_hash

BLOCK_SIZE = 1 << 16

_BLOCK_HEADER = struct.Struct("<3Q")  # Its hash, and the distances to the start and to the end of the chunk.
_CHUNK_HEADER = struct.Struct("<5Q")  # Its hash; the data's size and hash; type and record count; decoded size.
_USABLE = BLOCK_SIZE - _BLOCK_HEADER.size


class RecordGroup(NamedTuple):
    position: int
    size: int  # In the file.
    kind: str  # r for records, t for transposed records; s, m and p for the signature, metadata and padding.
    records: int
    decoded_size: int
    data: bytes


class Groups:
    """The chunks with valid hashes, and the damage between them. From the first damage on, bytes are read twice."""

    def __init__(self, shard: Shard, file: ShardFile, max_size: int) -> None:
        self.file = file
        self._shard = shard
        self._max_size = max_size
        self._position = 0
        self._block = b""  # The latest that was read.
        self._starts = [file.checkpoint]  # Of the blocks from the current chunk's first on, and of the next one.
        self._bad_blocks: list[int] = []

    def __iter__(self) -> Iterator[RecordGroup | ContainerDamage]:
        first_damage = None
        while self._position < self._shard.size:
            start = self._position
            self._starts = [at for at in self._starts[-2:] if at.position >= start - start % BLOCK_SIZE]
            found = self._next()
            is_suspect = isinstance(found, ContainerDamage) and found.fault is not Fault.TOO_LONG
            if (is_suspect or self._bad_blocks) and first_damage is None:
                first_damage = start
                self._read_twice_from(start)
                continue
            yield from (ContainerDamage(Fault.BAD_INDEX, position) for position in self._bad_blocks)
            self._bad_blocks.clear()
            yield found
            if isinstance(found, ContainerDamage) and found.fault is Fault.NO_INDEX:
                break
        if isinstance(self.file, TwiceReadFile) and self.file.bad_reads:
            yield ContainerDamage(Fault.BAD_READ, first_damage or 0)

    def _read_twice_from(self, position: int) -> None:
        self.file.close()
        self.file = TwiceReadFile(self._shard, self._starts[0], self._starts)
        self._position, self._block, self._starts, self._bad_blocks = position, b"", self._starts[:1], []

    def _next(self) -> RecordGroup | ContainerDamage:
        start = self._position
        try:
            header = self._take(_CHUNK_HEADER.size)
            header_hash, size, data_hash, kind_and_records, decoded_size = _CHUNK_HEADER.unpack(header)
            if highway_hash(header[8:]) != header_hash:
                self._resume()
                return ContainerDamage(Fault.BAD_GROUP, start, self._position - start, records=1)
            kind, records = chr(kind_and_records & 0xFF), kind_and_records >> 8
            data = self._take(size) if size <= self._max_size else None
            self._skip_to(_chunk_end(start, size, records))
        except EOFError:
            return ContainerDamage(Fault.NO_INDEX, start, self._shard.size - start)
        size = self._position - start
        if data is None:
            return ContainerDamage(Fault.TOO_LONG, start, size, records)
        if highway_hash(data) != data_hash:
            return ContainerDamage(Fault.BAD_GROUP if records else Fault.BAD_INDEX, start, size, records)
        return RecordGroup(start, size, kind, records, decoded_size, data)

    def _take(self, size: int) -> bytes:
        """The next bytes that are not block headers."""
        pieces = []
        while size:
            if not self._position % BLOCK_SIZE:
                self._position += _BLOCK_HEADER.size
            self._skip_to(self._position + 1)
            start = (self._position - 1) % BLOCK_SIZE
            pieces.append(piece := self._block[start : start + size])
            self._position, size = self._position - 1 + len(piece), size - len(piece)
        return b"".join(pieces)

    def _skip_to(self, position: int) -> None:
        while self._starts[-1].position < position:
            self._read_block()
        self._position = position

    def _read_block(self) -> int | None:
        """Returns the distance from the block's start to the next chunk, if its header is sound."""
        start, block = self.file.position, b""
        while len(block) < BLOCK_SIZE and (more := self.file.read(BLOCK_SIZE - len(block))):
            block += more
        if not block:
            raise EOFError
        self._block = block
        self._starts.append(self.file.checkpoint)
        if len(block) < _BLOCK_HEADER.size:
            return None
        header_hash, previous, following = _BLOCK_HEADER.unpack_from(block)
        if highway_hash(block[8 : _BLOCK_HEADER.size]) != header_hash:
            self._bad_blocks.append(start)
            return None
        return int(following) if previous else 0

    def _resume(self) -> None:
        """Go to the first chunk that a later valid block header points to, or to the end."""
        try:
            while (distance := self._read_block()) is None:
                pass
            self._skip_to(self.file.position - len(self._block) + distance)
        except EOFError:
            self._position = self._shard.size
        self._bad_blocks.clear()  # They are part of the same damage.


def _chunk_end(start: int, size: int, records: int) -> int:
    """A chunk is padded to a byte for each record, and never ends inside a block header."""
    size += _CHUNK_HEADER.size
    end = start + size + _BLOCK_HEADER.size * ((size + (start + _USABLE - 1) % BLOCK_SIZE) // _USABLE)
    least = start + records
    return max(end, least + max(BLOCK_SIZE - 1 - (least + BLOCK_SIZE - 1) % BLOCK_SIZE - (_USABLE - 1), 0))
