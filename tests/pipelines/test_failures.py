"""Failures of the storage and the machine, as opposed to faults in the data."""

import errno
import io
import os
import random
import shutil
import signal
import subprocess
import sys

import pytest

from shardwise import find_shards
from shardwise.records import shard_file
from shardwise.records.faults import Fault
from shardwise.state import sampling
from shardwise.storage import local
from shardwise.storage.local import LocalFiles
from tests.support.reading import read_shard
from tests.support.records import example, framed, write_shard, write_shards
from tests.support.rewrites import files
from tests.support.running import ROOT, findings, read_report, shardwise

RECORDS = [example(blob=b"\xff" + random.Random(number).randbytes(500)) for number in range(100)]


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(shard_file, "RETRY_DELAYS", (0,) * len(shard_file.RETRY_DELAYS))


def disturb_reads(monkeypatch, disturb):
    """Makes shards give short reads, and calls `disturb` with the position once each has moved it on."""

    class Disturbed(io.FileIO):
        def read(self, size):
            data = super().read(min(size, 3000))
            disturb(self.tell())
            return data

    real = LocalFiles.open
    monkeypatch.setattr(
        LocalFiles, "open", lambda self, path: Disturbed(path) if "/part-" in path else real(self, path)
    )


def failing(when):
    def disturb(position):
        if when(position):
            raise OSError(errno.EIO, "Input/output error")

    return disturb


@pytest.mark.parametrize("compression", ["none", "gzip", "zlib"])
def test_passing_read_errors_are_retried_and_nothing_is_counted_twice(tmp_path, monkeypatch, compression):
    data = write_shards(tmp_path / "data", RECORDS, compression=compression)
    reads = []
    disturb_reads(monkeypatch, failing(lambda position: reads.append(position) or len(reads) % 3))
    assert read_shard(find_shards(data).shards[0], 4096).payloads == RECORDS
    assert shardwise("audit", data, "--out", tmp_path / "out", "--no-statistics").status == 0
    assert read_report(tmp_path / "out")["records"] == 100
    assert len(reads) > 100


def test_a_passing_error_in_the_last_look_at_a_file_is_not_a_change(tmp_path, monkeypatch):
    [shard] = find_shards(write_shards(tmp_path, RECORDS)).shards
    errors, real = [OSError(errno.ESTALE, "Stale file handle")], os.stat

    def stat(path, **options):
        if errors and path == shard.path:
            raise errors.pop()
        return real(path, **options)

    monkeypatch.setattr(os, "stat", stat)
    assert (read_shard(shard).faults, errors) == ({}, [])


@pytest.mark.parametrize("compression", ["none", "gzip", "zlib"])
@pytest.mark.parametrize("good_bytes", [0, 30_000])
def test_a_lasting_read_error_is_not_blamed_on_the_data(tmp_path, monkeypatch, compression, good_bytes):
    write_shards(tmp_path, RECORDS, compression=compression)
    disturb_reads(monkeypatch, failing(lambda position: position > good_bytes))
    [found] = findings(tmp_path)
    assert (found.code, found.message) == ("unreadable-shard", "Could not read part-0: Input/output error.")
    payloads = read_shard(find_shards(tmp_path).shards[0]).payloads
    assert payloads == RECORDS[: len(payloads)]
    assert len(payloads) >= good_bytes // 700


CHANGES = {
    "vanishes": lambda path: path.unlink(missing_ok=True),
    "shrinks": lambda path: os.truncate(path, 40_001),
    "grows": lambda path: path.write_bytes(framed(RECORDS * 2)),
    "is touched": lambda path: os.utime(path, (1, 1)),
}


@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_changes_while_it_is_read(tmp_path, monkeypatch, change):
    path = write_shard(tmp_path / "part-0", RECORDS)
    disturb_reads(monkeypatch, lambda position: position == 3000 and CHANGES[change](path))
    monkeypatch.setattr(sampling, "_start_of", lambda *_: None)  # Or the change would come before the read.
    [found] = findings(tmp_path)
    assert (found.code, found.shards) == ("unreadable-shard", (str(path),))
    assert "changed or vanished" in found.message


@pytest.mark.parametrize("change", CHANGES)
def test_a_file_that_changes_between_listing_and_reading(tmp_path, change):
    path = write_shard(tmp_path / "part-0", RECORDS)
    [shard] = find_shards(path).shards
    CHANGES[change](path)
    assert list(read_shard(shard).faults) == [Fault.UNREADABLE if change == "vanishes" else Fault.CHANGED]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("nothing-* --out out", "No file matches nothing-*"),
        ("data --out file/out", "a file is in the way"),
        ("data --out file", "a file is in the way"),
        ("data --out out --config file", "record_size"),
        ("data --out out --config absent.yaml", "absent.yaml"),
    ],
)
def test_bad_usage_exits_2_with_one_line_before_any_reading(tmp_path, monkeypatch, arguments, message):
    write_shards(tmp_path / "data", RECORDS)
    (tmp_path / "file").write_text("limits: {record_size: -1}")
    monkeypatch.chdir(tmp_path)
    reads = []
    disturb_reads(monkeypatch, reads.append)
    ran = shardwise("audit", *arguments.split())
    assert (ran.status, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert reads in ([], [4])  # Only its first bytes tell whether a file with no extension is Parquet.
    assert message in ran.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("doomed", [b'"damage"', b"feature {", b'"findings"'], ids=["shards", "schema", "report"])
def test_a_full_disk_leaves_the_earlier_audit(tmp_path, monkeypatch, doomed):
    class Filling(io.FileIO):
        def write(self, data):
            if doomed in data:
                super().write(data[:10])
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(data)

    data, out = write_shards(tmp_path / "data", RECORDS), tmp_path / "out"
    shutil.copytree(ROOT / "tests/release/v1/audit", out)
    monkeypatch.setattr(local, "open", lambda path, mode, **_: Filling(path, mode), raising=False)
    ran = shardwise("audit", data, "--out", out, "--no-statistics")
    assert (ran.status, len(ran.err.splitlines())) == (2, 1)
    assert "No space left on device" in ran.err
    assert files(out) == files(ROOT / "tests/release/v1/audit")


# The real command line, over storage that says when a read has begun and then never answers.
STALLED = """
import os, threading
from shardwise.pipelines.cli import main
from shardwise.records.shard_file import ShardFile

def stall(self, size, read=ShardFile.read):
    is_planning = threading.current_thread().name.startswith("sample")
    if is_planning != (os.environ["STALL"] == "plan"):
        return read(self, size)
    os.write(1, b"reading\\n")
    threading.Event().wait()

ShardFile.read = stall
main()
"""


@pytest.mark.parametrize(
    ("sent", "workers", "step"), [(signal.SIGINT, 2, "job"), (signal.SIGTERM, 1, "job"), (signal.SIGINT, 1, "plan")]
)
@pytest.mark.slow
def test_an_interrupt_leaves_the_earlier_audit_and_no_process(tmp_path, monkeypatch, sent, workers, step):
    monkeypatch.setenv("STALL", step)
    data, out = write_shards(tmp_path / "data", RECORDS, RECORDS), tmp_path / "out"
    shutil.copytree(ROOT / "tests/release/v1/audit", out)
    # A shell starts background jobs with SIGINT ignored, and the child would inherit that.
    script = f"import signal; signal.signal(signal.SIGINT, signal.default_int_handler){STALLED}"
    command = [sys.executable, "-c", script, "audit", data, "--out", out, "--no-statistics", f"--workers={workers}"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, start_new_session=True) as process:
        try:
            assert process.stdout.readline() == b"reading\n"
            process.send_signal(sent)
            _, err = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, err) == (2, b"Interrupted.\n")
    assert files(out) == files(ROOT / "tests/release/v1/audit")
    with pytest.raises(ProcessLookupError):
        os.killpg(process.pid, 0)
