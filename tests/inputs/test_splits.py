"""Splits that only names suggest are found, and pooled only when that is asked for."""

import json

import pytest

from shardwise import find_shards, load_report
from tests.support.fixes import run_fix
from tests.support.records import example, write_shard
from tests.support.rewrites import manifest
from tests.support.running import findings, shardwise


def write(folder, paths, unlabelled=(), records=200, first=0):
    for number, path in enumerate(paths):
        labels = [{} if path in unlabelled else {"label": row % 2} for row in range(records)]
        start = first + number * records
        write_shard(folder / path, [example(label, id=start + row) for row, label in enumerate(labels)])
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
    assert find_shards(data, find_splits=False).splits in (["all"], ["x"])


@pytest.mark.parametrize(
    ("paths", "splits"),
    [
        (["train/a", "test/a"], ["test", "train"]),
        (["coco_train.rec", "coco_val.rec", "more.rec"], ["all", "train", "val"]),
        (["part-0", "part-1", "test.rec"], ["all", "test"]),
        (["north/a", "south/a", "holdout/a"], ["all", "holdout"]),
        (["train/a", "heldback/a"], ["all", "train"]),
        (["split=train/a", "split=other/a"], ["all", "train"]),
        (["train/a", "train/b"], ["all"]),
        (["bus/a", "car/a", "train/a"], ["all"]),
        (["vehicle=bus/a", "vehicle=train/a"], ["all"]),
        (["env=dev/a", "env=prod/a"], ["all"]),
        (["blood_test/a", "scan/a", "visit/a"], ["all"]),
    ],
    ids=lambda names: ",".join(names),
)
def test_by_default_names_are_splits_where_they_divide_the_files(tmp_path, paths, splits):
    assert find_shards(write(tmp_path / "some/data", paths, records=1)).splits == splits


def test_fixes_read_the_splits_as_the_audit_did(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    data = write(tmp_path / "data", ["train/a", "train/b", "train/c", "train/d"])
    write(data, ["eval/a", "test/a"], records=5, first=800)
    found = {each.code: each for each in findings(data, find_splits=False)}
    assert (found["pooled-splits"].severity, "eval, test and train" in found["pooled-splits"].message) == ("info", True)
    assert "uneven-shards" in found
    assert {shard["split"] for shard in manifest(run_fix(data, tmp_path, find_splits=False))["shards"]} == {"all"}
    assert findings(data) == findings(data, find_splits=True) == []
    assert findings({"everything": data}, "pooled-splits") == []
    assert findings(data / "train", "pooled-splits") == []


def test_the_flag_says_when_it_finds_nothing(tmp_path):
    (found,) = findings(write(tmp_path / "data", ["a", "b"]), find_splits=True)
    assert (found.code, "Found no split in the names of 2 files" in found.message) == ("pooled-splits", True)


@pytest.mark.parametrize("command", ["reshard", "normalize"])
def test_a_shuffle_keeps_each_record_in_its_split_unless_told_to_pool(tmp_path, command):
    data = write(tmp_path / "data", ["train/a", "test/a"], records=3)
    ran = shardwise(command, data, "--out", tmp_path / "kept", "--shuffle")
    assert (ran.status, ran.err) == (0, "")
    for split in ("train", "test"):
        before, after = (shardwise("head", each).out for each in (data / split, tmp_path / f"kept/Split-{split}"))
        assert sorted(features_of(before), key=repr) == sorted(features_of(after), key=repr) != []
    assert shardwise(command, data, "--out", tmp_path / "pooled", "--no-find-splits").status == 0
    assert {shard["split"] for shard in manifest(tmp_path / "pooled")["shards"]} == {"all"}


def test_new_splits_do_not_swallow_a_held_out_one(tmp_path):
    data = write(tmp_path / "data", ["train/a", "test/a"], records=20)
    command = ("reshard", data, "--out", tmp_path / "out", "--overwrite", "--split")
    ran = shardwise(*command, "train=0.5,eval=0.5")
    assert (ran.status, "--no-find-splits" in ran.err, (tmp_path / "out").exists()) == (2, True, False)
    assert shardwise(*command, "train=0.5,eval=0.5", "--no-find-splits").status == 0
    assert shardwise(*command, "train=0.5,test=0.5").status == 0


def features_of(lines):
    return [json.loads(line)["features"] for line in lines.splitlines()]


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
    ran = shardwise("audit", tmp_path / "data", "--out", tmp_path / "out", "--fail-on", "warning")
    assert (ran.status, [found.code for found in load_report(tmp_path / "out").findings]) == (0, ["presence-conflict"])
