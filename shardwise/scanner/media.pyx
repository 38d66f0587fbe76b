# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Python's way into the checks of bytes values. `media.pyi` documents the interface."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t

from shardwise.scanner.core cimport Span, start_of


cdef extern from "buffers.h" namespace "shardwise" nogil:
    cdef struct Inspected:
        pass

    void inspect_one "shardwise::inspect"(Span value, Inspected& out)


def inspect(const uint8_t[::1] data, const int64_t[::1] offsets):
    cdef Py_ssize_t i, count = max(offsets.shape[0] - 1, 0)
    for i in range(count):
        if not 0 <= offsets[i] <= offsets[i + 1] <= data.shape[0]:
            raise ValueError("a value lies outside the data")
    packed = PyBytes_FromStringAndSize(NULL, count * sizeof(Inspected))
    cdef Inspected* out = <Inspected*> <char*> packed
    cdef const uint8_t* start = start_of(data)
    with nogil:
        for i in range(count):
            inspect_one(Span(start + offsets[i], start + offsets[i + 1]), out[i])
    return packed
