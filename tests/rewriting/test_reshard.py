import os
import random
import signal
import subprocess
import sys
from collections import Counter

import google_crc32c
import pytest
import tensorflow_datasets as tfds
from hypothesis import given, settings
from hypothesis import strategies as st

from shardwise import Config
from shardwise.outputs.specs.tfds import file_obstacles
from shardwise.pipelines import reshard
from shardwise.records import shard_file
from shardwise.rewriting import layouts, shuffling, staging
from shardwise.rewriting.folder import RewriteFolder
from shardwise.state.inventory import ShardEntry
from shardwise.storage import exchange, spill
from shardwise.transforms import write_shards as write_shards_step
from tests.support.records import delimited, entry, example, feature, framed, write_shard, write_shards
from tests.support.rewrites import decoded, files, manifest, payloads, rejects, shards
from tests.support.running import findings, names, shardwise

RECORDS = [example(id=row, group=f"g{row % 37}", pad="p" * (row % 50 + 1)) for row in range(2000)]


@pytest.fixture
def data(tmp_path):
    return write_shards(tmp_path / "data", RECORDS[:1700], RECORDS[1700:])


@pytest.mark.slow
@settings(max_examples=16)
@given(
    inputs=st.lists(st.lists(st.binary(max_size=40), max_size=12), min_size=1, max_size=4).filter(any),
    compression=st.sampled_from(["none", "gzip", "zlib"]),
    size=st.fixed_dictionaries({"shards": st.integers(1, 9)})
    | st.fixed_dictionaries({"shard_size": st.integers(1, 200)}),
    shuffle=st.booleans(),
)
def test_any_payloads_are_kept_exactly(tmp_path_factory, monkeypatch, inputs, compression, size, shuffle):
    monkeypatch.setattr(staging, "STAGED_SIZE", 50)
    folder = tmp_path_factory.mktemp("case")
    config = Config(workers=2, rewrite={"compression": compression, "shuffle": shuffle, **size})
    reshard(write_shards(folder / "data", *inputs), folder / "out", config)
    written, given_records = shards(folder / "out"), [payload for shard in inputs for payload in shard]
    order = sorted if shuffle else list
    assert order(payload for shard in written for payload in shard) == order(given_records)
    counts = list(map(len, written))
    assert (
        (len(counts), max(counts) - min(counts) <= 1) == (size["shards"], True) if "shards" in size else min(counts) > 0
    )


def test_the_manifest_describes_the_files_and_splits_and_compression_are_kept(tmp_path):
    write_shards(tmp_path / "data/Split-train", RECORDS[:10], RECORDS[10:90], compression="gzip")
    write_shards(tmp_path / "data/Split-eval", RECORDS[90:100])
    assert shardwise("reshard", tmp_path / "data", "--out", tmp_path / "out").status == 0
    written, listed = files(tmp_path / "out"), manifest(tmp_path / "out")
    assert [(shard["path"], shard["records"]) for shard in listed["shards"]] == [
        ("Split-eval/part-00000-of-00001.tfrecord.gz", 10),
        ("Split-train/part-00000-of-00002.tfrecord.gz", 45),
        ("Split-train/part-00001-of-00002.tfrecord.gz", 45),
    ]
    assert (len(written), listed["records_read"], listed["records_written"]) == (4, 100, 100)
    for shard in listed["shards"]:
        assert (shard["bytes"], shard["crc32c"]) == (
            len(written[shard["path"]]),
            google_crc32c.value(written[shard["path"]]),
        )
    assert findings(tmp_path / "out") == []


@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_shard_size_is_on_disk_and_even_when_record_sizes_are_not(tmp_path, compression):
    rng = random.Random(0)
    data = write_shards(tmp_path / "data", [rng.randbytes(size).hex().encode() for size in [200] * 900 + [2000] * 100])
    shardwise("reshard", data, "--out", tmp_path / "out", "--shard-size", "100kB", "--compression", compression)
    assert all(70_000 < shard["bytes"] < 110_000 for shard in manifest(tmp_path / "out")["shards"])


@pytest.mark.slow
def test_a_shuffle_through_small_buffers_is_balanced_global_and_repeatable(tmp_path, monkeypatch, data):
    def run(name, *flags):
        assert shardwise("reshard", data, "--out", tmp_path / name, "--shards", 8, "--shuffle", *flags).status == 0
        return shards(tmp_path / name)

    in_memory = run("a", "--seed", 1, "--workers", 1)
    assert list(map(len, in_memory)) == [250] * 8
    assert sorted(payload for shard in in_memory for payload in shard) == sorted(RECORDS)
    assert all(800 < sum(decoded(payload)["id"][0] for payload in shard) / 250 < 1200 for shard in in_memory)

    held = []

    def read_bucket(extents):
        held.append(list(spill.read_extents(extents)))
        return held[-1]

    monkeypatch.setattr(shuffling, "BUCKET_SIZE", 10_000)
    monkeypatch.setattr(exchange, "BUFFER_SIZE", 20_000)
    monkeypatch.setattr(exchange, "read_extents", read_bucket)
    assert run("b", "--seed", 1, "--workers", 3) == in_memory
    assert 0 < max(sum(map(len, bucket)) for bucket in held) < 20_000
    unseeded = run("c")
    assert in_memory != unseeded == run("d", "--seed", manifest(tmp_path / "c")["seed"])


def test_new_splits_are_stable_and_ignore_the_order_of_keys(tmp_path, data):
    def key(name, value):
        return entry(name, feature(value).SerializeToString())

    reordered = [
        delimited(1, key(b"pad", "p" * (row % 50 + 1)) + key(b"id", row) + key(b"group", f"g{row % 37}"))
        for row in range(500)
    ]
    ids = []
    for name, given_data in [("a", data), ("b", write_shard(tmp_path / "some", reordered))]:
        shardwise("reshard", given_data, "--out", tmp_path / name, "--split", "train=0.9, eval=0.1")
        ids.append([decoded(payload)["id"][0] for payload in payloads(tmp_path / name, "eval")])
    assert 150 < len(ids[0]) < 250
    assert ids[1] == [row for row in ids[0] if row < 500]
    assert ids[0][:4] == [29, 42, 49, 51], "users' splits must not move between releases"


def test_a_group_never_straddles_splits(tmp_path, data):
    write_shard(data / "part-2", [example(id=-1)])
    ran = shardwise("reshard", data, "--out", tmp_path / "out", "--split", "a=0.5,b=0.5", "--split-key", "group")
    first, second = ({decoded(payload)["group"][0] for payload in payloads(tmp_path / "out", split)} for split in "ab")
    assert (ran.status, first & second, len(first | second), min(len(first), len(second)) > 8) == (1, set(), 37, True)
    assert [note["reason"] for _, note in rejects(tmp_path / "out")] == ["has no value for the split key group"]


def test_one_gzip_into_100_shards_is_read_once(tmp_path, monkeypatch):
    shard, read = write_shard(tmp_path / "big", RECORDS, "gzip"), Counter()
    fetch = shard_file.ShardFile._fetch
    monkeypatch.setattr(
        shard_file.ShardFile, "_fetch", lambda *given: (got := fetch(*given), read.update(size=len(got)))[0]
    )
    assert len(reshard(shard, tmp_path / "out", Config(rewrite={"shards": 100})).shards) == 100
    assert read["size"] == shard.stat().st_size


def test_tfds_loads_the_tfds_layout(tmp_path, data):
    assert shardwise("reshard", data, "--out", tmp_path / "out", "--layout", "tfds", "--shards", 3).status == 0
    loaded = tfds.builder_from_directory(tmp_path / "out").as_dataset(split="train[:50%]")
    assert sorted(row["id"] for row in tfds.as_numpy(loaded)) == list(range(1000))


@pytest.mark.parametrize("command", ["reshard", "normalize"])
def test_damage_stops_the_run_unless_it_is_to_be_skipped(tmp_path, command):
    damaged = bytearray(framed(RECORDS[:10]))
    damaged[len(framed(RECORDS[:3])) + 20] ^= 1
    (tmp_path / "shard").write_bytes(damaged)
    ran = shardwise(command, tmp_path / "shard", "--out", tmp_path / "out")
    assert (ran.status, "record 3" in ran.err, "--skip-damaged" in ran.err) == (2, True, True)
    assert not (tmp_path / "out").exists()

    assert shardwise(command, tmp_path / "shard", "--out", tmp_path / "out", "--skip-damaged").status == 1
    assert payloads(tmp_path / "out") == RECORDS[:3] + RECORDS[4:10]
    assert manifest(tmp_path / "out")["damage"][0]["skipped_bytes"] == len(RECORDS[3]) + 16


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--shards", 2, "--shard-size", "1MB"], "not both"),
        (["--shard-size", "big"], "shard_size"),
        (["--layout", "tfx", "--compression", "none"], "is gzip"),
        (["--split", "a=0.5,b=0.6"], "add up to 1.1"),
        (["--split", "a/b=1"], "cannot name a split"),
        (["--split", "a=0.5,b=0.5", "--split-key", "typo"], "2,000: has no value for the split key typo"),
    ],
)
def test_bad_usage(tmp_path, data, flags, message):
    ran = shardwise("reshard", data, "--out", tmp_path / "out", *flags)
    assert (ran.status, message in ran.err, (tmp_path / "out").exists()) == (2, True, False), ran.err


def test_overwrite_replaces_only_an_earlier_rewrite_and_never_an_input(tmp_path, data):
    out = tmp_path / "out"
    shardwise("reshard", data, "--out", out, "--split", "a=0.5,b=0.5")
    (out / "Split-a/notes.txt").write_text("mine")
    (tmp_path / "link").symlink_to(out)
    before = files(out)
    assert "--overwrite" in shardwise("reshard", data, "--out", out).err
    assert (
        "never writes over its input"
        in shardwise("reshard", tmp_path / "link/Split-b", "--out", out, "--overwrite").err
    )
    assert shardwise("reshard", write_shard(tmp_path / "none", []), "--out", out, "--overwrite").status == 2
    assert files(out) == before

    assert shardwise("reshard", data, "--out", out, "--overwrite", "--shards", 1).status == 0
    assert sorted(files(out)) == ["Split-a/notes.txt", "Split-all/part-00000-of-00001.tfrecord", "manifest.json"]
    (out / "manifest.json").unlink()
    assert "which no rewrite wrote" in shardwise("reshard", data, "--out", out, "--overwrite").err


@pytest.mark.parametrize("change", ["cut", "replaced", "removed", "added"])
def test_an_audit_verifies_the_manifest(tmp_path, data, change):
    shardwise("reshard", data, "--out", tmp_path / "out", "--shards", 1, "--split", "a=0.5,b=0.5")
    path, records = tmp_path / "out/Split-a/part-00000-of-00001.tfrecord", payloads(tmp_path / "out", "a")
    if change == "removed":
        path.unlink()
    else:
        path = write_shard(
            path.with_name("extra") if change == "added" else path, records[:-1] if change == "cut" else records[::-1]
        )
    (found,) = findings(tmp_path / "out", "manifest-mismatch")
    assert names(found.shards) == [path.name]


KILLED = """
import os, signal, sys
from shardwise.pipelines import cli
calls = []
def replace(source, target, replace=os.replace):
    calls.append(sys.argv[1] in target)
    if sum(calls) == 3:
        os.kill(os.getpid(), signal.SIGKILL)
    replace(source, target)
os.replace = replace
cli.run(sys.argv[2:])
"""


@pytest.mark.slow
@pytest.mark.parametrize("moving_into", ["/.shardwise/", "/Split-all/"], ids=["while writing", "while committing"])
def test_a_killed_run_leaves_nothing_that_looks_complete_and_can_be_run_again(tmp_path, data, moving_into):
    arguments = ["reshard", str(data), "--out", str(tmp_path / "out"), "--shards", "6"]
    assert subprocess.run([sys.executable, "-c", KILLED, moving_into, *arguments]).returncode == -signal.SIGKILL
    assert files(tmp_path / "out")
    assert not (tmp_path / "out/manifest.json").exists()
    assert shardwise(*arguments[:-1], 4).status == 0
    assert payloads(tmp_path / "out") == RECORDS
    assert sorted(os.listdir(tmp_path / "out")) == ["Split-all", "manifest.json"]
    assert len(files(tmp_path / "out")) == 5


def test_a_bundle_that_fails_and_is_retried_duplicates_nothing(tmp_path, monkeypatch, data):
    """The local runner does not retry, so each step with side effects is made to, after doing all or half its work."""
    failures = Counter()
    write_shard_once, read_extents = write_shards_step.write_shard, staging.read_extents

    def failing_reads(extents):
        for data_read in read_extents(extents):
            yield data_read
            failures["write"] += 1
            if failures["write"] == 1:
                raise OSError("the worker was lost")

    def retried(shard, blocks, *rest):
        blocks = list(blocks)
        try:
            write_shard_once(shard, blocks, *rest)  # Its result is lost, as when a worker dies on reporting it.
        except OSError:
            failures["retried"] += 1
        return write_shard_once(shard, blocks, *rest)

    def staged_twice(self, block, add=spill.Spool.add):
        abandoned = spill.Spool(self._folder, self._write)
        add(abandoned, block)
        abandoned.close()
        return add(self, block)

    def committed_twice(self, *arguments, commit=RewriteFolder.commit):
        commit(self, *arguments)
        commit(self, *arguments)

    monkeypatch.setattr(staging, "read_extents", failing_reads)
    monkeypatch.setattr(write_shards_step, "write_shard", retried)
    monkeypatch.setattr(spill.Spool, "add", staged_twice)
    monkeypatch.setattr(RewriteFolder, "commit", committed_twice)
    reshard(data, tmp_path / "out", Config(workers=1, rewrite={"shards": 3}))
    assert (failures["retried"], payloads(tmp_path / "out"), len(files(tmp_path / "out"))) == (1, RECORDS, 4)


def test_requests_that_come_to_nothing_are_noted(data, tmp_path):
    write_shard(data / "part-2", [example(group="g0")])
    (config := tmp_path / "config.yaml").write_text("duplicates: {keys: [id, group]}")
    flags = ["--dedupe", "--config", config, "--split", "train=0.9999999,eval=0.0000001"]
    assert shardwise("reshard", data, "--out", tmp_path / "out", *flags).status == 0
    lacking, keyless = manifest(tmp_path / "out")["notes"]
    assert lacking == "No record went to eval, so the output lacks it."
    assert keyless.startswith("--dedupe could not compare")
    assert keyless.endswith("for lack of id.")


@pytest.mark.parametrize("count", [1, 99_999, 100_000, 1_000_000])
def test_tfds_shards_are_named_as_tfds_names_them(count):
    template = tfds.core.ShardedFileTemplate(
        data_dir="/d", dataset_name="dataset", split="a", filetype_suffix="tfrecord"
    )
    for number in (0, count - 1):
        name = layouts.shard_path("a", number, count, "none", Config(rewrite={"layout": "tfds"}).rewrite)
        assert name == template.sharded_filepath(shard_index=number, num_shards=count).name
        assert layouts.OUTPUT_PATHS.fullmatch(name)


@pytest.mark.parametrize(("numbers", "is_loadable"), [("00000-of-00001", True), ("000000-of-00001", False)])
def test_shards_with_numbers_of_another_width_are_not_said_to_load_in_tfds(numbers, is_loadable):
    obstacles = list(file_obstacles([ShardEntry(f"/d/cats-train.tfrecord-{numbers}", "train", "none", 1, 1, True)]))
    assert (not obstacles) == is_loadable
