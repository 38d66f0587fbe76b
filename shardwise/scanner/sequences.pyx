# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Python's way into the passes over token sequences. `sequences.pyi` documents the interface."""

from libc.stdint cimport int64_t, uint8_t
from libcpp.vector cimport vector


cdef extern from "sequences.h" namespace "shardwise" nogil:
    cdef cppclass SequenceFormat:
        bint is_padded
        int64_t pad
        vector[int64_t] specials
        int64_t min_repeated, max_phrase, min_repeats, tokens_a_stray, few_tokens, long_repeat

    void measure_rows(const int64_t*, const int64_t*, size_t, const SequenceFormat&, int64_t*) except +
    void compare_rows(const int64_t*, const int64_t*, const uint8_t*, const int64_t*, size_t, bint, int64_t, int64_t*)


cdef Py_ssize_t checked_rows(const int64_t[::1] offsets, Py_ssize_t size) except -1:
    cdef Py_ssize_t i
    cdef int64_t last = 0
    for i in range(offsets.shape[0]):
        if not last <= offsets[i] <= size:
            raise ValueError("a row lies outside its values")
        last = offsets[i]
    return max(offsets.shape[0] - 1, 0)


def measure(
    const int64_t[::1] values, const int64_t[::1] offsets, pad, specials, *,
    min_repeated, max_phrase, min_repeats, tokens_a_stray, few_tokens, long_repeat,
):
    cdef SequenceFormat format
    cdef Py_ssize_t rows = checked_rows(offsets, values.shape[0])
    format.is_padded, format.pad, format.specials = pad is not None, pad or 0, specials
    format.min_repeated, format.max_phrase, format.min_repeats = min_repeated, max_phrase, max(min_repeats, 2)
    format.tokens_a_stray, format.few_tokens, format.long_repeat = max(tokens_a_stray, 1), few_tokens, long_repeat
    found = bytearray(rows * 3 * sizeof(int64_t))
    cdef char* out = found
    with nogil:
        measure_rows(&values[0], &offsets[0], rows, format, <int64_t*> out)
    return found


def compare(
    const int64_t[::1] values, const int64_t[::1] offsets, pad,
    const uint8_t[::1] is_kept, const int64_t[::1] mask_offsets,
):
    cdef Py_ssize_t rows = min(checked_rows(offsets, values.shape[0]), checked_rows(mask_offsets, is_kept.shape[0]))
    cdef bint is_padded = pad is not None
    cdef int64_t pad_id = pad or 0
    found = bytearray(rows * 4 * sizeof(int64_t))
    cdef char* out = found
    with nogil:
        compare_rows(&values[0], &offsets[0], &is_kept[0], &mask_offsets[0], rows, is_padded, pad_id, <int64_t*> out)
    return found
