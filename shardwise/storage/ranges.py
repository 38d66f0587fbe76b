"""Reads an object in ranges that grow while the reading is sequential."""

import errno
import io
from collections.abc import Callable

_FIRST_RANGE = 1 << 20
_RANGE_AFTER_A_SEEK = 1 << 16
_LARGEST_RANGE = 32 << 20


class RangeReader(io.BufferedIOBase):
    """`fetch(start, size)` is one request, and `measure()` gives the object's size. A seek fetches nothing."""

    def __init__(self, fetch: Callable[[int, int | None], bytes], measure: Callable[[], int]) -> None:
        self._fetch = fetch
        self._measure = measure
        self._position = 0
        self._held = b""
        self._held_from = 0
        self._holds_the_end = False

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        origin = self._measure() if whence == io.SEEK_END else self._position if whence == io.SEEK_CUR else 0
        if origin + offset < 0:
            raise OSError(errno.EINVAL, "Cannot seek to before the start")
        self._position = origin + offset
        return self._position

    def read(self, size: int | None = -1) -> bytes:
        if size is None or size < 0:
            data = self._fetch(self._position, None)
        else:
            start = self._position - self._held_from
            data = self._held[start : start + size] if start >= 0 else b""
            if len(data) < size and not (self._holds_the_end and start >= 0):
                self._refill(self._position + len(data), size - len(data))
                data += self._held[: size - len(data)]
        self._position += len(data)
        return data

    def _refill(self, start: int, wanted: int) -> None:
        is_sequential = start == self._held_from + len(self._held)
        ahead = min(2 * len(self._held) or _FIRST_RANGE, _LARGEST_RANGE) if is_sequential else _RANGE_AFTER_A_SEEK
        size = max(wanted, ahead)
        self._held, self._held_from = self._fetch(start, size), start
        self._holds_the_end = len(self._held) < size
