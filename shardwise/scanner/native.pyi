from typing import Any, TypeAlias

import numpy as np

_Bytes: TypeAlias = Any  # Anything with a contiguous buffer of bytes.
_Key: TypeAlias = tuple[bytes, bool]  # A name, and whether it is a feature list's.
_Dims: TypeAlias = tuple[int, ...]

# The scanner's enums. A tuple holds the names in the order of their numbers.
KIND_CODES: dict[Any, int]  # By the Kind of records/columns.py.
PARSE_RESULTS: tuple[str, ...]  # SOUND, and then names of Faults.
RECORD_TYPES: tuple[Any, ...]  # Each is a RecordType of records/decoder.py.
GAP_CAUSES: tuple[str, ...]  # Names of Faults.
FORMATS: tuple[Any, ...]  # Each is a Format of state/content.py.
MARKS: tuple[Any, ...]  # Each is a Mark of state/feature.py.
COUNT_FIELDS: tuple[str, ...]

FRAME: np.dtype[np.void]  # A record's index, offset and length.
GAP: np.dtype[np.void]  # The same for bytes that hold no sound record, and the number of the cause.
HEADER_SIZE: int
FRAMING_SIZE: int
MAX_LOCATIONS: int
FINE_BUCKETS: int
BUCKETS: int

def crc32c(data: _Bytes, so_far: int = 0) -> int: ...
def join_crc32c(first: int, second: int, second_size: int) -> int:
    """The checksum of two runs of bytes end to end, from the checksum of each."""

def is_header(data: _Bytes) -> bool:
    """Whether the data starts with a length and that length's checksum."""

def identify(value: _Bytes) -> tuple[Any, int, _Dims]:
    """The format, dtype code and dims of a bytes value; see content.h."""

class Framer:
    """Finds the records of one stream, a window at a time; see framing.h."""

    def __init__(self, index: int, offset: int, end: int, max_length: int) -> None: ...
    @property
    def damage_end(self) -> int: ...
    def scan(self, window: _Bytes, is_last: bool) -> tuple[bytes, bytes, int, int]:
        """The frames and the gaps as packed structs, the bytes consumed, and the least size of the next window."""

class Table:
    """Columns of decoded records; see columns.h."""

    def __init__(self, max_names: int) -> None: ...
    def __len__(self) -> int: ...
    @property
    def rows(self) -> int: ...
    @property
    def first_row_over_limit(self) -> int | None: ...
    @property
    def types(self) -> bytes:
        """For each row, the number of its record type."""

    @property
    def item_counts(self) -> bytes:
        """For each row that is a ranking list, the number of its items, as packed uint32s."""

    def decode(self, window: _Bytes, offset: int, frames: _Bytes, max_nesting: int) -> bytes:
        """Add a row for each frame that can be read as features, and return a parse result for every frame."""

    def capsule(self) -> object:
        """The C++ table, for another extension to use while this one is alive."""

    def keys(self) -> list[_Key]: ...
    def media_keys(self) -> list[_Key]:
        """The columns in which some value starts as an image, a sound or a tensor does."""

    def buffers(self, name: bytes, is_list: bool) -> tuple[_Bytes, ...] | None:
        """One column's memory, without a copy. The table cannot grow afterwards."""

    def histograms(self, starts: list[int]) -> list[tuple[list[_Key], bytes, bytes, bytes, bytes]]:
        """For each run of rows: its keys in order, and the packed arrays of a `_Sparse` of state/histograms.py.

        `starts` has each run's first row, and then the number of rows.
        """

    def counts(self, starts: list[int], frames: _Bytes) -> list[tuple[list[_Key], bytes, bytes]]:
        """For each run of rows: its keys, and the packed tallies and bounds of state/count_tables.py.

        `frames` has one for each row, from which its location is taken.
        """
