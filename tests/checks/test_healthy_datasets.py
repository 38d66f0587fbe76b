import pytest

from shardwise import Config, find_shards
from shardwise.checks.inspection import context_for
from shardwise.checks.planning import plan_profiles
from shardwise.outputs.report.result import check_shards
from shardwise.outputs.statistics.assembly import to_statistics
from shardwise.records.batch import read_batches
from shardwise.state.profiling import merge_profiles, profile_shards
from shardwise.state.statistics.collector import collect
from tests.support.healthy import KINDS, write_healthy


def audited(data):
    """With statistics, so that the splits are compared, and without Beam."""
    config, listing = Config(), find_shards(data)
    context = context_for(listing, config, plan_profiles(listing, config))
    shards = list(profile_shards(listing, context.plan, workers=1))
    dataset, statistics = merge_profiles(shards, config.limits.feature_names)[0], {}
    for split in dataset.splits:
        own = (shard for shard in listing.shards if shard.split == split)
        state = collect((batch for shard in own for batch in read_batches(shard, config.limits)), config.statistics)
        statistics[split] = to_statistics(dataset, split, state, config.statistics)
    return check_shards(shards, context, dataset, statistics).report


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_twenty_healthy_datasets_get_no_warning(tmp_path, kind):
    alarms = []
    for seed in range(20):
        report = audited(write_healthy(tmp_path / str(seed), kind, seed))
        assert len(report.splits) > 1
        assert "split-skew" not in report.skipped_checks
        alarms += [(seed, each.code, each.message) for each in report.findings if each.is_at_least("warning")]
    assert not alarms
