"""What can be wrong with a file's bytes, as opposed to what its records say."""

from collections.abc import Iterable, Mapping, Sequence
from enum import Enum
from typing import NamedTuple, TypeAlias

from shardwise.records.tally import Location, Tally, merge_by_key


class Fault(Enum):
    """Each value completes a sentence about a record or a file."""

    BAD_HEADER = "a damaged length header"
    BAD_PAYLOAD = "a payload that fails its checksum"
    OVERRUN = "a length that runs over the records after it"
    CUT_SHORT = "an end in the middle of a record"
    TOO_LONG = "a length above limits.record_size"

    STREAM_CUT = "a compressed stream that ends before its trailer"
    STREAM_BROKEN = "a damaged compressed stream"
    AFTER_ZLIB_END = "a place after the end of the first zlib stream"
    AFTER_EMPTY_MEMBER = "a place after an empty gzip member"

    BAD_GROUP = "a damaged group of records in an ArrayRecord file"
    BAD_INDEX = "a damaged index, block header or padding in an ArrayRecord file"
    NO_INDEX = "an end before the end of its ArrayRecord index"
    BAD_ROW = "a bad row"

    UNREADABLE = "a failure to read"
    BAD_READ = "wrong bytes in one read, and other bytes in the next"
    CHANGED = "a change while the job ran"
    UNLIKE_MANIFEST = "a difference from its manifest"
    FOREIGN = "no TFRecord framing"

    MALFORMED = "a payload that is not a valid proto"
    TOO_DEEP = "unknown fields nested deeper than limits.nesting"
    OTHER_MESSAGE = "a payload that is some other message"
    TOO_SPARSE = "a ranking list in which nearly every item lacks nearly every feature"
    TOO_MANY_NAMES = "more distinct names than limits.feature_names"

    STRAY_FIELD = "an unknown field where TensorFlow allows none"
    PARTIAL_ENTRY = "a map entry without exactly one name and one value"
    MIXED_PACKING = "a list of numbers that is not all packed in one piece, nor all unpacked"
    SEVERAL_LISTS = "a feature that holds more than one list"
    PADDED_TAG = "a field tag written with needless bytes"
    VALUE_BEFORE_NAME = "a map entry whose value comes before its name"


# Sound records that give no row.
UNDECODED = (Fault.MALFORMED, Fault.TOO_DEEP, Fault.OTHER_MESSAGE, Fault.TOO_SPARSE)
JOINS = (Fault.AFTER_ZLIB_END, Fault.AFTER_EMPTY_MEMBER)  # Sound records that TensorFlow stops short of, silently.

# What a bad read can look like. These are reported only once two reads have given the same bytes.
READ_TWICE = (
    Fault.BAD_HEADER,
    Fault.BAD_PAYLOAD,
    Fault.OVERRUN,
    Fault.CUT_SHORT,
    Fault.TOO_LONG,
    Fault.STREAM_CUT,
    Fault.STREAM_BROKEN,
    Fault.BAD_GROUP,
    Fault.BAD_INDEX,
    Fault.NO_INDEX,
    Fault.FOREIGN,
    Fault.UNLIKE_MANIFEST,
)

# Valid protos that TensorFlow's parser refuses or misreads.
QUIRKS = (
    Fault.STRAY_FIELD,
    Fault.PARTIAL_ENTRY,
    Fault.MIXED_PACKING,
    Fault.SEVERAL_LISTS,
    Fault.PADDED_TAG,
    Fault.VALUE_BEFORE_NAME,
)


class Incidents(NamedTuple):
    """The occurrences of one fault, and the bytes that were skipped because of them."""

    tally: Tally
    skipped: int = 0
    detail: str = ""

    @staticmethod
    def at(location: Location, detail: str = "", skipped: int = 0) -> "Incidents":
        return Incidents(Tally(1, (location,)), skipped, detail)

    @staticmethod
    def merge(parts: Sequence["Incidents"]) -> "Incidents":
        return Incidents(
            Tally.merge(part.tally for part in parts),
            sum(part.skipped for part in parts),
            max((part.detail for part in parts), default=""),
        )


Faults: TypeAlias = Mapping[Fault, Incidents]


def merge_faults(parts: Iterable[Faults]) -> dict[Fault, Incidents]:
    return merge_by_key(parts, Incidents.merge)
