"""Finds the records that hold fields which tf.train does not define."""

import numpy as np
from numpy.typing import NDArray

from shardwise.records.columns import offsets_of
from shardwise.records.decoder import DecodedRecords
from shardwise.scanner.rewriting import canonical_forms

_HEADER_SIZE = 12
_KNOWN_TAGS = (0x0A, 0x12)  # The features and the feature lists, or a ranking list's items and context.


def has_unknown_fields(decoded: DecodedRecords) -> NDArray[np.bool_]:
    """For each of the records, all of which must be valid protos."""
    return _at_top_level(decoded) | _in_features(decoded)


def _at_top_level(decoded: DecodedRecords) -> NDArray[np.bool_]:
    """Steps over one field of every record at a time."""
    window, offset, frames = decoded.records
    data = np.frombuffer(window, np.uint8)
    places = frames["offset"].astype(np.int64) - offset + _HEADER_SIZE
    ends, found = places + frames["length"].astype(np.int64), np.zeros(len(frames), bool)
    while len(rows := np.flatnonzero((places < ends) & ~found)):
        found[rows] = ~np.isin(data[places[rows]], _KNOWN_TAGS)
        rows, sizes, shift = rows[~found[rows]], np.zeros(len(frames), np.int64), 0
        places[rows] += 1
        while len(rows):
            byte = data[places[rows]].astype(np.int64)
            sizes[rows] |= (byte & 0x7F) << shift
            places[rows] += 1
            rows, shift = rows[byte > 0x7F], shift + 7
        places += sizes
    return found


def _in_features(decoded: DecodedRecords) -> NDArray[np.bool_]:
    """Such a record's canonical form starts with `?`. So does that of a record in which no feature has a kind."""
    window, offset, frames = decoded.records
    forms, sizes = canonical_forms(window, offset, frames.view(np.uint8), [], decoded.limits.nesting, True)
    found = np.frombuffer(forms, np.uint8)[offsets_of(np.frombuffer(sizes, np.int64))[:-1]] == ord("?")
    has_kind = np.zeros(len(frames), bool)
    for column in decoded.columns() if found.any() else ():
        has_kind[column.rows[~column.untyped_rows()]] = True
    return np.asarray(found & has_kind)
