"""What the rejects hold, and where they go."""

import json

import pytest

from shardwise import Config, ShardwiseError, find_shards, pipelines
from shardwise.rewriting.folder import RejectsFolder
from tests.support.ranking import read_list
from tests.support.records import delimited, entry, example, feature, ranking_list, write_shard
from tests.support.rewrites import decoded, files, manifest, normalize, read_file, rejects
from tests.support.running import shardwise

REJECT = ("--rule", "positive=n > 0", "--reject", "positive")
NAMES = ["reasons-00000-of-00001.jsonl", "records-00000-of-00001.tfrecord"]
DROP = "normalize: {rules: {email: {drop: true}, 'debug_*': {drop: true}}, list_rules: {visits: {drop: true}}}"


@pytest.fixture
def data(tmp_path):
    write_shard(tmp_path / "data" / "part", [example(n=n, email=f"canary{n}") for n in range(10)])
    return tmp_path / "data"


@pytest.mark.parametrize(("flags", "config"), [(("--keep", "n"), None), ((), DROP)])
def test_dropped_features_are_in_no_file(tmp_path, flags, config):
    twice = example(n=-1, email="canary-a") + example(email="canary-b")
    with_unknown = example(n=-2) + delimited(1, entry(b"email", feature("canary").SerializeToString() + b"\x78\x01"))
    only_here = example(n=-3, debug_trace="canary", lists={"visits": [["canary"]]})
    sound = [example(n=n, email="canary") for n in range(1, 9)]
    cut = example(n=5, email="canary-cut")[:-3]
    data = write_shard(tmp_path / "data" / "part", [twice, with_unknown, only_here, example(n=-4), cut, *sound])
    ran = normalize(data, out := tmp_path / "out", *REJECT, "--skip-damaged", *flags, config=config)
    assert ran.status == 1, ran.err
    assert [name for name, content in files(out).items() if b"canary" in content] == []
    assert [
        (decoded(record), line["record"], line.get("dropped"), "emptied" in line) for record, line in rejects(out)
    ] == [
        ({"n": [-1]}, 0, ["email"], False),
        ({"n": [-2]}, 1, ["email"], False),
        ({"n": [-3]}, 2, ["debug_trace", "visits"], False),
        ({"n": [-4]}, 3, None, False),
        ({}, 4, None, True),
    ]
    notes = " ".join(manifest(out)["notes"])
    assert ("out of 3 rejected records" in notes, "in place of 1 payload" in notes) == (True, True)


def test_a_ranking_list_loses_them_too(tmp_path):
    lists = [ranking_list([{"score": 1.5, "visits": "canary"}] * 2, {"n": n, "email": "canary"}) for n in range(5)]
    assert normalize(write_shard(tmp_path / "part", lists), tmp_path / "out", *REJECT, config=DROP).status == 1
    [(record, _)] = rejects(tmp_path / "out")
    assert read_list(record) == read_list(ranking_list([{"score": 1.5}] * 2, {"n": 0}))


def test_rejects_go_to_a_folder_of_their_own(data, tmp_path):
    out, apart = tmp_path / "out", tmp_path / "private" / "rejects"
    ran = normalize(data, out, *REJECT, "--rejects", apart)
    assert (ran.status, str(apart) in ran.out, sorted(files(apart))) == (1, True, [*NAMES, "rejects.json"])
    assert read_file(apart / NAMES[1]) == [example(n=0, email="canary0")]
    assert sorted(files(out)) == ["Split-all/part-00000-of-00001.tfrecord", "manifest.json", "schema/schema.pbtxt"]
    assert manifest(out)["other_files"] == ["schema/schema.pbtxt"]
    assert [shard.path for shard in find_shards(apart).shards] == [str(apart / NAMES[1])]

    before = files(apart)
    ran = shardwise("reshard", data, "--out", tmp_path / "other", "--rejects", apart)
    assert (ran.status, "Add --overwrite" in ran.err, files(apart)) == (2, True, before)
    assert normalize(data, out, "--rejects", apart, "--dry-run").status == 0
    assert files(apart) == before
    (apart / "notes.txt").write_text("mine")
    assert shardwise("convert", data, "--to", "jsonl", "--out", out, "--rejects", apart, "--overwrite").status == 0
    assert (sorted(files(apart)), json.loads((apart / "rejects.json").read_text())["records"]) == (
        ["notes.txt", "rejects.json"],
        0,
    )


@pytest.mark.parametrize(
    ("place", "said"),
    [
        ("out", "inside --out"),
        ("out/bad", "inside --out"),
        ("link-to-out/bad", "inside --out"),
        ("data", "holds the input"),
        ("data/bad", "inside the input"),
        ("link-to-data/bad", "inside the input"),
        ("theirs", "no rewrite wrote"),
        ("tool", "no rewrite wrote"),
        ("tool/rejects.json", "a file is in the way"),
    ],
)
def test_it_is_guarded_like_the_output(data, tmp_path, place, said):
    for name in ("out", "data"):
        (tmp_path / f"link-to-{name}").symlink_to(tmp_path / name)
    write_shard(tmp_path / "theirs" / NAMES[1], [example(n=1)])
    (tmp_path / "tool").mkdir()
    (tmp_path / "tool" / "rejects.json").write_text("{}")
    before = files(tmp_path)
    ran = normalize(data, tmp_path / "out", *REJECT, "--overwrite", "--rejects", tmp_path / place)
    assert (ran.status, said in ran.err, files(tmp_path)) == (2, True, before), ran.err


@pytest.mark.slow
def test_a_failure_to_commit_the_rejects_leaves_both_folders_as_they_were(data, tmp_path, monkeypatch):
    def run(rule):
        rewrite = {"rejects": tmp_path / "apart", "overwrite": True}
        config = Config(rules={"big": rule}, normalize={"reject": "big"}, rewrite=rewrite)
        return pipelines.normalize(data, tmp_path / "out", config)

    def fail(*_):
        raise ShardwiseError("The disk is full.")

    assert run("n > 0").records_rejected == 1
    before = files(tmp_path)
    monkeypatch.setattr(RejectsFolder, "commit", fail)
    with pytest.raises(ShardwiseError, match="disk is full"):
        run("n > 1")
    assert files(tmp_path) == before
