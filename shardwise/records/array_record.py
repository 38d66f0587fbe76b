"""The ArrayRecord source. A file is groups of records, then a group that is their index, then a postscript.

The library reads only whole files on a local disk, and nothing at all of one that has lost its index. So the groups are
streamed here. The library is needed only for transposed groups, whose encoding is far more involved.
"""

import io
import re
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, closing
from typing import IO, Any

import pyarrow as pa
import zstandard

from shardwise import storage
from shardwise.config import Limits
from shardwise.inputs import Shard
from shardwise.records.chunks import Chunk
from shardwise.records.containers import ContainerDamage, chunks_of
from shardwise.records.faults import Fault
from shardwise.records.riegeli import BLOCK_SIZE, Groups, RecordGroup
from shardwise.records.shard_file import Checkpoint, ShardFile
from shardwise.scanner.unpacking import Unpacker
from shardwise.storage.temporary import naming_temporary_folder

_VARINT = rb"([\x80-\xff]{0,9}[\0-\x7f])"
# The first record of the index has the format's version, and the numbers of groups and of records.
_INDEX = re.compile(rb"\n[\x80-\xff]?[\0-\x7f]\x08\x01\x10" + _VARINT + rb"\x18" + _VARINT + rb'(?:"|\Z)')
_POSTSCRIPT = re.compile(rb"\x08" + _VARINT + rb"\x10\xde\xc0\xeb\xfe\x84\xce\xc3\xc9\x71")
_PIECE = 1 << 20


def read_chunks(shard: Shard, file: ShardFile, limits: Limits, chunk_size: int) -> Iterator[Chunk]:
    with ExitStack() as stack:
        yield from chunks_of(shard, "array-record", _GroupReader(shard, file, limits, stack), chunk_size)


class _GroupReader:
    def __init__(self, shard: Shard, file: ShardFile, limits: Limits, stack: ExitStack) -> None:
        self._shard = shard
        self._max_size = limits.record_size
        # The index and padding must fit, however low the limit.
        self._groups = Groups(shard, file, max(limits.record_size, 16 * _PIECE))
        self._stack = stack
        self._zstd = zstandard.ZstdDecompressor()
        self._library_reader: Any = None
        self._seen_groups = self._seen_records = 0
        self._is_damaged = self._has_index = self._has_postscript = False
        stack.callback(lambda: self.file.close())

    @property
    def file(self) -> ShardFile:
        return self._groups.file

    def __iter__(self) -> Iterator[bytes | ContainerDamage]:
        explained = 0  # Damage up to here has been reported.
        for group in self._groups:
            if isinstance(group, ContainerDamage):
                self._is_damaged = True
                if group.fault is not Fault.BAD_READ:
                    explained = max(explained, group.position + group.skipped)
                is_after_records = self._has_index and group.fault is Fault.BAD_GROUP
                yield group._replace(fault=Fault.BAD_INDEX) if is_after_records else group
            elif group.kind == "s" and group.position:
                self._seen_groups, self._seen_records, self._has_index, self._has_postscript = 0, 0, False, False
                yield ContainerDamage(Fault.BAD_INDEX, group.position, detail="another file was joined on")
            elif group.records:
                yield from self._read(group)
        size = self._shard.size
        if self._has_postscript and not self._has_index and not explained:
            yield ContainerDamage(Fault.BAD_INDEX, size)
        elif (size % BLOCK_SIZE or not self._has_postscript) and explained <= max(size - BLOCK_SIZE, 0):
            yield ContainerDamage(Fault.NO_INDEX, size)

    def _read(self, group: RecordGroup) -> Iterator[bytes | ContainerDamage]:
        left = group.records
        try:
            for item in self._transposed(group) if group.kind == "t" else self._simple(group):
                if left == group.records and isinstance(item, bytes) and self._is_structure(group, item):
                    return
                left -= 1
                yield item
        except ValueError:
            self._is_damaged = True
            yield ContainerDamage(Fault.BAD_GROUP, group.position, group.size, left)
        self._seen_groups += 1
        self._seen_records += group.records

    def _is_structure(self, group: RecordGroup, first: bytes) -> bool:
        """Whether this is the index or the postscript.

        They are recognised by content, since the file's end may be lost.
        """
        if group.records == 3 and not group.position % BLOCK_SIZE and _POSTSCRIPT.fullmatch(first):
            self._has_postscript = True
            return True
        if match := _INDEX.match(first):
            groups, records = (_varint(io.BytesIO(number)) for number in match.groups())
            counts_agree = (groups, records) == (self._seen_groups, self._seen_records)
            if group.records == groups + 1 and (counts_agree or self._is_damaged):
                self._has_index = True
                return True
        return False

    def _simple(self, group: RecordGroup) -> Iterator[bytes | ContainerDamage]:
        """The data is a codec, the records' sizes and then the records. Raises ValueError if it is not."""
        head = io.BytesIO(group.data[:11])
        codec, stored = head.read(1), _varint(head)
        if group.kind != "r":
            raise ValueError("an unknown kind of chunk")
        data = memoryview(group.data)[head.tell() :]
        try:
            sizes, values = self._open(codec, data[:stored]), self._open(codec, data[stored:])
            for _ in range(group.records):
                if (size := _varint(sizes)) <= self._max_size:
                    yield _exactly(values, size)
                    continue
                for start in range(0, size, _PIECE):
                    _exactly(values, min(size - start, _PIECE))
                yield ContainerDamage(Fault.TOO_LONG, group.position, size, records=1)
        except (OSError, zstandard.ZstdError) as error:
            raise ValueError(error) from None

    def _open(self, codec: bytes, data: memoryview) -> IO[bytes]:
        if codec == b"\0":
            return io.BytesIO(data)
        head = io.BytesIO(data[:10])
        size = _varint(head)
        data = data[head.tell() :]
        if codec == b"z" and 0 < size <= _PIECE and zstandard.frame_content_size(data) in (-1, size):
            return io.BytesIO(self._zstd.decompress(data, size))  # Far quicker, when each group is one record.
        if codec == b"z":
            return io.BufferedReader(zstandard.ZstdDecompressor().stream_reader(data))
        if codec == b"b":
            return io.BufferedReader(pa.CompressedInputStream(pa.BufferReader(data), "brotli"))
        if codec == b"s":
            return io.BufferedReader(_Snappy(data, size))
        raise ValueError("an unknown codec")

    def _transposed(self, group: RecordGroup) -> Iterator[bytes | ContainerDamage]:
        if group.decoded_size > self._max_size:
            yield ContainerDamage(Fault.TOO_LONG, group.position, group.size, group.records)
            return
        try:
            self._library_reader = self._library_reader or self._open_with_library()
            if self._is_damaged:
                raise ValueError("the group's place in the index is not known")
            yield from self._library_reader.read(self._seen_records, self._seen_records + group.records)
        except (RuntimeError, IndexError) as error:
            raise ValueError(error) from None

    def _open_with_library(self) -> Any:
        try:
            from array_record.python.array_record_module import ArrayRecordReader
        except ImportError:
            raise OSError("its records are transposed, which needs `pip install array-record`") from None
        path = self._shard.path
        if storage.is_remote(path):
            copy = self._stack.enter_context(tempfile.NamedTemporaryFile())  # noqa: SIM115
            with naming_temporary_folder(), closing(ShardFile(self._shard, Checkpoint(0, 0))) as file:
                copy.writelines(iter(lambda: file.read(_PIECE), b""))
                copy.flush()
            path = copy.name
        return ArrayRecordReader(path, "readahead_buffer_size:0,max_parallelism:0")


class _Snappy(io.RawIOBase):
    def __init__(self, data: memoryview, size: int) -> None:
        self._data = data
        self._unpacker = Unpacker(True, size)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        output, used = self._unpacker.unpack(self._data, min(len(buffer), _PIECE))
        buffer[: len(output)], self._data = output, self._data[used:]
        return len(output)


def _exactly(stream: IO[bytes], size: int) -> bytes:
    if len(data := stream.read(size)) < size:
        raise ValueError("the records end early")
    return data


def _varint(stream: IO[bytes]) -> int:
    number = shift = 0
    while shift < 64 and (byte := stream.read(1)):
        number |= (byte[0] & 0x7F) << shift
        if byte[0] < 0x80:
            return number & (2**64 - 1)
        shift += 7
    raise ValueError("a number does not end")
