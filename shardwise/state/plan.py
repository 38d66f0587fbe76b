"""What is counted in each shard. A shard's profile depends on its bytes and on this, and on nothing else."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version

from shardwise.config import Limits
from shardwise.config.settings import Role
from shardwise.records.columns import FeatureId
from shardwise.state.by_value import ValuePlan
from shardwise.state.identity import Identity
from shardwise.state.pairs import Pair
from shardwise.state.rules import RecordRule
from shardwise.state.sequences import TokenSequence


@dataclass(frozen=True)
class ProfilePlan:
    """A job makes one before it reads, with `checks.planning.plan_profiles`. `ProfilePlan()` has only plain counts."""

    limits: Limits = field(default_factory=Limits)
    pairs: tuple[Pair, ...] = ()
    rules: tuple[RecordRule, ...] = ()
    any_message: bool = False  # Whether payloads are only counted and measured, and not decoded.
    samples_hashes: bool = False  # Of the records, for the history.
    roles: Mapping[FeatureId, Role] = field(default_factory=dict, hash=False)  # They change no count.
    sequences: tuple[TokenSequence, ...] = ()  # Whose true lengths are counted.
    identity: Identity | None = None  # What makes two records the same.
    samples_identities: bool = False
    hashes_payloads: bool = False  # Whether the history needs its hashes as 0.2.0 made them.
    values: ValuePlan = field(default_factory=ValuePlan)

    @property
    def fingerprint(self) -> str:
        """Equal for plans that give equal profiles of the same bytes."""
        described = (version("shardwise"), self.limits.model_dump(), sorted(self.pairs), self.rules, self.any_message)
        sampled = self.samples_identities and self.identity, self.hashes_payloads
        counted = (sampled, self.samples_hashes, self.sequences, self.values)
        return hashlib.sha256(ascii((*described, *counted)).encode()).hexdigest()[:32]
