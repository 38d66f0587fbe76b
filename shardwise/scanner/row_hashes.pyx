# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Python's way into the hashes of decoded records. `row_hashes.pyi` documents the interface."""

import numpy as np

from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport uint8_t, uint32_t, uint64_t
from libcpp.unordered_map cimport unordered_map

from shardwise.scanner cimport core


cdef extern from "row_hashes.h" namespace "shardwise" nogil:
    cdef enum Part:
        kInputs, kLabels, kOthers, kParts

    const int kMaxFilled

    cdef struct RowHashes:
        pass

    cdef cppclass RowHasher:
        RowHasher(uint64_t seed, uint32_t enough_detail, RowHashes* out)
        void add(const core.Column& column, Part part, bint is_measured)


cdef enum:
    kMeasured = 4

INPUTS, LABELS, OTHERS, NONE, MEASURED = <int> kInputs, <int> kLabels, <int> kOthers, <int> kParts, <int> kMeasured
MAX_FILLED = kMaxFilled
ROW = np.dtype(
    [("inputs", "u8"), ("labels", "u8"), ("others", "u8"), ("detail", "u4"), ("held", "u2"), ("filled", "u2")]
)
assert ROW.itemsize == sizeof(RowHashes)


def hash_rows(table, uses, uint8_t default, uint64_t seed=0, uint32_t enough_detail=0):
    cdef core.Table* decoded = <core.Table*> PyCapsule_GetPointer(table.capsule(), "shardwise.Table")
    cdef unordered_map[size_t, uint8_t] given
    cdef uint8_t use
    cdef size_t i, address
    for name, is_list, use in uses:
        given[<size_t> decoded.find(name, is_list)] = use
    rows = np.zeros(decoded.rows, ROW)
    if not decoded.rows:
        return rows
    cdef uint8_t[::1] out = rows.view(np.uint8)
    cdef RowHasher* hasher = new RowHasher(seed, enough_detail, <RowHashes*> &out[0])
    with nogil:
        for i in range(decoded.columns.size()):
            address = <size_t> &decoded.columns[i]
            use = given[address] if given.count(address) else default
            if use == kMeasured:
                hasher.add(decoded.columns[i], kInputs, True)
            elif use < kParts:
                hasher.add(decoded.columns[i], <Part> use, False)
    del hasher
    return rows
