"""Other file systems, through fsspec's own drivers: FTP's with a real server on loopback, and HDFS's with a disk."""

import json
import logging
import os
import sys
import threading
import time
from contextlib import nullcontext

import fsspec
import pyarrow.fs
import pytest
from fsspec.implementations.arrow import ArrowFile, HadoopFileSystem
from fsspec.implementations.ftp import FTPFileSystem
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

from shardwise import ShardwiseError, find_shards, storage
from shardwise.state.incremental.groups import key_of
from shardwise.storage.workspace import Workspace
from tests.support import rewrites
from tests.support.containers import write_array_record
from tests.support.reading import flipped, places, read_shard
from tests.support.records import example, framed, write_shard
from tests.support.running import findings, read_report, shardwise

RECORDS = [example(id=number) for number in range(50)]


@pytest.fixture
def url(request, tmp_path, monkeypatch):
    """Where `tmp_path` is served, without any commands that a parameter names. The password is in fsspec's config."""
    users = DummyAuthorizer()
    users.add_user("reader", "secret", str(tmp_path), perm="elradfmw")
    monkeypatch.setitem(fsspec.config.conf, "ftp", {"username": "reader", "password": "secret"})
    logging.getLogger("pyftpdlib").addHandler(logging.NullHandler())
    monkeypatch.chdir(tmp_path)  # The server changes this process's folder as it works.
    commands = {name: how for name, how in FTPHandler.proto_cmds.items() if name not in getattr(request, "param", ())}
    settings = {"authorizer": users, "auth_failed_timeout": 0, "proto_cmds": commands}
    server = FTPServer(("127.0.0.1", 0), type("Handler", (FTPHandler,), settings))
    is_over = threading.Event()

    def serve():
        while not is_over.is_set():
            server.ioloop.loop(0.02, blocking=False)

    thread = threading.Thread(target=serve)
    thread.start()
    yield f"ftp://127.0.0.1:{server.address[1]}"
    FTPFileSystem.clear_instance_cache()
    is_over.set()
    thread.join()
    server.close_all()


def test_every_form_of_input_lists_what_a_disk_does(tmp_path, url):
    for name in ["a-00000-of-00002", "a-00001-of-00002", "day=1/x #1", "day=2/deep/[y]", "z", "_SUCCESS"]:
        write_shard(tmp_path / "data" / name, RECORDS)
    for given in ["", "/a@2", "/day=*", "/*/*/[[]*", "/**/x*", "/?", "/day=1/x #1", "/day=2/deep/[y]"]:
        there, here = (find_shards(f"{root}/data{given}").shards for root in (url, tmp_path))
        assert [(shard.path.removeprefix(url), shard.size, shard.modified) for shard in there] == [
            (shard.path.removeprefix(str(tmp_path)), shard.size, int(shard.modified)) for shard in here
        ]
        assert read_shard(there[0]).payloads == RECORDS
    with pytest.raises(ShardwiseError, match="No file matches"):
        find_shards(f"{url}/nothing")


def test_damage_is_located_and_large_files_are_read_in_ranges(tmp_path, url):
    records = [example(blob=os.urandom(1 << 19)) for _ in range(8)]
    (tmp_path / "damaged").write_bytes(flipped(framed(records), len(framed(records[:6])) + 100))
    [found] = findings(f"{url}/damaged", "corrupt-record")
    assert places(found) == [(6, len(framed(records[:6])))]
    write_array_record(tmp_path / "transposed", RECORDS, "group_size:10,transpose")
    assert read_shard(find_shards(f"{url}/transposed").shards[0]).payloads == RECORDS


def test_jobs_read_and_write_there(tmp_path, url):
    write_shard(tmp_path / "data/a", RECORDS, "gzip")
    for shards in (3, 2):  # The second replaces the first.
        ran = shardwise("reshard", f"{url}/data", "--out", f"{url}/out", "--shards", shards, "--overwrite")
        assert ran.status == 0, ran.err
    assert rewrites.payloads(tmp_path / "out") == RECORDS
    assert (len(list(tmp_path.glob("out/Split-all/*"))), list(tmp_path.glob("out/**/.*"))) == (2, [])
    assert shardwise("audit", f"{url}/out", "--out", f"{url}/audit", "--no-statistics").status == 0
    assert read_report(tmp_path / "audit")["records"] == len(RECORDS)


def test_a_file_appears_whole_or_not_at_all(tmp_path, url):
    storage.write(f"{url}/new/file", "old")
    with pytest.raises(ZeroDivisionError), storage.at(url).create(f"{url}/new/file") as file:
        file.write(bytes(1 // 0))
    assert (storage.read(f"{url}/new/file"), os.listdir(tmp_path / "new")) == (b"old", ["file"])
    with pytest.raises(FileNotFoundError):
        storage.read(f"{url}/new/other")


def test_a_rename_that_does_nothing_over_an_old_file_is_noticed(tmp_path, url, monkeypatch):
    rename = FTPFileSystem.mv
    monkeypatch.setattr(FTPFileSystem, "mv", lambda self, old, new: self.exists(new) or rename(self, old, new))
    for content in ("old", "new"):
        storage.write(f"{url}/file", content)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["new"]
    with pytest.raises(OSError, match="gone"):
        storage.at(url).move([(f"{url}/gone", f"{url}/file2")])


def test_a_folder_that_cannot_be_listed_is_not_passed_over(tmp_path, url, monkeypatch):
    for name in ("open/a", "closed/b"):
        write_shard(tmp_path / "data" / name, RECORDS)
    listing = FTPFileSystem.ls

    def denying(self, path, *more, **options):
        if path.endswith("closed"):
            raise PermissionError("not for you")
        return listing(self, path, *more, **options)

    monkeypatch.setattr(FTPFileSystem, "ls", denying)
    with pytest.raises(ShardwiseError, match="not for you"):
        find_shards(f"{url}/data")


def test_state_is_not_reused_where_a_change_could_not_be_seen(tmp_path, url):
    write_shard(tmp_path / "a", RECORDS)
    [shard] = find_shards(f"{url}/a").shards
    assert key_of(shard) == key_of(shard)
    assert key_of(shard._replace(modified=0.0)) != key_of(shard._replace(modified=0.0))


def test_mistakes_name_their_cause(url, monkeypatch):
    def refusal(path):
        ran = shardwise("head", path)
        assert ran.status == 2
        return ran.err

    said = refusal(url.replace("//", "//reader:secret@") + "/data")
    assert ("FSSPEC_FTP_PASSWORD" in said, "secret" in said) == (True, False)
    monkeypatch.setitem(fsspec.config.conf, "ftp", {"username": "reader", "password": "wrong"})
    assert "Authentication failed" in refusal(f"{url}/data")
    monkeypatch.setitem(sys.modules, "adlfs", None)
    assert "Install adlfs" in refusal("abfs://container/data")
    monkeypatch.setitem(sys.modules, "fsspec", None)
    assert "pip install fsspec" in refusal(f"{url}/data")


@pytest.mark.parametrize(
    ("url", "age", "is_free"),
    [(["MLSD"], 100, False), (["MLSD"], 130, True), (["MLSD", "MDTM"], 3000, False), (["MLSD", "MDTM"], 4000, True)],
    indirect=["url"],
)
def test_a_dead_lock_expires_on_a_server_whose_listings_have_no_exact_times(tmp_path, url, age, is_free):
    (lock := tmp_path / "out/.shardwise/other/folder.run-lock").parent.mkdir(parents=True)
    then = int(time.time()) - age
    lock.write_text(json.dumps({"format_version": 2, "host": "elsewhere", "pid": 1, "written": then}))
    os.utime(lock, (then, then))
    claim = Workspace(f"{url}/out").claimed(False, lambda: False)
    with nullcontext() if is_free else pytest.raises(ShardwiseError, match="expires within"), claim:
        pass
    assert lock.exists() != is_free


@pytest.fixture
def hdfs(tmp_path, monkeypatch):
    """fsspec's real driver for hdfs://, with Arrow's local file system in place of libhdfs."""
    monkeypatch.setattr(pyarrow.fs, "HadoopFileSystem", lambda **_: pyarrow.fs.LocalFileSystem())
    yield f"hdfs://namenode{tmp_path}"
    HadoopFileSystem.clear_instance_cache()


def test_hdfs_gives_the_bytes_that_were_asked_for(tmp_path, hdfs):
    (tmp_path / "file.gz").write_bytes(content := os.urandom(3 << 20))
    with storage.at(hdfs).open(f"{hdfs}/file.gz") as file:
        for start, size in [(0, 10), (2 << 20, 1000), (5, 2 << 20), (len(content) - 3, 10), (len(content), 1)]:
            file.seek(start)
            assert file.read(size) == content[start : start + size]
    assert storage.read(f"{hdfs}/file.gz") == content


def test_jobs_read_and_write_on_hdfs(tmp_path, hdfs):
    records = [example(id=row, blob=os.urandom(1 << 19)) for row in range(8)]
    write_shard(tmp_path / "data/a", records)
    for shards in (3, 2):
        ran = shardwise("reshard", f"{hdfs}/data", "--out", f"{hdfs}/out", "--shards", shards, "--overwrite")
        assert ran.status == 0, ran.err
    assert rewrites.payloads(tmp_path / "out") == records
    assert shardwise("audit", f"{hdfs}/out", "--out", f"{hdfs}/audit", "--no-statistics").status == 0
    assert read_report(tmp_path / "audit")["records"] == len(records)


def test_a_reply_that_is_cut_short_is_not_taken_for_the_end_of_the_file(tmp_path, hdfs, monkeypatch):
    (tmp_path / "file").write_bytes(bytes(100))
    monkeypatch.setattr(ArrowFile, "read", lambda file, size: file.stream.read(40 - file.stream.tell()))
    with pytest.raises(OSError, match="sent 40 bytes for a range of 100"):
        storage.at(hdfs).open(f"{hdfs}/file").read(100)
