"""Profiles a batch for its shards and for the dataset at once. What checks read only of a split skips the shards."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from shardwise.cores import PYTHON_TURN
from shardwise.records.batch import Batch
from shardwise.records.chunks import locate
from shardwise.records.joining import JoinedBatch
from shardwise.records.tally import Tally
from shardwise.state.by_value import ValueCounts, ValuePlan
from shardwise.state.dataset import DatasetProfile
from shardwise.state.occurrences import IdentitySample
from shardwise.state.plan import ProfilePlan
from shardwise.state.profile import Profile
from shardwise.state.rules import RecordRule, RuleKey, RuleTallies, apply_rules, capped
from shardwise.state.shard import ShardProfile


def profile_part(batch: Batch, plan: ProfilePlan) -> tuple[ShardProfile, DatasetProfile]:
    """The profile of a part of a shard, and its sample of identities apart. The rest waits for the other parts."""
    part = ShardProfile.of(batch, plan)
    if part.profile.record_type == "other":  # The whole shard may prove to hold no Examples, and so no identities.
        return part, DatasetProfile()
    return part.without_identities(), DatasetProfile({batch.shard.split: Profile(identities=part.profile.identities)})


def profile_whole_shards(batch: Batch, plan: ProfilePlan) -> tuple[list[ShardProfile], DatasetProfile]:
    """Each shard's profile, and their merge. For those of a joined batch, most of the work is done once."""
    if isinstance(batch, JoinedBatch):
        return _profile_together(batch, plan)
    shard = ShardProfile.of(batch, plan).settled()
    return [shard.without_identities()], DatasetProfile.of(shard, batch.limits.feature_names)


def _profile_together(batch: JoinedBatch, plan: ProfilePlan) -> tuple[list[ShardProfile], DatasetProfile]:
    own = replace(plan, rules=(), samples_identities=False, values=ValuePlan(groups=plan.values.groups))
    shards, parts, tallies = [], batch.counted_parts(), _tally_rules(plan.rules, batch)
    with PYTHON_TURN:
        for part, rules in zip(parts, tallies, strict=True):
            shard = ShardProfile.of(part, own)
            shards.append((replace(shard, profile=replace(shard.profile, rules=rules)) if rules else shard).settled())
        dataset = DatasetProfile.merge([DatasetProfile.of(shard, batch.limits.feature_names) for shard in shards])
    ((split, merged),) = dataset.splits.items()
    values = replace(ValueCounts.of(batch, replace(plan.values, groups=())), groups=merged.values.groups, shard="")
    identities = IdentitySample.of(batch, plan.identity) if plan.identity and plan.samples_identities else None
    return shards, replace(dataset, splits={split: replace(merged, values=values, identities=identities)})


def _tally_rules(rules: Sequence[RecordRule], batch: JoinedBatch) -> list[RuleTallies]:
    """For each of the parts."""
    parts, starts = batch.parts, batch.starts
    found: list[dict[RuleKey, Tally]] = [{} for _ in parts]
    for key, rows in apply_rules(rules, batch):
        cuts = rows.searchsorted(starts)
        for place in np.flatnonzero(np.diff(cuts)).tolist():
            part, own = parts[place], rows[cuts[place] : cuts[place + 1]] - starts[place]
            found[place][key] = locate(part.shard.path, part.chunk.frames[own])
    return list(map(capped, found))
