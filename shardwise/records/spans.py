"""Cuts one large uncompressed shard into spans that workers read in parallel, with the results of a single read.

Nothing in a file says where a record starts, and a payload may itself hold framed records. So each worker first walks
the framing of one stride, a fixed range of bytes, from a guessed record start. The walks are then joined from the start
of the file, which is certain, and a stride whose guess proves wrong is walked again.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from typing import NamedTuple

import numpy as np

from shardwise.config import Limits
from shardwise.inputs import Shard
from shardwise.records.chunks import Span
from shardwise.records.frames import HEADER_SIZE, ends_of
from shardwise.records.source import read_chunks
from shardwise.records.tally import Tally
from shardwise.scanner import native

MIN_STRIDE = 16 << 20

_STRIDES_A_WORKER = 4
_GUESS_SIZE = 1 << 16
_WALK_SIZE = 1 << 20


class Walk(NamedTuple):
    """The bytes from `start` to `end`, or to the end of the shard, if a record does start at `start`."""

    start: int
    end: int | None = None
    indexes: int = 0  # Its records and gaps.
    records: int = 0
    crc32c: int = 0
    bad_reads: Tally = Tally()


def strides_for(shards: Sequence[Shard], workers: int) -> dict[Shard, int]:
    """The shards that are more than one worker's share of the input, and so are worth reading twice."""
    share = sum(shard.size for shard in shards) // workers
    stride = max(MIN_STRIDE, share // _STRIDES_A_WORKER)
    large = (shard for shard in shards if shard.size > max(share + stride, 2 * stride))
    return {shard: stride for shard in large if shard.table is None}


def guess_walk(shard: Shard, start: int, stride: int, limits: Limits) -> Walk:
    """The walk from the first thing that looks like a record in the stride at `start`."""
    if start and _is_plain(shard, limits):
        with closing(read_chunks(shard._replace(manifest_entry=None), limits, _GUESS_SIZE, Span(start))) as chunks:
            for chunk in chunks:
                if len(chunk.frames):
                    return _walk(shard, int(chunk.frames["offset"][0]), stride, limits)
                if chunk.offset >= start + stride:
                    break
    return Walk(shard.size) if start else _walk(shard, 0, stride, limits)


def join_walks(shard: Shard, guessed: Iterable[Walk], stride: int, limits: Limits) -> Iterator[Span]:
    """Spans that cover the shard, whichever guesses were right."""
    by_start = {walk.start: walk for walk in guessed}
    span = Span()
    while True:
        walk = by_start.get(span.start) or _walk(shard, span.start, stride, limits)
        places = tuple(at._replace(record=span.indexes + at.record) for at in walk.bad_reads.first)
        yield span._replace(end=walk.end, bad_reads=Tally(walk.bad_reads.total, places))
        if walk.end is None:
            return
        crc32c = native.join_crc32c(span.crc32c, walk.crc32c, walk.end - walk.start)
        span = Span(walk.end, None, span.indexes + walk.indexes, span.records + walk.records, crc32c)


def _is_plain(shard: Shard, limits: Limits) -> bool:
    with closing(read_chunks(shard, limits, _GUESS_SIZE)) as chunks:
        return next(chunks).compression == "none"


def _walk(shard: Shard, start: int, stride: int, limits: Limits) -> Walk:
    """Walk from `start` to the first safe record boundary in a later stride.

    A boundary is safe if it ends an intact record, and lies past the end claimed by the length field of every earlier
    damaged record.
    """
    stop = (start // stride + 1) * stride
    records = crc32c = 0
    # A walk does not know what came before it, so it cannot be compared with a manifest.
    with closing(read_chunks(shard._replace(manifest_entry=None), limits, _WALK_SIZE, Span(start))) as chunks:
        for chunk in chunks:
            if chunk.compression != "none":
                break
            ends = ends_of(chunk.frames)
            last = int(np.searchsorted(ends, max(stop, chunk.damage_end + HEADER_SIZE)))
            end = int(ends[last]) if last < len(ends) else shard.size
            if shard.manifest_entry:
                crc32c = native.crc32c(chunk.window[: end - chunk.offset], crc32c)
            if end < shard.size:
                return Walk(
                    start, end, int(chunk.frames["index"][last]) + 1, records + last + 1, crc32c, chunk.bad_reads
                )
            records += len(ends)
    return Walk(start, bad_reads=chunk.bad_reads)
