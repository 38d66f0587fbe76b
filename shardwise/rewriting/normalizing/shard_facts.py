"""What a plan must know of single shards, which their merged profile no longer shows."""

from collections.abc import Sequence
from dataclasses import dataclass

from shardwise.rewriting.damage import check_damage, refusal
from shardwise.state.shard import ShardProfile


@dataclass(frozen=True)
class ShardFacts:
    """`ShardFacts()` are those of no shards."""

    other_messages: frozenset[str] = frozenset()  # The paths of shards whose records are not Examples.
    had_drops: bool = False  # Whether any is from a rewrite that dropped features, perhaps by the same rules.

    @staticmethod
    def of(shard: ShardProfile, may_skip_damage: bool) -> "ShardFacts":
        """Raises ShardwiseError on damage that may not be skipped."""
        path = shard.shard.path
        check_damage(path, shard.faults, may_skip_damage)
        is_other = shard.sound.total and not shard.profile.records.total
        if is_other and not may_skip_damage:
            raise refusal(f"{path} holds records that are not Examples")
        entry = shard.shard.manifest_entry
        return ShardFacts(frozenset([path] if is_other else []), bool(entry and entry.had_drops))

    @staticmethod
    def merge(parts: Sequence["ShardFacts"]) -> "ShardFacts":
        others = frozenset[str]().union(*(part.other_messages for part in parts))
        return ShardFacts(others, any(part.had_drops for part in parts))
