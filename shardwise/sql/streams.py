"""Arrow batches as a table for one statement, which takes them one at a time."""

import ctypes
import json
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import duckdb
import pyarrow as pa

_Stream = ctypes.c_void_p * 5  # The C stream interface's ArrowArrayStream.
_CAPSULE_NAME = b"arrow_array_stream"
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


@contextmanager
def capsule_of(schema: pa.Schema, batches: Generator[pa.RecordBatch, None, None]) -> Iterator[object]:
    """The batches as a bare C stream, which DuckDB can scan once. What they raise is raised in place of its error.

    It would give any other object to pyarrow's scanner, which reads ahead without bound and compares NaN differently.
    pyarrow 10 has the C interface, but not the capsule around it.
    """
    failures: list[BaseException] = []

    def watched() -> Iterator[pa.RecordBatch]:
        try:
            yield from batches
        except (Exception, KeyboardInterrupt) as error:
            failures.append(error)
            raise

    stream = _Stream()
    pa.RecordBatchReader.from_batches(schema, watched())._export_to_c(ctypes.addressof(stream))
    try:
        with closing(batches):
            yield _new_capsule(ctypes.addressof(stream), _CAPSULE_NAME, None)
    except duckdb.Error:
        if failures:
            raise failures[0] from None
        raise
    finally:
        with suppress(pa.ArrowInvalid):  # This releases the stream, unless DuckDB took it over.
            pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))


def scans_once(database: duckdb.DuckDBPyConnection, sql: str) -> bool:
    """Whether DuckDB's plan reads a stream no more than once."""
    ((_, plan),) = database.execute(f"EXPLAIN (FORMAT json) {sql}").fetchall()
    names = list(_operators(json.loads(plan)))
    return sum("ARROW_SCAN" in name for name in names) <= 1 and not any("REC_" in name for name in names)


def _operators(nodes: list[dict[str, Any]]) -> Iterator[str]:
    for node in nodes:
        yield node["name"]
        yield from _operators(node["children"])
