"""The container of all stored state: named, versioned, checksummed and compressed. Loading it runs no code."""

import json
import struct
from collections.abc import Sequence
from typing import Any, NamedTuple

from zlib_ng import zlib_ng

_SIZE = struct.Struct("<Q")


class UnusableState(ValueError):
    """The bytes are damaged, or of another format or version. Such state is computed again, and never trusted."""


class Packing(NamedTuple):
    """One format: a line of JSON that names it, and a zlib stream, with its checksum, of fields and buffers."""

    name: str
    format_version: int
    level: int = 2  # Of compression. 1 takes a third of the time, for a quarter more bytes.

    def pack(self, fields: Any, buffers: Sequence[bytes] = ()) -> bytes:
        """`fields` is anything that JSON holds. Bulk, such as an array's bytes, goes in `buffers`."""
        parts = [json.dumps(fields, separators=(",", ":")).encode(), *buffers]
        content = b"".join(piece for part in parts for piece in (_SIZE.pack(len(part)), part))
        return self._heading + bytes(zlib_ng.compress(content, self.level))

    def is_of(self, packed: bytes) -> bool:
        return packed.startswith(self._heading)

    def unpack(self, packed: bytes) -> tuple[Any, list[memoryview]]:
        """The fields and the buffers. Raises UnusableState."""
        if not self.is_of(packed):
            raise UnusableState(f"it is not version {self.format_version} of Shardwise's {self.name}")
        try:
            rest = memoryview(zlib_ng.decompress(memoryview(packed)[len(self._heading) :]))
        except zlib_ng.error:
            raise UnusableState("it fails its checksum") from None
        parts = []
        while rest:
            end = _SIZE.size + _SIZE.unpack_from(rest)[0]
            parts.append(rest[_SIZE.size : end])
            rest = rest[end:]
        return json.loads(bytes(parts[0])), parts[1:]

    @property
    def _heading(self) -> bytes:
        return f'{{"format":"{self.name}","format_version":{self.format_version}}}\n'.encode()
