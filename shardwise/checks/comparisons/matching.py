"""Picks out the records of a repeat, a leak or a conflict, by their hashes."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shardwise.checks.selectors import NO_ROWS
from shardwise.duplicates.aliases import Aliases
from shardwise.duplicates.repeats import FIRST, Kind
from shardwise.records.batch import Batch
from shardwise.state.identity import Hashes, Identity
from shardwise.state.key_counts import is_among
from shardwise.state.rules import Rows


@dataclass(frozen=True, eq=False)
class Matching:
    """It judges records as they were read: no repair makes a copy anything else."""

    kind: Kind
    identity: Identity
    aliases: Aliases
    hashes: Mapping[str, Hashes]  # By the split of the records at fault, in ascending order.
    originals: NDArray[np.void]  # Of repeats: for each hash, the record that stays.
    partners: str | None = None  # The split on the other side of a leak.

    @staticmethod
    def of(
        kind: Kind, identity: Identity, aliases: Aliases, firsts: Mapping[str, bytes], partners: str | None = None
    ) -> "Matching":
        """`firsts` are by split. Only conflicts have more than one."""
        hashes = {split: np.sort(np.frombuffer(packed, FIRST)["high"]) for split, packed in firsts.items()}
        rows = np.frombuffer(b"".join(firsts.values() if kind == "repeat" else ()), FIRST)
        aliases = Aliases() if kind == "exact conflict" else aliases
        return Matching(kind, identity, aliases, hashes, rows.take(np.argsort(rows["high"])), partners)

    def __call__(self, batch: Batch) -> Rows:
        if batch.shard.split not in self.hashes:
            return NO_ROWS
        rows, hashes = self.members(batch)
        if self.kind != "repeat":
            return rows
        first = self.originals.take(self.hashes[batch.shard.split].searchsorted(hashes))
        is_later = (first["source"] != batch.shard.number) | (first["index"] != batch.frames["index"][rows])
        return np.compress(is_later, rows)

    def members(self, batch: Batch) -> tuple[NDArray[np.intp], Hashes]:
        """The rows at fault and their partners, each with the hash that it shares with them."""
        split = min(self.hashes) if batch.shard.split == self.partners else batch.shard.split
        if split not in self.hashes:
            return np.zeros(0, np.intp), np.zeros(0, np.uint64)
        found = self.identity.hashes(batch)
        hashes = self.aliases.resolve(found.inputs)[0] + found.context * (self.kind != "shared")
        is_member = is_among(hashes, self.hashes[split]) & found.is_compared
        rows = np.flatnonzero(is_member & (found.labels != 0) if "conflict" in self.kind else is_member)
        return rows, hashes[rows]
