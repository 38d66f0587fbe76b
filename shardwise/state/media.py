"""The bytes values of a column, each with what its header and structure tell without decoding it."""

from collections.abc import Iterator
from enum import IntEnum
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from shardwise.records.columns import KIND_CODES, Column, Kind
from shardwise.scanner import media, native
from shardwise.state.content import IMAGE_FORMATS, Format

BoolArray: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[np.integer[Any]]

FORMATS: tuple[Format, ...] = native.FORMATS
MEDIA_FORMATS = (*IMAGE_FORMATS, "wav", "tensor")

_INSPECTED = np.dtype(
    [("dims", "i8", 8), ("decoded_size", "f8"), ("dtype", "u4")]
    + [(name, "u1") for name in ("format", "rank", "damage", "orientation", "guess", "has_colours")],
    align=True,
)


class MediaDamage(IntEnum):
    """As in the scanner's damage.h."""

    NONE = 0
    CUT_SHORT = 1
    MALFORMED = 2
    VARIANT = 3  # A legal file of a kind that TensorFlow does not read.
    OVERSIZED = 4


class Guess(IntEnum):
    """What a raw buffer looks like, as in the scanner's buffers.h."""

    NONE = 0
    ZEROS = 1
    UINT16 = 2
    INT16 = 3
    FLOAT16 = 4
    INT32 = 5
    FLOAT32 = 6
    INT64 = 7
    FLOAT64 = 8
    PACKED = 9  # Compressed data, or a file with a header.
    LOOSE_TENSOR = 10  # A TensorProto whose values are listed, and may not fill its shape.
    TIFF = 11
    HEIF = 12
    JPEG_2000 = 13
    JPEG_XL = 14

    @property
    def dtype(self) -> str | None:
        return self.name.lower() if Guess.UINT16 <= self <= Guess.FLOAT64 else None


FOREIGN_IMAGES = {
    Guess.TIFF: "TIFF",
    Guess.HEIF: "AVIF or HEIC",
    Guess.JPEG_2000: "JPEG 2000",
    Guess.JPEG_XL: "JPEG XL",
}


def guess_buffer(value: memoryview) -> Guess:
    return Guess(np.frombuffer(media.inspect(value, np.array([0, len(value)])), _INSPECTED)["guess"][0])


def rows_of_values(column: Column, kind: Kind) -> Numbers:
    """The row of each of the column's values of one kind."""
    cell_rows = np.repeat(column.rows, column.steps) if column.feature.is_list else column.rows
    return np.repeat(cell_rows, column.lengths * (column.kinds == KIND_CODES[kind]))


class Blobs:
    """Each array has an element for each bytes value. `dims` are as in the scanner's content.h, padded with zeros."""

    def __init__(self, column: Column) -> None:
        inspected: Any = np.frombuffer(media.inspect(column.data, column.data_offsets), _INSPECTED)
        self._column = column
        self.feature = column.feature
        self.rows = rows_of_values(column, "bytes")
        self.sizes = np.diff(column.data_offsets)
        self.formats: NDArray[np.uint8] = inspected["format"]
        self.ranks: NDArray[np.uint8] = inspected["rank"]
        self.dims: NDArray[np.int64] = inspected["dims"]
        self.dtype_codes: NDArray[np.uint32] = inspected["dtype"]
        self.has_colours: BoolArray = inspected["has_colours"] != 0  # In a palette, which decoding applies.
        self.damage: NDArray[np.uint8] = inspected["damage"]
        self.guesses: NDArray[np.uint8] = inspected["guess"]
        self.orientations: NDArray[np.uint8] = inspected["orientation"]
        self.decoded_sizes: NDArray[np.float64] = inspected["decoded_size"]

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, place: int) -> bytes:
        start, end = self._column.data_offsets[place : place + 2]
        return self._column.data[start:end].tobytes()

    def are(self, *formats: str) -> BoolArray:
        found: BoolArray = np.array([name in formats for name in FORMATS])[self.formats]
        return found

    def bounds(self, chosen: BoolArray, dtype: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """The least and greatest element of each chosen buffer, apart from NaN. Each must hold whole elements."""
        offsets = self._column.data_offsets
        data = self._column.data[offsets[0] : offsets[-1]]
        elements = (data if chosen.all() else data[np.repeat(chosen, self.sizes)]).view(dtype)
        starts = (np.cumsum(self.sizes[chosen]) - self.sizes[chosen]) // elements.itemsize
        return np.fmin.reduceat(elements, starts), np.fmax.reduceat(elements, starts)

    def rows_where(self, chosen: BoolArray) -> Numbers:
        rows = self.rows[chosen]
        return rows[np.append(True, rows[1:] != rows[:-1])] if len(rows) else rows

    def rows_by(self, codes: Numbers, chosen: BoolArray) -> Iterator[tuple[int, Numbers]]:
        """Each code of the chosen values, and the rows that have it."""
        return ((code, self.rows_where(chosen & (codes == code))) for code in np.unique(codes[chosen]).tolist())

    def rows_by_highest(self, codes: Numbers, chosen: BoolArray) -> Iterator[tuple[int, Numbers]]:
        """As `rows_by`, but a row comes only under the highest of its codes."""
        rows = self.rows[chosen]
        if len(rows):
            starts = np.flatnonzero(np.append(True, rows[1:] != rows[:-1]))
            highest = np.maximum.reduceat(codes[chosen], starts)
            yield from ((code, rows[starts[highest == code]]) for code in np.unique(highest).tolist())
