from typing import Any, TypeAlias

_Bytes: TypeAlias = Any  # Anything with a contiguous buffer of bytes.
_Int64s: TypeAlias = Any  # A contiguous array of int64.
_Strings: TypeAlias = tuple[bytes, bytes]  # Byte strings end to end, and their sizes as packed int64s.

def gather(data: _Bytes, starts: _Int64s, sizes: _Int64s) -> bytes:
    """These ranges of the data, end to end."""

def frame(payload: bytes) -> bytes:
    """The payload with its TFRecord framing."""

def canonical_forms(
    window: _Bytes, offset: int, frames: _Bytes, keys: list[bytes], max_nesting: int, reads_lists: bool
) -> _Strings:
    """For each frame, bytes that do not depend on its encoding; see rewriting.h."""

class Splicer:
    """Collects edits to the rows of one batch, and then applies them; see rewriting.h."""

    def __init__(self, rows: int, drops_unknown: bool, writes_lists: bool = False) -> None: ...
    def mend(self, rows: _Int64s) -> None: ...
    def remove(self, name: bytes, is_list: bool, rows: _Int64s) -> None: ...
    def put(
        self,
        name: bytes,
        is_list: bool,
        kind: int,
        rows: _Int64s,
        steps: _Int64s,
        lengths: _Int64s,
        values: _Bytes,
        byte_offsets: _Int64s,
    ) -> None: ...
    def splice(self, window: _Bytes, offset: int, frames: _Bytes, wanted: _Bytes, max_nesting: int) -> _Strings: ...
