"""A baseline that is broken must not pass for a first night."""

import shutil

import pytest

from tests.support.records import example, write_shard
from tests.support.running import shardwise

STATISTICS = "statistics/Split-all/FeatureStats.pb"


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    shardwise("audit", write_shard(folder / "data", [example(x=row) for row in range(30)]), "--out", folder / "out")
    return folder


def refusal(sound, baseline, out):
    ran = shardwise("audit", sound / "data", "--out", out, "--baseline", baseline, "--allow-missing-baseline")
    assert (ran.status, out.exists()) == (2, False)
    return ran.err


@pytest.mark.parametrize("given", ["last-good", "last-good/audit"])
def test_a_dead_link_is_refused(tmp_path, sound, given):
    (tmp_path / "last-good").symlink_to("2026-01-01")
    assert "points to 2026-01-01" in refusal(sound, tmp_path / given, tmp_path / "out")


def test_a_file_is_refused(tmp_path, sound):
    assert "is a file" in refusal(sound, sound / "out/report.json", tmp_path / "out")


def test_an_unfinished_audit_is_refused(tmp_path, sound):
    (shutil.copytree(sound / "out", tmp_path / "baseline") / "report.json").unlink()
    assert "without its report.json" in refusal(sound, tmp_path / "baseline", tmp_path / "out")


@pytest.mark.parametrize("kept", [0, 1, 40])
def test_statistics_that_are_empty_or_cut_short_are_refused(tmp_path, sound, kept):
    path = shutil.copytree(sound / "out", tmp_path / "baseline") / STATISTICS
    path.write_bytes(path.read_bytes()[:kept])
    assert "FeatureStats.pb is damaged" in refusal(sound, tmp_path / "baseline", tmp_path / "out")
