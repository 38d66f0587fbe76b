# The C++ scanner, as Cython sees it.

from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libcpp cimport bool
from libcpp.deque cimport deque
from libcpp.string cimport string
from libcpp.vector cimport vector


cdef extern from "framing.h" namespace "shardwise" nogil:
    cdef struct Span:
        const uint8_t* begin
        const uint8_t* end

    cdef struct Frame:
        int64_t index, offset, length

    cdef struct Gap:
        int64_t index, offset, length, cause

    const size_t kHeaderBytes, kFramingBytes
    enum: kBadHeader, kBadPayload, kOverrun, kCutShort, kTooLong, kCauses

    cdef cppclass Scan:
        vector[Frame] frames
        vector[Gap] gaps
        size_t consumed, wanted

    cdef cppclass Framer:
        Framer(int64_t index, uint64_t offset, uint64_t end, uint64_t max_length)
        Scan scan(const uint8_t* data, size_t size, bool is_last) except +
        uint64_t damage_end()

    uint32_t crc32c(const uint8_t* at, size_t size, uint32_t so_far)
    uint32_t shift "shardwise::crc::shift"(uint32_t checksum, size_t size)
    bool is_header(const uint8_t* at)


cdef extern from "example.h" namespace "shardwise" nogil:
    cdef enum Kind:
        kNoKind, kBytes, kFloat, kInt64

    cdef enum ParseResult:
        kSound, kMalformed, kNestedTooDeep, kStrayField, kPartialEntry, kMixedPacking, kSeveralLists, kPaddedTag
        kValueBeforeName, kOtherMessage, kListTooSparse, kParseResults


cdef extern from "record.h" namespace "shardwise" nogil:
    enum: kNoKeys, kExample, kSequenceExample, kExampleList, kRecordTypes


cdef extern from "columns.h" namespace "shardwise" nogil:
    cdef cppclass Column:
        string name
        bool is_list
        vector[int32_t] rows
        vector[uint32_t] steps
        vector[uint8_t] kinds
        vector[uint32_t] lengths
        vector[int64_t] ints
        vector[float] floats
        vector[uint8_t] bytes
        vector[int64_t] byte_offsets

    cdef cppclass Table:
        Table(size_t max_names)
        deque[Column] columns
        int32_t rows, first_row_over_limit
        vector[uint8_t] types
        vector[uint32_t] item_counts
        void decode(const uint8_t*, int64_t, const Frame*, size_t, size_t, uint8_t*) except +
        Column* find(string name, bool is_list)


cdef extern from "counts.h" namespace "shardwise" nogil:
    bool holds_media(const Column& column)

    cdef cppclass Dims "std::array<int64_t, shardwise::kMaxRank>":
        int64_t& operator[](size_t)

    const int kLocations
    enum: kEmpty, kText, kRaw, kJpeg, kPng, kGif, kWebp, kBmp, kWav, kTensor, kNpy, kFormats
    enum: kMarkNoKey, kMarkNoKind, kMarkNan, kMarkInfinite, kMarkNonFinite, kMarkInexact, kMarkFractional, kMarks
    enum: kFieldKind, kFieldLength, kFieldSteps, kFieldMark, kFieldContent, kCountFields

    cdef cppclass Content:
        uint8_t format, rank
        uint32_t dtype
        Dims dims

    void identify(Span value, Content& out)

    cdef cppclass CountRows:
        vector[size_t] columns
        vector[int64_t] tallies
        vector[double] bounds


cdef extern from "parts.h" namespace "shardwise" nogil:
    const size_t kFineBuckets, kBuckets

    cdef cppclass HistogramRows:
        vector[size_t] columns
        vector[int64_t] cells, counts, records
        vector[double] bounds

    vector[CountRows] count_parts(const Table&, const vector[int32_t]& starts, const Frame*) except +
    vector[HistogramRows] histogram_parts(const Table&, const vector[int32_t]& starts) except +


cdef extern from "rewriting.h" namespace "shardwise" nogil:
    cdef cppclass Strings:
        string data
        vector[int64_t] sizes

    cdef struct Replacement:
        Kind kind
        size_t rows
        const int64_t* row
        const int64_t* steps
        const int64_t* lengths
        const uint8_t* values
        const int64_t* byte_offsets

    cdef cppclass Splicer:
        Splicer(size_t rows, bool drops_unknown, bool writes_lists) except +
        void mend(const int64_t* rows, size_t count) except +
        void remove(const string& name, bool is_list, const int64_t* rows, size_t count) except +
        void put(const string& name, bool is_list, Replacement replacement) except +
        Strings splice(const uint8_t*, int64_t, const Frame*, const uint8_t*, size_t) except +

    void put_frame(string& out, string payload) except +
    Strings canonical_forms(const uint8_t*, int64_t, const Frame*, size_t, const vector[string]&, size_t, bool) except +


cdef inline const uint8_t* start_of(const uint8_t[::1] data) noexcept nogil:
    return &data[0] if data.shape[0] else <const uint8_t*> b""


cdef inline const Frame* checked_frames(const uint8_t[::1] packed, int64_t offset, int64_t size) except NULL:
    """The packed frames, once each is known to lie in a window of `size` bytes that starts at `offset`."""
    cdef const Frame* frames = <const Frame*> start_of(packed)
    cdef size_t i
    for i in range(packed.shape[0] // sizeof(Frame)):
        if not (offset <= frames[i].offset and 0 <= frames[i].length <= size - <int64_t> kFramingBytes - (frames[i].offset - offset)):
            raise ValueError("a frame lies outside its window")
    return frames
