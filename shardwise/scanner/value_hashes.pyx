# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Hashes single values. `value_hashes.pyi` documents the interface."""

from libc.stdint cimport int64_t, uint8_t, uint64_t


cdef extern from "hashing.h" namespace "shardwise" nogil:
    cdef cppclass View "std::string_view":
        View(const char* data, size_t size)
    uint64_t hash_bytes(View value)


def hash_strings(const uint8_t[::1] data, const int64_t[::1] offsets, uint64_t[::1] out):
    cdef const char* start = <const char*> &data[0]  # It is never read if there are no bytes.
    cdef Py_ssize_t i
    if offsets.shape[0] <= out.shape[0] or offsets[out.shape[0]] > data.shape[0]:
        raise ValueError("The offsets do not fit")
    with nogil:
        for i in range(out.shape[0]):
            out[i] = hash_bytes(View(start + offsets[i], offsets[i + 1] - offsets[i]))
