"""A read that gives wrong bytes once is told from a damaged file, and costs no record."""

import io
import random

import pytest

from shardwise import find_shards
from shardwise.config import Limits
from shardwise.records.faults import Fault, merge_faults
from shardwise.records.source import read_chunks
from shardwise.records.spans import guess_walk, join_walks
from shardwise.state import sampling
from shardwise.storage.local import LocalFiles
from tests.support.reading import flipped, places, read_bytes, read_shard
from tests.support.records import example, framed, write_shard
from tests.support.running import findings, shardwise

RECORDS = [example(blob=b"\xff" + random.Random(number).randbytes(500)) for number in range(100)]
SIZE = len(framed(RECORDS[:1]))
COMPRESSIONS = ["none", "gzip", "zlib"]


@pytest.fixture
def misread(monkeypatch):
    """Takes offsets in shards. Each is spoilt by `spoil` in one read, and is then taken off the returned list."""

    monkeypatch.setattr(sampling, "_start_of", lambda *_: None)  # The sample is read first, and would meet it instead.

    def arrange(*offsets, spoil=flipped):
        pending = list(offsets)

        class Misreading(io.FileIO):
            def read(self, size=None):
                if size is None:  # Manifests, locks and the like are read whole, and shards never are.
                    return super().read()
                start, data = self.tell(), super().read(size)
                for at in {at for at in pending if start <= at < start + len(data)}:
                    pending.remove(at)
                    data = spoil(data, at - start)
                return data

        monkeypatch.setattr(LocalFiles, "open", lambda self, path: Misreading(path))
        return pending

    return arrange


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_bad_reads_anywhere_lose_no_record(tmp_path, misread, compression):
    [shard] = find_shards(write_shard(tmp_path / "part", RECORDS, compression)).shards
    for seed in range(200):
        rng = random.Random(seed)
        pending = misread(rng.choice([0, 1, shard.size - 1, rng.randrange(shard.size)]), rng.randrange(20, shard.size))
        if len(set(pending)) == 2:
            read = read_shard(shard, rng.choice([100, 3000, 1 << 20]))
            assert (read.payloads, list(read.faults), pending) == (RECORDS, [Fault.BAD_READ], []), seed
            assert (read.offsets, read.compression) == (list(range(0, 100 * SIZE, SIZE)), compression), seed


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_a_read_that_ends_too_soon_is_a_bad_read(tmp_path, misread, compression):
    [shard] = find_shards(write_shard(tmp_path / "part", RECORDS, compression)).shards
    misread(50 * SIZE, spoil=lambda data, at: b"")
    read = read_shard(shard, 10 * SIZE)
    assert (read.payloads, list(read.faults)) == (RECORDS, [Fault.BAD_READ])


def test_the_report_says_which_it_was(tmp_path, misread):
    path = write_shard(tmp_path / "part", RECORDS)
    misread(7 * SIZE + 30)
    [found] = findings(tmp_path)
    assert (found.code, found.severity, places(found)) == ("unreadable-shard", "info", [(7, 7 * SIZE)])

    path.write_bytes(flipped(path.read_bytes(), 9 * SIZE + 30))
    misread(7 * SIZE + 30)
    found = {each.code: each for each in findings(tmp_path)}
    assert found.keys() == {"corrupt-record", "unreadable-shard"}
    assert places(found["corrupt-record"]) == [(9, 9 * SIZE)]
    assert "A second read gave the same bytes" in found["corrupt-record"].message


@pytest.mark.parametrize("compression", COMPRESSIONS)
def test_a_rewrite_loses_nothing_and_its_manifest_holds_through_a_bad_read(tmp_path, misread, compression):
    path = write_shard(tmp_path / "part", RECORDS, compression)
    pending = misread(30_000)
    assert (shardwise("reshard", path, "--out", tmp_path / "out").status, pending) == (0, [])
    [shard] = find_shards(tmp_path / "out").shards
    assert shard.manifest_entry
    for at in (5, 30_000):  # The first is in gzip's timestamp, which only the manifest's checksum covers.
        misread(at)
        read = read_shard(shard, 3000)
        assert (read.payloads, list(read.faults)) == (RECORDS, [Fault.BAD_READ])


def test_wrong_records_that_were_already_passed_on_are_an_error(tmp_path, misread):
    assert shardwise("reshard", write_shard(tmp_path / "part", RECORDS), "--out", tmp_path / "out").status == 0
    misread(40 * SIZE, spoil=lambda data, at: data[:at] + framed(RECORDS[:1]) + data[at + SIZE :])
    assert list(read_shard(find_shards(tmp_path / "out").shards[0], 30 * SIZE).faults) == [Fault.UNREADABLE]


@pytest.mark.parametrize("is_while_cutting", [True, False])
def test_spans_lose_nothing(tmp_path, misread, is_while_cutting):
    [shard] = find_shards(write_shard(tmp_path / "part", RECORDS)).shards
    walks = [] if is_while_cutting else [guess_walk(shard, at, 9000, Limits()) for at in range(0, shard.size, 9000)]
    misread(70 * SIZE + 30)
    spans = list(join_walks(shard, walks, 9000, Limits()))
    chunks = [chunk for span in spans for chunk in read_chunks(shard, Limits(), 2000, span)]
    assert [bytes(payload) for chunk in chunks for payload in chunk.records.payloads()] == RECORDS
    [(fault, found)] = merge_faults(chunk.faults for chunk in chunks).items()
    assert (fault, [at.record for at in found.tally.first]) == (Fault.BAD_READ, [70])


def test_cutting_a_sound_shard_that_has_a_manifest_finds_no_bad_read(tmp_path):
    assert shardwise("reshard", write_shard(tmp_path / "part", RECORDS), "--out", tmp_path / "out").status == 0
    [shard] = find_shards(tmp_path / "out").shards
    walks = [guess_walk(shard, at, 9000, Limits()) for at in range(0, shard.size, 9000)]
    spans = list(join_walks(shard, walks, 9000, Limits()))
    assert not any(chunk.faults for span in spans for chunk in read_chunks(shard, Limits(), 2000, span))


def test_a_long_gap_in_a_shard_that_is_cut_into_spans_is_blamed_on_the_file(tmp_path):
    source = write_shard(tmp_path / "part", RECORDS * 80)
    assert shardwise("reshard", source, "--out", tmp_path / "out").status == 0
    with open(find_shards(tmp_path / "out").shards[0].path, "r+b") as file:
        file.write(bytes(3 << 20))
    [shard] = find_shards(tmp_path / "out").shards
    spans = list(join_walks(shard, [], 1 << 19, Limits()))
    faults = merge_faults(chunk.faults for span in spans for chunk in read_chunks(shard, Limits(), 1 << 16, span))
    assert (len(spans) > 1, faults.keys()) == (True, {Fault.BAD_HEADER, Fault.UNLIKE_MANIFEST})


def test_a_bad_read_does_not_hide_an_empty_shard(tmp_path, misread):
    misread(write_shard(tmp_path / "part", [], "gzip").stat().st_size - 5)
    codes = {found.code for found in findings(tmp_path)}
    assert codes >= {"empty-shard", "unreadable-shard"}


def test_reads_that_never_agree_are_not_blamed_on_the_file(tmp_path, misread):
    [shard] = find_shards(write_shard(tmp_path / "part", RECORDS)).shards
    bits = iter(range(1, 99))
    misread(*[30_000] * 50, spoil=lambda data, at: flipped(data, at, next(bits)))
    assert list(read_shard(shard).faults) == [Fault.UNREADABLE]


def test_many_bad_checksums_cost_few_reads(tmp_path, misread):
    pending = misread(*[100_000] * 50, spoil=lambda data, at: data)
    read = read_bytes(tmp_path, flipped(framed([b"x"]), 12) * 50_000, 1 << 16)
    assert read.faults[Fault.BAD_PAYLOAD].tally.total == 50_000
    assert 50 - len(pending) == 2
