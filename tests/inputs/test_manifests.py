"""A rewrite's manifest vouches for its shards to whatever reads them next."""

import pytest

from shardwise import Config
from shardwise.pipelines import reshard
from tests.support.records import example, write_shard, write_shards
from tests.support.rewrites import manifest
from tests.support.running import findings, shardwise


@pytest.fixture
def first(tmp_path):
    data = write_shards(tmp_path / "data", [example(id=row) for row in range(30)])
    reshard(data, tmp_path / "first", Config(workers=1, rewrite={"shards": 3}))
    return tmp_path / "first"


def remove_a_shard(folder):
    (path := folder / "Split-all/part-00001-of-00003.tfrecord").unlink()
    return path


def cut_the_manifest(folder, size=150):
    (path := folder / "manifest.json").write_bytes(path.read_bytes()[:size])
    return path


@pytest.mark.parametrize("harm", [remove_a_shard, cut_the_manifest])
def test_a_missing_shard_or_a_cut_manifest_is_damage(tmp_path, first, harm):
    path, out = harm(first), tmp_path / "out"
    assert [found.shards for found in findings(first, "manifest-mismatch")] == [(str(path),)]
    for command in ("reshard", "normalize"):
        ran = shardwise(command, first, "--out", out)
        assert (ran.status, str(path) in ran.err, "--skip-damaged" in ran.err, out.exists()) == (2, True, True, False)
    assert shardwise("reshard", first, "--out", out, "--skip-damaged").status == 1
    assert [(each["shard"], each["fault"]) for each in manifest(out)["damage"]] == [(str(path), "unlike_manifest")]


@pytest.mark.parametrize("size", [0, 1, 30])
def test_a_manifest_is_known_to_be_damaged_however_little_is_left(first, size):
    cut_the_manifest(first, size)
    assert len(findings(first, "manifest-mismatch")) == 1
    assert len(findings(first / "Split-all", "manifest-mismatch")) == 1


def test_a_part_of_the_output_is_held_only_to_its_part_of_the_manifest(first):
    remove_a_shard(first)
    assert findings(first / "Split-all/part-00000-of-00003.tfrecord", "manifest-mismatch") == []
    assert len(findings(first / "Split-all", "manifest-mismatch")) == 1


def test_an_added_shard_is_rewritten_with_a_note(tmp_path, first):
    write_shard(first / "Split-all/extra", [example(id=99)])
    ran = shardwise("reshard", first, "--out", tmp_path / "out")
    assert (ran.status, "which its manifest does not list" in ran.out) == (0, True)
    assert manifest(tmp_path / "out")["records_written"] == 31


@pytest.mark.parametrize("content", ['{"files": []}', "", "{"])
def test_another_tools_manifest_is_left_alone(tmp_path, content):
    data = write_shards(tmp_path / "data", [example(id=1)])
    (data / "manifest.json").write_text(content)
    assert findings(data, "manifest-mismatch") == []
