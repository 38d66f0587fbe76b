"""Near copies count as copies by taking the hash of their cluster's representative."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from shardwise.state.identity import Hashes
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
        """In a cluster, the variant then tells exact copies from near ones."""
        rows = rows.copy()
        rows["high"], rows["is_near"] = self.resolve(rows["high"])
        rows["is_telling"] |= rows["is_near"]
        rows["variant"] = np.where(rows["is_near"], rows["low"], rows["variant"])
        rows["low"] *= ~rows["is_near"]
        return rows


def places_in(known: Hashes, hashes: Hashes) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """Where each hash is among the `known`, which are in ascending order, and whether it is there at all."""
    if not len(known):
        return np.zeros(len(hashes), np.intp), np.zeros(len(hashes), bool)
    places = np.minimum(known.searchsorted(hashes), len(known) - 1)
    return places, known[places] == hashes
