"""Near copies count as copies by taking the hash of their cluster's representative."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from shardwise.state.identity import Hashes
from shardwise.state.key_counts import places_in
from shardwise.state.occurrences import Occurrences


def _no_hashes() -> Hashes:
    return np.zeros(0, np.uint64)


@dataclass(frozen=True, eq=False)
class Aliases:
    """For the identity of each member of a cluster, in ascending order, that of its representative."""

    hashes: Hashes = field(default_factory=_no_hashes)
    targets: Hashes = field(default_factory=_no_hashes)

    @staticmethod
    def of(hashes: Hashes, targets: Hashes) -> "Aliases":
        distinct, firsts = np.unique(hashes, return_index=True)
        return Aliases(distinct, targets[firsts])

    @staticmethod
    def merge(parts: Sequence["Aliases"]) -> "Aliases":
        """Joins clusters that share no member."""
        every = [Aliases(), *parts]
        return Aliases.of(
            np.concatenate([each.hashes for each in every]), np.concatenate([each.targets for each in every])
        )

    def resolve(self, hashes: Hashes) -> tuple[Hashes, NDArray[np.bool_]]:
        """The hashes that these count as, and which of them are in a cluster."""
        places, is_member = places_in(self.hashes, hashes)
        return (np.where(is_member, self.targets[places], hashes) if is_member.any() else hashes), is_member

    def renamed(self, rows: Occurrences) -> Occurrences:
        """A member of a cluster keeps its own hash in `low`."""
        rows, (targets, is_near) = rows.copy(), self.resolve(rows["high"])
        rows["low"] = np.where(is_near, rows["high"], rows["low"])
        rows["high"], rows["is_near"] = targets, is_near
        rows["is_telling"] |= is_near
        return rows
