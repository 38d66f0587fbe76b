"""One suite of laws, run over every mergeable value."""

import pickle
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shardwise import Config, find_shards
from shardwise.checks.context import Context
from shardwise.checks.inspection import Inspection, merge_evidence
from shardwise.checks.planning import plan_profiles
from shardwise.config import Limits, StatisticsSettings
from shardwise.duplicates.buckets import identity_buckets
from shardwise.duplicates.repeats import Matches, find_matches
from shardwise.outputs.statistics.describing import describe
from shardwise.records.batch import Batch, read_batches
from shardwise.records.columns import KIND_CODES, FeatureId, first_names
from shardwise.records.faults import merge_faults
from shardwise.records.source import read_chunks
from shardwise.rewriting.counts import AppliedChange, RewriteCounts, damage_of
from shardwise.rewriting.normalizing.shard_facts import ShardFacts
from shardwise.rewriting.staging import StagedTotals
from shardwise.scanner.statistics import Summary
from shardwise.state.dataset import DatasetProfile
from shardwise.state.histograms import PackedHistograms
from shardwise.state.identity import Identity
from shardwise.state.occurrences import joined
from shardwise.state.plan import ProfilePlan
from shardwise.state.profile import Profile
from shardwise.state.rules import RuleKey, merge_rule_tallies, tally_rules
from shardwise.state.shard import ShardProfile, profile_shard
from shardwise.state.statistics.collector import collect
from shardwise.state.statistics.state import StatisticsState
from shardwise.storage.spill import MAX_CARRIED
from shardwise.summary.summarizing import of_sketch
from shardwise.transforms.merging import Merge
from tests.support.oracles import Rounded
from tests.support.records import example, write_shard, write_shards
from tests.support.running import profiles
from tests.support.strategies import examples

RECORDS = st.lists(examples() | st.just(b"\xff"), max_size=6)
SHARDS = st.lists(RECORDS, min_size=3, max_size=5)


def evidence(shards):
    dataset = DatasetProfile.merge([DatasetProfile.of(shard, 100) for shard in shards])
    return list(map(Inspection(Context(Config(), dataset=dataset)).observe, shards))


def repeats_by_bucket(shards):
    """What each of four buckets finds, when every shard is there twice and its second copy is in another split."""
    buckets = [[], [], [], []]
    for source, shard in enumerate(shards * 2):
        split = "ab"[source // len(shards)]
        for batch in read_batches(shard.shard._replace(number=source, split=split), Limits()):
            for bucket, packed in identity_buckets("ab", 4, Identity(), batch):
                buckets[bucket].append(packed)
    return [find_matches(joined(packed), "ab") for packed in buckets]


def rewrite_counts(shard):
    changes = {AppliedChange(feature, "cast"): counts.present for feature, counts in shard.profile.features.items()}
    damage = damage_of(shard.shard.path, shard.faults)
    shards, names = {(shard.shard.split, "none"): 1}, tuple(first_names(shard.profile.features, 1000))
    return RewriteCounts(
        shard.records, 1, changes, {"absent": 2}, 3, damage, shards, 4, 5, {"id": shard.records}, names
    )


class Mergeable(NamedTuple):
    of_shards: Callable
    merge: Callable
    compared: Callable = lambda value: value


def each(value_of):
    return lambda shards: list(map(value_of, shards))


@dataclass(frozen=True)
class BySize:
    """A record rule whose labels are the records' sizes."""

    def __call__(self, batch):
        sizes = batch.frames["length"]
        return ((RuleKey("size", (), (int(size),)), np.flatnonzero(sizes == size)) for size in np.unique(sizes))


def rule_tallies(shard):
    return tally_rules([BySize()], next(read_batches(shard.shard, Limits())))


@pytest.fixture(autouse=True)
def _few_labels(monkeypatch):
    monkeypatch.setattr("shardwise.state.rules.MAX_LABELS", 6)


def statistics_state(shard):
    return collect(read_batches(shard.shard, Limits()), StatisticsSettings(max_features=3))


def sketches_as_protos(state):
    """Without the moments, which round badly where huge values cancel. statistics/test_state.py has those."""
    protos = {}
    for name, (records, weight, sketches) in state.slices.items():
        protos[name] = records, weight
        for (feature, is_list, code), saved in sketches.items():
            kind = {code: kind for kind, code in KIND_CODES.items()}.get(code, "bytes")
            unnamed, sketch = FeatureId("", is_list), Summary([saved])
            described = describe(unnamed, of_sketch(unnamed, kind, sketch), sketch, False)
            if kind != "bytes":
                described.num_stats.mean = described.num_stats.std_dev = 0
            for custom in described.custom_stats:
                if custom.name.endswith(("means", "deviations")):
                    custom.ClearField("histogram")
            protos[name, feature, is_list, code] = Rounded(described)
    return protos


MERGEABLES = {
    "statistics": Mergeable(each(statistics_state), StatisticsState.merge, sketches_as_protos),
    "rule tallies": Mergeable(each(rule_tallies), merge_rule_tallies),
    "profile": Mergeable(each(lambda shard: shard.profile), partial(Profile.merge, max_names=100)),
    "dataset": Mergeable(each(partial(DatasetProfile.of, max_names=100)), DatasetProfile.merge),
    "capped profile": Mergeable(
        each(lambda shard: Profile.merge([shard.profile], 2)), partial(Profile.merge, max_names=2)
    ),
    "faults": Mergeable(each(lambda shard: shard.faults), merge_faults),
    "evidence": Mergeable(evidence, merge_evidence),
    "histograms": Mergeable(each(lambda shard: shard.histograms), PackedHistograms.merge),
    "repeats": Mergeable(repeats_by_bucket, Matches.merge),
    "rewrite counts": Mergeable(each(rewrite_counts), RewriteCounts.merge),
    "shard facts": Mergeable(each(lambda shard: ShardFacts.of(shard, True)), ShardFacts.merge),
    "totals": Mergeable(
        each(lambda shard: StagedTotals(shard.records, shard.shard.size, shard.records, 1)), StagedTotals.merge
    ),
}


@pytest.mark.parametrize("name", MERGEABLES)
@settings(max_examples=40)
@given(shards=SHARDS, data=st.data())
def test_identity_associativity_and_commutativity(tmp_path_factory, name, shards, data):
    of_shards, merge, compared = MERGEABLES[name]
    values = of_shards(profiles(write_shards(tmp_path_factory.mktemp("shards"), *shards)))
    whole = compared(merge(values))
    assert merge([values[0], merge([])]) == values[0] == merge([merge([]), values[0]])
    cut = data.draw(st.integers(1, len(values) - 1))
    assert compared(merge([merge(values[:cut]), merge(values[cut:])])) == whole
    assert compared(merge(data.draw(st.permutations(values)))) == whole

    combine = Merge(merge, capacity=2, scratch=data.draw(st.sampled_from([None, str(tmp_path_factory.getbasetemp())])))
    halves = [combine.add_inputs(combine.create_accumulator(), half) for half in (values[:cut], values[cut:])]
    assert compared(combine.extract_output(combine.merge_accumulators(map(combine.compact, halves)))) == whole


def test_a_large_merge_goes_round_the_shuffle_and_is_refused_if_its_file_changed(tmp_path):
    combine = Merge(b"".join, scratch=str(tmp_path))
    parts = [b"a" * MAX_CARRIED, b"b", b"c"]
    halves = [combine.add_inputs(combine.create_accumulator(), half) for half in (parts[:2], parts[2:])]
    large, small = map(combine.compact, halves)
    (file,) = tmp_path.iterdir()
    assert len(pickle.dumps(large)) < 1000
    assert combine.extract_output(combine.merge_accumulators([large, small])) == b"".join(parts)
    file.write_bytes(pickle.dumps(b"other"))
    with pytest.raises(OSError, match="was changed while the job ran"):
        combine.extract_output(large)


@settings(max_examples=80)
@given(RECORDS, st.integers(1, 200), st.data())
def test_a_shard_profiled_in_parts_equals_the_whole(tmp_path, records, chunk_size, data):
    listing = find_shards(write_shard(tmp_path / "shard", records))
    (shard,), plan = listing.shards, plan_profiles(listing, Config())
    parts = [ShardProfile.of(Batch(chunk, Limits()), plan) for chunk in read_chunks(shard, Limits(), chunk_size)]
    shuffled = data.draw(st.permutations(parts))
    nested = [shuffled[0], *([ShardProfile.merge(shuffled[1:], 100)] if shuffled[1:] else [])]
    assert ShardProfile.merge(nested, 100).settled() == profiles(shard.path)[0]


def test_a_lost_batch_is_noticed(tmp_path):
    (shard,) = find_shards(write_shard(tmp_path / "shard", [example(x=1)] * 50)).shards
    batches = [Batch(chunk, Limits()) for chunk in read_chunks(shard, Limits(), 200)]
    with pytest.raises(RuntimeError, match="differ by"):
        profile_shard(batches[1:], ProfilePlan())
