# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Python's way into the passes over decoded strings. `text_values.pyi` documents the interface."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.stdint cimport int32_t
from libcpp.string cimport string
from libcpp.vector cimport vector

from shardwise.scanner cimport core


cdef extern from "text_values.h" namespace "shardwise" nogil:
    vector[int32_t] blank_rows_of(const core.Column& column) except +
    vector[string] distinct_strings_of(const core.Column& column, size_t max_size, bint skips_plain) except +


def blank_rows(table):
    cdef core.Table* decoded = <core.Table*> PyCapsule_GetPointer(table.capsule(), "shardwise.Table")
    cdef vector[vector[int32_t]] rows
    cdef size_t i
    with nogil:
        for i in range(decoded.columns.size()):
            rows.push_back(blank_rows_of(decoded.columns[i]))
    found = {}
    for i in range(rows.size()):
        if rows[i].size():
            key = <bytes> decoded.columns[i].name, decoded.columns[i].is_list
            found[key] = PyBytes_FromStringAndSize(<char*> rows[i].data(), rows[i].size() * 4)
    return found


def distinct_strings(table, keys, size_t max_size):
    cdef core.Table* decoded = <core.Table*> PyCapsule_GetPointer(table.capsule(), "shardwise.Table")
    cdef vector[core.Column*] columns
    cdef vector[vector[string]] found
    cdef size_t i
    cdef vector[char] skips
    for name, is_list, skips_plain in keys:
        skips.push_back(skips_plain)
        columns.push_back(decoded.find(name, is_list))
    with nogil:
        found.resize(columns.size())
        for i in range(columns.size()):
            if columns[i] != NULL:
                found[i] = distinct_strings_of(columns[i][0], max_size, skips[i])
    return found
