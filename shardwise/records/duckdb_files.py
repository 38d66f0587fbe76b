"""DuckDB as a reader of one shard, on any store."""

import contextlib
import datetime
import io
from collections.abc import Callable, Iterator
from typing import IO, Any, cast

import duckdb
import fsspec
import pyarrow as pa

from shardwise import storage
from shardwise.inputs import Shard

SHARD_URL = "shard://file"  # A shard's own path could be taken for a pattern, or for a store that needs an extension.

VECTOR_SIZE = 2048  # The rows that DuckDB decodes at a time, whatever is asked for.

Content = Callable[[], io.IOBase]

_UNKNOWN_SIZE = 1 << 50  # DuckDB reads text until a read gives nothing.
_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,
}


class _OneFile(fsspec.AbstractFileSystem):
    protocol = "shard"
    cachable = False

    def __init__(self, shard: Shard, opened: contextlib.ExitStack, content: Content | None) -> None:
        super().__init__()
        self._shard = shard
        self._content = content
        self._opened = opened

    def info(self, path: str, **_: Any) -> dict[str, object]:
        return {"name": path, "size": _UNKNOWN_SIZE if self._content else self._shard.size, "type": "file"}

    def modified(self, path: str) -> object:
        return datetime.datetime.fromtimestamp(self._shard.modified, datetime.UTC)

    def _open(self, path: str, *_: Any, **__: Any) -> IO[bytes]:
        path = self._shard.path
        file = cast(IO[bytes], self._content()) if self._content else storage.at(path).open(path)
        return self._opened.enter_context(contextlib.closing(file))


@contextlib.contextmanager
def connected_to(shard: Shard, content: Content | None = None) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection in UTC, on which SHARD_URL is the shard, or else what `content` opens, to be read forwards.

    DuckDB's errors are raised as ArrowInvalid.
    """
    with contextlib.ExitStack() as opened, duckdb.connect(config=_SETTINGS) as connection:
        try:
            connection.register_filesystem(_OneFile(shard, opened, content))
            connection.execute("SET TimeZone = 'UTC'; SET enable_external_file_cache = false")
            connection.execute("SET enable_progress_bar = false; SET arrow_large_buffer_size = true")
            yield connection
        except duckdb.Error as error:
            raise pa.ArrowInvalid(str(error).splitlines()[0].replace(SHARD_URL, shard.path)) from None
