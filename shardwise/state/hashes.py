"""A mergeable sample of record hashes: the smallest few, which are the same few wherever the same records are."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.fingerprints import fingerprints
from shardwise.state.identity import whole_hashes
from shardwise.state.key_counts import KeyCounts

SIZE = 512
_BARE_BYTES = 100  # An address or a number, and a category or two.


@dataclass(frozen=True, eq=False)
class HashSample:
    """Distinct hashes in ascending order, and the number of records that have each."""

    hashes: NDArray[np.uint64]
    counts: NDArray[np.uint64]

    @staticmethod
    def empty() -> "HashSample":
        return HashSample.of(np.zeros(0, np.uint64))

    @staticmethod
    def of(hashes: NDArray[np.uint64]) -> "HashSample":
        return HashSample._smallest(KeyCounts.of(hashes))

    @staticmethod
    def of_batch(batch: Batch, of_payloads: bool = False) -> "HashSample":
        """Whole records, with their ids: a night that repeats another does so in everything.

        A hash of personal data could be reversed by trying every value, so its stand-in is hashed. Stand-ins collide,
        so a record that has little else is left out.
        """
        held = [each.rows for each in batch.personal_strings.sightings() if each.is_held]
        rows = np.concatenate([np.zeros(0, np.int32), *held])
        if of_payloads:
            hashes = fingerprints(batch.records, (), batch.limits.nesting)[0][:, 0]
            return HashSample.of(np.delete(hashes, np.flatnonzero(batch.is_decoded)[rows]))
        return HashSample.of(np.delete(whole_hashes(batch.masked), rows[batch.frames["length"][rows] < _BARE_BYTES]))

    @staticmethod
    def merge(parts: Iterable["HashSample | None"]) -> "HashSample | None":
        """None if no part was sampled."""
        sampled = [KeyCounts(part.hashes, part.counts.astype(np.int64)) for part in parts if part]
        return HashSample._smallest(KeyCounts.merge(sampled)) if sampled else None

    @staticmethod
    def _smallest(counted: KeyCounts) -> "HashSample":
        return HashSample(counted.keys[:SIZE].copy(), counted.counts[:SIZE].astype(np.uint64))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, HashSample) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash(self.to_bytes())

    def to_bytes(self) -> bytes:
        return np.concatenate([self.hashes, self.counts]).astype("<u8").tobytes()

    @staticmethod
    def from_bytes(stored: bytes | memoryview) -> "HashSample":
        return HashSample(*np.frombuffer(stored, "<u8").reshape(2, -1).copy())

    def share_in(self, other: "HashSample") -> float:
        """The share of these distinct records that the other sample's records include, or 0 if that cannot be told."""
        known = self.hashes if len(other.hashes) < SIZE else self.hashes[self.hashes <= other.hashes[-1]]
        if not len(known) or len(known) < min(len(self.hashes), 8):
            return 0.0
        return len(np.intersect1d(known, other.hashes, assume_unique=True)) / len(known)
