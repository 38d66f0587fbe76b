"""Stored state is not reused once anything that it depends on has changed."""

import os
import shutil
from pathlib import Path

import pytest

from shardwise import Config
from shardwise.pipelines import audit
from shardwise.state.incremental import code
from tests.support.records import example, write_shard


def run(folder, **settings):
    """An incremental audit, which must find what a full one does."""
    settings |= {"workers": 1, "statistics": {"enabled": False}}
    report = audit(folder / "data", folder / "out", Config(state=folder / "state", **settings))
    assert report.findings == audit(folder / "data", folder / "full", Config(**settings)).findings
    return report


def codes(report):
    return {found.code for found in report.findings}


@pytest.mark.parametrize("changed", ["checks/rule.py", "scanner/native.so"])
def test_any_change_to_the_code_changes_its_digest(tmp_path, monkeypatch, changed):
    monkeypatch.setattr(code, "__file__", str(tmp_path / "state/incremental/code.py"))
    (path := tmp_path / changed).parent.mkdir()
    digests = []
    for content in "aab":
        path.write_text(content)
        digests.append(code.code_digest.__wrapped__())
    assert digests[0] == digests[1] != digests[2]


def test_state_of_other_code_is_rebuilt(tmp_path, monkeypatch):
    write_shard(tmp_path / "data/a", [example(x=1)])
    run(tmp_path)
    monkeypatch.setattr("shardwise.state.incremental.reuse.code_digest", lambda: "other")
    assert run(tmp_path).shards_reused == 0


@pytest.mark.parametrize(
    ("key", "name", "text", "edit", "found"),
    [
        ("label_map", "labels.txt", "cat\ndog\nfox\n", ("dog\nfox\n", ""), "label-mismatch"),
        (
            "schema",
            "schema.pbtxt",
            'feature { name: "label" type: INT int_domain { min: 0 max: 2 } }',
            ("max: 2", "max: 1"),
            "schema-violation",
        ),
        (
            "spec",
            "spec.py",
            'import tensorflow as tf\nFEATURES = {"label": tf.io.FixedLenFeature([1], tf.int64)}',
            ("[1]", "[2]"),
            "spec-mismatch",
        ),
    ],
)
@pytest.mark.slow
def test_an_edit_to_the_users_own_file_is_applied(tmp_path, key, name, text, edit, found):
    write_shard(tmp_path / "data/a", [example(label=row % 3) for row in range(30)])
    (path := tmp_path / name).write_text(text)
    assert found not in codes(run(tmp_path, **{key: path}))
    path.write_text(text.replace(*edit))
    assert found in codes(run(tmp_path, **{key: path}))


def test_a_link_that_moves_between_files_of_one_size_and_time(tmp_path, monkeypatch):
    write_shard(sound := tmp_path / "sound", [example(x=float(row)) for row in range(5)])
    write_shard(faulty := tmp_path / "faulty", [example(x=float("nan"))] * 5)
    shutil.copystat(sound, faulty)
    real = os.stat

    def with_one_change_time(path, **options):
        status = real(path, **options)
        numbers, named = status.__reduce__()[1]
        return os.stat_result(numbers, named | {"st_ctime_ns": 0})

    monkeypatch.setattr(os, "stat", with_one_change_time)
    (link := Path(tmp_path / "data/a")).parent.mkdir()
    link.symlink_to(sound)
    run(tmp_path)
    link.unlink()
    link.symlink_to(faulty)
    assert "non-finite" in codes(run(tmp_path))


def cities(common, *rare):
    return [example(city=city) for city in [*common * 60, *rare, "Once"]]


def test_a_spelling_that_only_new_shards_show_to_be_rare(tmp_path):
    write_shard(tmp_path / "data/1/a", cities(["Lyon", "Oslo"], "pune"))
    write_shard(tmp_path / "data/2/a", cities(["Oslo", "Lyon"]))
    assert "rare-spelling" not in codes(run(tmp_path))
    write_shard(tmp_path / "data/3/a", cities(["Pune", "Oslo"]))
    report = run(tmp_path)
    assert ("rare-spelling" in codes(report), report.shards_reused) == (True, 1)


def test_a_constant_that_a_removed_shard_hid(tmp_path):
    for part, camera in enumerate(["black", "other"]):
        write_shard(tmp_path / f"data/{part}/a", [example(camera=camera, x=row) for row in range(30)])
    run(tmp_path)
    (tmp_path / "data/1/a").unlink()
    assert "constant-feature" in codes(run(tmp_path))


def test_an_order_that_a_removed_shard_hid(tmp_path):
    write_shard(tmp_path / "data/0/a", [example(label=row // 50) for row in range(100)])
    write_shard(tmp_path / "data/1/a", [example(label=row % 2) for row in range(1000)])
    run(tmp_path)
    (tmp_path / "data/1/a").unlink()
    assert "unshuffled" in codes(run(tmp_path))
