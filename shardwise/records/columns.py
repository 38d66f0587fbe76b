"""One feature's values across a batch of records, as NumPy and Arrow see them."""

import heapq
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Context, Decimal
from functools import lru_cache
from typing import Literal, NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise.personal import redacted
from shardwise.scanner import native
from shardwise.wording import printable

Kind = Literal["int64", "float", "bytes"]

KIND_CODES: dict[Kind, int] = native.KIND_CODES
SEQUENCE = "##SEQUENCE##"  # The struct that holds feature lists, in TFX's batches, statistics and schemas.

_DTYPES = ("i4", "u4", "u1", "u4", "i8", "f4", "u1", "i8")  # Of a Column's arrays.

_redacted_name = lru_cache(maxsize=1 << 14)(redacted)


class FeatureId(NamedTuple):
    """Features and feature lists have separate names. Bytes of a name that are not UTF-8 are surrogate escapes."""

    name: str
    is_list: bool = False

    @staticmethod
    @lru_cache(maxsize=1 << 14)
    def from_wire(name: bytes, is_list: bool) -> "FeatureId":
        return FeatureId(name.decode(errors="surrogateescape"), is_list)

    @property
    def wire_name(self) -> bytes:
        return self.name.encode(errors="surrogateescape")

    @property
    def is_utf8(self) -> bool:
        return self.name.isascii() or self.name.encode(errors="ignore") == self.wire_name

    @property
    def is_personal(self) -> bool:
        """Whether the name has an e-mail address or the like in it, so that no output may have it."""
        return _redacted_name(self.name) != self.name

    @property
    def path(self) -> tuple[str, ...]:
        """The steps to this feature in TF Metadata's protos."""
        return (SEQUENCE, self.name) if self.is_list else (self.name,)

    @property
    def priority(self) -> tuple[int, "FeatureId"]:
        """Under a cap the lowest are kept. Short names come first, since names with ids in them are long."""
        return len(self.name), self

    def __str__(self) -> str:
        return printable(_redacted_name(self.name)) + (" (feature list)" if self.is_list else "")


def first_names(features: Iterable[FeatureId], count: int) -> list[FeatureId]:
    """The features that a cap of `count` keeps."""
    return heapq.nsmallest(count, features, key=lambda feature: feature.priority)


@dataclass(frozen=True)
class Column:
    """A cell is one tf.train.Feature: a feature has one in each of its `rows`, and a feature list one a step."""

    feature: FeatureId
    rows: NDArray[np.int32]  # The records that have the key.
    steps: NDArray[np.uint32]  # The number of cells in each of those, for a feature list.
    kinds: NDArray[np.uint8]  # Each cell's kind code, or 0 if it has no kind.
    lengths: NDArray[np.uint32]  # Each cell's number of values, which come from its kind's array.
    ints: NDArray[np.int64]
    floats: NDArray[np.float32]
    data: NDArray[np.uint8]
    data_offsets: NDArray[np.int64]

    @staticmethod
    def of(table: native.Table, feature: FeatureId) -> "Column | None":
        """The table's column, without a copy."""
        buffers = table.buffers(feature.wire_name, feature.is_list)
        if buffers is None:
            return None
        return Column(feature, *map(np.frombuffer, buffers, _DTYPES))

    def rows_by_kind(self) -> dict[Kind, int]:
        """The number of records that hold each kind that occurs."""
        counts = {kind: int(np.count_nonzero(self.holds(kind))) for kind in KIND_CODES}
        return {kind: count for kind, count in counts.items() if count}

    def untyped_rows(self) -> NDArray[np.bool_]:
        """For each of `rows`, whether no cell has a kind."""
        is_typed: NDArray[np.bool_] = self.kinds != 0
        return ~(self._any_step(is_typed) if self.feature.is_list else is_typed)

    def values(self, kind: Kind) -> pa.Array:
        """All the values of one kind, end to end."""
        if kind != "bytes":
            return pa.array(self.ints if kind == "int64" else self.floats)
        buffers = [None, pa.py_buffer(self.data_offsets), pa.py_buffer(self.data)]
        return pa.Array.from_buffers(pa.large_binary(), len(self.data_offsets) - 1, buffers)

    def to_arrow(self, kind: Kind) -> pa.Array:
        """A list for each of `rows`, or for a feature list a list of lists. Cells of no or another kind are null."""
        is_kind = self.kinds == KIND_CODES[kind]
        cells = _lists(self.lengths * is_kind, is_kind, self.values(kind))
        if not self.feature.is_list:
            return cells
        # A record with no typed step has every kind alike. One that holds only other kinds is left out.
        is_valid = self.holds(kind) | self.untyped_rows()
        return _lists(self.steps * is_valid, is_valid, cells.filter(pa.array(np.repeat(is_valid, self.steps))))

    def holds(self, kind: Kind) -> NDArray[np.bool_]:
        """For each of `rows`, whether any cell has this kind."""
        is_kind: NDArray[np.bool_] = self.kinds == KIND_CODES[kind]
        return self._any_step(is_kind) if self.feature.is_list else is_kind

    def _any_step(self, cells: NDArray[np.bool_]) -> NDArray[np.bool_]:
        return np.diff(offsets_of(cells)[offsets_of(self.steps)]) > 0


class SourceValues(NamedTuple):
    """A feature's values as its table has them, where the records may hold them rounded, or without their nulls."""

    rows: NDArray[np.int64]
    lists: pa.Array  # A large list for each of the rows, with any steps joined.
    is_changed: NDArray[np.bool_]  # For each of the rows, whether its record holds something else.

    def changed_texts(self) -> list[bytes]:
        """For each changed row, a text that only equal values share."""
        return [
            repr(list(map(_digits, row))).encode() for row in self.lists.filter(pa.array(self.is_changed)).to_pylist()
        ]


def _digits(value: object) -> object:
    """A decimal's scale does not matter, nor whether a number is a double or a decimal."""
    return Decimal(str(value)).normalize(Context(prec=80)) if isinstance(value, int | float | Decimal) else value


class Columns(Protocol):
    """Any decoded records, such as a batch's."""

    def __len__(self) -> int: ...

    def column(self, feature: FeatureId) -> Column | None: ...


def offsets_of(lengths: NDArray[np.generic]) -> NDArray[np.int64]:
    """Where each of a run of lists starts, and where the last ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:], dtype=np.int64)
    return offsets


def _lists(lengths: NDArray[np.generic], is_valid: NDArray[np.bool_], values: pa.Array) -> pa.Array:
    validity = None if is_valid.all() else pa.py_buffer(np.packbits(is_valid, bitorder="little"))
    buffers = [validity, pa.py_buffer(offsets_of(lengths))]
    return pa.Array.from_buffers(pa.large_list(values.type), len(lengths), buffers, children=[values])
