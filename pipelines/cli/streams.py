"""Standard output and standard error, which may be full or closed."""

import io
import os
import sys
from contextlib import suppress
from typing import TYPE_CHECKING

from shardwise.errors import ShardwiseError

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Output(io.FileIO):
    def write(self, data: "ReadableBuffer", /) -> int:
        try:
            return super().write(data)
        except BrokenPipeError:
            raise
        except OSError as error:
            raise ShardwiseError(f"Cannot write to standard output: {error.strerror}.") from None


class _Messages(io.FileIO):
    """Ignores write errors: there is nowhere to report them, and they must not change the exit status."""

    def write(self, data: "ReadableBuffer", /) -> int:
        with suppress(OSError):
            return super().write(data)
        return len(memoryview(data))


def set_up_streams() -> None:
    # A closed descriptor would be given to the next file opened. Held open for reading, it still refuses writes.
    while (spare := os.open(os.devnull, os.O_RDONLY)) <= 2:
        os.set_inheritable(spare, True)
    os.close(spare)
    output = io.BufferedWriter(_Output(1, "w", closefd=False))
    sys.stdout = io.TextIOWrapper(output, "utf-8", line_buffering=os.isatty(1))  # JSON and Python source are UTF-8.
    sys.stderr = io.TextIOWrapper(_Messages(2, "w", closefd=False), errors="backslashreplace", write_through=True)
