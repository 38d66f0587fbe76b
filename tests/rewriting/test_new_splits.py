import math
import random
from collections import Counter

import numpy as np
import pytest

from shardwise import Config, find_shards
from shardwise.errors import ShardwiseError
from shardwise.records.values import hash_numbers
from shardwise.rewriting import stratifying
from shardwise.rewriting.splitting import Splitter
from shardwise.rewriting.stratifying import Stratifier
from tests.support import serial
from tests.support.datasets import written
from tests.support.rewrites import decoded, payloads
from tests.support.running import shardwise

SHARES = {"test": 0.1, "train": 0.7, "val": 0.2}


def dealt(units, classes, shares=SHARES, buckets=1, rows=None):
    """The split of each record, given its unit and its class."""
    stratifier = Stratifier(Splitter(shares), buckets)
    units = hash_numbers(np.array(units))
    scattered = stratifier.scatter(
        units, np.arange(len(units)) if rows is None else rows, hash_numbers(np.array(classes))
    )
    moves = stratifier.settle([], [stratifier.sift((bucket, [packed])) for bucket, packed in scattered])
    return np.array(list(shares))[moves.applied(units, stratifier.splitter.choose(units))].tolist()


def assert_exact(classes, splits, shares=SHARES):
    counts = Counter(zip(classes, splits, strict=True))
    for each, total in Counter(classes).items():
        for split, share in shares.items():
            assert math.floor(total * share + 1e-9) <= counts[each, split] <= math.ceil(total * share - 1e-9)
        assert counts[each, "train"]


def rewritten(tmp_path, records, shards=3, normalize=None, **rewrite):
    """The records of each split, without Beam."""
    config = Config(rewrite={"split": SHARES, **rewrite}, normalize=normalize)
    listing, out = find_shards(written(tmp_path / "data", records, shards)), tmp_path / "out"
    plan = serial.plan_normalization(listing, config) if normalize else None
    serial.rewrite_shards(listing, str(out), plan, config)
    return {split: list(map(decoded, payloads(out, split))) for split in SHARES}


def photos(count, classes=4):
    rng = random.Random(count)
    return [{"id": row, "pixels": [rng.random() for _ in range(24)], "label": row % classes} for row in range(count)]


@pytest.mark.parametrize("seed", range(6))
def test_every_class_has_its_share_to_within_a_record(seed):
    rng = random.Random(seed)
    classes = [each for each in range(rng.choice([2, 30, 300])) for _ in range(rng.choice([2, 3, 4, 7, 10, 53]))]
    splits = dealt(range(len(classes)), classes)
    assert_exact(classes, splits)
    assert all(
        abs(splits.count(split) - share * len(splits)) <= 2 + 0.02 * share * len(splits)
        for split, share in SHARES.items()
    )


def test_it_is_exact_when_only_some_records_can_move(monkeypatch):
    monkeypatch.setattr(stratifying, "MOVABLE", 100)
    classes = [0] * 30_000 + [1] * 9_000 + [2] * 10 + [3] * 2
    assert_exact(classes, dealt(range(len(classes)), classes, buckets=7))


@pytest.mark.parametrize("seed", range(6))
def test_groups_stay_whole_and_come_close(seed):
    rng = random.Random(seed)
    groups = [group for group in range(120) for _ in range(rng.randint(1, 20))]
    classes = [3 if group < 10 else rng.choices(range(3), [6, 3, 1])[0] for group in groups]
    splits = dealt(groups, classes)
    assert len(set(zip(groups, splits, strict=True))) == 120
    counts = Counter(zip(classes, splits, strict=True))
    for each, total in Counter(classes).items():
        assert all(
            abs(counts[each, split] / total - share) < (0.06 if each == 3 else 0.02) for split, share in SHARES.items()
        )


def test_records_with_several_classes_come_close():
    rng = random.Random(0)
    tags = [
        (row, tag)
        for row in range(1500)
        for tag in set(rng.choices(range(25), [1 / n**1.5 for n in range(1, 26)], k=3))
    ]
    rows, classes = zip(*tags, strict=True)
    splits = dealt(range(1500), classes, rows=np.array(rows))
    counts = Counter((tag, splits[row]) for row, tag in tags)
    for tag, total in Counter(classes).items():
        assert all(abs(counts[tag, split] - share * total) <= 2 + 0.01 * total for split, share in SHARES.items())


def test_the_result_does_not_depend_on_the_order_or_the_shards(tmp_path):
    records = photos(200)
    first = rewritten(tmp_path / "a", records, stratify="label")
    second = rewritten(tmp_path / "b", records[::-1], 1, stratify="label")
    assert first == {split: each[::-1] for split, each in second.items()}
    assert Counter(each["label"][0] for each in first["val"]) == dict.fromkeys(range(4), 10)


@pytest.mark.parametrize("stratify", [None, "label"])
def test_copies_under_other_ids_and_labels_stay_together(tmp_path, stratify):
    records = photos(150)
    records += [each | {"id": 1000 + each["id"], "label": each["id"] % 3} for each in records[:60]]
    found = rewritten(tmp_path, records, stratify=stratify)
    assert sum(len({tuple(each["pixels"]) for each in split}) for split in found.values()) == 150


def test_a_record_keeps_the_split_of_its_own_hash_unless_it_is_a_later_copy(tmp_path):
    records = photos(150)
    copies = [each | {"id": 1000 + each["id"]} for each in records[:60]]
    config = Config(rewrite={"split": SHARES}, roles={"*": "category"})  # So nothing is taken for an id.
    serial.rewrite_shards(find_shards(written(tmp_path / "whole", records)), str(tmp_path / "before"), None, config)
    before = {decoded(each)["id"][0]: split for split in SHARES for each in payloads(tmp_path / "before", split)}
    grown = written(tmp_path / "grown", records + copies, 3)
    shares = ",".join(f"{split}={share}" for split, share in SHARES.items())
    assert shardwise("reshard", grown, "--out", tmp_path / "after", "--split", shares).status == 0
    after = {decoded(each)["id"][0]: split for split in SHARES for each in payloads(tmp_path / "after", split)}
    assert after == before | {1000 + row: before[row] for row in range(60)}


def test_rows_that_are_alike_by_chance_do_not_fall_into_lumps(tmp_path):
    found = rewritten(tmp_path, [{"id": row, "is_new": row % 2, "label": row % 3} for row in range(600)])
    assert all(abs(len(found[split]) / 600 - share) < 0.06 for split, share in SHARES.items())


def test_it_stratifies_what_is_kept_by_a_feature_that_is_renamed_or_dropped(tmp_path):
    for name, rule in {"renamed": {"rename": "y"}, "dropped": {"drop": True}}.items():
        normalize = {"rules": {"label": rule}, "where": "id < 120"}
        found = rewritten(tmp_path / name, photos(200), normalize=normalize, stratify="label")
        assert Counter(each["id"][0] % 4 for each in found["test"]) == dict.fromkeys(range(4), 3)


@pytest.mark.parametrize(("feature", "said"), [("lable", "Did you mean 'label'"), ("id", "needs classes")])
def test_a_feature_without_classes_is_refused(tmp_path, feature, said):
    with pytest.raises(ShardwiseError, match=said):
        rewritten(tmp_path, photos(50), stratify=feature)


def test_it_needs_new_splits():
    with pytest.raises(ShardwiseError, match="--stratify needs --split"):
        Config(rewrite={"stratify": "label"})


@pytest.mark.slow
def test_the_pipeline_gives_the_same_splits_as_one_thread(tmp_path):
    records = [each | {"user": each["id"] // 4} for each in photos(200, 3)]
    expected = rewritten(tmp_path, records, stratify="label", split_key="user")
    flags = ["--split", "train=0.7,val=0.2,test=0.1", "--stratify", "label", "--split-key", "user", "--workers", 3]
    assert shardwise("reshard", tmp_path / "data", "--out", tmp_path / "beam", *flags).status == 0
    assert {split: list(map(decoded, payloads(tmp_path / "beam", split))) for split in SHARES} == expected
