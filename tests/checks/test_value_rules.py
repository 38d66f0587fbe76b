"""The laws of record rules, on records that misuse every name that a convention knows."""

import math
import random
from dataclasses import replace

import pytest

from shardwise import Config, find_shards
from shardwise.checks.planning import plan_profiles
from shardwise.records.batch import Batch, read_batches
from shardwise.state.rules import apply_rules
from tests.support.datasets import BOX, CLASS, written
from tests.support.records import NO_KIND, empty
from tests.support.running import findings

NAMES = [BOX + corner for corner in ("xmin", "xmax", "ymin", "ymax")] + [CLASS + "label", CLASS + "text"]
NAMES += ["image/object/mask", "objects/bbox", "objects/label", "steps/is_first", "steps/x", "label", "label_name", "x"]
KINDS = [[0, 1, -1, -(2**63)], [0.0, 0.5, 9.0, math.nan, -math.inf], [b"", b" ", b"cat", b"Cat", b"\xff", b"a" * 300]]


def untidy_records(rng):
    usual = {name: rng.choice(KINDS)[: rng.randint(1, 6)] for name in NAMES}
    noise = rng.choice([0, 0.03, 0.5])

    def cell(name, size):
        if rng.random() >= noise:
            return rng.choices(usual[name], k=size)
        return rng.choice(
            [NO_KIND, empty("bytes"), empty("float"), rng.choices(rng.choice(KINDS), k=rng.randint(1, 5))]
        )

    for _ in range(40):
        size, steps = rng.choice([1, 1, 1, 4, 8]), rng.randrange(3)
        lists = {name: [cell(name, size) for _ in range(steps)] for name in NAMES if rng.random() >= noise}
        yield {name: cell(name, size) for name in NAMES if rng.random() >= noise} | {"lists": lists}


@pytest.mark.parametrize("seed", range(12))
def test_what_a_rule_says_of_a_record_depends_on_that_record_alone(tmp_path, seed):
    (tmp_path / "labels.txt").write_text("cat\ndog\n")
    settings = {"label_map": tmp_path / "labels.txt"}
    data = written(tmp_path / "data", list(untidy_records(random.Random(seed))))
    listing, config = find_shards(data), Config(**settings)
    rules, [batch] = plan_profiles(listing, config).rules, read_batches(listing.shards[0], config.limits)
    together = [(key, row) for key, rows in apply_rules(rules, batch) for row in rows.tolist()]
    assert len(together) == len(set(together)) > 0
    for row in range(0, len(batch), 5):
        alone = Batch(replace(batch.chunk, frames=batch.chunk.frames[row : row + 1]), config.limits)
        assert {key for key, _ in apply_rules(rules, alone)} == {key for key, other in together if other == row}
    assert all(found.count <= len(batch) and found.message.isprintable() for found in findings(data, **settings))
