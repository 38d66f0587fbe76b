"""Makes sure that the shards were profiled with every record rule that the checks will judge."""

import zlib
from dataclasses import replace

from shardwise.checks.contracts.user_rules import SqlRule
from shardwise.errors import ShardwiseError
from shardwise.state.plan import ProfilePlan
from shardwise.state.shard import ShardProfile


def rule_ids(plan: ProfilePlan) -> frozenset[int]:
    """A number for each thing that the plan counts. Plans that are made at different times agree, even on `now()`."""
    rules = (
        replace(rule, condition=replace(rule.condition, now=None)) if isinstance(rule, SqlRule) else rule
        for rule in plan.rules
    )
    counted = [*rules, *filter(None, [sorted(plan.pairs), plan.samples_hashes])]
    return frozenset(zlib.crc32(ascii(each).encode()) for each in counted)


def check_applied(wanted: frozenset[int], shard: ShardProfile) -> None:
    """Raises ShardwiseError if a check would pass only because its rule never saw the shard's records."""
    if shard.rule_ids is not None and not wanted <= shard.rule_ids:
        raise ShardwiseError(
            "CheckShards was given a schema, rules or other settings that ProfileShards did not apply to the records."
            " Give both the same listing and the same config."
        )
