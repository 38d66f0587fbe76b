"""What the search needs of each input that may differ a little between copies."""

from typing import NamedTuple, Protocol

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise.records.columns import KIND_CODES, Column, FeatureId, Kind, offsets_of
from shardwise.records.decoder import DecodedRecords

Hashes = NDArray[np.uint64]
Pairs = NDArray[np.int64]  # Two rows in each.


class PartSketches(NamedTuple):
    """One item for each row. Near copies are likely to share a key in some band, and then to have like `bits`."""

    sketches: pa.Array  # Bytes from which `matches` can decide.
    is_telling: NDArray[np.bool_]  # False for what is blank or very short.
    is_sound: NDArray[np.bool_]  # False for what cannot be decoded.
    keys: Hashes  # By row, view and band.
    bits: Hashes  # Likewise.
    loose_keys: Hashes | None = None  # By row and band. Copies share far more of these.


class Part(Protocol):
    @property
    def feature(self) -> FeatureId: ...

    @property
    def max_distance(self) -> int:
        """In how many of their `bits` two records may differ, and still be compared."""

    def sketch(self, records: DecodedRecords) -> PartSketches: ...

    def matches(self, sketches: pa.Array, pairs: Pairs) -> NDArray[np.bool_]: ...


def row_offsets(column: Column | None, kind: Kind, rows: int) -> NDArray[np.int64]:
    """Where each row's values of one kind start, and where the last end."""
    counts = np.zeros(rows, np.int64)
    if column:
        ends = offsets_of(column.lengths * (column.kinds == KIND_CODES[kind]))
        counts[column.rows] = np.diff(ends[offsets_of(column.steps)] if column.feature.is_list else ends)
    return offsets_of(counts)


def as_binary(data: NDArray[np.generic], offsets: NDArray[np.int64]) -> pa.Array:
    """The offsets count the items of `data` along its first axis."""
    buffers = [None, pa.py_buffer(offsets * (data.nbytes // max(len(data), 1))), pa.py_buffer(data.ravel())]
    return pa.Array.from_buffers(pa.large_binary(), len(offsets) - 1, buffers)


def from_binary(array: pa.Array) -> tuple[NDArray[np.uint8], NDArray[np.int64]]:
    _, offsets, data = array.buffers()
    return np.frombuffer(data or b"", np.uint8), np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)


def mixed(first: Hashes, second: Hashes) -> Hashes:
    """A hash of both, in that order."""
    state = (first ^ (first >> np.uint64(29))) * np.uint64(0x9E3779B97F4A7C15) + second
    state = (state ^ (state >> np.uint64(32))) * np.uint64(0xBF58476D1CE4E5B9)
    state ^= state >> np.uint64(31)
    return np.asarray(state)


def packed_bits(bits: NDArray[np.bool_]) -> Hashes:
    """The last axis has 64."""
    return np.ascontiguousarray(np.packbits(bits, axis=-1)).view(np.uint64)[..., 0]
