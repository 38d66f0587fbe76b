"""diff"""

import random
from collections import Counter

import pytest

from shardwise import Config
from shardwise.pipelines import diff
from tests.support.records import example, framed, write_shards
from tests.support.running import shardwise


def test_order_shards_compression_and_the_order_of_keys_do_not_matter(tmp_path):
    old = write_shards(tmp_path / "old", [example(a=row) + example(b="x") for row in range(9)] + [b"\xff"])
    records = [b"\xff", *(example(b="x") + example(a=row) for row in reversed(range(9)))]
    new = write_shards(tmp_path / "new", records[:4], [], records[4:], compression="gzip")
    ran = shardwise("diff", old, new, "--scratch", tmp_path / "scratch")
    assert (ran.status, ran.out, list((tmp_path / "scratch").iterdir())) == (0, "Both hold the same 10 records.\n", [])


def test_a_difference_is_counted_located_and_blamed_on_its_features(tmp_path):
    records = [example({"id": row, "x": 0.5}, {"steps": ["a"]}) for row in range(50)]
    changed = [*records[:7], example({"id": 7, "x": 0.25}, {"steps": ["b"]}), *records[8:]]
    ran = shardwise(
        "diff", write_shards(tmp_path / "old", records), write_shards(tmp_path / "new", changed[:5], changed[5:])
    )
    assert (ran.status, ran.out.splitlines()) == (
        1,
        [
            "Only in OLD: 1 of 50 records",
            f"  {tmp_path}/old/part-0, record 7",
            "Only in NEW: 1 of 50 records",
            f"  {tmp_path}/new/part-1, record 2",
            "Features that differ: x and steps (feature list)",
        ],
    )


def test_copies_are_counted_as_a_counter_counts_them(tmp_path):
    rng = random.Random(0)
    old, new = ([[example(x=rng.randrange(80)) for _ in range(60)] for _ in range(3)] for _ in range(2))
    found = diff(write_shards(tmp_path / "old", *old), write_shards(tmp_path / "new", *new), Config(workers=2))
    first, second = (Counter(record for shard in side for record in shard) for side in (old, new))
    assert (found.old.only, found.new.only) == ((first - second).total(), (second - first).total())
    assert all(old[int(each.shard[-1])][each.record] in first - second for each in found.old.examples)


def test_damage_leaves_the_question_open(tmp_path):
    data = write_shards(tmp_path / "data", [example(x=1)] * 3)
    (tmp_path / "cut").write_bytes(framed([example(x=1)] * 4)[:-2])
    ran = shardwise("diff", data, tmp_path / "cut")
    assert (ran.status, "nothing was compared" in ran.err) == (2, True)


def test_skipping_damage_compares_the_sound_records(tmp_path):
    data = write_shards(tmp_path / "data", [example(x=1)] * 3)
    (tmp_path / "cut").write_bytes(framed([example(x=1)] * 4)[:-2])
    ran = shardwise("diff", data, tmp_path / "cut", "--skip-damaged")
    assert (ran.status, ran.out) == (0, "Skipped 1 damaged place in NEW.\nBoth hold the same 3 records.\n")


def person(row, **edits):
    features = {"id": row, "name": f"n{row}", "score": row / 4, "label": row % 2} | edits
    return example(features, {"steps": [[row], [1, 2]]})


def test_records_that_were_only_removed_blame_no_feature(tmp_path):
    records = list(map(person, range(50)))
    ran = shardwise("diff", write_shards(tmp_path / "old", records), write_shards(tmp_path / "new", records[:41]))
    assert (ran.status, ran.out.splitlines()[-1]) == (1, "9 records were removed, and none was edited.")


@pytest.mark.parametrize(("rows", "every", "sampled"), [(60, 59, None), (2000, 1, 1000)])
def test_edits_are_told_from_removals_in_any_order(tmp_path, rows, every, sampled):
    kept = [row for row in range(rows) if row % 5 != 2]
    records = [person(row) if row % every else person(row, label=1 - row % 2) for row in kept]
    random.Random(0).shuffle(records)
    sides = [
        write_shards(tmp_path / "old", list(map(person, range(rows)))),
        write_shards(tmp_path / "new", records[:20], records[20:]),
    ]
    found = diff(*(sides[::-1] if sampled else sides), Config(workers=2))
    assert (found.features, found.feature_lists, found.sampled) == (["label"], [], sampled)
