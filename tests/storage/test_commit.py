"""An output folder goes from one whole state to the next, whatever strikes and whoever else writes there."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, nullcontext

import pytest

from shardwise import Config, ShardwiseError, find_shards, load_manifest
from shardwise.outputs.report.folder import AuditFolder
from shardwise.pipelines import audit, reshard
from shardwise.rewriting.folder import RewriteFolder
from shardwise.storage import locks
from shardwise.storage.local import LocalFiles
from shardwise.storage.workspace import Workspace
from shardwise.transforms import write_audit
from tests.support.interruptions import NEW, RECORDS, TROUBLES, assert_every_failure_leaves_a_whole_output
from tests.support.records import write_shards
from tests.support.rewrites import files, payloads
from tests.support.running import ROOT, findings, shardwise


@pytest.fixture
def data(tmp_path):
    return write_shards(tmp_path / "data", RECORDS)


@pytest.fixture
def out(tmp_path, data):
    reshard(data, tmp_path / "out", Config(workers=1, rewrite={"shards": 2}))
    return tmp_path / "out"


@pytest.mark.parametrize("trouble", TROUBLES)
@pytest.mark.slow
@pytest.mark.exhaustive
def test_trouble_at_any_storage_call_leaves_a_whole_output(tmp_path, monkeypatch, trouble):
    out = str(tmp_path / "out")
    assert assert_every_failure_leaves_a_whole_output(monkeypatch, tmp_path, out, trouble, is_replayed=True) > 40


SIGNALLED = """
import os, sys, time
from shardwise.pipelines.cli import main
sent = int(sys.argv.pop(1))
def replace(source, target, replace=os.replace):
    if target.endswith("Split-all/part-00001-of-00002.tfrecord") and "/old/" not in source:
        os.kill(os.getpid(), sent)
        time.sleep(0.5)
    replace(source, target)
os.replace = replace
main()
"""


def signalled(sent, data, out, workers):
    flags = ["--overwrite", "--shards", 2, "--shuffle", "--seed", 1, "--workers", workers]
    command = [sys.executable, "-c", SIGNALLED, int(sent), "reshard", data, "--out", out, *flags]
    return subprocess.run(list(map(str, command)), capture_output=True, text=True)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.slow
def test_sigterm_in_mid_commit_leaves_one_whole_output(data, out, workers):
    ran = signalled(signal.SIGTERM, data, out, workers)
    assert (ran.returncode, ran.stderr) == (2, "Interrupted.\n")
    assert (sorted(payloads(out)), len(files(out)), findings(out, "manifest-mismatch")) == (sorted(RECORDS), 3, [])


def test_a_folder_killed_in_mid_commit_is_refused_by_every_reader_until_the_next_run_undoes_it(tmp_path, data, out):
    before = files(out)
    assert signalled(signal.SIGKILL, data, out, 1).returncode == -signal.SIGKILL
    shard = out / "Split-all/part-00000-of-00002.tfrecord"
    for command in ("audit", "reshard", "normalize", "spec", "head"):
        for given in (out, shard.parent, shard, f"{out}/*/part-*", tmp_path):
            ran = shardwise(command, given, *["--out", tmp_path / "next"] * (command not in ("spec", "head")))
            assert (ran.status, f"{out} holds an unfinished rewrite" in ran.err) == (2, True), (command, given)
    assert "Add --overwrite" in shardwise("reshard", data, "--out", out).err
    empty = write_shards(tmp_path / "empty", [])
    assert "no record to write" in shardwise("reshard", empty, "--out", out, "--overwrite").err
    assert files(out) == before


@pytest.mark.parametrize("journal", ["", "{", "[]", '{"paths": ["../data/part-0"]}'])
@pytest.mark.slow
def test_a_damaged_journal_is_refused_until_the_folder_is_overwritten(data, out, journal):
    (out / "manifest.json").unlink()
    (out / ".shardwise").mkdir()
    (out / ".shardwise/journal.json").write_text(journal)
    assert "unfinished rewrite" in shardwise("head", out).err
    assert "Add --overwrite" in shardwise("reshard", data, "--out", out).err
    assert shardwise("reshard", data, "--out", out, "--overwrite").status == 0
    assert (payloads(out), len(files(out))) == (RECORDS, 2)


def test_a_move_that_never_works_leaves_the_old_output(data, out, monkeypatch):
    def replace(source, target, real=os.replace):
        if "Split-b" in target:
            raise OSError(errno.EACCES, "Permission denied", target)
        real(source, target)

    before = files(out)
    monkeypatch.setattr(os, "replace", replace)
    ran = shardwise("reshard", data, "--out", out, "--overwrite", "--split", "a=0.5,b=0.5")
    assert (ran.status, "Permission denied" in ran.err, files(out)) == (2, True, before)
    assert sorted(os.listdir(out)) == ["Split-all", "manifest.json"]


def test_a_split_folder_may_be_a_link_to_another_disk(tmp_path, data, out, monkeypatch):
    def replace(source, target, real=os.replace):
        if len({"/disk/" in os.path.realpath(path) for path in (source, target)}) > 1:
            raise OSError(errno.EXDEV, "Invalid cross-device link", source)
        real(source, target)

    (out / "Split-all").symlink_to((out / "Split-all").rename(tmp_path / "disk"))
    monkeypatch.setattr(os, "replace", replace)
    reshard(data, out, NEW)
    assert (sorted(payloads(out)), len(files(tmp_path / "disk"))) == (sorted(RECORDS), 2)
    assert payloads(out) != RECORDS


def held(folder, is_detached=False, goes_on=False):
    return Workspace(str(folder)).claimed(is_detached, lambda: goes_on)


@pytest.mark.parametrize(
    "command", [["reshard", "--overwrite"], ["audit", "--no-statistics"]], ids=lambda words: words[0]
)
@pytest.mark.slow
def test_a_second_run_is_refused_and_touches_nothing(tmp_path, data, command):
    arguments = [*command, data, "--out", tmp_path / "out"]
    assert shardwise(*arguments).status == 0
    with held(tmp_path / "out"):
        before = files(tmp_path / "out")
        ran = shardwise(*arguments)
        assert (ran.status, f"(process {os.getpid()} on " in ran.err, files(tmp_path / "out")) == (2, True, before)
    assert shardwise(*arguments).status == 0


def test_of_runs_that_start_together_one_gets_the_folder(tmp_path):
    start, end = threading.Barrier(4), threading.Barrier(4)

    def run(_):
        with ExitStack() as stack:
            start.wait()
            try:
                stack.enter_context(held(tmp_path))
            except ShardwiseError:
                return False
            finally:
                end.wait()
            return True

    with ThreadPoolExecutor(4) as pool:
        assert sum(pool.map(run, range(4))) == 1
    assert files(tmp_path) == {}


@pytest.mark.parametrize(
    ("holder", "age", "is_free"),
    [
        ('{"host": "elsewhere", "pid": 1}', 100, False),
        ('{"host": "elsewhere", "pid": 1}', 130, True),
        ('{"is_detached": true}', 3000, False),
        ('{"is_detached": true}', 4000, True),
        ("", 130, True),
    ],
)
@pytest.mark.slow
def test_a_dead_run_does_not_keep_the_folder(data, out, holder, age, is_free):
    (lock := out / ".shardwise/other/folder.run-lock").parent.mkdir(parents=True)
    for path, content in {lock: holder, lock.with_name("draft"): "records"}.items():
        path.write_text(content)
        os.utime(path, (path.stat().st_mtime - age,) * 2)
    ran = shardwise("reshard", data, "--out", out, "--overwrite")
    assert (ran.status, str(lock) in ran.err, lock.parent.exists()) == (
        (0, False, False) if is_free else (2, True, True)
    )


@pytest.mark.parametrize(
    ("changes", "is_free"),
    [
        ({}, sys.platform == "linux"),
        ({"pid_namespace": "another container's"}, False),
        ({"pid_namespace": "another container's", "pid": os.getpid()}, False),  # Both are process 1, say.
        ({"format_version": 1, "pid_namespace": None, "written": None}, False),
    ],
)
def test_a_fresh_lock_with_this_host_name_is_dead_only_if_its_process_could_be_seen(tmp_path, changes, is_free):
    with held(tmp_path):
        holder = json.loads(next(tmp_path.rglob("*.run-lock")).read_text())
    with subprocess.Popen(["true"]) as ended:
        holder |= {"pid": ended.pid} | changes
    (lock := tmp_path / ".shardwise/other/folder.run-lock").parent.mkdir(parents=True)
    lock.write_text(json.dumps({key: value for key, value in holder.items() if value is not None}))
    lock.with_name("draft").write_text("records")
    with nullcontext() if is_free else pytest.raises(ShardwiseError, match=f"process {holder['pid']} "), held(tmp_path):
        pass
    assert lock.with_name("draft").exists() != is_free


@pytest.mark.skipif(sys.platform != "linux", reason="it names descriptors through /proc")
def test_the_new_output_is_on_disk_before_its_manifest_is_placed_or_the_old_one_is_deleted(data, out, monkeypatch):
    synced, unsynced_folders, checked = set(), set(), []

    def fsync(descriptor):
        synced.add(os.fstat(descriptor).st_ino)
        unsynced_folders.discard(os.readlink(f"/proc/self/fd/{descriptor}"))

    def replace(source, target, real=os.replace):
        if "/.shardwise/" not in target or target.endswith("journal.json"):
            assert os.stat(source).st_ino in synced, target
        if target == f"{out}/manifest.json":
            checked.append(set(unsynced_folders))
        real(source, target)
        if "/.shardwise/" not in target or "/old/" in target or target.endswith("journal.json"):
            unsynced_folders.add(os.path.dirname(target))

    def remove(path, real=os.remove):
        if "/old/" in path:
            checked.append(set(unsynced_folders))
        real(path)

    for function in (fsync, replace, remove):
        monkeypatch.setattr(os, function.__name__, function)
    reshard(data, out, NEW)
    assert checked == [set()] * 4  # The new manifest, and the three old files.


def test_a_disk_that_fails_to_sync_leaves_the_old_output(data, out, monkeypatch):
    def fsync(descriptor):
        if os.fstat(descriptor).st_size > len(b"probe"):
            raise OSError(errno.ENOSPC, "No space left on device")

    before = files(out)
    monkeypatch.setattr(os, "fsync", fsync)
    ran = shardwise("reshard", data, "--out", out, "--overwrite")
    assert (ran.status, "No space left" in ran.err, files(out)) == (2, True, before)


def test_a_long_run_keeps_its_lock_fresh_and_a_cloud_job_keeps_its_by_writing(tmp_path, monkeypatch):
    monkeypatch.setattr(locks, "RENEWAL_SECONDS", 0.01)
    for is_detached in (False, True):
        with held(tmp_path, is_detached, goes_on=is_detached):
            (lock,) = tmp_path.rglob("*.run-lock")
            os.utime(lock, (1, 1))
            while lock.stat().st_mtime == 1:
                pass
    os.utime(lock, (1, 1))
    lock.with_name("draft").write_text("just written")
    with pytest.raises(ShardwiseError, match="a cloud job"), held(tmp_path):
        pass


@contextmanager
def recording(owner, name):
    """Gives a function that runs the recorded call again."""
    real, calls = getattr(owner, name), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, name, lambda *arguments: calls.append(arguments) or real(*arguments))
        yield lambda: real(*calls[0])


def stamps(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def test_a_late_duplicate_of_a_commit_changes_nothing(data, out):
    with recording(RewriteFolder, "commit") as again:
        reshard(data, out, NEW)
    before = stamps(out)
    again()
    assert stamps(out) == before
    assert shardwise("reshard", data, "--out", out, "--overwrite", "--shards", 3).status == 0
    before = stamps(out)
    with pytest.raises(ShardwiseError, match="nothing was replaced"):
        again()
    assert stamps(out) == before


def test_duplicates_of_a_commit_may_run_at_once(data, out, monkeypatch):
    def thrice(*arguments, real=RewriteFolder.commit):
        with ThreadPoolExecutor(3) as pool:
            list(pool.map(lambda _: real(*arguments), range(3)))

    monkeypatch.setattr(RewriteFolder, "commit", thrice)
    manifest = reshard(data, out, NEW)
    assert (sorted(payloads(out)), len(files(out)), load_manifest(out)) == (sorted(RECORDS), 3, manifest)


def test_a_commit_that_failed_can_be_tried_again(data, out, monkeypatch):
    def move(self, moves, real=LocalFiles.move):
        moves = list(moves)
        if any(target == f"{out}/manifest.json" and "/new/" in source for source, target in moves):
            raise OSError(errno.EIO, "The worker was lost")
        real(self, moves)

    def retried(*arguments, real=RewriteFolder.commit):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(LocalFiles, "move", move)
            with pytest.raises(OSError, match="was lost"):
                real(*arguments)
        assert payloads(out) == RECORDS
        real(*arguments)

    monkeypatch.setattr(RewriteFolder, "commit", retried)
    reshard(data, out, NEW)
    assert payloads(out) != RECORDS
    assert sorted(payloads(out)) == sorted(RECORDS)


@pytest.mark.parametrize("has_scratch", [False, True])
def test_a_late_duplicate_of_an_audits_last_step_never_removes_the_report(tmp_path, data, monkeypatch, has_scratch):
    def twice(*arguments, real=write_audit.write_outputs):
        with pytest.MonkeyPatch.context() as patch:
            if has_scratch:  # The first copy died just after it wrote the report.
                patch.setattr(AuditFolder, "finish", lambda folder: None)
            real(*arguments)
        monkeypatch.setattr(os, "remove", lambda path, remove=os.remove: removed.append(path) or remove(path))
        real(*arguments)

    removed = []
    monkeypatch.setattr(write_audit, "write_outputs", twice)
    assert audit(data, tmp_path / "out", Config(workers=1, statistics={"enabled": False})).records == len(RECORDS)
    assert removed
    assert [path for path in removed if "/.shardwise" not in path] == []


def test_an_audit_that_is_killed_in_its_commit_is_undone_by_the_next_run(tmp_path, data):
    def move(self, moves, real=LocalFiles.move):
        for source, target in moves:
            if target == f"{out}/shards.jsonl":
                raise OSError(errno.EIO, "The worker was lost", target)
            real(self, [(source, target)])

    out = shutil.copytree(ROOT / "tests/release/v1/audit", tmp_path / "out")
    before = files(out)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(LocalFiles, "move", move)
        with pytest.raises(ShardwiseError, match="was lost"):
            audit(data, out, Config(workers=1, statistics={"enabled": False}))
    assert {"report.json", "shards.jsonl"}.isdisjoint(files(out))
    assert find_shards([data, out]).shards
    AuditFolder(str(out)).check([])
    with AuditFolder(str(out)).claimed(False, lambda: False):
        pass
    assert files(out) == before


def test_a_run_that_writes_nothing_leaves_no_folder(tmp_path, data):
    assert shardwise("normalize", data, "--out", tmp_path / "a/b/c", "--dry-run").status == 0
    assert not (tmp_path / "a").exists()
