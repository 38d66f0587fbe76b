"""Small bytes columns are labelled together, which must give each the labels that it gets alone."""

import io
import random

import numpy as np
import pytest
from PIL import Image

from shardwise import Config, find_shards
from shardwise.checks.values.content import joining
from shardwise.checks.values.content.rule import ContentCheck
from shardwise.records.batch import read_batches
from shardwise.state.rules import apply_rules
from shardwise.state.sampling import Sample
from tests.support.records import example, write_shards


def png(mode, side):
    Image.new(mode, (side, side)).save(file := io.BytesIO(), "png")
    return file.getvalue()


@pytest.mark.parametrize("seed", range(3))
def test_joined_columns_get_their_own_labels(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    floats = np.linspace(1, 2, 16, dtype="f4").tobytes()
    odd = [b"", b"text", floats[:40], png("P", 3), png("RGB", 4)[:-20], [floats, png("L", 2)], 7]

    def values(names, usual):
        return {name: rng.choice(odd) if rng.random() < 0.2 else usual for name in names if rng.random() < 0.9}

    records = [
        example(
            values(["a", "b", "c", "d"], floats) | values(["e", "f", "mask"], png("P", 4)) | {"d/shape": [4, 4]},
            {name: [[floats]] * rng.randint(0, 2) for name in ("a", "g", "h")},
        )
        for _ in range(40)
    ]
    shards, config = find_shards(write_shards(tmp_path, records)).shards, Config()
    rules, (batch,) = ContentCheck.rules(config, Sample(shards, config.limits)), read_batches(shards[0], config.limits)
    together = sorted((repr(key), rows.tolist()) for key, rows in apply_rules(rules, batch))
    monkeypatch.setattr(joining, "MAX_BYTES", -1)
    assert together == sorted((repr(key), rows.tolist()) for key, rows in apply_rules(rules, batch))
    assert len(together) > 30
