"""The array-record library writes every file here."""

import io
import json
import random
import subprocess
import sys
import tracemalloc

import pytest

from shardwise import find_shards
from shardwise.config import Limits
from shardwise.records.faults import Fault
from shardwise.records.source import read_chunks
from shardwise.storage.local import LocalFiles
from tests.support import rewrites
from tests.support.containers import write_array_record
from tests.support.reading import flipped, places, read_bytes, read_shard
from tests.support.records import example, write_shard
from tests.support.running import findings, read_report, shardwise
from tests.support.specs import spec_module

RANDOM = random.Random(0)
RECORDS = [example(id=i, text=RANDOM.randbytes(300 + i % 50).hex().encode()) for i in range(700)]


@pytest.fixture(scope="module")
def content(tmp_path_factory):
    return write_array_record(tmp_path_factory.mktemp("sound") / "file", RECORDS).read_bytes()


@pytest.mark.parametrize(
    "layout", ["group_size:1", "group_size:64", "group_size:65536", "group_size:9,pad_to_block_boundary"]
)
@pytest.mark.parametrize("codec", ["uncompressed", "zstd", "brotli:1", "snappy", "zstd,transpose"])
def test_every_way_of_writing_is_read(tmp_path, layout, codec):
    records = [b"", *RECORDS[:120], RANDOM.randbytes(1_200_000), b""]
    write_array_record(tmp_path / "file", records, f"{layout},{codec}")
    read = read_shard(find_shards(tmp_path).shards[0], chunk_size=20_000)
    assert (read.payloads == records, read.faults, read.compression) == (True, {}, "array-record")


@pytest.mark.parametrize("count", [0, 65_470, 65_480, 200_000])
def test_groups_with_more_records_than_bytes(tmp_path, count):
    write_array_record(tmp_path / "file", [b""] * count, "group_size:1000000")
    read = read_shard(find_shards(tmp_path).shards[0])
    assert (len(read.payloads), read.faults) == (count, {})


def test_groups_that_end_anywhere_near_a_block_header(tmp_path):
    for size in range(65_380, 65_470):
        records = [bytes(size), b"next"]
        content = write_array_record(tmp_path / "file", records, "group_size:1,uncompressed").read_bytes()
        read = read_bytes(tmp_path, content)
        assert (read.payloads == records, read.faults) == (True, {})


def test_every_command_takes_it(tmp_path):
    data = write_array_record(tmp_path / "data/train.array_record-00000-of-00001", RECORDS).parent
    assert shardwise("audit", data, "--out", tmp_path / "audit", "--no-statistics").status == 0
    report = read_report(tmp_path / "audit")
    assert (report["records"], report["findings"], report["compressions"]) == (700, [], {"array-record": 1})
    assert '"id": [321]' in json.dumps(json.loads(shardwise("head", data, "--record", 321).out))
    ids = [batch["id"].numpy().tolist() for batch in spec_module(data)["dataset"](batch_size=1000)]
    assert ids == [list(range(700))]
    for command, flags in [("reshard", ["--shards", 2, "--shuffle"]), ("normalize", [])]:
        assert shardwise(command, data, "--out", tmp_path / command, *flags).status == 0
        assert sorted(rewrites.payloads(tmp_path / command)) == sorted(RECORDS)


def test_mixed_with_tfrecords_it_is_named_and_left_out_of_the_spec(tmp_path):
    write_array_record(tmp_path / "a", RECORDS[:10])
    for name in "bc":
        write_shard(tmp_path / name, RECORDS[:10])
    [found] = findings(tmp_path, "mixed-compression")
    assert "array-record in" in found.message
    assert spec_module(tmp_path)["FILES"] == {"all": [str(tmp_path / name) for name in "bc"]}


@pytest.mark.parametrize("size", [30, 64, 65_536, 100_000, -65_536, -65_500, -1])
def test_a_cut_file_gives_its_whole_groups(tmp_path, content, size):
    read = read_bytes(tmp_path, content[:size])
    kept = len(read.payloads)
    assert read.payloads == RECORDS[:kept]
    assert kept == 700 if size < 0 else kept >= size // 500
    [found] = findings(tmp_path)
    [(record, offset)] = places(found)
    assert (found.code, record) == ("truncated-shard", kept)
    assert len(content[:size]) - 65_536 <= offset <= len(content[:size])


def test_damage_costs_one_group_and_later_records_keep_their_indexes(tmp_path, content):
    read = read_bytes(tmp_path, flipped(content, 100_000))
    [found] = findings(tmp_path)
    [(record, offset)] = places(found)
    assert (found.code, "Every sound record" in found.message) == ("corrupt-record", False)
    assert 95_000 < offset <= 100_000
    assert read.payloads == RECORDS[:record] + RECORDS[record + 10 :]
    assert '"id": [699]' in json.dumps(json.loads(shardwise("head", tmp_path, "--record", 699).out))


def test_a_flipped_bit_anywhere_is_reported_and_adds_no_record(tmp_path, content):
    blocks = range(0, len(content), 65_536)
    for at in [
        *range(8, 130, 7),
        *range(200, len(content), 7919),
        *(at + 9 for at in blocks),
        *(at + 70 for at in blocks),
    ]:
        read = read_bytes(tmp_path, flipped(content, at))
        assert read.faults, at
        assert read.faults.keys() <= {Fault.BAD_GROUP, Fault.BAD_INDEX}, at
        assert set(read.payloads) <= set(RECORDS), at
        assert len(read.payloads) > 450, at


def test_files_that_were_joined_are_reported_and_read_whole(tmp_path, content):
    read = read_bytes(tmp_path, content * 2)
    assert (read.payloads == RECORDS * 2, list(read.faults)) == (True, [Fault.BAD_INDEX])


def test_one_bad_read_is_not_damage(tmp_path, content, monkeypatch):
    reads = iter([flipped(content, 100_000)])
    monkeypatch.setattr(LocalFiles, "open", lambda self, path: io.BytesIO(next(reads, content)))
    read = read_bytes(tmp_path, content, name="shard.array_record")
    assert (read.payloads == RECORDS, list(read.faults)) == (True, [Fault.BAD_READ])


def test_a_group_that_inflates_hugely_streams_within_the_limits(tmp_path):
    write_array_record(tmp_path / "file", [bytes(1 << 16)] * 1000 + [bytes(30 << 20), b"last"], "group_size:65536")
    [shard] = find_shards(tmp_path).shards
    tracemalloc.start()
    try:
        seen = [(len(chunk.frames), chunk.faults) for chunk in read_chunks(shard, Limits(record_size=1 << 20), 1 << 20)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (sum(count for count, _ in seen), peak < 10 << 20) == (1001, True)
    assert seen[-1][1][Fault.TOO_LONG].tally.first[0].record == 1000


def test_a_default_audit_loads_no_other_source_codec_or_file_system(tmp_path):
    write_shard(tmp_path / "data/a", RECORDS[:5])
    write_shard(tmp_path / "data/b", RECORDS[5:9], "gzip")
    code = (
        "import sys; from shardwise.pipelines import cli; assert cli.run(['audit', 'data', '--out', 'out']) == 0;"
        "print([name for name in sys.modules if any(word in name for word in sys.argv[1:])])"
    )
    words = ["array_record", "fsspec", "foreign_codecs", "scanner.unpacking", "duckdb", "records.parquet"]
    ran = subprocess.run([sys.executable, "-c", code, *words], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ran.stdout.splitlines()[-1] == "[]"


def test_without_the_library_files_are_read_and_what_needs_it_says_so(tmp_path, content, monkeypatch):
    transposed = write_array_record(tmp_path / "transposed/file", RECORDS[:5], "transpose")
    for name in ["array_record", *(name for name in sys.modules if name.startswith("array_record."))]:
        monkeypatch.setitem(sys.modules, name, None)
    assert read_bytes(tmp_path, content).payloads == RECORDS
    [found] = findings(transposed)
    assert (found.code, "pip install array-record" in found.message) == ("unreadable-shard", True)
    ran = shardwise("convert", transposed, "--to", "array-record", "--out", tmp_path / "out")
    assert (ran.status, "pip install array-record" in ran.err, (tmp_path / "out").exists()) == (2, True, False)
