"""Small shards are read and profiled in groups, with the results that they would give apart."""

import pickle
import random

import pytest

from shardwise import Config
from shardwise.checks.planning import plan_profiles
from shardwise.config import Limits
from shardwise.inputs import Shard, find_shards
from shardwise.records import joining
from shardwise.records.batch import read_batches
from shardwise.records.joining import JoinedBatch, joined, parts_of, reading_groups
from shardwise.state.dataset import DatasetProfile
from shardwise.state.lifting import profile_whole_shards
from shardwise.state.plan import ProfilePlan
from shardwise.state.shard import ShardProfile
from tests.support.faults import FAULTS, planted_rows, write_planted
from tests.support.records import NO_KIND, example, framed, write_shard, write_shards
from tests.support.running import read_report, shardwise


def batches_of(data, limits=None):
    return [batch for shard in find_shards(data).shards for batch in read_batches(shard, limits or Limits())]


def own_counts(shard):
    profile = shard.profile
    return shard.shard, shard.faults, shard.histograms, profile.rules, profile.features, profile.types, profile.items


@pytest.mark.parametrize("name", [name for name, fault in FAULTS.items() if not fault.settings and not fault.files])
def test_joined_shards_have_the_profiles_that_they_have_apart(tmp_path, name):
    data, _ = write_planted(tmp_path, FAULTS[name], planted_rows(30, "scattered", random.Random(0)))
    plan = plan_profiles(find_shards(data), Config())
    apart = [ShardProfile.of(batch, plan).settled() for batch in batches_of(data)]
    together = [profile_whole_shards(pickle.loads(pickle.dumps(batch)), plan) for batch in joined(batches_of(data))]
    shards = sorted((shard for some, _ in together for shard in some), key=lambda shard: shard.shard.number)
    assert list(map(own_counts, shards)) == list(map(own_counts, apart))
    assert DatasetProfile.merge([dataset for _, dataset in together]) == DatasetProfile.merge(
        [DatasetProfile.of(shard, plan.limits.feature_names) for shard in apart]
    )


@pytest.mark.parametrize("seed", range(5))
def test_each_part_is_counted_as_it_would_be_alone_without_being_decoded(tmp_path, seed):
    rng = random.Random(seed)

    def values():
        return rng.choice([[rng.randrange(9)], [rng.random()] * 2, [b"", rng.randbytes(rng.randrange(90))], NO_KIND])

    def record():
        context = {name: values() for name in rng.sample("abcdefg", 2)} | {"kept": 1}
        steps = {name: [values() for _ in range(rng.randrange(3))] for name in rng.sample("axyz", 2)}
        return rng.choice([example(**context), example(context, steps)])

    data = write_shards(tmp_path, *([record() for _ in range(rng.randint(1, 4))] for _ in range(12)))
    (whole,) = joined(batches_of(data))
    parts = whole.counted_parts()
    assert [own_counts(ShardProfile.of(part, ProfilePlan())) for part in parts] == [
        own_counts(ShardProfile.of(batch, ProfilePlan())) for batch in batches_of(data)
    ]
    assert not any(part._decoded for part in [*parts, *whole.parts])


def test_only_sound_shards_of_examples_are_joined(tmp_path):
    sound = [example(x=1)] * 3
    data = write_shards(tmp_path, sound, [*sound, b"\xff"], [], [b"\x10\x01"], sound)
    write_shard(data / "zipped.gz", sound, "gzip")
    (data / "cut").write_bytes(framed(sound)[:-1])
    found = list(joined(batches_of(data)))
    assert sorted(len(parts_of(batch)) for batch in found) == [1, 1, 1, 1, 3]
    assert [len(batch) for batch in found if isinstance(batch, JoinedBatch)] == [9]


def test_shards_stay_apart_if_together_they_have_too_many_names(tmp_path):
    data = write_shards(tmp_path, [example(a=1, b=1)], [example(c=1, d=1)])
    assert len(list(joined(batches_of(data, Limits(feature_names=4))))) == 1
    assert len(list(joined(batches_of(data, Limits(feature_names=3))))) == 2


def test_a_group_has_small_shards_of_one_split_and_every_reader_gets_several():
    rng = random.Random(0)
    shards = [Shard(str(n), rng.choice("ab"), rng.choice([9, 9, 9, 10**6]), 0.0, n) for n in range(500)]
    groups = reading_groups(shards, 4)
    assert sorted(shard for group in groups for shard in group) == sorted(shards)
    shared = [group for group in groups if len(group) > 1]
    assert 12 <= len(shared) <= 20
    assert all({(shard.split, shard.size) for shard in group} == {(group[0].split, 9)} for group in shared)


@pytest.mark.parametrize("flags", [[], pytest.param(["--duplicates"], marks=pytest.mark.slow)])
def test_an_audit_of_joined_shards_gives_the_same_findings_and_places(tmp_path, monkeypatch, flags):
    rng = random.Random(0)

    def record(split, shard, row):
        text = " ".join(str(random.Random(row if row == 7 else rng.random()).random()) for _ in range(4))
        patient = 5 if (shard, row) == (3, 3) else rng.randrange(100) + (1000 if split == "train" else 2000)
        city = "Oslo " if (shard, row) == (9, 2) else rng.choice(["Oslo", "Lima"])
        return example(text=text, city=city, patient_id=patient, label=row % 2, x=rng.random() * (shard != 5))

    for split in ("train", "test"):
        write_shards(tmp_path / "data" / split, *([record(split, n, row) for row in range(25)] for n in range(12)))
    shardwise("audit", tmp_path / "data", "--out", tmp_path / "joined", "--workers", 1, *flags)
    monkeypatch.setattr(joining, "SMALL_SIZE", 0)
    shardwise("audit", tmp_path / "data", "--out", tmp_path / "apart", "--workers", 1, *flags)
    found = read_report(tmp_path / "joined")["findings"]
    assert {"shard-outlier", "rare-spelling"} <= {finding["code"] for finding in found}
    assert found == read_report(tmp_path / "apart")["findings"]
    assert (tmp_path / "joined/shards.jsonl").read_text() == (tmp_path / "apart/shards.jsonl").read_text()
