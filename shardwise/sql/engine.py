"""DuckDB, shut off from files, the network and extensions, and alike on every host."""

import threading

import duckdb

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,
}
# These come from the host's zone and locale, and can be set only once there is a connection.
_SETUP = "SET TimeZone = 'UTC'; SET Calendar = 'gregorian'; SET enable_progress_bar = false"
# The buffer of a result counts the places of values and not their bytes, so by default it holds thousands of images.
_STREAMING = "SET streaming_buffer_size = '1KB'"
_local = threading.local()


def connect(**settings: str) -> duckdb.DuckDBPyConnection:
    """A new database, whose settings no statement can change."""
    # The order counts: once external access is off, no folder for temporary files can be named.
    config = dict(sorted((_SETTINGS | settings).items(), key=lambda item: item[0] == "enable_external_access"))
    return duckdb.connect(config=config).execute(f"{_SETUP}; {_STREAMING}; SET lock_configuration = true")


def connection() -> duckdb.DuckDBPyConnection:
    """This thread's own."""
    if not hasattr(_local, "connection"):
        _local.connection = connect()
    found: duckdb.DuckDBPyConnection = _local.connection
    return found


def call(function: str, argument: str) -> str:
    return str(connection().execute(f"SELECT {function}(?)", [argument]).fetchall()[0][0])


def first_line(error: duckdb.Error) -> str:
    """Later lines quote the rewritten query, which the user never wrote."""
    return str(error).splitlines()[0].split("Error: ", 1)[-1].split(" You might need")[0].rstrip(".!")
