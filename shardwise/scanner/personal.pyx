# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Python's way into the search for personal data. `personal.pyi` documents the interface."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from cython.operator cimport dereference
from libc.stdint cimport int32_t, uint32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from shardwise.scanner cimport core


cdef extern from "personal.h" namespace "shardwise::personal" nogil:
    enum: kAddress, kPhone, kCard, kSignedPhone, kNationalPhone, kGroupedCard, kCardOf14, kCardOf15, kCardOf16, kForms

    vector[uint32_t] marks_of(const core.Column& column) except +
    vector[vector[int32_t]] rows_by_bit(const core.Column& column, const vector[uint32_t]& marks) except +
    void copy_masked(const core.Table& table, const vector[vector[uint32_t]]& marks, core.Table& masked) except +
    vector[string] core_masked_strings "shardwise::personal::masked_strings"(string, vector[string]) except +
    string core_redact "shardwise::personal::redact"(string text) except +


_FORMS = {
    kAddress: ("e-mail", ""), kPhone: ("phone", ""), kCard: ("card", ""),
    kSignedPhone: ("phone", "signed"), kNationalPhone: ("phone", "national"), kGroupedCard: ("card", "grouped"),
    kCardOf14: ("card", "14 digits"), kCardOf15: ("card", "15 digits"), kCardOf16: ("card", "16 digits"),
}


cdef core.Table* table_of(table) except NULL:
    return <core.Table*> PyCapsule_GetPointer(table.capsule(), "shardwise.Table")


cdef class Marks:
    cdef vector[vector[uint32_t]] marks
    cdef object table
    cdef readonly list found

    def __cinit__(self, table):
        cdef core.Table* decoded = table_of(table)
        cdef vector[vector[vector[int32_t]]] rows
        cdef size_t i, bit
        with nogil:
            self.marks.resize(decoded.columns.size())
            rows.resize(decoded.columns.size())
            for i in range(decoded.columns.size()):
                self.marks[i] = marks_of(decoded.columns[i])
                if self.marks[i].size():
                    rows[i] = rows_by_bit(decoded.columns[i], self.marks[i])
        self.table, self.found = table, []
        for i in range(rows.size()):
            for bit in range(rows[i].size()):
                if rows[i][bit].size():
                    key = <bytes> decoded.columns[i].name, decoded.columns[i].is_list
                    packed = PyBytes_FromStringAndSize(<char*> rows[i][bit].data(), rows[i][bit].size() * 4)
                    self.found.append((key, *_FORMS[bit % <size_t> kForms], bit < <size_t> kForms, packed))

    def capsule(self):
        return PyCapsule_New(&self.marks, "shardwise.Marks", NULL)

    def masked_table(self):
        masked = type(self.table)(self.marks.size())
        cdef core.Table* source = table_of(self.table)
        cdef core.Table* target = table_of(masked)
        if source.columns.size() != self.marks.size():
            raise ValueError("the table has grown")
        with nogil:
            copy_masked(dereference(source), self.marks, dereference(target))
        return masked


def masked_strings(bytes name, list strings):
    return core_masked_strings(name, strings)


def redact(bytes text):
    return core_redact(text)
