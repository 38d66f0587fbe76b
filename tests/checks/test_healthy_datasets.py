"""Healthy data of each common kind gets no warning or error from any check."""

import random

import pytest

from tests.support.datasets import detections, episodes, sentences, table, tfds_detections, written
from tests.support.running import findings

OBJECTS = [[1], [1] * 9 + [2], [0, 1, 2, 3], range(1, 12)]
KINDS = {
    "detection": lambda rng, *size: rng.choice([detections, tfds_detections])(*size, objects=rng.choice(OBJECTS)),
    "text": lambda rng, *size: sentences(*size, longest=rng.choice([3, 12, 40])),
    "episodes": lambda rng, *size: episodes(*size, steps=rng.choice([[5], range(1, 4), range(3, 20)])),
    "tables": lambda rng, *size: table(*size),
}


@pytest.mark.parametrize("kind", KINDS)
def test_twenty_seeded_datasets_get_no_warning(tmp_path, kind):
    for seed in range(20):
        rng = random.Random(seed)
        shards = rng.randint(1, 3)
        records = KINDS[kind](rng, shards * rng.randint(80, 140), seed)
        found = findings(written(tmp_path / str(seed), records, shards))
        assert [(seed, each.code, each.message) for each in found if each.severity != "info"] == []
        assert len(found) <= 1
