"""Joins Parquet files that hold different columns of the same rows, which no library does without decoding them.

Pages are copied as they are. Only the footer changes: a Thrift struct in the compact protocol, whose fields are
numbered in parquet.thrift.
"""

from collections.abc import Iterable
from typing import Any

from shardwise.rewriting.drafts import Draft

_MAGIC = b"PAR1"
_TRUE, _FALSE, _BYTE, _I16, _I32, _I64, _DOUBLE, _BINARY, _LIST, _SET, _MAP, _STRUCT = range(1, 13)

_FILE_ROWS, _FILE_GROUPS = 3, 4  # FileMetaData.
_GROUP_CHUNKS, _GROUP_SIZE, _GROUP_ROWS = 1, 2, 3  # RowGroup.
_CHUNK_OFFSET, _CHUNK_METADATA = 2, 3  # ColumnChunk.
_PAGE_OFFSETS = (9, 11)  # ColumnMetaData's of the first data page, and of the dictionary.

Struct = dict[int, tuple[int, Any]]  # Each field's type and value. A list's value is its items' type, and its items.


class ParquetJoiner:
    """Writes one file to the draft. `empty` is a Parquet file with all the columns and no row group."""

    def __init__(self, draft: Draft, empty: memoryview) -> None:
        self._draft = draft
        self._footer = _split(empty)[1]
        self._groups: list[bytes] = []
        self._rows = 0
        draft.write(_MAGIC)

    def add_row_group(self, files: Iterable[memoryview]) -> None:
        """Each file has one row group, with the next few columns."""
        chunks, size, rows = [], 0, 0
        for file in files:
            pages, footer = _split(file)
            (group,) = footer[_FILE_GROUPS][1][1]
            shift = self._draft.size - len(_MAGIC)
            for chunk in group[_GROUP_CHUNKS][1][1]:
                _move(chunk, [_CHUNK_OFFSET], shift)
                _move(chunk[_CHUNK_METADATA][1], _PAGE_OFFSETS, shift)
                chunks.append(_encoded(_STRUCT, chunk))
            size, rows = size + group[_GROUP_SIZE][1], group[_GROUP_ROWS][1]
            self._draft.write(pages)
        whole = {_GROUP_CHUNKS: (_LIST, (_STRUCT, chunks)), _GROUP_SIZE: (_I64, size), _GROUP_ROWS: (_I64, rows)}
        self._groups.append(_encoded(_STRUCT, whole))
        self._rows += rows

    def finish(self) -> int:
        """Write the footer, and return the number of rows."""
        changed = {_FILE_ROWS: (_I64, self._rows), _FILE_GROUPS: (_LIST, (_STRUCT, self._groups))}
        footer = _encoded(_STRUCT, self._footer | changed)
        self._draft.write(footer + len(footer).to_bytes(4, "little") + _MAGIC)
        return self._rows


def _split(file: memoryview) -> tuple[memoryview, Struct]:
    """A file's pages, and its footer."""
    start = len(file) - 8 - int.from_bytes(file[-8:-4], "little")
    return file[len(_MAGIC) : start], _Reader(bytes(file[start:-8])).value(_STRUCT)


def _move(struct: Struct, offsets: Iterable[int], shift: int) -> None:
    for field in offsets:
        if field in struct and struct[field][1]:  # 0 stands for none.
            struct[field] = _I64, struct[field][1] + shift


class _Reader:
    def __init__(self, data: bytes) -> None:
        self._data = data
        self._at = 0

    def value(self, kind: int) -> Any:
        if kind in (_I16, _I32, _I64):
            zigzag = self._varint()
            return (zigzag >> 1) ^ -(zigzag & 1)
        if kind == _STRUCT:
            fields: Struct = {}
            field = 0
            while header := self._take(1)[0]:
                step, its_kind = divmod(header, 16)
                field = field + step if step else self.value(_I16)
                fields[field] = its_kind, None if its_kind in (_TRUE, _FALSE) else self.value(its_kind)
            return fields
        if kind == _LIST:
            count, its_kind = divmod(self._take(1)[0], 16)
            return its_kind, [self.value(its_kind) for _ in range(count if count < 15 else self._varint())]
        return self._take(self._varint() if kind == _BINARY else {_BYTE: 1, _DOUBLE: 8}[kind])

    def _take(self, size: int) -> bytes:
        self._at += size
        return self._data[self._at - size : self._at]

    def _varint(self) -> int:
        number = shift = 0
        while (byte := self._take(1)[0]) & 0x80:
            number, shift = number | (byte & 0x7F) << shift, shift + 7
        return number | byte << shift


def _encoded(kind: int, value: Any) -> bytes:
    """The reverse of `_Reader.value`. A struct may be given as the bytes that it was encoded to before."""
    if kind in (_I16, _I32, _I64):
        return _varint((value << 1) ^ (value >> 63))
    if kind == _STRUCT and isinstance(value, dict):
        parts, last = [], 0
        for field, (its_kind, its_value) in sorted(value.items()):
            step, last = field - last, field
            parts.append(bytes([step << 4 | its_kind]) if step < 16 else bytes([its_kind]) + _encoded(_I16, field))
            parts.append(b"" if its_value is None else _encoded(its_kind, its_value))
        return b"".join([*parts, b"\0"])
    if kind == _LIST:
        its_kind, items = value
        header = bytes([min(len(items), 15) << 4 | its_kind]) + _varint(len(items)) * (len(items) >= 15)
        return b"".join([header, *(_encoded(its_kind, item) for item in items)])
    return _varint(len(value)) + bytes(value) if kind == _BINARY else bytes(value)


def _varint(number: int) -> bytes:
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])
