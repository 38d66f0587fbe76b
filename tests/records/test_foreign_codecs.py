import itertools
import random
import struct
import tracemalloc

import pytest

from shardwise import find_shards
from shardwise.config import Limits
from shardwise.records.faults import Fault
from shardwise.records.source import read_chunks
from tests.support import rewrites
from tests.support.containers import CODECS, encoded, hadoop_block
from tests.support.fixes import run_fix, write_fix
from tests.support.reading import flipped, places, read_bytes
from tests.support.records import example, framed, write_shard
from tests.support.running import findings, names, shardwise
from tests.support.specs import run_module

RANDOM = random.Random(0)
RECORDS = [example(id=i, text=b"word " * (i % 40) + RANDOM.randbytes(30).hex().encode()) for i in range(900)]
PLAIN = framed(RECORDS)
every_codec = pytest.mark.parametrize("codec", CODECS)


@every_codec
@pytest.mark.parametrize("part_size", [13, 5000, 1 << 20])
def test_every_record_is_read_whatever_the_blocks(tmp_path, codec, part_size):
    records = RECORDS[:20] if part_size < 100 else RECORDS
    read = read_bytes(tmp_path, encoded(framed(records), codec, part_size), chunk_size=30_000)
    assert (read.payloads, read.faults, read.compression) == (records, {}, codec)


@pytest.mark.parametrize("codec", ["snappy", "lz4"])
def test_a_block_of_several_chunks_and_one_chunk_of_megabytes(tmp_path, codec):
    records = [RANDOM.randbytes(1 << 21), bytes(3 << 20), *RECORDS]
    data = framed(records)
    for content in (hadoop_block(data, codec, 218_422) + bytes(4), hadoop_block(data, codec)):
        read = read_bytes(tmp_path, content)
        assert (read.payloads == records, read.faults, read.compression) == (True, {}, codec)


@every_codec
def test_an_empty_partition_is_an_empty_shard(tmp_path, codec):
    (tmp_path / "part-0").write_bytes(encoded(b"", codec))
    assert {found.code for found in findings(tmp_path)} == {"foreign-compression", "empty-shard"}


def test_one_finding_names_every_codec_and_its_fix_converts_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_shard(tmp_path / "data/plain", RECORDS)
    for codec in CODECS:
        (tmp_path / "data" / codec).write_bytes(encoded(PLAIN, codec))
    [found] = findings("data", "foreign-compression")
    assert (found.code, found.severity, found.count) == ("foreign-compression", "error", 0)
    assert f"{4 * len(RECORDS):,} sound records" in found.message
    assert names(found.shards) == sorted(CODECS)
    no_repeats = {"duplicate-records": {"severity": "off"}}
    assert rewrites.payloads(run_fix("data", tmp_path, checks=no_repeats)) == RECORDS * 5
    assert "skip_damaged" not in (tmp_path / "fix.yaml").read_text()


@pytest.mark.parametrize("command", ["reshard", "normalize"])
def test_a_rewrite_gives_gzip_by_default(tmp_path, command):
    (tmp_path / "part.snappy").write_bytes(encoded(PLAIN, "snappy"))
    assert shardwise(command, tmp_path / "part.snappy", "--out", tmp_path / "out").status == 0
    [written] = (tmp_path / "out").glob("Split-all/*")
    assert rewrites.read_file(written, "gzip") == RECORDS


@every_codec
def test_a_cut_is_located_after_the_last_whole_record(tmp_path, codec):
    content = encoded(PLAIN, codec, 20_000)
    read = read_bytes(tmp_path, content[: len(content) * 2 // 3 + 1])
    kept = len(read.payloads)
    assert kept > len(RECORDS) // 2
    assert read.payloads == RECORDS[:kept]
    by_code = {found.code: found for found in findings(tmp_path)}
    assert by_code.keys() == {"truncated-shard", "foreign-compression"}
    assert places(by_code["truncated-shard"]) == [(kept, len(framed(RECORDS[:kept])))]
    assert "skip_damaged: true" in write_fix(tmp_path, tmp_path)[0].read_text()


@every_codec
def test_reading_goes_on_at_the_block_after_a_hole(tmp_path, codec):
    content = encoded(PLAIN, codec, 20_000)
    middle = len(content) // 2
    read = read_bytes(tmp_path, content[:middle] + b"\xff" * 300 + content[middle + 300 :])
    assert read.payloads[:300] == RECORDS[:300]
    assert read.payloads[-200:] == RECORDS[-200:]
    [found] = findings(tmp_path, "corrupt-record")
    assert 300 <= places(found)[0][0] < 700
    assert "Every sound record" not in found.message


@every_codec
def test_a_flipped_bit_never_loses_or_changes_a_record_unreported(tmp_path, codec):
    content = encoded(framed(RECORDS[:40]), codec, 2000)
    for at in range(0, len(content), 23):
        read = read_bytes(tmp_path, flipped(content, at, 1 << at % 8))
        assert set(read.payloads) <= set(RECORDS[:40])
        assert read.faults or read.payloads == RECORDS[:40]


@every_codec
def test_a_small_file_that_inflates_hugely_streams(tmp_path, codec):
    (tmp_path / "shard").write_bytes(encoded(framed([bytes(1 << 16)]) * 1500, codec, 1 << 30))
    [shard] = find_shards(tmp_path).shards
    tracemalloc.start()
    try:
        records = sum(len(chunk.frames) for chunk in read_chunks(shard, Limits(), 1 << 20))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert (records, peak < 45 << 20) == (1500, True)


def test_bzip2_damage_that_shows_only_after_much_output_is_read_once(tmp_path):
    content = flipped(encoded(PLAIN, "bzip2"), 11)  # In the block's checksum.
    (tmp_path / "shard").write_bytes(content + encoded(framed([b"next"]), "bzip2"))
    chunks = list(itertools.islice(read_chunks(find_shards(tmp_path).shards[0], Limits(), 1 << 20), 3))
    payloads = [bytes(payload) for chunk in chunks for payload in chunk.records.payloads()]
    assert payloads == [*RECORDS[: len(payloads) - 1], b"next"]
    assert Fault.STREAM_BROKEN in chunks[-1].faults


def test_recovery_that_skips_much_of_a_file_does_not_claim_every_record(tmp_path):
    # A codec that Shardwise does not know, whose literals hold some whole records.
    parts = (PLAIN[at : at + 300] for at in range(0, len(PLAIN), 300))
    read = read_bytes(tmp_path, b"".join(struct.pack(">I", len(part)) + part for part in parts))
    assert Fault.BAD_PAYLOAD in read.faults
    [found] = findings(tmp_path, "corrupt-record")
    assert "Every sound record" not in found.message
    assert "a large part of a file" in found.message


def test_a_spec_does_not_give_tensorflow_what_it_cannot_read(tmp_path):
    (tmp_path / "a.snappy").write_bytes(encoded(PLAIN, "snappy"))
    ran = shardwise("spec", tmp_path)
    assert (ran.status, "TensorFlow cannot read a.snappy" in ran.err) == (0, True)
    with pytest.raises(ValueError, match="shardwise reshard"):
        run_module(ran.out)["dataset"]()
    (tmp_path / "b.snappy").write_bytes(encoded(PLAIN, "snappy"))
    write_shard(tmp_path / "c", RECORDS[:5], "gzip")
    [batch] = run_module(shardwise("spec", tmp_path).out)["dataset"]()
    assert batch["id"].numpy().tolist() == [0, 1, 2, 3, 4]
