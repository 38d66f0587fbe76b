"""DuckDB, shut off from files, the network and extensions."""

import threading

import duckdb

_SETTINGS: dict[str, str | bool | int | float | list[str]] = {
    "enable_external_access": False,
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    "threads": 1,
    "lock_configuration": True,
}
_local = threading.local()


def connection() -> duckdb.DuckDBPyConnection:
    """This thread's own."""
    if not hasattr(_local, "connection"):
        _local.connection = duckdb.connect(config=_SETTINGS)
    found: duckdb.DuckDBPyConnection = _local.connection
    return found


def call(function: str, argument: str) -> str:
    return str(connection().execute(f"SELECT {function}(?)", [argument]).fetchall()[0][0])


def first_line(error: duckdb.Error) -> str:
    """Later lines quote the rewritten query, which the user never wrote."""
    return str(error).splitlines()[0].split("Error: ", 1)[-1].split(" You might need")[0].rstrip(".!")
