# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Adds up rows of tallies. `tally_sums.pyi` documents the interface."""

from cpython.bytearray cimport PyByteArray_FromStringAndSize
from libc.stdint cimport int64_t
from libcpp.vector cimport vector


cdef extern from "tally_sums.h" namespace "shardwise" nogil:
    cdef cppclass TallyRow:
        pass

    cdef cppclass TallySums:
        void add(const TallyRow* rows, size_t count, const vector[int64_t]& features, const vector[int64_t]& paths) except +
        size_t size()
        void copy_to(TallyRow* out)


def sum_tallies(parts):
    cdef TallySums sums
    cdef const int64_t[:, ::1] rows
    cdef vector[int64_t] features, paths
    for rows, features, paths in parts:
        if rows.shape[1] * sizeof(int64_t) != sizeof(TallyRow):
            raise ValueError("these are not rows of tallies")
        sums.add(<const TallyRow*> &rows[0, 0], rows.shape[0], features, paths)
    summed = PyByteArray_FromStringAndSize(NULL, sums.size() * sizeof(TallyRow))
    sums.copy_to(<TallyRow*> <char*> summed)
    return summed
