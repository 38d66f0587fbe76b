# cython: language_level=3, boundscheck=False, wraparound=False, auto_pickle=False
"""Python's way into the sketches of the statistics. `statistics.pyi` documents the interface."""

from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.pycapsule cimport PyCapsule_GetPointer
from cython.operator cimport dereference
from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libcpp cimport bool
from libcpp.string cimport string
from libcpp.utility cimport pair
from libcpp.vector cimport vector

from shardwise.scanner cimport core
from shardwise.scanner.core cimport start_of

ctypedef vector[vector[uint32_t]] Marks


cdef extern from "<string_view>" namespace "std" nogil:
    cdef cppclass string_view:
        string_view()
        string_view(const char* data, size_t size)
        const char* data()
        size_t size()


cdef extern from "statistics.h" namespace "shardwise" nogil:
    cdef cppclass Point:
        int64_t key
        double weight

    cdef cppclass QuantileSketch:
        const vector[Point]& points() except +
        bool is_exact()

    cdef cppclass Moments:
        double weight, mean, squares

    cdef cppclass PositionMoments:
        const vector[Moments]& positions()

    cdef cppclass TopValues:
        vector[pair[string_view, double]] ranked(size_t count) except +

    cdef cppclass Lengths:
        uint64_t lists, total
        double weighted_lists, weighted_total
        const vector[Point]& points() except +

    cdef cppclass Numbers:
        Moments moments
        QuantileSketch sketch
        double zeros, nans, negative_infinities, positive_infinities

    cdef cppclass Texts:
        uint64_t bytes, empty, not_utf8, personal
        uint64_t distinct() except +
        TopValues top, weighted_top

    cdef cppclass FeatureSketch:
        Lengths cells, steps, record_sizes
        Numbers numbers, weighted_numbers
        PositionMoments positions
        Texts texts
        void merge(string_view saved) except +

    cdef cppclass SavedSketch:
        string name, saved
        bool is_list
        uint8_t kind

    cdef cppclass CoreSketches "shardwise::Sketches":
        size_t memory
        void add(const core.Table& table, const uint8_t* wanted, const float* weights, const Marks& marks) except +
        vector[SavedSketch] drain() except +

    vector[string] core_merge_each "shardwise::merge_each"(const vector[vector[string_view]]& groups) except +
    float float_of(int64_t key)


cdef class Sketches:
    cdef CoreSketches sketches

    @property
    def memory(self):
        return self.sketches.memory

    def add(self, table, const uint8_t[::1] wanted, const float[::1] weights, marks):
        cdef const core.Table* decoded = <const core.Table*> PyCapsule_GetPointer(table.capsule(), "shardwise.Table")
        cdef const Marks* marked = <const Marks*> PyCapsule_GetPointer(marks.capsule(), "shardwise.Marks")
        if <size_t> wanted.shape[0] != decoded.columns.size():
            raise ValueError("each column needs a flag")
        if weights is not None and weights.shape[0] != decoded.rows:
            raise ValueError("each row needs a weight")
        cdef const float* first_weight = &weights[0] if weights is not None and decoded.rows else NULL
        with nogil:
            self.sketches.add(dereference(decoded), start_of(wanted), first_weight, dereference(marked))

    def drain(self):
        cdef vector[SavedSketch] drained
        with nogil:
            drained = self.sketches.drain()
        return {
            (<bytes> drained[i].name, drained[i].is_list, drained[i].kind): <bytes> drained[i].saved
            for i in range(drained.size())
        }


def merge_each(list groups):
    cdef vector[vector[string_view]] views = vector[vector[string_view]](len(groups))
    cdef vector[string] merged
    for i, group in enumerate(groups):
        for saved in group:
            views[i].push_back(view_of(saved))
    with nogil:
        merged = core_merge_each(views)
    return merged


cdef class Summary:
    cdef FeatureSketch sketch

    def __cinit__(self, saved):
        for each in saved:
            self.sketch.merge(view_of(each))

    def lengths(self):
        return lengths_of(self.sketch.cells), lengths_of(self.sketch.steps), lengths_of(self.sketch.record_sizes)

    def numbers(self, bint is_weighted, bint are_floats):
        cdef Numbers* numbers = &self.sketch.weighted_numbers if is_weighted else &self.sketch.numbers
        points = pack_points(numbers.sketch.points(), are_floats)
        return (
            points,
            numbers.sketch.is_exact(),
            numbers.moments.mean,
            numbers.moments.squares,
            numbers.moments.weight,
            numbers.zeros,
            numbers.nans,
            numbers.negative_infinities,
            numbers.positive_infinities,
        )

    def positions(self):
        cdef const vector[Moments]* positions = &self.sketch.positions.positions()
        return PyBytes_FromStringAndSize(<const char*> positions.data(), positions.size() * sizeof(Moments))

    def texts(self):
        cdef Texts* texts = &self.sketch.texts
        return texts.bytes, texts.empty, texts.not_utf8, texts.distinct()

    def personal_strings(self):
        return self.sketch.texts.personal

    def top_values(self, bint is_weighted, size_t count):
        cdef TopValues* top = &self.sketch.texts.weighted_top if is_weighted else &self.sketch.texts.top
        cdef vector[pair[string_view, double]] ranks = top.ranked(count)
        return [
            (ranks[i].first.data()[: ranks[i].first.size()].decode("utf-8"), ranks[i].second)
            for i in range(ranks.size())
        ]


cdef string_view view_of(bytes saved) except *:
    return string_view(<const char*> saved, len(saved))


cdef tuple lengths_of(Lengths& lengths):
    points = pack_points(lengths.points(), False)
    return points, lengths.lists, lengths.total, lengths.weighted_lists, lengths.weighted_total


cdef bytes pack_points(const vector[Point]& points, bint are_floats):
    packed = PyBytes_FromStringAndSize(<const char*> points.data(), points.size() * sizeof(Point))
    cdef double* fields = <double*> <char*> packed
    cdef size_t i
    if are_floats:
        for i in range(points.size()):
            fields[2 * i] = float_of(points[i].key)
    return packed
