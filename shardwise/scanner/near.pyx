# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Python's way into the search for near copies. `near.pyi` documents the interface."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy
from libcpp.vector cimport vector


cdef extern from "near_words.h" namespace "shardwise" nogil:
    const int kMinHashes

    cdef struct Words:
        const uint16_t* at
        int64_t size

    void append_words(const uint8_t* at, const uint8_t* end, const uint16_t* letters, vector[uint32_t]& words) except +
    void append_tokens(const int64_t* at, const int64_t* end, vector[uint32_t]& words) except +
    void min_hash(const uint32_t* words, int64_t size, int shingle, int32_t* out)
    bint words_match(Words a, Words b, int64_t allowed, int anchor, int phrase)


cdef extern from "near_pictures.h" namespace "shardwise" nogil:
    const int kThumbnailSide
    bint pictures_match(const uint8_t* a, const uint8_t* b, bint fits, float likeness, float max_patch)


cdef extern from "near_links.h" namespace "shardwise" nogil:
    cdef struct BandEntry:
        pass

    vector[uint64_t] candidate_pairs(vector[BandEntry]& entries, int max_distance, size_t window) except +
    vector[int64_t] leaders_of(const int64_t* ends, size_t size, size_t nodes, int reach) except +


MIN_HASHES = kMinHashes
THUMBNAIL_SIDE = kThumbnailSide


cdef _check_within(const int64_t[::1] places, Py_ssize_t last):
    cdef Py_ssize_t i
    for i in range(places.shape[0]):
        if not 0 <= places[i] <= last:
            raise ValueError("a place lies outside the data")


cdef _check_offsets(const int64_t[::1] offsets, Py_ssize_t size):
    cdef Py_ssize_t i
    _check_within(offsets, size)
    if not offsets.shape[0]:
        raise ValueError("there are no offsets")
    for i in range(1, offsets.shape[0]):
        if offsets[i] < offsets[i - 1]:
            raise ValueError("the offsets do not ascend")


cdef _packed_words(vector[uint32_t]& words, vector[int64_t]& offsets):
    return (
        PyBytes_FromStringAndSize(<char*> words.data(), words.size() * 4),
        PyBytes_FromStringAndSize(<char*> offsets.data(), offsets.size() * 8),
    )


def words_of_texts(
    const uint8_t[::1] data, const int64_t[::1] offsets, const int64_t[::1] rows, const uint16_t[::1] letters
):
    _check_offsets(offsets, data.shape[0])
    _check_offsets(rows, offsets.shape[0] - 1)
    if letters.shape[0] != 1 << 16:
        raise ValueError("the table of letters has the wrong size")
    cdef vector[uint32_t] words
    cdef vector[int64_t] ends = vector[int64_t](rows.shape[0])
    cdef Py_ssize_t row, value
    with nogil:
        for row in range(1, rows.shape[0]):
            for value in range(rows[row - 1], rows[row]):
                append_words(&data[offsets[value]], &data[offsets[value + 1]], &letters[0], words)
            ends[row] = words.size()
    return _packed_words(words, ends)


def words_of_tokens(const int64_t[::1] tokens, const int64_t[::1] rows):
    _check_offsets(rows, tokens.shape[0])
    cdef vector[uint32_t] words
    cdef vector[int64_t] ends = vector[int64_t](rows.shape[0])
    cdef Py_ssize_t row
    with nogil:
        for row in range(1, rows.shape[0]):
            append_tokens(&tokens[rows[row - 1]], &tokens[rows[row]], words)
            ends[row] = words.size()
    return _packed_words(words, ends)


def min_hashes(const uint32_t[::1] words, const int64_t[::1] offsets, int shingle):
    _check_offsets(offsets, words.shape[0])
    packed = PyBytes_FromStringAndSize(NULL, (offsets.shape[0] - 1) * kMinHashes * 4)
    cdef int32_t* out = <int32_t*> <char*> packed
    cdef Py_ssize_t row
    with nogil:
        for row in range(offsets.shape[0] - 1):
            min_hash(&words[offsets[row]], offsets[row + 1] - offsets[row], shingle, out + row * kMinHashes)
    return packed


def match_words(
    const uint16_t[::1] words,
    const int64_t[::1] offsets,
    const int64_t[::1] pairs,
    const int64_t[::1] allowed,
    int anchor,
    int phrase,
):
    _check_offsets(offsets, words.shape[0])
    _check_within(pairs, offsets.shape[0] - 2)
    if pairs.shape[0] != 2 * allowed.shape[0]:
        raise ValueError("each pair needs its own allowance")
    packed = PyBytes_FromStringAndSize(NULL, allowed.shape[0])
    cdef char* out = packed
    cdef Py_ssize_t i, side
    cdef Words[2] both
    with nogil:
        for i in range(allowed.shape[0]):
            for side in range(2):
                both[side].at = &words[offsets[pairs[2 * i + side]]]
                both[side].size = offsets[pairs[2 * i + side] + 1] - offsets[pairs[2 * i + side]]
            out[i] = words_match(both[0], both[1], allowed[i], anchor, phrase)
    return packed


def match_pictures(const uint8_t[::1] pixels, const int64_t[::1] pairs, bint fits, float likeness, float max_patch):
    cdef Py_ssize_t i, size = kThumbnailSide * kThumbnailSide
    _check_within(pairs, pixels.shape[0] // size - 1)
    packed = PyBytes_FromStringAndSize(NULL, pairs.shape[0] // 2)
    cdef char* out = packed
    with nogil:
        for i in range(pairs.shape[0] // 2):
            out[i] = pictures_match(
                &pixels[pairs[2 * i] * size], &pixels[pairs[2 * i + 1] * size], fits, likeness, max_patch
            )
    return packed


def candidates(const uint8_t[::1] packed, int max_distance, size_t window):
    cdef vector[BandEntry] entries
    cdef vector[uint64_t] pairs
    entries.resize(packed.shape[0] // sizeof(BandEntry))
    if entries.size():
        with nogil:
            memcpy(entries.data(), &packed[0], entries.size() * sizeof(BandEntry))
            pairs = candidate_pairs(entries, max_distance, window)
    return PyBytes_FromStringAndSize(<char*> pairs.data(), pairs.size() * 8)


def leaders(const int64_t[::1] pairs, Py_ssize_t nodes, int reach):
    _check_within(pairs, nodes - 1)
    cdef vector[int64_t] found
    with nogil:
        found = leaders_of(&pairs[0], pairs.shape[0] // 2 * 2, nodes, reach)
    return PyBytes_FromStringAndSize(<char*> found.data(), found.size() * 8)
