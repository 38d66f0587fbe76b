"""The index of DALI and of the PyPI package tfrecord: a line for each record, with its offset and its framed size."""

import io
import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise import storage
from shardwise.records.columns import offsets_of
from shardwise.records.fingerprints import mixed
from shardwise.records.frames import FRAMING_SIZE

_START = re.compile(rb"(\xef\xbb\xbf)?\s*(\d+[ \t]+[1-9]\d*[ \t]*(\r?\n|\Z)|\Z)")
_START_SIZE = 64


class IndexSummary(NamedTuple):
    records: int
    digest: int | None  # None if a line is not two integers.


def index_lines(frames: NDArray[np.void], start: int) -> bytes:
    """For records that are written end to end from the offset `start`."""
    import pyarrow.compute as pc  # An audit need not load it.

    sizes = _sizes(frames)
    offsets, sizes = (pa.array(numbers).cast(pa.string()) for numbers in (start + offsets_of(sizes)[:-1], sizes))
    lines = pc.binary_join_element_wise(offsets, " ", sizes, "\n", "")
    return bytes(lines.buffers()[2][: pc.sum(pc.binary_length(lines), min_count=0).as_py()])


def frames_digest(frames: NDArray[np.void]) -> int:
    """The digests of a shard's parts add up, modulo 2**64, to that of its index."""
    return _digest(frames["index"], frames["offset"], _sizes(frames))


def read_index(path: str) -> IndexSummary | None:
    """None if the file is some other kind of index. Raises OSError."""
    with storage.at(path).open(path) as file:
        if not _START.match(file.read(_START_SIZE)):
            return None
    text = storage.read(path).removeprefix(b"\xef\xbb\xbf").strip()
    if not text:
        return IndexSummary(0, 0)
    try:
        offsets, sizes = np.loadtxt(io.BytesIO(text), np.int64, ndmin=2, unpack=True)
    except (ValueError, OverflowError):
        return IndexSummary(text.count(b"\n") + 1, None)
    return IndexSummary(len(sizes), _digest(np.arange(len(sizes)), offsets, sizes))


def _sizes(frames: NDArray[np.void]) -> NDArray[np.int64]:
    return frames["length"].astype(np.int64) + FRAMING_SIZE


def _digest(*columns: NDArray[np.generic]) -> int:
    words = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        words = mixed(words ^ column.astype(np.uint64))
    return int(words.sum())
