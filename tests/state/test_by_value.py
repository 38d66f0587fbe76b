import json
import random

import pytest

from shardwise import find_shards
from shardwise.config import Limits
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.source import read_chunks
from shardwise.state import class_counts, joint_counts
from shardwise.state.by_value import ValueCounts, ValuePlan
from shardwise.state.class_counts import ClassFeature
from shardwise.state.group_sample import GroupFeature
from shardwise.state.joint_counts import Predictor, Target
from tests.support.records import NO_KIND, empty, example, write_shard

LABEL, USER, X = map(FeatureId, ("label", "user", "x"))
PLAN = ValuePlan(
    (ClassFeature(LABEL), ClassFeature(USER), ClassFeature(X, is_hot=True)),
    (GroupFeature(USER, 25),),
    (Target(ClassFeature(LABEL), (), (Predictor(USER, "category"), Predictor(X, "number"))),),
    (USER,),
)


@pytest.mark.parametrize("seed", range(8))
def test_parts_merged_in_any_order_equal_the_whole_and_are_stored(tmp_path, monkeypatch, seed):
    monkeypatch.setattr(joint_counts, "MAX_CELLS", 60)
    monkeypatch.setattr(class_counts, "MAX_CLASSES", 40)
    rng = random.Random(seed)
    odd = [NO_KIND, empty("float"), float("nan"), b"", b"\xff", [1, 1, 2], -0.0]
    records = [
        {
            "label": rng.choice([0, 1, "a"]),
            "user": rng.choice([int, str])(rng.randrange(5 + 9 * seed)),
            "x": rng.gauss(0, 9),
        }
        | {name: rng.choice(odd) for name in ("label", "user", "x") if rng.random() < 0.1}
        for _ in range(200)
    ]
    (shard,) = find_shards(write_shard(tmp_path / "shard", list(map(example, records)))).shards

    def counted(size):
        return [ValueCounts.of(Batch(chunk, Limits()), PLAN) for chunk in read_chunks(shard, Limits(), size)]

    whole, parts = ValueCounts.merge(counted(1 << 20)), [*counted(700), ValueCounts()]
    assert len(parts) > 5
    while len(parts) > 1:
        rng.shuffle(parts)
        parts = [ValueCounts.merge(parts[:2]), *parts[2:]]
    fields, data = parts[0].stored()
    stored = ValueCounts.from_stored(json.loads(json.dumps(fields)), data, shard.path)
    assert stored == parts[0] == whole
    assert stored.groups[USER].firsts.tolist() == whole.groups[USER].firsts.tolist()
