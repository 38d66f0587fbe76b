"""Where each hash of a record occurs, and a mergeable sample of that: the records with the smallest hashes."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.inputs import Shard
from shardwise.records.batch import Batch
from shardwise.records.joining import frames_by_shard
from shardwise.state.identity import Identity, RecordHashes

# One record, which stands for `count` with its hash in its split. `source` numbers a shard, or a run of blocks.
OCCURRENCE = np.dtype(
    [
        ("high", "<u8"),
        ("low", "<u8"),  # More of the hash, which a sample is too small to need.
        ("count", "<i8"),
        ("index", "<i8"),
        ("offset", "<i8"),
        ("source", "<u4"),
        ("context", "<u4"),  # Records that differ in it are no copies, but do leak.
        ("label", "<u4"),  # A hash, or 0 if it has no label.
        ("variant", "<u4"),  # A hash of what is neither compared nor a label.
        ("split", "<u2"),
        ("is_telling", "?"),
        ("is_near", "?"),  # Whether `high` was replaced by that of a record that is nearly the same.
    ]
)
Occurrences = NDArray[Any]  # Of OCCURRENCE. NumPy cannot type its fields.
Indexes = NDArray[np.intp]

MAX_HASH = 2**64 - 1


def occurrences_at(frames: NDArray[np.void], high: NDArray[np.uint64], source: int | Indexes) -> Occurrences:
    rows = np.zeros(len(frames), OCCURRENCE)
    rows["high"], rows["count"], rows["source"] = high, 1, source
    rows["index"], rows["offset"] = frames["index"], frames["offset"]
    return rows


def occurrences_of(batch: Batch, found: RecordHashes, is_wanted: NDArray[np.bool_]) -> Occurrences:
    chosen = slice(None) if is_wanted.all() else np.flatnonzero(is_wanted)
    shards, own_frames = zip(*frames_by_shard(batch), strict=True)
    frames = np.concatenate(own_frames)
    sources = np.repeat([shard.number for shard in shards], list(map(len, own_frames)))
    rows = occurrences_at(frames[chosen], found.inputs[chosen], sources[chosen])
    rows["label"], rows["variant"] = found.labels[chosen], found.others[chosen]
    rows["context"], rows["is_telling"] = found.context[chosen], found.is_telling[chosen]
    return rows


def joined(packed: Iterable[bytes]) -> Occurrences:
    return np.frombuffer(b"".join(packed), OCCURRENCE)


def is_first(*columns: NDArray[Any]) -> NDArray[np.bool_]:
    """Whether each row differs from the one before."""
    differs = np.ones(len(columns[0]), bool)
    differs[1:] = np.any([column[1:] != column[:-1] for column in columns], axis=0)
    return differs


def part_by_company(rows: Occurrences) -> tuple[Indexes, Indexes]:
    """Which rows have a `high` of their own, and which share theirs. Most data then needs no further sorting."""
    order = np.argsort(rows["high"])
    is_new = np.append(is_first(rows["high"][order]), True)
    is_alone = is_new[:-1] & is_new[1:]
    return order[is_alone], order[~is_alone]


def in_order(rows: Occurrences) -> Occurrences:
    """By hash, and then by split and place."""
    order: Indexes = np.lexsort([rows[name] for name in ("index", "source", "split", "context", "low", "high")])
    return rows.take(order)


def first_in_group(is_marked: NDArray[np.bool_], groups: Indexes) -> Indexes:
    """For each row, the first marked row of its group, or -1. Groups are numbered in ascending runs."""
    marked, firsts = np.flatnonzero(is_marked), np.full(groups.max(initial=0) + 1, -1)
    marked = marked[is_first(groups[marked])]
    firsts[groups[marked]] = marked
    return firsts[groups]


def condensed(rows: Occurrences) -> Occurrences:
    """At most five rows for each hash and context in one split, so that a million copies of a record take no room.

    They are the first two, the first with a label, and the first with another label and with another variant. The
    second counts for all that go.
    """
    alone, shared = part_by_company(rows)
    if not len(shared):
        return rows
    some = in_order(rows.take(shared))
    is_new = is_first(some["high"], some["low"], some["context"])
    groups, starts, labels = np.cumsum(is_new) - 1, np.flatnonzero(is_new), some["label"]
    labelled = first_in_group(labels != 0, groups)
    relabelled = first_in_group((labels != 0) & (labels != labels[labelled]), groups)
    varied = first_in_group(some["variant"] != some["variant"][starts][groups], groups)
    places = np.arange(len(some))
    is_kept = (places - starts[groups] < 2) | (places == labelled) | (places == relabelled) | (places == varied)
    totals, kept = np.add.reduceat(some["count"], starts), np.bincount(groups[is_kept])
    some["count"] = 1
    some["count"][starts + (kept > 1)] += totals - kept
    return joined([rows.take(alone).tobytes(), some[is_kept].tobytes()])


@dataclass(frozen=True, eq=False)
class IdentitySample:
    """All the records of one split whose hashes are at most `ceiling`. A record's copies are in it if the record is."""

    packed: bytes = b""  # Occurrences, in any order.
    ceiling: int = MAX_HASH
    paths: Mapping[int, str] = field(default_factory=dict)  # Of their sources.

    @staticmethod
    def of(batch: Batch, identity: Identity) -> "IdentitySample":
        found, ceiling = identity.hashes(batch), min(int(identity.share * 2**64), MAX_HASH)
        rows = occurrences_of(batch, found, found.is_compared & (found.inputs <= np.uint64(ceiling)))
        return IdentitySample(
            rows.tobytes(), ceiling, {shard.number: shard.path for shard, _ in frames_by_shard(batch)}
        )

    @staticmethod
    def merge(parts: Iterable["IdentitySample | None"]) -> "IdentitySample | None":
        """None if no part was sampled. It only joins them until they are large."""
        if len(sampled := [part for part in parts if part]) < 2:
            return sampled[0] if sampled else None
        paths = {number: path for part in sampled for number, path in part.paths.items()}
        whole = IdentitySample(b"".join(part.packed for part in sampled), min(part.ceiling for part in sampled), paths)
        if len(whole.packed) <= 2 * thresholds.SAMPLED_IDENTITIES * OCCURRENCE.itemsize:
            return whole
        return whole.trimmed()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, IdentitySample) and self._settled() == other._settled()

    def __hash__(self) -> int:
        return hash(self._settled())

    def _settled(self) -> tuple[int, bytes]:
        """The same for the same records, in whatever order they were merged."""
        trimmed = self.trimmed()
        return trimmed.ceiling, in_order(condensed(trimmed.rows)).tobytes()

    @property
    def rows(self) -> Occurrences:
        return np.frombuffer(self.packed, OCCURRENCE)

    def trimmed(self) -> "IdentitySample":
        """With no more distinct hashes than a sample is meant to hold."""
        rows, ceiling, most = self.rows, self.ceiling, thresholds.SAMPLED_IDENTITIES
        high = np.ascontiguousarray(rows["high"])
        if len(rows) > most and len(distinct := np.unique(high)) > most:
            ceiling = min(ceiling, int(distinct[most]) - 1)
        rows = rows.take(np.flatnonzero(high <= np.uint64(ceiling)))
        if len(rows) > 1.5 * most:
            rows = condensed(rows)
        sources = np.flatnonzero(np.bincount(rows["source"])).tolist()
        return IdentitySample(rows.tobytes(), ceiling, {source: self.paths[source] for source in sources})

    def moved_to(self, shard: Shard) -> "IdentitySample":
        """One shard's sample, for the same bytes at another place in a listing."""
        rows = self.rows.copy()
        rows["source"] = shard.number
        return IdentitySample(rows.tobytes(), self.ceiling, {shard.number: shard.path})
