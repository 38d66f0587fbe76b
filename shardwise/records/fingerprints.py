"""128-bit hashes of whole payloads of any message, whatever the order of their keys. They take a parse of their own.

They serve `diff` and the rewrites. An audit hashes the columns that it has decoded: see state/identity.py.
"""

import itertools
from collections.abc import Sequence

import numpy as np
import xxhash
from numpy.typing import NDArray

from shardwise.records.columns import FeatureId, offsets_of
from shardwise.records.frames import FramedRecords
from shardwise.scanner.rewriting import canonical_forms


def fingerprints(
    records: FramedRecords, keys: Sequence[str], max_nesting: int, *, for_splitting: bool = False
) -> tuple[NDArray[np.uint64], NDArray[np.bool_]]:
    """Two words for each record, and whether it has them: given `keys`, one that lacks a value for any does not.

    Splits are made from these, so they must stay the same from one release to the next. That is why
    `for_splitting` hashes a whole ranking list by its bytes, as the first release did.
    """
    window, offset, frames = records
    names = [FeatureId(key).wire_name for key in keys]
    data, packed_sizes = canonical_forms(window, offset, frames.view(np.uint8), names, max_nesting, not for_splitting)
    sizes, view = np.frombuffer(packed_sizes, np.int64), memoryview(data)
    digests = [xxhash.xxh3_128_digest(view[start:end]) for start, end in itertools.pairwise(offsets_of(sizes).tolist())]
    return np.frombuffer(b"".join(digests), ">u8").astype(np.uint64).reshape(-1, 2), sizes > 0


def mixed(words: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """SplitMix64, which maps distinct words to distinct words."""
    words = words * np.uint64(0x9E3779B97F4A7C15) + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        words = (words ^ (words >> np.uint64(shift))) * np.uint64(factor)
    return words ^ (words >> np.uint64(31))
