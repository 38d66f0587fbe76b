"""The near copies that `--dedupe` removes and a new split keeps together."""

from dataclasses import dataclass

import numpy as np

from shardwise.duplicates.aliases import Aliases
from shardwise.duplicates.near.parts import mixed
from shardwise.records.batch import Batch
from shardwise.state.identity import Hashes, Identity


@dataclass(frozen=True, eq=False)
class Clusters:
    """They were found in the input, so a record is looked up as it was read."""

    identity: Identity
    aliases: Aliases

    def leaders(self, batch: Batch) -> Hashes:
        """For each of the chunk's records, a hash that its whole cluster shares, or 0 if it has no near copy."""
        targets, is_member = self.aliases.resolve(self.identity.hashes(batch).inputs)
        leaders = np.zeros(len(batch.chunk.frames), np.uint64)
        # Hashed again, since low hashes lead most often, and that would tilt a split.
        leaders[batch.is_decoded] = mixed(targets, targets) * is_member
        return leaders
