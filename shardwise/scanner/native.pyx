# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Python's way into the scanner. Loops over records run without the GIL. `native.pyi` documents the interface."""

from cpython.buffer cimport PyBuffer_FillInfo
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.pycapsule cimport PyCapsule_New
from cython.operator cimport dereference
from libcpp.vector cimport vector
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

from shardwise.scanner cimport core
from shardwise.scanner.core cimport checked_frames, start_of

import numpy as np


def _by_number(count, **numbers):
    """An enum's names in the order of their numbers. A member that is not named here fails the import."""
    names = {number: name for name, number in numbers.items()}
    return tuple([names[number] for number in range(count)])


KIND_CODES = {"bytes": core.kBytes, "float": core.kFloat, "int64": core.kInt64}
PARSE_RESULTS = _by_number(
    core.kParseResults, SOUND=core.kSound, MALFORMED=core.kMalformed, TOO_DEEP=core.kNestedTooDeep,
    STRAY_FIELD=core.kStrayField, PARTIAL_ENTRY=core.kPartialEntry, MIXED_PACKING=core.kMixedPacking,
    SEVERAL_LISTS=core.kSeveralLists, PADDED_TAG=core.kPaddedTag, VALUE_BEFORE_NAME=core.kValueBeforeName,
    OTHER_MESSAGE=core.kOtherMessage, TOO_SPARSE=core.kListTooSparse,
)
RECORD_TYPES = _by_number(
    core.kRecordTypes, other=core.kNoKeys, example=core.kExample, sequence_example=core.kSequenceExample,
    example_list=core.kExampleList,
)
GAP_CAUSES = _by_number(
    core.kCauses, BAD_HEADER=core.kBadHeader, BAD_PAYLOAD=core.kBadPayload, OVERRUN=core.kOverrun,
    CUT_SHORT=core.kCutShort, TOO_LONG=core.kTooLong,
)
FORMATS = _by_number(
    core.kFormats, empty=core.kEmpty, text=core.kText, raw=core.kRaw, jpeg=core.kJpeg, png=core.kPng, gif=core.kGif,
    webp=core.kWebp, bmp=core.kBmp, wav=core.kWav, tensor=core.kTensor, npy=core.kNpy,
)
MARKS = _by_number(
    core.kMarks, no_key=core.kMarkNoKey, no_kind=core.kMarkNoKind, nan=core.kMarkNan, infinite=core.kMarkInfinite,
    non_finite=core.kMarkNonFinite, inexact=core.kMarkInexact, fractional=core.kMarkFractional,
)
COUNT_FIELDS = _by_number(
    core.kCountFields, KIND=core.kFieldKind, LENGTH=core.kFieldLength, STEPS=core.kFieldSteps, MARK=core.kFieldMark,
    CONTENT=core.kFieldContent,
)
HEADER_SIZE, FRAMING_SIZE = core.kHeaderBytes, core.kFramingBytes
MAX_LOCATIONS = core.kLocations
FINE_BUCKETS, BUCKETS = core.kFineBuckets, core.kBuckets

cdef core.Frame a_frame
cdef core.Gap a_gap
FRAME = np.asarray(<core.Frame[:1]> &a_frame).dtype
GAP = np.asarray(<core.Gap[:1]> &a_gap).dtype


def crc32c(const uint8_t[::1] data, uint32_t so_far=0):
    with nogil:
        so_far = core.crc32c(start_of(data), data.shape[0], so_far)
    return so_far


def join_crc32c(uint32_t first, uint32_t second, size_t second_size):
    return core.shift(first, second_size) ^ second


def is_header(const uint8_t[::1] data):
    return <size_t> data.shape[0] >= core.kHeaderBytes and core.is_header(start_of(data))


def identify(const uint8_t[::1] value):
    cdef core.Content content
    core.identify(core.Span(start_of(value), start_of(value) + value.shape[0]), content)
    return FORMATS[content.format], content.dtype, tuple([content.dims[i] for i in range(content.rank)])


cdef class Framer:
    cdef core.Framer* framer

    def __cinit__(self, int64_t index, uint64_t offset, uint64_t end, uint64_t max_length):
        self.framer = new core.Framer(index, offset, end, max_length)

    def __dealloc__(self):
        del self.framer

    @property
    def damage_end(self):
        return self.framer.damage_end()

    def scan(self, const uint8_t[::1] window, bint is_last):
        cdef core.Scan found
        with nogil:
            found = self.framer.scan(start_of(window), window.shape[0], is_last)
        return (
            PyBytes_FromStringAndSize(<char*> found.frames.data(), found.frames.size() * sizeof(core.Frame)),
            PyBytes_FromStringAndSize(<char*> found.gaps.data(), found.gaps.size() * sizeof(core.Gap)),
            found.consumed,
            found.wanted,
        )


cdef class Borrowed:
    """A read-only buffer over a table's memory, which keeps the table alive."""

    cdef object owner
    cdef const void* start
    cdef size_t size

    def __getbuffer__(self, Py_buffer* view, int flags):
        PyBuffer_FillInfo(view, self, <void*> self.start if self.size else <void*> self, self.size, 1, flags)


cdef class Table:
    cdef core.Table* table
    cdef bint lent
    cdef list _keys

    def __cinit__(self, size_t max_names):
        self.table = new core.Table(max_names)
        self._keys = []

    def __dealloc__(self):
        del self.table

    def __len__(self):
        return self.table.columns.size()

    @property
    def rows(self):
        return self.table.rows

    @property
    def first_row_over_limit(self):
        return None if self.table.first_row_over_limit < 0 else self.table.first_row_over_limit

    @property
    def types(self):
        return PyBytes_FromStringAndSize(<char*> self.table.types.data(), self.table.types.size())

    @property
    def item_counts(self):
        return PyBytes_FromStringAndSize(<char*> self.table.item_counts.data(), self.table.item_counts.size() * 4)

    cdef void check_can_grow(self) except *:
        if self.lent:
            raise BufferError("a table cannot grow once its buffers have been handed out")

    def decode(self, const uint8_t[::1] window, int64_t offset, const uint8_t[::1] frames, size_t max_nesting):
        self.check_can_grow()
        cdef size_t count = frames.shape[0] // sizeof(core.Frame)
        cdef const core.Frame* first = checked_frames(frames, offset, window.shape[0])
        results = PyBytes_FromStringAndSize(NULL, count)
        cdef uint8_t* out = results
        with nogil:
            self.table.decode(start_of(window), offset, first, count, max_nesting, out)
        return results

    def capsule(self):
        return PyCapsule_New(self.table, "shardwise.Table", NULL)

    def keys(self):
        for i in range(len(self._keys), self.table.columns.size()):
            self._keys.append(key_of(self.table.columns[i]))
        return self._keys.copy()

    def media_keys(self):
        cdef vector[size_t] found
        cdef size_t i
        with nogil:
            for i in range(self.table.columns.size()):
                if core.holds_media(self.table.columns[i]):
                    found.push_back(i)
        return [key_of(self.table.columns[i]) for i in found]

    cdef Borrowed lend(self, const void* start, size_t size):
        cdef Borrowed borrowed = Borrowed.__new__(Borrowed)
        borrowed.owner, borrowed.start, borrowed.size = self, start, size
        self.lent = True
        return borrowed

    def buffers(self, bytes name, bint is_list):
        cdef core.Column* column = self.table.find(name, is_list)
        if column == NULL:
            return None
        return (
            self.lend(column.rows.data(), column.rows.size() * 4),
            self.lend(column.steps.data(), column.steps.size() * 4),
            self.lend(column.kinds.data(), column.kinds.size()),
            self.lend(column.lengths.data(), column.lengths.size() * 4),
            self.lend(column.ints.data(), column.ints.size() * 8),
            self.lend(column.floats.data(), column.floats.size() * 4),
            self.lend(column.bytes.data(), column.bytes.size()),
            self.lend(column.byte_offsets.data(), column.byte_offsets.size() * 8),
        )

    def histograms(self, starts):
        cdef vector[int32_t] checked = self.checked_starts(starts)
        cdef vector[core.HistogramRows] parts
        with nogil:
            parts = core.histogram_parts(dereference(self.table), checked)
        keys = self.keys()
        return [
            (
                [keys[number] for number in parts[i].columns],
                words(parts[i].cells.data(), parts[i].cells.size()),
                words(parts[i].counts.data(), parts[i].counts.size()),
                words(parts[i].bounds.data(), parts[i].bounds.size()),
                words(parts[i].records.data(), parts[i].records.size()),
            )
            for i in range(parts.size())
        ]

    def counts(self, starts, const uint8_t[::1] frames):
        if frames.shape[0] != self.table.rows * sizeof(core.Frame):
            raise ValueError("each row needs a frame")
        cdef vector[int32_t] checked = self.checked_starts(starts)
        cdef vector[core.CountRows] parts
        with nogil:
            parts = core.count_parts(dereference(self.table), checked, <const core.Frame*> start_of(frames))
        keys = self.keys()
        return [
            (
                [keys[number] for number in parts[i].columns],
                words(parts[i].tallies.data(), parts[i].tallies.size()),
                words(parts[i].bounds.data(), parts[i].bounds.size()),
            )
            for i in range(parts.size())
        ]

    cdef list checked_starts(self, list starts):
        if len(starts) < 2 or starts != sorted(starts) or (starts[0], max(starts)) != (0, self.table.rows):
            raise ValueError("the parts must cover the rows, in order")
        return starts


cdef bytes words(const void* start, size_t count):
    return PyBytes_FromStringAndSize(<const char*> start, count * 8)


cdef tuple key_of(core.Column& column):
    return <bytes> column.name, column.is_list
