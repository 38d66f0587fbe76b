"""Binds unpacking.h and highway_hash.h, which only Hadoop's files and ArrayRecord files need."""

from libc.stdint cimport uint8_t, uint64_t

cdef extern from "unpacking.h" nogil:
    cdef cppclass _Unpacker "shardwise::Unpacker":
        _Unpacker(bint, uint64_t)
        size_t unpack(const uint8_t*, size_t, size_t) except +
        const uint8_t* output()
        size_t output_size()
        bint is_broken()
        bint is_whole()

cdef extern from "highway_hash.h" nogil:
    uint64_t _highway_hash "shardwise::HighwayHash::of"(const uint8_t*, size_t)


cdef const uint8_t* _start(const uint8_t[::1] data):
    return &data[0] if data.shape[0] else <const uint8_t*> b""


def highway_hash(const uint8_t[::1] data):
    cdef const uint8_t* start = _start(data)
    cdef uint64_t found
    if data.shape[0] < 1 << 16:  # Too little work to be worth giving up the GIL.
        return _highway_hash(start, data.shape[0])
    with nogil:
        found = _highway_hash(start, data.shape[0])
    return found


cdef class Unpacker:
    cdef _Unpacker* unpacker

    def __cinit__(self, bint is_snappy, uint64_t most):
        self.unpacker = new _Unpacker(is_snappy, most)

    def __dealloc__(self):
        del self.unpacker

    @property
    def is_broken(self):
        return self.unpacker.is_broken()

    @property
    def is_whole(self):
        return self.unpacker.is_whole()

    def unpack(self, const uint8_t[::1] data, size_t room):
        cdef const uint8_t* start = _start(data)
        cdef size_t used
        with nogil:
            used = self.unpacker.unpack(start, data.shape[0], room)
        cdef size_t size = self.unpacker.output_size()
        return (<const char*> self.unpacker.output())[:size] if size else b"", used
