# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Python's way into the encoder of tables. `table_encoder.pyi` documents the interface."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from libc.stdint cimport int64_t, uint8_t
from libcpp.string cimport string


cdef extern from "table_encoder.h" namespace "shardwise" nogil:
    const uint8_t kBytes, kFloat

    cdef cppclass TableColumn:
        string name
        bint is_list
        uint8_t kind
        size_t rows
        const int64_t* row
        const int64_t* steps
        const int64_t* lengths
        const uint8_t* values
        const int64_t* byte_offsets

    cdef cppclass Encoder "shardwise::TableEncoder":
        Encoder(size_t) except +
        void add(const TableColumn&) except +
        size_t measure(int64_t*)
        void write(uint8_t*) except +


cdef class TableEncoder:
    cdef Encoder* encoder
    cdef size_t rows
    cdef list held

    def __cinit__(self, size_t rows):
        self.encoder, self.rows, self.held = new Encoder(rows), rows, []

    def __dealloc__(self):
        del self.encoder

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
        width = 4 if kind == kFloat else 8
        size = count * width if kind != kBytes else byte_offsets[count] if count < byte_offsets.shape[0] else -1
        if not 0 <= size <= values.shape[0] or steps.shape[0] != rows.shape[0] or cells != lengths.shape[0]:
            raise ValueError("the arrays of a column disagree in size")
        self.held.append((rows, steps, lengths, values, byte_offsets))
        cdef TableColumn column
        column.name, column.is_list, column.kind, column.rows = name, is_list, kind, rows.shape[0]
        column.row, column.steps, column.lengths = &rows[0], &steps[0], &lengths[0]
        column.values, column.byte_offsets = &values[0], &byte_offsets[0]
        with nogil:
            self.encoder.add(column)

    def encode(self):
        sizes = PyBytes_FromStringAndSize(NULL, 8 * self.rows)
        records = PyBytes_FromStringAndSize(NULL, self.encoder.measure(<int64_t*> <char*> sizes))
        cdef char* out = records
        with nogil:
            self.encoder.write(<uint8_t*> out)
        return records, sizes
