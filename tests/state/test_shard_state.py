"""Shards' profiles that were stored, and are loaded for another copy of the data, give the report of a single pass."""

import shutil

from hypothesis import given, settings
from hypothesis import strategies as st

from shardwise import Config, find_shards
from shardwise.checks.inspection import context_for
from shardwise.checks.planning import plan_profiles
from shardwise.outputs.report.result import check_shards
from shardwise.state.dataset import DatasetProfile
from shardwise.state.incremental.shard_state import pack_shard, unpack_shard
from tests.support.records import example, write_shards
from tests.support.running import profiles, report_of
from tests.support.strategies import examples

RAGGED = st.builds(lambda extra: example(words=[1] * (3 + extra), words_lengths=[1, 2]), st.sampled_from([0, 0, 1]))
SHARDS = st.lists(st.lists(examples() | RAGGED | st.just(b"\xff"), max_size=8), min_size=2, max_size=5)


@settings(max_examples=60)
@given(shards=SHARDS, cut=st.integers(0, 9), data=st.data())
def test_stored_profiles_merged_in_any_grouping_give_the_same_report(tmp_path_factory, shards, cut, data):
    first = write_shards(tmp_path_factory.mktemp("first"), *shards)
    (first / "part-0").write_bytes((first / "part-0").read_bytes()[: -cut or None])
    stored = list(map(pack_shard, profiles(first)))
    second = shutil.move(first, tmp_path_factory.mktemp("second"))

    listing, config = find_shards(second), Config()
    loaded = list(map(unpack_shard, stored, listing.shards))
    assert loaded == profiles(second)
    parts = [DatasetProfile.of(shard, config.limits.feature_names) for shard in data.draw(st.permutations(loaded))]
    middle = data.draw(st.integers(1, len(parts) - 1))
    dataset = DatasetProfile.merge([DatasetProfile.merge(parts[:middle]), DatasetProfile.merge(parts[middle:])])
    context = context_for(listing, config, plan_profiles(listing, config))
    assert check_shards(loaded, context, dataset, {}).report == report_of(second)
