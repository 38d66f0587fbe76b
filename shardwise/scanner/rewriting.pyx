# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Python's way into the scanner's writing side. `rewriting.pyi` documents the interface."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy
from libcpp.string cimport string
from libcpp.vector cimport vector

from shardwise.scanner cimport core
from shardwise.scanner.core cimport checked_frames, start_of


cdef const int64_t* first_of(const int64_t[::1] numbers) noexcept nogil:
    return &numbers[0] if numbers.shape[0] else NULL


cdef tuple to_python(core.Strings& strings):
    return (
        PyBytes_FromStringAndSize(strings.data.data(), strings.data.size()),
        PyBytes_FromStringAndSize(<char*> strings.sizes.data(), strings.sizes.size() * 8),
    )


def gather(const uint8_t[::1] data, const int64_t[::1] starts, const int64_t[::1] sizes):
    cdef Py_ssize_t i, total = 0
    if starts.shape[0] != sizes.shape[0]:
        raise ValueError("there must be a size for each start")
    for i in range(starts.shape[0]):
        if not (0 <= starts[i] <= data.shape[0] and 0 <= sizes[i] <= data.shape[0] - starts[i]):
            raise ValueError("a range lies outside the data")
        total += sizes[i]
    gathered = PyBytes_FromStringAndSize(NULL, total)
    cdef char* out = gathered
    cdef const uint8_t* source = start_of(data)
    with nogil:
        for i in range(starts.shape[0]):
            memcpy(out, source + starts[i], sizes[i])
            out += sizes[i]
    return gathered


def frame(bytes payload):
    cdef string out
    core.put_frame(out, payload)
    return <bytes> out


def canonical_forms(const uint8_t[::1] window, int64_t offset, const uint8_t[::1] frames, vector[string] keys, size_t max_nesting, bint reads_lists):
    cdef const core.Frame* first = checked_frames(frames, offset, window.shape[0])
    cdef core.Strings forms
    with nogil:
        forms = core.canonical_forms(start_of(window), offset, first, frames.shape[0] // sizeof(core.Frame), keys, max_nesting, reads_lists)
    return to_python(forms)


cdef class Splicer:
    cdef core.Splicer* splicer
    cdef size_t rows

    def __cinit__(self, size_t rows, bint drops_unknown, bint writes_lists=False):
        self.splicer = new core.Splicer(rows, drops_unknown, writes_lists)
        self.rows = rows

    def __dealloc__(self):
        del self.splicer

    def mend(self, const int64_t[::1] rows):
        self.splicer.mend(first_of(rows), rows.shape[0])

    def remove(self, string name, bint is_list, const int64_t[::1] rows):
        with nogil:
            self.splicer.remove(name, is_list, first_of(rows), rows.shape[0])

    def put(
        self,
        string name,
        bint is_list,
        uint8_t kind,
        const int64_t[::1] rows,
        const int64_t[::1] steps,
        const int64_t[::1] lengths,
        const uint8_t[::1] values,
        const int64_t[::1] byte_offsets,
    ):
        cdef Py_ssize_t i, cells = 0, count = 0
        for i in range(steps.shape[0]):
            cells += max(steps[i], 0)
        for i in range(lengths.shape[0]):
            count += max(lengths[i], 0)
        if kind == core.kBytes:
            fits = byte_offsets.shape[0] > count and byte_offsets[count] <= values.shape[0]
        else:
            fits = count * (4 if kind == core.kFloat else 8) <= values.shape[0]
        if not fits or steps.shape[0] != rows.shape[0] or cells != lengths.shape[0]:
            raise ValueError("the arrays of a replacement disagree in size")
        cdef core.Replacement replacement = core.Replacement(
            <core.Kind> kind, rows.shape[0], first_of(rows), first_of(steps), first_of(lengths), start_of(values), first_of(byte_offsets)
        )
        with nogil:
            self.splicer.put(name, is_list, replacement)

    def splice(self, const uint8_t[::1] window, int64_t offset, const uint8_t[::1] frames, const uint8_t[::1] wanted, size_t max_nesting):
        cdef const core.Frame* first = checked_frames(frames, offset, window.shape[0])
        if not <size_t> wanted.shape[0] == self.rows == frames.shape[0] // sizeof(core.Frame):
            raise ValueError("there must be a frame and a flag for each row")
        cdef core.Strings records
        with nogil:
            records = self.splicer.splice(start_of(window), offset, first, start_of(wanted), max_nesting)
        return to_python(records)
