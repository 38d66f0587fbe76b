"""Hypothesis strategies for records, as usual writers make them and as the wire format merely allows."""

import struct

from hypothesis import strategies as st

from tests.support.records import NO_KIND, delimited, empty, example, varint

INT64S = st.integers(-(2**63), 2**63 - 1) | st.integers(-3, 300)
FLOATS = st.floats(width=32) | st.integers(-3, 300).map(float)
VALUES = {"int64": INT64S, "float": FLOATS, "bytes": st.binary(max_size=6) | st.sampled_from([b"cat", b"dog"])}


def cells(kinds=tuple(VALUES)):
    """One feature's value, in any of the spellings of "missing" too."""
    typed = [st.lists(VALUES[kind], min_size=1, max_size=3) | st.just(empty(kind)) for kind in kinds]
    return st.one_of(*typed, st.just(NO_KIND))


def examples(names="abc"):
    """Serialized Examples and SequenceExamples whose kinds may conflict."""
    features = st.dictionaries(st.sampled_from(names), cells())
    lists = st.dictionaries(st.sampled_from(names), st.lists(cells(), max_size=3), max_size=2)
    return st.builds(example, features, st.none() | lists)


def _joined(parts, most=3):
    return st.lists(parts, max_size=most).map(b"".join)


_UNKNOWN = st.sampled_from(
    [
        b"\x28\x01",
        b"\x29" + bytes(8),
        b"\x2a\x02hi",
        b"\x2d" + bytes(4),
        b"\x2b\x08\x01\x2c",
        b"\xa8\x06\x00",
        b"\x09" + bytes(8),
    ]
)
_VARINTS = INT64S.map(varint) | st.sampled_from([b"\x81" + b"\x80" * 8 + b"\x00", b"\xff" * 9 + b"\x7f"])
_FIXED = FLOATS.map(lambda number: struct.pack("<f", number))


def _message(*fields, most=3):
    return _joined(st.one_of(*fields, *fields, *fields, _UNKNOWN), most)


def _field(number, content):
    return content.map(lambda encoded: delimited(number, encoded))


_FEATURES = _message(
    _field(1, _message(_field(1, VALUES["bytes"]))),
    _field(2, _message(_field(1, _joined(_FIXED)), _FIXED.map(b"\x0d".__add__))),
    _field(3, _message(_field(1, _joined(_VARINTS)), _VARINTS.map(b"\x08".__add__))),
    most=2,
)
_NAMES = _field(1, st.sampled_from([b"", b"a", b"b", "é".encode()]))


def _map(values):
    usual = st.tuples(_NAMES, _field(2, values)).flatmap(st.permutations).map(b"".join)
    return _message(_field(1, usual | _message(_NAMES, _field(2, values))), most=4)


_WIRE_EXAMPLES = _joined(
    _field(1, _joined(_field(1, st.tuples(_NAMES, _field(2, _FEATURES)).flatmap(st.permutations).map(b"".join)))), 2
)
# Items and contexts in any order and any encoding, with at least one entry among them.
wire_lists = (
    st.tuples(
        _joined(_field(1, _WIRE_EXAMPLES) | _field(2, _WIRE_EXAMPLES), 4),
        st.builds(delimited, st.sampled_from([1, 2]), st.builds(example, st.fixed_dictionaries({"a": cells()}))),
    )
    .flatmap(st.permutations)
    .map(b"".join)
)

# Any field order, repeated keys and messages, unpacked lists, ten-byte varints and unknown fields at every level.
wire_records = _message(_field(1, _map(_FEATURES)), _field(2, _map(_message(_field(1, _FEATURES)))))
