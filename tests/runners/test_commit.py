"""Trouble at every storage call of an overwriting rewrite, and two runs in one folder, on the object stores."""

import pytest

from shardwise.storage.workspace import Workspace
from tests.runners.stores import make_bucket
from tests.support.interruptions import RECORDS, TROUBLES, assert_every_failure_leaves_a_whole_output, contents
from tests.support.records import write_shards
from tests.support.running import shardwise_process


@pytest.mark.slow
@pytest.mark.parametrize("trouble", TROUBLES)
def test_trouble_at_any_storage_call_leaves_a_whole_output(tmp_path, monkeypatch, emulators, trouble):
    """On S3, whose emulator is the faster."""
    out = f"{make_bucket(f's3://trouble-{trouble}')}/out"
    assert assert_every_failure_leaves_a_whole_output(monkeypatch, tmp_path, out, trouble, is_replayed=True) > 40


@pytest.mark.slow
@pytest.mark.parametrize("trouble", ["error", "interrupt"])
def test_so_does_trouble_in_the_steps_before_the_commit(tmp_path, monkeypatch, trouble):
    """On local files and through Beam, which is too slow for `make test`."""
    out = str(tmp_path / "out")
    assert assert_every_failure_leaves_a_whole_output(monkeypatch, tmp_path, out, trouble, is_replayed=False) > 40


def test_a_second_run_is_refused(tmp_path, bucket):
    arguments = ["reshard", write_shards(tmp_path / "data", RECORDS), "--out", f"{bucket}/out", "--overwrite"]
    with Workspace(f"{bucket}/out").claimed(False, lambda: False):
        ran = shardwise_process(*arguments)
        assert (ran.status, "Another run is writing" in ran.err) == (2, True)
    for _ in range(2):
        assert shardwise_process(*arguments).status == 0
    assert sorted(contents(f"{bucket}/out")) == ["Split-all/part-00000-of-00001.tfrecord", "manifest.json"]
