"""A shard's profile depends on its bytes and the plan, and what is found does not depend on where a shard is listed."""

import random

import pytest

from shardwise import Config, find_shards
from shardwise.checks.planning import plan_profiles
from tests.support.records import example, write_shards
from tests.support.running import findings, names


def ragged(rng, is_broken=False):
    lengths = [rng.randint(1, 5) for _ in range(rng.randint(2, 4))]
    return example(words=[7] * (sum(lengths) + is_broken), sentences=lengths)


@pytest.mark.parametrize("place", range(16))
def test_a_broken_pair_is_found_in_whichever_shard_it_is(tmp_path, place):
    rng = random.Random(0)
    shards = [[ragged(rng, shard == place and row < 150) for row in range(250)] for shard in range(16)]
    (found,) = findings(write_shards(tmp_path, *shards), "ragged-mismatch")
    assert (names(found.shards), found.count) == ([f"part-{place}"], 150)


def test_the_fingerprint_follows_the_plan_and_not_the_place_of_the_data(tmp_path):
    def fingerprint(folder, **settings):
        rng = random.Random(0)
        data = write_shards(tmp_path / folder, [ragged(rng) for _ in range(50)])
        return plan_profiles(find_shards(data), Config(**settings)).fingerprint

    assert fingerprint("here") == fingerprint("there", workers=3)
    others = {fingerprint("a", limits={"nesting": 5}), fingerprint("b", structure={"forbid": "words"})}
    assert len({fingerprint("here"), *others}) == 3
