"""State that is stored, divided and merged."""

import random

import pytest

from shardwise import Config, find_shards
from shardwise.records.batch import read_batches
from shardwise.scanner.statistics import merge_each
from shardwise.state.statistics.collector import Collector, collect
from shardwise.state.statistics.slicing import WHOLE
from shardwise.state.statistics.spooling import StateSpiller, merge_spooled
from shardwise.state.statistics.state import StatisticsState, merge_packed
from shardwise.storage.packing import UnusableState
from tests.support.oracles import Rounded
from tests.support.records import NO_KIND, delimited, example, write_shards
from tests.support.statistics import finished, states

SETTINGS = {"weight": "w", "slices": [{"colour": None}]}


def records(seed):
    rng = random.Random(seed)
    return [
        example(
            {
                "w": rng.random() * 4,
                "colour": rng.choice(["red", "green", f"shade {seed % 3}"]),
                "conflict": rng.choice([1, 2, 3, "a", NO_KIND]),
                "vector": [rng.gauss(0, 1), rng.random()],
            },
            {"steps": [[rng.randint(0, 9)] * rng.randint(1, 3) for _ in range(rng.randint(0, 2))]},
        )
        for _ in range(60)
    ]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("data"), *map(records, range(8)))


def batches(data):
    return [batch for shard in find_shards(data).shards for batch in read_batches(shard, Config().limits)]


@pytest.mark.parametrize("seed", range(5))
def test_stored_state_in_any_grouping_gives_the_statistics_of_a_single_pass(data, seed):
    rng = random.Random(seed)
    packed = [piece.pack() for state in states(data, **SETTINGS) for piece in state.divided(rng.randint(1, 4))]
    while len(packed) > 1:
        rng.shuffle(packed)
        count = rng.randint(2, 5)
        packed[:count] = [merge_packed(packed[:count])]
    single = finished(data, collect(batches(data), Config(statistics=SETTINGS).statistics), **SETTINGS)
    assert Rounded(finished(data, StatisticsState.unpack(packed[0]), **SETTINGS)) == Rounded(single)


@pytest.mark.parametrize("has_scratch", [True, False])
@pytest.mark.parametrize("held", [0, 3, 100])
def test_spooled_states_merge_as_held_ones_do_and_no_more_is_held(data, tmp_path, monkeypatch, held, has_scratch):
    packed = [state.pack() for state in states(data, **SETTINGS)]
    monkeypatch.setattr("shardwise.state.statistics.spooling.MAX_HELD", held * len(packed[0]))
    spiller = StateSpiller(str(tmp_path) if has_scratch else None)
    early = [out for each in [("first", packed[0]), *(("all", each) for each in packed)] for out in spiller.add(each)]
    last = spiller.close()
    assert sum(len(state) for _, state in last if isinstance(state, bytes)) <= held * len(packed[0])
    assert not (has_scratch and early)
    assert len(list(tmp_path.iterdir())) == sum(not isinstance(state, bytes) for _, state in last)
    merged = {key: merge_spooled(state for each, state in early + last if each == key) for key in ("all", "first")}
    assert merged["first"] == packed[0]
    ours, whole = (StatisticsState.unpack(each) for each in (merged["all"], merge_packed(packed)))
    assert Rounded(finished(data, ours, **SETTINGS)) == Rounded(finished(data, whole, **SETTINGS))


def test_state_comes_back_as_it_was_and_does_not_depend_on_the_path(tmp_path):
    odd_name = delimited(1, delimited(1, delimited(1, b"\xff\0") + delimited(2, delimited(3, b"\x08\x01"))))
    first, second = states(write_shards(tmp_path, *[[*records(0), odd_name]] * 2), **SETTINGS)
    assert (b"\xff\0", False, 3) in first.slices[WHOLE].sketches
    assert StatisticsState.unpack(first.pack()) == first
    assert first.pack() == second.pack()


def test_damaged_state_is_refused(data):
    packed = states(data)[0].pack()
    for damaged in (packed[:-1], packed[:200] + bytes([packed[200] ^ 1]) + packed[201:], b""):
        with pytest.raises(UnusableState):
            StatisticsState.unpack(damaged)


def test_a_cut_sketch_is_never_read_past_its_end(data):
    for sketch in states(data, weight="w")[0].slices[WHOLE].sketches.values():
        for size in range(0, len(sketch), 7):
            with pytest.raises(ValueError, match="not a saved sketch"):
                merge_each([[sketch[:size]]])


@pytest.mark.parametrize("memory", [1, 1 << 30])
def test_each_group_gets_a_state_of_its_own(data, monkeypatch, memory):
    monkeypatch.setattr("shardwise.state.statistics.collector.MAX_MEMORY", memory)
    collector = Collector(Config().statistics)
    found = [pair for batch in batches(data) for pair in collector.add(batch.shard.number % 3, batch)]
    assert len(found) == (8 if memory == 1 else 0)
    found += collector.finish()
    merged = [StatisticsState.merge([state for group, state in found if group == wanted]) for wanted in range(3)]
    assert [state.slices[WHOLE].records for state in merged] == [180, 180, 120]


def test_state_stops_growing(tmp_path):
    def shard(number):
        rng = random.Random(number)
        ids = [f"{rng.getrandbits(64):x}" for _ in range(20_000)]
        return [example({f"name_{number:03d}": 1}, id=ids, x=[rng.random() for _ in ids])]

    merged = StatisticsState.merge(states(write_shards(tmp_path, *map(shard, range(10))), max_features=4))
    assert sorted(key[0] for key in merged.slices[WHOLE].sketches) == [b"id", b"name_000", b"name_001", b"x"]
    assert len(merged.pack()) < 25_000
