"""The steps of the search. A record is known by its identity's hash, so exact copies are one record here."""

from collections.abc import Iterable, Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.duplicates.aliases import Aliases
from shardwise.duplicates.near.parts import Hashes, mixed
from shardwise.duplicates.near.plan import NearPlan
from shardwise.records.decoder import DecodedRecords
from shardwise.scanner import near
from shardwise.state.occurrences import is_first

Piece = tuple[int, bytes]  # A bucket, and some of what goes there.

_ENTRY = np.dtype([("key", "u4"), ("record", "u8"), ("bits", "u8")])  # As in the scanner's near_links.h.
_PAIRS, _SKETCHES = b"pairs   ", b"sketches"  # What a piece holds. Arrow wants what follows to be aligned.
_LOOSE_PARTS = 2  # Each one that is mixed into the keys thins a crowd, but loses some edited copies.
_WINDOW = 16  # In a crowded bucket, a record's bits are held against three times so many others'.
_LINKS_AT_ONCE = 1 << 15  # Each element of a side input must fit Flink's buffers.
_MAX_LINKS = 3  # From one record to lower ones.


def sketch(plan: NearPlan, records: DecodedRecords) -> tuple[list[Piece], list[Piece]]:
    """The records' band entries, and their sketches."""
    if not plan.parts or not len(records):
        return [], []
    found, parts = plan.identity.hashes(records), [part.sketch(records) for part in plan.parts]
    is_telling = np.any([part.is_telling for part in parts], axis=0)
    rows = np.flatnonzero(found.is_compared & is_telling & np.all([part.is_sound for part in parts], axis=0))
    ids, firsts = np.unique(found.inputs[rows], return_index=True)
    rows = rows[firsts]
    varying = [*plan.derived, *(part.feature for part in plan.parts)]
    rest = plan.identity.hashes(records, varying).inputs
    if found.context.any():
        rest = np.where(found.context, plan.identity.hashes(records, [*varying, *plan.identity.context]).inputs, rest)
    salts = mixed(rest[rows, None], np.arange(thresholds.NEAR_BANDS, dtype=np.uint64))
    for loose_keys in [part.loose_keys for part in parts[1:] if part.loose_keys is not None][:_LOOSE_PARTS]:
        salts = mixed(salts, loose_keys[rows])
    keys = mixed(salts[:, None], parts[0].keys[rows])
    entries = np.empty(keys.shape, _ENTRY)
    entries["key"], entries["record"], entries["bits"] = keys, ids[:, None, None], parts[0].bits[rows]
    sketches = pa.record_batch([pa.array(found.inputs), *(part.sketches for part in parts)], schema=_schema(plan))
    return (
        [(bucket, entries.ravel().take(some).tobytes()) for bucket, some in _by_bucket(keys.ravel(), plan)],
        [(bucket, _packed(sketches.take(rows[some]))) for bucket, some in _by_bucket(ids, plan)],
    )


def propose(plan: NearPlan, entries: Iterable[bytes]) -> Iterator[Piece]:
    """One bucket's candidate pairs, each for the bucket that has the sketch of its first record.

    A second record is also paired with itself, which is how its own bucket learns that its sketch is wanted.
    """
    packed = near.candidates(b"".join(entries), plan.parts[0].max_distance, _WINDOW)
    pairs = np.frombuffer(packed, np.uint64).reshape(-1, 2)
    pairs = _distinct(np.concatenate([pairs, pairs[:, [1, 1]]]))
    return ((bucket, _PAIRS + pairs[some].tobytes()) for bucket, some in _by_bucket(pairs[:, 0], plan))


def attach(plan: NearPlan, pieces: Iterable[bytes]) -> Iterator[Piece]:
    """Sends pairs on to the bucket of their second record, with one sketch of each first record."""
    pairs, sketches, ids = _unpacked(plan, pieces)
    for bucket, some in _by_bucket(pairs[:, 1], plan):
        yield bucket, _PAIRS + pairs[some[pairs[some, 0] != pairs[some, 1]]].tobytes()
        yield bucket, _packed(sketches.take(ids.searchsorted(np.unique(pairs[some, 0]))))


def verify(plan: NearPlan, pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The pairs that match in every part."""
    pairs, sketches, ids = _unpacked(plan, pieces)
    rows = ids.searchsorted(pairs)
    for number, part in reversed(list(enumerate(plan.parts, 1))):  # Pictures cost most, and come first.
        rows = rows[part.matches(sketches.column(number), rows)] if len(rows) else rows
    is_early = np.arange(len(rows)) - rows[:, 1].searchsorted(rows[:, 1]) < _MAX_LINKS
    links = ids[rows[is_early]]
    return (links[start : start + _LINKS_AT_ONCE].tobytes() for start in range(0, len(links), _LINKS_AT_ONCE))


def cluster(links: Iterable[bytes]) -> Aliases:
    ids, ends = np.unique(np.frombuffer(b"".join(links), np.uint64), return_inverse=True)
    leaders = np.frombuffer(near.leaders(ends, len(ids), thresholds.NEAR_REACH), np.int64)
    return Aliases.of(ids, ids[leaders])


def _by_bucket(hashes: Hashes, plan: NearPlan) -> Iterator[tuple[int, NDArray[np.intp]]]:
    buckets = ((hashes >> np.uint64(32)) * np.uint64(plan.buckets) >> np.uint64(32)).astype(np.uint16)
    parts = np.split(buckets.argsort(kind="stable"), np.bincount(buckets).cumsum())
    return ((bucket, some) for bucket, some in enumerate(parts) if len(some))


def _distinct(pairs: Hashes) -> Hashes:
    """In the order of their second records, and then of their first."""
    pairs = pairs[np.lexsort(pairs.T)]
    distinct: Hashes = pairs[is_first(*pairs.T)]
    return distinct


def _schema(plan: NearPlan) -> pa.Schema:
    return pa.schema([("id", pa.uint64()), *((str(number), pa.large_binary()) for number in range(len(plan.parts)))])


def _packed(sketches: pa.RecordBatch) -> bytes:
    return b"".join([_SKETCHES, sketches.serialize()])


def _unpacked(plan: NearPlan, pieces: Iterable[bytes]) -> tuple[Hashes, pa.RecordBatch, Hashes]:
    """The distinct pairs, and the sketches that they name in the order of their ids."""
    schema, size, pieces = _schema(plan), len(_PAIRS), list(pieces)
    packed = b"".join(piece[size:] for piece in pieces if piece.startswith(_PAIRS))
    pairs = _distinct(np.frombuffer(packed, np.uint64).reshape(-1, 2))
    if not len(pairs):
        return pairs, pa.RecordBatch.from_pylist([], schema), np.zeros(0, np.uint64)
    found = (pa.py_buffer(piece)[size:] for piece in pieces if piece.startswith(_SKETCHES))
    table = pa.Table.from_batches([pa.ipc.read_record_batch(each, schema) for each in found], schema)
    ids, firsts = np.unique(table.column(0).to_numpy(), return_index=True)
    is_named = np.isin(ids, pairs)
    return pairs, table.take(firsts[is_named]).combine_chunks().to_batches()[0], ids[is_named]
