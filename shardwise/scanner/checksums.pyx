# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Checksums of a column's contents. `checksums.pyi` documents the interface."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from shardwise.scanner cimport core
from shardwise.scanner.core cimport start_of


cdef inline uint64_t mixed(uint64_t so_far, uint64_t word) noexcept nogil:
    word = (so_far ^ word) * 0x9E3779B97F4A7C15ULL + 1
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9ULL
    return word ^ word >> 27


def column_checksum(
    const uint32_t[::1] steps,
    const uint8_t[::1] kinds,
    const uint32_t[::1] lengths,
    const int64_t[::1] ints,
    const uint32_t[::1] float_bits,
    const uint8_t[::1] data,
    const int64_t[::1] offsets,
):
    cdef uint64_t total = 0, word
    cdef Py_ssize_t row, step, cell = 0, next_int = 0, next_float = 0, next_bytes = 0, size
    cdef uint32_t value
    with nogil:
        for row in range(steps.shape[0]):
            word = mixed(0, steps[row])
            for step in range(steps[row]):
                word = mixed(mixed(word, kinds[cell]), lengths[cell])
                for value in range(lengths[cell]):
                    if kinds[cell] == core.kBytes:
                        size = offsets[next_bytes + 1] - offsets[next_bytes]
                        word = mixed(mixed(word, size), core.crc32c(start_of(data) + offsets[next_bytes], size, 0))
                        next_bytes += 1
                    elif kinds[cell] == core.kFloat:
                        word = mixed(word, float_bits[next_float])
                        next_float += 1
                    else:
                        word = mixed(word, ints[next_int])
                        next_int += 1
                cell += 1
            total += word
    return total
