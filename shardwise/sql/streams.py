"""Arrow batches as a table that DuckDB can scan any number of times. A reader alone is empty after one scan."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import suppress

import pyarrow as pa

_Stream = ctypes.c_void_p * 5  # The C stream interface's ArrowArrayStream.
_CAPSULE_NAME = b"arrow_array_stream"
_new_capsule = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p)(
    ("PyCapsule_New", ctypes.pythonapi)
)


class Rescannable:
    """DuckDB asks it for a new stream for each scan. pyarrow 10 has the C interface, but not the capsule around it."""

    def __init__(self, schema: pa.Schema, scan: Callable[[], Iterator[pa.RecordBatch]]) -> None:
        self.failure: BaseException | None = None  # What a scan raised, of which DuckDB passes on only the text.
        self._schema = schema
        self._scan = scan
        self._streams: list[ctypes.Array[ctypes.c_void_p]] = []

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        self._streams.append(stream := _Stream())
        pa.RecordBatchReader.from_batches(self._schema, self._batches())._export_to_c(ctypes.addressof(stream))
        return _new_capsule(ctypes.addressof(stream), _CAPSULE_NAME, None)

    def close(self) -> None:
        """Release the streams that DuckDB did not take over."""
        while self._streams:
            stream = self._streams.pop()
            with suppress(pa.ArrowInvalid):
                pa.RecordBatchReader._import_from_c(ctypes.addressof(stream))

    def _batches(self) -> Iterator[pa.RecordBatch]:
        try:
            yield from self._scan()
        except (Exception, KeyboardInterrupt) as error:
            self.failure = error
            raise
