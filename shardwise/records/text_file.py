"""The bytes of a table that is text, whatever its compression, and the rows in it that cannot be read."""

import codecs
import errno
import io
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from shardwise.inputs import Shard
from shardwise.inputs.table_file import BadRows
from shardwise.records import file_types
from shardwise.records.compression import Inflated, detect_compression
from shardwise.records.shard_file import Checkpoint, ShardFile
from shardwise.wording import listed

NOT_UTF8 = "is not UTF-8 text (in Excel, save as CSV UTF-8)"
HEAD_SIZE = 1 << 14

_READ_SIZE = 1 << 20


class UnreadableTable(OSError):
    """A file that gives no rows at all. The reason names the way out."""

    def __init__(self, reason: str) -> None:
        super().__init__(errno.EILSEQ, reason)


class TextFile(io.BufferedIOBase):
    """Reads forwards, uncompressed. DuckDB would garble an error, so one ends the text, and `check` raises it."""

    def __init__(self, shard: Shard, unifies_line_ends: bool = False) -> None:
        self._shard = shard
        self._unifies = unifies_line_ends
        self._file = ShardFile(shard, Checkpoint(0, 0))
        self._stream: ShardFile | Inflated = self._file
        self._failure: OSError | None = None
        self._pieces = self._read_pieces()
        self._pending = memoryview(b"")
        self._position = 0

    @property
    def progress(self) -> float:
        return self._file.position / max(self._shard.size, self._file.position, 1)

    def read(self, size: int | None = -1) -> bytes:
        parts, left = [], size if size is not None and size >= 0 else 2**63
        while left and (pending := self._pending or memoryview(next(self._pieces, b""))):
            parts.append(pending[:left])
            self._pending, left = pending[left:], left - len(parts[-1])
        self._position += sum(map(len, parts))
        return b"".join(parts)

    read1 = read

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def seek(self, position: int, _: int = 0) -> int:
        if position < self._position:
            self._file.close()
            self._stream = self._file = ShardFile(self._shard, Checkpoint(0, 0))
            self._pieces, self._pending, self._position = self._read_pieces(), memoryview(b""), 0
        while self.read(min(position - self._position, _READ_SIZE)):
            pass
        return self._position

    def close(self) -> None:
        self._file.close()

    def check(self) -> None:
        """Raises OSError if the text that has been read stopped short of the file's end."""
        if self._failure:
            raise self._failure
        if isinstance(self._stream, Inflated) and self._stream.fault:
            raise UnreadableTable(f"it has {self._stream.fault.value}")

    def _read_pieces(self) -> Iterator[bytes]:
        try:
            head = self._file.peek(HEAD_SIZE)
            if b"\0" in head or not head.isascii():  # Plain text can start as a zlib stream does.
                compression = detect_compression(head)
                self._stream = self._file if compression == "none" else Inflated(self._file, compression)
            held, left = b"", (self._shard.table and self._shard.table.max_size) or math.inf
            while piece := bytes(self._stream.read(_READ_SIZE)):
                if is_last := (left := left - len(piece)) < 0 and b"\n" in piece:
                    piece = piece[: piece.rindex(b"\n") + 1]
                if self._unifies:
                    piece, held = held + piece.removesuffix(b"\r"), b"\r" * piece.endswith(b"\r")
                    piece = piece.replace(b"\r\n", b"\n")
                if piece:
                    yield piece
                if is_last:
                    return
            if self._file.has_changed():
                raise OSError(errno.ESTALE, "it changed or vanished after it was listed")
        except OSError as error:
            self._failure = error


def start_of(shard: Shard, size: int) -> bytes:
    """The first bytes of the text. Raises OSError if it is in another format or encoding."""
    with TextFile(shard) as file:
        head = file.read(size)
        file.check()
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        raise UnreadableTable("it is UTF-16 or UTF-32 text. Save it as UTF-8")
    if seems := file_types.by_signature(head[:HEAD_SIZE]):
        raise UnreadableTable(f"it is not text, but {seems}")
    return head


class BadRow(NamedTuple):
    record: int  # The index of the one after it.
    offset: int
    line: int
    problem: str  # It completes a sentence about the line.


def bad_rows(total: int, first: Sequence[BadRow]) -> BadRows:
    detail = listed([f"line {row.line:,} {row.problem}" for row in first], total) if total else ""
    return BadRows(total, tuple(row[:2] for row in first), detail)
