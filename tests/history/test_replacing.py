"""A date's night is replaced by a rerun of its table, and not by another table."""

import shutil

import pytest

from tests.support.nights import write_night
from tests.support.records import example, write_shard
from tests.support.running import read_report, shardwise


def run(folder, data, *flags):
    history = ("--history", folder / "history", "--as-of", "2026-03-01")
    return shardwise("audit", data, "--out", folder / "out", *history, "--workers", 1, *flags)


def table(path, seed):
    return write_night(path, seed, records=60, shards=1)


@pytest.mark.parametrize("has_same_features", [False, True])
@pytest.mark.slow
def test_another_table_is_refused_unless_forced(tmp_path, has_same_features):
    run(tmp_path, table(tmp_path / "region1", 1))
    night = tmp_path / "history/nights/2026-03-01.night"
    before, other = night.read_bytes(), tmp_path / "region2"
    table(other, 2) if has_same_features else write_shard(other / "a", [example(x=row) for row in range(60)])
    ran = run(tmp_path, other)
    assert (ran.status, "another table" in ran.err, night.read_bytes() == before) == (2, True, True)
    assert (run(tmp_path, other, "--replace-night").status, night.read_bytes() == before) == (0, False)


def test_a_rerun_replaces_the_night_and_says_so_if_the_records_differ(tmp_path):
    def notes(data):
        assert run(tmp_path, data).status == 0
        return [note for note in read_report(tmp_path / "out")["notes"] if "night replaces" in note]

    broken = table(tmp_path / "first", 1)
    (broken / "junk").write_bytes(b"not a record at all")
    assert run(tmp_path, broken).status == 1
    assert notes(table(tmp_path / "repaired/20260301T0400", 2))
    assert notes(again := table(tmp_path / "repaired/20260302T0930", 3))
    assert not notes(shutil.copytree(again, tmp_path / "copy"))
