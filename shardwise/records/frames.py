"""Records in memory, in TFRecord framing: what a source gives, what the decoder reads, and what a sink takes."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.scanner import native

HEADER_SIZE = native.HEADER_SIZE
FRAMING_SIZE = native.FRAMING_SIZE
FRAME = native.FRAME


class FramedRecords(NamedTuple):
    """A frame is a record's index, the offset at which its framing starts, and the length of its payload."""

    window: NDArray[np.uint8]  # The bytes from `offset` on.
    offset: int
    frames: NDArray[np.void]

    def payloads(self) -> Iterator[memoryview]:
        window = self.window.data
        for _, offset, length in self.frames.tolist():
            start = offset - self.offset + HEADER_SIZE
            yield window[start : start + length]


def ends_of(frames: NDArray[np.void]) -> NDArray[np.int64]:
    """The offset just after each record."""
    return frames["offset"].astype(np.int64) + frames["length"].astype(np.int64) + FRAMING_SIZE
