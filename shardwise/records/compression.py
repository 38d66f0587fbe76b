"""Detects a file's compression from its content, inflates what is recoverable of a damaged stream, and deflates."""

from collections.abc import Iterator
from typing import Any, Literal

from zlib_ng import zlib_ng

from shardwise.records.faults import Fault
from shardwise.records.shard_file import ShardFile
from shardwise.scanner.native import is_header

# How a shard is stored. An ArrayRecord file compresses its own groups of records.
Compression = Literal["none", "gzip", "zlib", "snappy", "lz4", "bzip2", "zstd", "array-record"]

TENSORFLOW_COMPRESSIONS: tuple[Compression, ...] = ("none", "gzip", "zlib")
FOREIGN_CODECS: dict[Compression, str] = {
    "snappy": "Hadoop's Snappy",
    "lz4": "Hadoop's LZ4",
    "bzip2": "bzip2",
    "zstd": "Zstandard",
}

GZIP_MAGIC = b"\x1f\x8b\x08"
WINDOW_BITS = {"gzip": 31, "zlib": 15}

_READ_SIZE = 1 << 18
_MAX_OUTPUT = 1 << 20
_MAX_TRIALS = 4
_TENSORFLOW_BUFFER = 1 << 18
_PADDING = b"\0\r\n"


def detect_compression(head: bytes) -> Compression:
    """The compression of a file that starts with these bytes. A length can look like either header, by chance."""
    if is_header(head) or len(head) < 2:
        return "none"
    if (compression := _detect_deflate(head)) != "none":
        return compression
    from shardwise.records import foreign_codecs

    return foreign_codecs.detect(head) or "none"


def for_tensorflow(compression: Compression) -> Compression:
    """The default compression for a rewrite of shards that have this one."""
    return compression if compression in TENSORFLOW_COMPRESSIONS else "gzip"


def _detect_deflate(head: bytes) -> Compression:
    compression: Compression
    if GZIP_MAGIC.startswith(head[:3]):
        compression = "gzip"
    elif head[0] & 0x8F == 0x08 and int.from_bytes(head[:2]) % 31 == 0:
        compression = "zlib"
    else:
        return "none"
    inflater = zlib_ng.decompressobj(WINDOW_BITS[compression])
    try:
        inflater.copy().decompress(head, _MAX_OUTPUT)
    except zlib_ng.error:
        # Either the stream is damaged early on, or this is a plain file whose first header is.
        output = b"".join(_salvage(inflater, head[:4096]))
        return compression if is_header(output) else "none"
    return compression


class Inflated:
    """The uncompressed bytes of a file of one or more streams. Once they are exhausted, `fault` says what was wrong.

    `join` says why TensorFlow would stop early with no error, and after how many of these bytes.
    """

    def __init__(self, file: ShardFile, compression: Compression) -> None:
        self.fault: Fault | None = None
        self.fault_offset = 0
        self.detail = ""
        self.join: tuple[Fault, int] | None = None
        self._file = file
        self._compression = compression
        self._produced = 0
        self._pieces = self._inflate_foreign() if compression in FOREIGN_CODECS else self._inflate()
        self._pending = memoryview(b"")

    def read(self, size: int) -> memoryview:
        """At most `size` bytes, and none only at the end."""
        if not self._pending:
            self._pending = memoryview(next(filter(None, self._pieces), b""))
            self._produced += len(self._pending)
        data, self._pending = self._pending[:size], self._pending[size:]
        return data

    def _inflate_foreign(self) -> Iterator[bytes]:
        from shardwise.records import foreign_codecs

        return foreign_codecs.inflate(self._file, self._compression, self._note)

    def _inflate(self) -> Iterator[bytes]:
        data = self._file.read(_READ_SIZE)
        while data:
            inflater = zlib_ng.decompressobj(WINDOW_BITS[self._compression])
            began = self._produced
            start = 1  # Where in `data` another gzip member could begin.
            while not inflater.eof:
                before = inflater.copy()
                try:
                    output = inflater.decompress(data, _MAX_OUTPUT)
                except zlib_ng.error as error:
                    # A member that was cut inside a stored block would pass on the next one's records as its own.
                    end = _find_records_member(data, start) if self._compression == "gzip" else None
                    yield from _salvage(before, data[:end])
                    self._note(Fault.STREAM_BROKEN, str(error).rpartition(": ")[2])
                    data = self._next_member(data[start:]) if end is None else data[end:]
                    break
                if not output and not data and not inflater.eof:
                    self._note(Fault.STREAM_CUT)
                    return
                yield output
                start = 0
                data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
                data = data or self._file.read(_READ_SIZE)
            else:
                data = self._after_stream(data, is_empty=self._produced == began)

    def _after_stream(self, data: bytes, is_empty: bool) -> bytes:
        """The bytes after a complete stream, without any padding that TensorFlow ignores."""
        if self._compression == "zlib":
            while data and not (data := data.lstrip(_PADDING)):
                data = self._file.read(_READ_SIZE)
            if data and not self.fault:
                self.join = self.join or (Fault.AFTER_ZLIB_END, self._produced)
            return data
        left = len(data) + self._file.left
        # TensorFlow treats an empty member as the end of the file, if it has already buffered the rest.
        if is_empty and left <= _TENSORFLOW_BUFFER and not self.fault:
            self.join = self.join or (Fault.AFTER_EMPTY_MEMBER, self._produced)
        return b"" if left == 1 and data in _PADDING else data  # It looks for a header only in two bytes.

    def _next_member(self, data: bytes) -> bytes:
        """Deflate cannot resume after damage, but a later gzip member starts afresh."""
        while self._compression == "gzip":
            if (at := data.find(GZIP_MAGIC)) >= 0:
                return data[at:]
            more = self._file.read(_READ_SIZE)
            if not more:
                break
            data = data[-2:] + more
        return b""

    def _note(self, fault: Fault, detail: str = "") -> None:
        if self.fault is None:
            self.fault, self.fault_offset, self.detail = fault, self._produced, detail


def _find_records_member(data: bytes, start: int) -> int | None:
    """Where the next gzip member begins, if it begins with a record. Its magic number alone can occur by chance."""
    for _ in range(_MAX_TRIALS):
        if (at := data.find(GZIP_MAGIC, start)) < 0:
            break
        if is_header(b"".join(_salvage(zlib_ng.decompressobj(WINDOW_BITS["gzip"]), data[at : at + 1024]))):
            return at
        start = at + 1
    return None


def _salvage(inflater: Any, data: bytes) -> Iterator[bytes]:
    """What `data` inflates to before its error. A failing call returns nothing, so this bisects to find the error."""
    step = 2 * len(data)
    while step := step // 2:
        while data and not inflater.eof:
            trial = inflater.copy()
            try:
                output = trial.decompress(data[:step])
            except zlib_ng.error:
                break
            yield output
            inflater, data = trial, data[step:]


class Deflater:
    """zlib-ng's output depends on how its input is cut up. Fixed cuts give the same records the same file."""

    def __init__(self, compression: Compression) -> None:
        self._deflater = zlib_ng.compressobj(wbits=WINDOW_BITS[compression])
        self._pending = bytearray()

    def compress(self, data: bytes | memoryview) -> bytes:
        self._pending += data
        output = []
        while len(self._pending) >= _MAX_OUTPUT:
            output.append(self._deflater.compress(self._pending[:_MAX_OUTPUT]))
            del self._pending[:_MAX_OUTPUT]
        return b"".join(output)

    def flush(self) -> bytes:
        return bytes(self._deflater.compress(self._pending) + self._deflater.flush())
