"""`head --record` across shards, `head --save`, and a record's place in conditions."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.support import media
from tests.support.reading import flipped
from tests.support.records import example, framed, write_shard, write_shards
from tests.support.rewrites import decoded, payloads
from tests.support.running import findings, read_report, shardwise


def lines(*arguments):
    return [json.loads(line) for line in shardwise("head", *arguments).out.splitlines()]


def xs(*arguments):
    return [line["features"]["x"][0] for line in lines(*arguments)]


@pytest.fixture
def splits(tmp_path):
    write_shards(tmp_path / "data/test", [example(x=n) for n in (10, 11, 12)])
    write_shards(tmp_path / "data/train", [example(x=0), example(x=1)], [], [example(x=2), example(x=3)])
    return tmp_path / "data"


def test_record_counts_through_a_split(splits):
    assert [xs(splits / "train", "--record", n) for n in range(4)] == [[0], [1], [2], [3]]
    (line,) = lines(splits / "train", "--record", 3)
    assert (Path(line["shard"]).name, line["record"]) == ("part-2", 1)
    assert "no record 4: the split has 4 records" in shardwise("head", splits / "train", "--record", 4).err
    assert "has test and train" in shardwise("head", splits, "--record", 2).err
    assert xs(splits, "--record", 2, "--where", "_split = 'train'", "-n", 1) == [2]


def test_a_damaged_record_keeps_its_number_and_a_cut_shard_casts_doubt(splits):
    first, whole = splits / "train/part-0", framed([example(x=0), example(x=1)])
    first.write_bytes(flipped(whole, len(whole) - 6))
    assert shardwise("head", splits / "train", "--record", 1)[:2] == (1, "")
    assert (xs(splits / "train", "--record", 2), shardwise("head", splits / "train", "--record", 2).status) == ([2], 0)
    first.write_bytes(whole[:20])
    ran = shardwise("head", splits / "train", "--record", 2)
    assert (ran.status, "part-0 is damaged, so the count" in ran.err) == (1, True)


def test_conditions_know_where_a_record_is(splits):
    assert xs(splits, "--where", "_split = 'train' AND _shard LIKE '%-2' AND _record = 1") == [3]
    (broken,) = findings(splits, "rule-violation", rules={"small": "_split = 'train' OR x < 12"})
    assert broken.count == 1


def test_a_feature_comes_before_the_place_of_its_name(tmp_path):
    write_shards(tmp_path, [example(x=0, _split="own"), example(x=1)])
    assert (xs(tmp_path, "--where", "_split = 'own'"), xs(tmp_path, "--where", "_split = 'all'")) == ([0], [1])


@pytest.mark.slow
def test_normalize_filters_by_split(splits, tmp_path):
    assert (
        shardwise("normalize", splits, "--out", tmp_path / "out", "--where", "_split = 'train' OR x = 11").status == 0
    )
    assert (len(payloads(tmp_path / "out", "train")), len(payloads(tmp_path / "out", "test"))) == (4, 1)
    assert list(map(decoded, payloads(tmp_path / "out", "test"))) == [decoded(example(x=11))]


@pytest.mark.slow
def test_stored_state_is_not_reused_for_a_shard_in_another_split(splits, tmp_path):
    def codes(split):
        flags = ["--state", tmp_path / "state", "--no-statistics", "--rule", "placed=_split = 'train'"]
        shardwise("audit", "--input", f"{split}={splits}/test", "--out", tmp_path / "out", *flags)
        return [finding["code"] for finding in read_report(tmp_path / "out")["findings"]]

    assert ["rule-violation" in codes(split) for split in ("train", "eval")] == [False, True]


def test_blobs_are_saved_under_names_that_the_data_cannot_steer(tmp_path):
    rng = np.random.default_rng(0)
    blobs = {
        "jpg": media.image(rng),
        "wav": media.sound(rng),
        "flac": b"fLaC\0\0\xff",
        "bin": b"../\xff",
        "txt": b"<p>" * 99,
    }
    record = example({"../../up": list(blobs.values()), "/abs": "../short", "n": 1}, {"frames": [b"\x89PNG\xff"]})
    (line,) = lines(write_shard(tmp_path / "data/shard", [record]), "--save", tmp_path / "a/b")
    paths = [tmp_path / f"a/b/shard00000-record000000-{n}.{end}" for n, end in enumerate([*blobs, "png"])]
    assert line["saved"] == {"../../up": list(map(str, paths[:-1])), "frames": [str(paths[-1])]}
    assert [path.read_bytes() for path in paths[:-1]] == list(blobs.values())
    assert {path for path in tmp_path.rglob("*") if path.is_file()} == {*paths, tmp_path / "data/shard"}


def test_saving_overwrites_nothing(tmp_path):
    shard, folder = write_shard(tmp_path / "data/shard", [example(b=[b"\xff", b"\xfe"])]), tmp_path / "saved"
    folder.mkdir()
    (mine := folder / "shard00000-record000000-0.bin").write_bytes(b"m")
    (folder / "shard00000-record000000-1.bin").symlink_to(tmp_path / "elsewhere")
    first, again = (lines(shard, "--save", folder)[0]["saved"]["b"] for _ in range(2))
    assert first == again == [f"{folder}/shard00000-record000000-{n}_2.bin" for n in (0, 1)]
    assert (mine.read_bytes(), (tmp_path / "elsewhere").exists()) == (b"m", False)
    assert "inside the input" in shardwise("head", shard.parent, "--save", shard.parent / "saved").err
    assert "Cannot save" in shardwise("head", shard, "--save", mine).err


def test_the_images_of_a_finding_are_saved(tmp_path):
    rng = np.random.default_rng(0)
    images = [media.image(rng) for _ in range(30)]
    images[7], images[21] = images[7][:-200], images[21][:-200]
    shard = write_shard(tmp_path / "shard", [example(image=image) for image in images])
    lines(shard, "--finding", "undecodable-content", "--save", tmp_path / "bad")
    assert [path.read_bytes() for path in sorted((tmp_path / "bad").glob("*.jpg"))] == [images[7], images[21]]
