"""Inputs as people give them."""

import errno
import os

import pytest

from shardwise import find_shards
from shardwise.errors import ShardwiseError
from tests.support.records import example, write_shard
from tests.support.running import findings, names, read_report, shardwise


def make(folder, *paths):
    return [write_shard(folder / path, [example(x=1)]) for path in paths]


def numbered(*numbers, total=3, suffix=""):
    return [f"data-{number:05d}-of-{total:05d}{suffix}" for number in numbers]


def listed(inputs):
    return names(shard.path for shard in find_shards(inputs).shards)


def splits(inputs):
    return [shard.split for shard in find_shards(inputs).shards]


@pytest.mark.parametrize("folder", ["plain", "with space", "run[1]", "date=2026-01-01", "données", "a@2", "what?"])
@pytest.mark.parametrize("form", ["", "/", "/*", "/data-*", "/data@3", "/data@3.gz", "/**", "/**/*.gz", "/d?ta-[0-9]*"])
def test_every_form_in_every_kind_of_folder(tmp_path, folder, form):
    shards = numbered(0, 1, 2, suffix=".gz")
    make(tmp_path / folder, *shards)
    assert listed(f"{tmp_path}/{folder}{form}") == shards


def test_nested_folders_and_globs_over_folders(tmp_path):
    make(tmp_path, "a/x/1.rec", "a/2.rec", "b/x/3.rec", "b/x/y/4.other")
    assert listed(tmp_path) == ["2.rec", "1.rec", "3.rec", "4.other"]
    assert listed(f"{tmp_path}/*/x") == listed(f"{tmp_path}/*/x/**") == ["1.rec", "3.rec", "4.other"]
    assert listed(f"{tmp_path}/**/*.rec") == listed(f"{tmp_path}/[ab]/**/*.rec") == ["2.rec", "1.rec", "3.rec"]


def test_relative_paths_home_and_file_urls(tmp_path, monkeypatch):
    [path] = make(tmp_path, "d/shard[0]")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    for given in ("d/shard[0]", ".", "d/../d", "~/d", f"file://{path}", "*/*"):
        assert [shard.path for shard in find_shards(given).shards] == [str(path)]


def test_name_at_n_takes_only_its_own_set(tmp_path):
    make(tmp_path, *numbered(0, 1, total=2), *numbered(0, 1, 2), "data-extra-00000-of-00002")
    assert listed(f"{tmp_path}/data@2") == numbered(0, 1, total=2)


def test_a_file_matched_twice_is_read_once(tmp_path):
    [path] = make(tmp_path, "a")
    (tmp_path / "link").symlink_to(path)
    listing = find_shards([tmp_path, path, f"{tmp_path}/*"])
    assert names(shard.path for shard in listing.shards) == ["a"]
    assert listing.skipped == ((str(tmp_path / "link"), f"the same file as {path}"),)


@pytest.mark.parametrize("form", ["", "/**/*.rec"])
def test_links_are_followed_and_their_loops_end(tmp_path, form):
    make(tmp_path, "data/a.rec", "elsewhere/b.rec")
    (tmp_path / "data/more").symlink_to(tmp_path / "elsewhere")
    for loop in ("loop", "another"):
        (tmp_path / "data" / loop).symlink_to(tmp_path / "data")
    assert listed(f"{tmp_path}/data{form}") == ["a.rec", "b.rec"]


def test_a_file_that_cannot_be_examined_is_not_dropped(tmp_path, monkeypatch):
    _, denied = make(tmp_path, "a", "b")
    real = os.stat

    def stat(path, **options):
        if str(path) == str(denied):
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(path, **options)

    monkeypatch.setattr(os, "stat", stat)
    assert listed(tmp_path) == listed(f"{tmp_path}/*") == ["a", "b"]
    with pytest.raises(ShardwiseError, match="Permission denied"):
        find_shards(denied)


def test_splits_from_tfx_tfds_and_the_user(tmp_path):
    make(tmp_path / "tfx", "Split-eval/a.gz", "Split-train/a.gz")
    make(tmp_path / "tfds", "my_set-test.tfrecord-00000-of-00001", "my_set-train.tfrecord-00000-of-00001")
    make(tmp_path, "date=1/a")
    assert splits(tmp_path) == ["all", "test", "train", "eval", "train"]
    assert splits({"mine": tmp_path / "tfx"}) == ["mine", "mine"]
    assert splits({None: tmp_path / "tfx", "mine": tmp_path / "tfx/Split-eval"}) == ["mine", "train"]


def test_named_splits_and_equals_signs_on_the_command_line(tmp_path):
    make(tmp_path, "date=1/a", "date=2/a")
    flags = ["--input", f"eval={tmp_path}/date=2", "--out", tmp_path / "out", "--no-statistics"]
    assert shardwise("audit", tmp_path / "date=1", *flags).status == 0
    assert list(read_report(tmp_path / "out")["splits"]) == ["all", "eval"]


@pytest.mark.parametrize(
    ("inputs", "message"),
    [
        ("", "empty"),
        ([], "No input"),
        (["a", "nothing*"], "No file matches nothing"),
        ("train=a", "--input NAME=INPUT"),
        ("side", "only side files"),
        ("unheard-of://host/a", "not supported"),
        ({"../up": "a"}, "cannot name a split"),
        ({"train": "a", "eval": "a"}, "both the splits"),
    ],
)
def test_bad_inputs_are_early_errors(tmp_path, monkeypatch, inputs, message):
    make(tmp_path, "a", "side/_SUCCESS")
    monkeypatch.chdir(tmp_path)
    with pytest.raises(ShardwiseError, match=message):
        find_shards(inputs)


def test_side_files_are_skipped_and_listed(tmp_path):
    data = tmp_path / "data"
    make(data, "part-0")
    side = ["_SUCCESS", ".part-0.crc", "part-0.crc", "dataset_info.json", "README", "README.md", "part-0.idx"]
    side += ["label.labels.txt", ".git/config", "beam-temp-part-1f/0a.part", "_temporary/0/part-1"]
    for name in side:
        (data / name).parent.mkdir(parents=True, exist_ok=True)
        (data / name).write_text("not records")
    ran = shardwise("audit", data, "--out", data / "audit")
    report = read_report(data / "audit")
    assert (ran.status, report["records"], report["findings"]) == (0, 1, [])
    assert {file["path"] for file in report["skipped_files"]} == {str(data / name) for name in side}
    assert "Skipped 11 side files" in ran.out
    assert listed(data) == ["part-0"], "the audit's own output is not an input"


def test_side_files_are_skipped_when_the_shell_expands_the_glob(tmp_path):
    paths = make(tmp_path, "README", "_SUCCESS", "part-0")
    assert listed(paths) == ["part-0"]
    assert names(file.path for file in find_shards(paths).skipped) == ["README", "_SUCCESS"]
    assert listed(paths[0]) == ["README"]


@pytest.mark.parametrize("name", ["license_plates.tfrecord", "citations.record", "notice-00000-of-00001.gz"])
def test_data_with_a_name_like_a_document_is_read(tmp_path, name):
    make(tmp_path, name)
    assert listed(tmp_path) == [name]


def test_a_hidden_folder_can_be_the_input(tmp_path):
    make(tmp_path, ".cache/a")
    assert listed(tmp_path / ".cache") == listed(f"{tmp_path}/.cache/*") == ["a"]


def test_a_gap_is_reported_only_where_the_input_meant_to_cover_it(tmp_path):
    paths = make(tmp_path, *numbered(0, 2))
    for inputs in (tmp_path, f"{tmp_path}/data@3", f"{tmp_path}/data-*", paths):
        [found] = findings(inputs)
        assert (found.code, names(found.shards)) == ("missing-shard", numbered(1))
    for inputs in (paths[0], f"{tmp_path}/data-0000[02]*"):
        assert findings(inputs) == []


def test_shards_left_out_on_purpose_are_not_missing(tmp_path):
    assert findings(make(tmp_path, *numbered(0, 1, 2))[:2]) == []


def test_a_set_numbered_from_one_is_whole(tmp_path):
    make(tmp_path, *numbered(1, 2, 3))
    assert findings(tmp_path) == []


def test_a_shard_that_is_read_through_a_link_is_not_missing(tmp_path):
    paths = make(tmp_path, *numbered(0, 1, 2))
    (tmp_path / "a-sample").symlink_to(paths[1])
    assert findings(tmp_path) == []


def test_an_absurd_total_is_counted_and_not_listed(tmp_path):
    make(tmp_path, *numbered(0, total=10**12))
    [found] = findings(tmp_path)
    assert (found.shard_count, len(found.shards)) == (10**12 - 1, 1000)


def test_a_folder_that_the_shell_expanded_is_read_as_the_folder_is(tmp_path):
    make(tmp_path, "Split-train/a", "Split-eval/b", "rejects/c", "_SUCCESS", "schema/schema.pbtxt", "manifest.json")
    expanded, whole = find_shards(sorted(tmp_path.iterdir())), find_shards(tmp_path)
    assert names(shard.path for shard in expanded.shards) == ["b", "a"]
    assert (expanded.shards, expanded.skipped) == (whole.shards, whole.skipped)
