"""Stored state opens whole, or not at all."""

import pytest

from shardwise.storage.packing import Packing, UnusableState

PACKING = Packing("example", 1)
FIELDS, BUFFERS = {"name": "caf\udce9", "low": float("-inf"), "count": 2**63}, [b"", b"\0\1" * 50]


def test_fields_and_buffers_come_back():
    assert PACKING.unpack(PACKING.pack(FIELDS, BUFFERS)) == (FIELDS, BUFFERS)


@pytest.mark.parametrize("other", [Packing("example", 2), Packing("example", 11), Packing("other", 1)])
def test_another_format_or_version_is_refused(other):
    with pytest.raises(UnusableState, match="not version 1"):
        PACKING.unpack(other.pack(FIELDS))


def test_no_cut_or_changed_byte_gives_other_contents():
    packed = PACKING.pack(FIELDS, BUFFERS)
    for at in range(len(packed)):
        with pytest.raises(UnusableState):
            PACKING.unpack(packed[:at])
        with pytest.raises(UnusableState):
            PACKING.unpack(packed[:at] + bytes([packed[at] ^ 0x81]) + packed[at + 1 :])
