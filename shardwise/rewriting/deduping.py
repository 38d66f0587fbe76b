"""Removes the repeats that have been found from staged records."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from shardwise.comparing import repeats
from shardwise.config import Config
from shardwise.records.fingerprints import fingerprints
from shardwise.rewriting.block import Block
from shardwise.rewriting.staging import Piece, record_offsets
from shardwise.storage.spill import read_extents


def sight_block(block: Block, split: int, config: Config) -> tuple[repeats.Occurrences, NDArray[np.int64], int]:
    """The block's distinct records, the indexes in its run of those that repeat one, and how many lack a key."""
    if block.keys is None:
        words, has_key = fingerprints(block.as_chunk().records, (), config.limits.nesting)
    else:
        words, has_key = block.keys, np.any(block.keys, axis=1)
    indexes = block.place + np.flatnonzero(has_key)
    occurrences, own_repeats = repeats.occurrences_of(
        words[has_key], np.stack([indexes, indexes], -1), split, block.run
    )
    return occurrences, own_repeats[:, 0], len(block) - len(indexes)


def without(split: str, run: int, pieces: Iterable[Piece], dropped: NDArray[np.int64]) -> Iterator[Block]:
    """The run's records, less those at these indexes."""
    in_order, dropped, index = sorted(pieces), np.sort(dropped), 0
    for piece, data in zip(in_order, read_extents(piece.extent for piece in in_order), strict=True):
        place, offset = piece.place
        index = index if offset else place
        is_kept = np.ones(piece.records, bool)
        first, last = np.searchsorted(dropped, [index, index + piece.records])
        is_kept[dropped[first:last] - index] = False
        if is_kept.any():
            yield Block(split, run, index, data, np.diff(record_offsets(data, piece))).take(is_kept)
        index += piece.records
