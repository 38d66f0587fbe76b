"""Statistics without Beam."""

from shardwise import Config, find_shards
from shardwise.outputs.statistics.assembly import to_statistics
from shardwise.records.batch import read_batches
from shardwise.state.dataset import DatasetProfile
from shardwise.state.statistics.collector import collect
from shardwise.state.statistics.state import StatisticsState
from tests.support.oracles import by_path
from tests.support.records import write_shards
from tests.support.running import profiles


def states(data, **settings):
    """One for each shard."""
    config = Config(statistics=settings)
    return [collect(read_batches(shard, config.limits), config.statistics) for shard in find_shards(data).shards]


def finished(data, state, **settings):
    dataset = DatasetProfile.merge([DatasetProfile.of(shard, 100_000) for shard in profiles(data)])
    return to_statistics(dataset, "all", state, Config(statistics=settings).statistics)


def described(folder, *shards, **settings):
    """Each feature's statistics by name, from merging the states of these lists of records."""
    data = write_shards(folder, *shards)
    statistics = finished(data, StatisticsState.merge(states(data, **settings)), **settings)
    return {path[-1]: feature for path, feature in by_path(statistics).items()}
