"""The stated limits, and hostile names. benchmarks/hostile.py measures the same inputs at full size."""

import gzip
import os
import tracemalloc

import pytest

from shardwise import find_shards
from shardwise.config import Limits
from shardwise.records.batch import read_batches
from shardwise.records.faults import Fault
from tests.support.reading import places, read_bytes
from tests.support.records import delimited, entry, example, feature, framed, header, write_shard, write_shards
from tests.support.running import findings, profiles, read_report, read_shard_lines, shardwise
from tests.support.statistics import described

SMALL = example(x="a")
SIZE = len(framed([SMALL]))


def with_peak(work):
    """The result, and the most that Python and NumPy had allocated at once."""
    tracemalloc.start()
    try:
        return work(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_defaults_are_above_real_use():
    assert Limits().record_size >= 2**30
    assert Limits().feature_names >= 100_000


def test_a_record_above_the_size_limit_is_skipped(tmp_path):
    large = example(x="a" * 1000)
    write_shard(tmp_path / "a", [SMALL, large, SMALL])
    assert findings(tmp_path, limits={"record_size": len(large)}) == []
    [found] = findings(tmp_path, limits={"record_size": len(large) - 1})
    assert (found.code, places(found)) == ("limit-exceeded", [(1, SIZE)])
    assert f"limits.record_size ({len(large) - 1:,}) in a, and skipped {len(large) + 16:,} bytes" in found.message


@pytest.mark.parametrize(("depth", "limit"), [(100, 100), (101, 100), (10**6, 100), (10**6, 10**6)])
def test_nesting_of_unknown_fields(tmp_path, depth, limit):
    write_shard(tmp_path / "a", [SMALL, SMALL + b"\x4b" * depth + b"\x4c" * depth])
    found = findings(tmp_path, "limit-exceeded", limits={"nesting": limit})
    assert [places(finding) for finding in found] == ([[(1, SIZE)]] if depth > limit else [])


def write_names(folder, shards):
    """60 distinct names, dealt out over the shards."""
    records = [example({f"id_{number}": 1}) for number in range(60)]
    return write_shards(folder, *[records[shard::shards] for shard in range(shards)])


@pytest.mark.parametrize("shards", [1, 6])
def test_too_many_names_in_one_shard_or_over_several(tmp_path, shards):
    data = write_names(tmp_path / "data", shards)
    assert findings(data, "limit-exceeded", limits={"feature_names": 60}) == []
    (tmp_path / "config.yaml").write_text("limits: {feature_names: 25}")
    assert shardwise("audit", data, "--out", tmp_path / "out", "--config", tmp_path / "config.yaml").status == 1
    report = read_report(tmp_path / "out")
    [found] = [finding for finding in report["findings"] if finding["code"] == "limit-exceeded"]
    assert "limits.feature_names (25)" in found["message"]
    assert (report["records"], len(report["features"])) == (60, 25)


def test_garbage_names_from_other_messages_do_not_stop_statistics(tmp_path):
    others = [delimited(1, delimited(1, delimited(1, b"%d" % number))) for number in range(40)]
    assert list(described(tmp_path, others, others[:8], others[8:16], [SMALL], max_features=1)) == ["x"]


@pytest.mark.parametrize("length", [2**30, 2**60])
def test_a_forged_length_allocates_nothing(tmp_path, length):
    read, peak = with_peak(lambda: read_bytes(tmp_path, header(length) + framed([SMALL])))
    assert read.payloads == [SMALL]
    assert peak < 10**6


def test_a_small_file_that_inflates_hugely_streams(tmp_path):
    content = gzip.compress(framed([SMALL])) + gzip.compress(bytes(10**7)) * 30 + gzip.compress(framed([SMALL]))
    read, peak = with_peak(lambda: read_bytes(tmp_path, content))
    assert (read.payloads, read.faults[Fault.BAD_HEADER].skipped) == ([SMALL, SMALL], 3 * 10**8)
    assert peak < 5 * 10**7


def test_overlapping_forged_lengths_share_one_window(tmp_path):
    content = gzip.compress(header(4 * 10**7) + bytes(2 * 10**7)) * 8
    read, peak = with_peak(lambda: read_bytes(tmp_path, content))
    assert Fault.BAD_PAYLOAD in read.faults
    assert peak < 7 * 10**7


def test_strings_of_several_megabytes(tmp_path):
    data = write_shards(tmp_path / "data", [example(text=f"{number} " + "word " * 600_000) for number in range(8)])
    assert shardwise("audit", data, "--out", tmp_path / "out").status == 0
    assert read_report(tmp_path / "out")["splits"]["all"]["features"]["text"]["statistics"]["records"] == 8
    assert sum(path.stat().st_size for path in (tmp_path / "out").rglob("*")) < 10**6, "a string reached the output"


@pytest.mark.slow
def test_five_thousand_features_of_unique_strings(tmp_path):
    records = [example({f"f{column}": f"{row}-{column}" for column in range(5000)}) for row in range(4)]
    (tmp_path / "config.yaml").write_text("statistics: {max_features: 50}")
    data = write_shards(tmp_path / "data", records)
    assert shardwise("audit", data, "--out", tmp_path / "out", "--config", tmp_path / "config.yaml").status == 0
    features = read_report(tmp_path / "out")["splits"]["all"]["features"]
    assert (len(features), sum(bool(summary["statistics"]) for summary in features.values())) == (5000, 50)


def test_batches_stay_small_however_large_the_shard(tmp_path):
    write_shard(tmp_path / "a", [example(text="a" * 3_000_000)] * 12)
    sizes = [len(batch.chunk.window) for batch in read_batches(find_shards(tmp_path).shards[0], Limits())]
    assert max(sizes) < 10**7
    assert profiles(tmp_path)[0].records == 12


def is_safe(text):
    return text.replace("\n", "").isprintable()


def test_hostile_feature_names_through_a_whole_audit(tmp_path):
    hostile = [b"\x1b[2Jclear", b"new\nline", b"nul\0", b"\xff\xfe", "\u202eflip".encode(), b"[bold]", b""]
    shards = [
        [delimited(1, b"".join(entry(name, feature(value).SerializeToString()) for name in [*hostile, b"ok\x07"]))]
        for value in (1, "text")
    ]
    ran = shardwise("audit", write_shards(tmp_path / "data", *shards), "--out", tmp_path / "out")
    assert (ran.status, ran.err) == (1, "")
    assert is_safe(ran.out)
    assert all(shown in ran.out for shown in ("\\x1b[2Jclear", "new\\nline", "\\xff\\xfe", "[bold]"))
    report = read_report(tmp_path / "out")
    assert {"\\xff\\xfe", "nul\0", ""} < set(report["features"])
    assert "invalid-name" in {finding["code"] for finding in report["findings"]}


@pytest.mark.parametrize(("data", "out"), [(b"d\xe9\x1b", b"out"), (b"data", b"o\xe9\x1b")])
def test_hostile_file_names_through_a_whole_audit(tmp_path, data, out):
    data, out = tmp_path / os.fsdecode(data), tmp_path / os.fsdecode(out)
    write_shard(data / os.fsdecode(b"caf\xe9-00000-of-00002"), [SMALL])
    (data / "\x1b[2J\n").write_bytes(framed([SMALL] * 2)[:-1])
    (data / os.fsdecode(b"\xff.json")).write_text("{}")
    ran = shardwise("audit", data, "--out", out)
    assert (ran.status, ran.err) == (1, "")
    assert is_safe(ran.out)
    assert all(shown in ran.out for shown in ("\\x1b[2J\\n", "caf\\xe9-00001-of-00002", "\\xff.json"))
    assert [line["records"] for line in read_shard_lines(out)] == [1, 1]
