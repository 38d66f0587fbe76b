"""DuckDB as a reader of one shard, on any store."""

import contextlib
import datetime
from collections.abc import Iterator
from typing import IO, Any

import duckdb
import fsspec
import pyarrow as pa

from shardwise import storage
from shardwise.inputs import Shard

SHARD_URL = "shard://file"  # A shard's own path could be taken for a pattern, or for a store that needs an extension.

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

    def __init__(self, shard: Shard, opened: contextlib.ExitStack) -> None:
        super().__init__()
        self._shard = shard
        self._opened = opened

    def info(self, path: str, **_: Any) -> dict[str, object]:
        return {"name": path, "size": self._shard.size, "type": "file"}

    def modified(self, path: str) -> object:
        return datetime.datetime.fromtimestamp(self._shard.modified, datetime.UTC)

    def _open(self, path: str, *_: Any, **__: Any) -> IO[bytes]:
        return self._opened.enter_context(contextlib.closing(storage.at(self._shard.path).open(self._shard.path)))


@contextlib.contextmanager
def connected_to(shard: Shard) -> Iterator[duckdb.DuckDBPyConnection]:
    """A connection in UTC, on which SHARD_URL is the shard. DuckDB's errors are raised as ArrowInvalid."""
    with contextlib.ExitStack() as opened, duckdb.connect(config=_SETTINGS) as connection:
        try:
            connection.register_filesystem(_OneFile(shard, opened))
            connection.execute("SET TimeZone = 'UTC'; SET enable_external_file_cache = false")
            connection.execute("SET enable_progress_bar = false; SET arrow_large_buffer_size = true")
            yield connection
        except duckdb.Error as error:
            raise pa.ArrowInvalid(str(error).splitlines()[0].replace(SHARD_URL, shard.path)) from None
