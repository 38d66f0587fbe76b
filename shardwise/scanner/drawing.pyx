# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Draws quantiles and histograms. `drawing.pyi` documents the interface."""

from libc.stdint cimport int64_t
from libcpp.string cimport string
from libcpp.vector cimport vector

import numpy as np

ctypedef vector[double] Doubles


cdef extern from "drawing.h" namespace "shardwise":
    cdef cppclass Ranked:
        Doubles values, cumulative

    cdef cppclass Buckets:
        string serialized
        void add(double low, double high, double count) except +
        void add_equal_shares(const Doubles& values, const Doubles& weights, size_t count) except +
        void add_equal_widths(const Doubles& values, const Doubles& weights, size_t count) except +

    Ranked core_quantiles "shardwise::quantiles"(const Doubles& values, const Doubles& weights, size_t count) except +


def quantiles(values, weights, size_t count):
    cdef Ranked ranked = core_quantiles(doubles(values), doubles(weights), count)
    return ranked.values, ranked.cumulative


def buckets(lows, highs, counts):
    cdef Doubles low = doubles(lows), high = doubles(highs), count = doubles(counts)
    cdef Buckets drawn
    for i in range(count.size()):
        drawn.add(low.at(i), high.at(i), count[i])
    return drawn.serialized


def equal_shares(values, weights, size_t count):
    cdef Buckets drawn
    drawn.add_equal_shares(doubles(values), doubles(weights), count)
    return drawn.serialized


def equal_widths(values, weights, size_t count):
    cdef Buckets drawn
    drawn.add_equal_widths(doubles(values), doubles(weights), count)
    return drawn.serialized


cdef Doubles doubles(numbers) except *:
    """Without NumPy's casts, which hand the GIL to another thread at each call."""
    cdef const double[:] floats
    cdef const int64_t[:] integers
    cdef Doubles copied
    cdef Py_ssize_t i
    if not isinstance(numbers, np.ndarray):
        return numbers
    if numbers.dtype.kind == "f":
        floats = numbers
        for i in range(floats.shape[0]):
            copied.push_back(floats[i])
    else:
        integers = numbers
        for i in range(integers.shape[0]):
            copied.push_back(integers[i])
    return copied
