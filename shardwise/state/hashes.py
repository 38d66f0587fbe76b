"""A mergeable sample of record hashes: the smallest few, which are the same few wherever the same records are."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shardwise.records.batch import Batch
from shardwise.records.fingerprints import fingerprints
from shardwise.state.identity import whole_hashes

SIZE = 512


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
        distinct, counts = np.unique(hashes, return_counts=True)
        return HashSample(distinct[:SIZE].copy(), counts[:SIZE].astype(np.uint64))

    @staticmethod
    def of_batch(batch: Batch, of_payloads: bool = False) -> "HashSample":
        """Whole records, with their ids: a night that repeats another does so in everything."""
        if of_payloads:
            return HashSample.of(fingerprints(batch.records, (), batch.limits.nesting)[0][:, 0])
        return HashSample.of(whole_hashes(batch))

    @staticmethod
    def merge(parts: Iterable["HashSample | None"]) -> "HashSample | None":
        """None if no part was sampled."""
        if not (sampled := [part for part in parts if part]):
            return None
        hashes, counts = np.concatenate([[part.hashes, part.counts] for part in sampled], axis=1)
        distinct, places = np.unique(hashes, return_inverse=True)
        totals = np.zeros(len(distinct), np.uint64)
        np.add.at(totals, places, counts)
        return HashSample(distinct[:SIZE].copy(), totals[:SIZE].copy())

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
