"""Splits that only names suggest are found when asked for, and never pooled in silence."""

import pytest

from shardwise import find_shards, load_report
from tests.support.records import example, write_shard
from tests.support.rewrites import manifest
from tests.support.running import findings, shardwise


def write(folder, paths, unlabelled=(), records=200):
    for number, path in enumerate(paths):
        labels = [{} if path in unlabelled else {"label": row % 2} for row in range(records)]
        write_shard(folder / path, [example(label, id=number * records + row) for row, label in enumerate(labels)])
    return folder


@pytest.mark.parametrize(
    "expected",
    [
        {"train/a": "train", "valid/a": "valid", "test/a": "test"},
        {"bal_train/a": "bal_train", "unbal_train/a": "unbal_train", "eval/a": "eval"},
        {"train.tfrecords": "train", "test.tfrecords": "test", "extra.tfrecords": "all"},
        {"coco_train-00000-of-00001": "train", "coco_val-00000-of-00001": "val"},
        {"split=train/dt=1/a": "train", "split=test/dt=1/a": "test"},
        {"training_data/train00-230.tfrec": "train", "training_data/test00-462.tfrec": "test"},
        {"constraints/a": "all", "latest/b": "all", "interval/c": "all", "devices/d": "all"},
        {"Split-x/train": "x", "Split-x/test": "x"},
    ],
    ids=lambda expected: next(iter(expected)),
)
def test_splits_come_from_whole_words_in_names(tmp_path, expected):
    data = write(tmp_path / "some/data", expected, records=1)
    found = {shard.path.removeprefix(f"{data}/"): shard.split for shard in find_shards(data, find_splits=True).shards}
    assert found == expected
    assert find_shards(data).splits in (["all"], ["x"])


def test_an_audit_says_that_it_pooled_splits_and_no_fix_would_mix_them(tmp_path):
    data = write(tmp_path / "data", ["train/a", "train/b", "train/c", "train/d"])
    write(data, ["eval/a", "test/a"], records=5)
    found = {each.code: each for each in findings(data)}
    assert (found["pooled-splits"].severity, "eval, test and train" in found["pooled-splits"].message) == ("info", True)
    assert f"shardwise reshard {data} --find-splits" in found["uneven-shards"].fix
    assert findings(data, find_splits=True) == []
    assert findings({"everything": data}, "pooled-splits") == []
    assert findings(data / "train", "pooled-splits") == []


def test_the_flag_says_when_it_finds_nothing(tmp_path):
    (found,) = findings(write(tmp_path / "data", ["a", "b"]), find_splits=True)
    assert (found.code, "found no split in the names of 2 files" in found.message) == ("pooled-splits", True)


@pytest.mark.parametrize("command", ["reshard", "normalize"])
def test_a_rewrite_that_pools_splits_names_the_flag_that_keeps_them(tmp_path, command):
    data = write(tmp_path / "data", ["train/a", "test/a"], records=3)
    ran = shardwise(command, data, "--out", tmp_path / "pooled")
    assert (ran.status, "--find-splits" in ran.err) == (0, True)
    ran = shardwise(command, data, "--out", tmp_path / "kept", "--find-splits")
    assert (ran.status, ran.err) == (0, "")
    assert [shard["split"] for shard in manifest(tmp_path / "kept")["shards"]] == ["test", "train"]


@pytest.mark.parametrize("command", ["head", "spec"])
def test_every_command_takes_the_flag(tmp_path, command):
    assert shardwise(command, write(tmp_path, ["train/a", "test/a"], records=1), "--find-splits").status == 0


@pytest.mark.parametrize(
    ("unlabelled", "severity", "splits"),
    [
        (["test/a"], "info", ("test",)),
        (["train/a", "eval/a"], "info", ("eval", "train")),
        (["eval/a"], "error", ("eval",)),
        (["eval/a", "test/a"], "error", ("eval",)),
    ],
)
def test_only_a_test_split_may_differ_in_its_features(tmp_path, unlabelled, severity, splits):
    data = write(tmp_path / "data", ["train/a", "eval/a", "test/a"], unlabelled)
    (found,) = findings(data, find_splits=True)
    assert (found.code, found.severity, found.splits, "fill" in found.fix) == (
        ("presence-conflict", severity, splits, False)
    )


def test_a_test_split_that_only_partly_lacks_a_feature_is_an_error(tmp_path):
    data = write(tmp_path / "data", ["train/a", "test/a", "test/b"], ["test/b"])
    assert [found.severity for found in findings(data, find_splits=True)] == ["error"]


def test_a_schemas_environment_excuses_a_split(tmp_path):
    data = write(tmp_path / "data", ["Split-train/a", "Split-scoring/a"], ["Split-scoring/a"])
    (schema := tmp_path / "schema.pbtxt").write_text(
        """default_environment: ["train", "scoring"]
        feature { name: "id" type: INT }
        feature { name: "label" type: INT not_in_environment: "scoring" presence { min_fraction: 1 } }"""
    )
    assert [found.severity for found in findings(data)] == ["error"]
    assert [found.severity for found in findings(data, schema=schema)] == ["info"]


def test_an_unlabelled_test_set_passes_a_whole_audit(tmp_path):
    for split, label in {"train": {"label": 1}, "test": {}}.items():
        write_shard(tmp_path / f"data/{split}/a", [example(label, x=row % 10) for row in range(300)])
    ran = shardwise("audit", tmp_path / "data", "--out", tmp_path / "out", "--find-splits", "--fail-on", "warning")
    assert (ran.status, [found.code for found in load_report(tmp_path / "out").findings]) == (0, ["presence-conflict"])
