"""--index, held to the PyPI package tfrecord, and index-mismatch."""

import json
import subprocess
import sys

import pytest

from shardwise import Config, find_shards, storage
from shardwise.checks.planning import plan_profiles
from shardwise.records.batch import Batch
from shardwise.records.source import read_chunks
from shardwise.state.shard import profile_shard
from tests.support.records import example, framed, write_shard
from tests.support.rewrites import files, manifest, shards
from tests.support.running import findings, names, read_report, report_of, shardwise

CODE = "index-mismatch"


def records(shard):
    return [example(id=10 * shard + row, text="x" * (100 + (row + 1) * (shard + 2) % 11)) for row in range(10)]


def index_of(payloads):
    sizes = [len(framed([payload])) for payload in payloads]
    return "".join(f"{sum(sizes[:row])} {size}\n" for row, size in enumerate(sizes))


def write_indexed(root, texts=(), name="data/part-{}.tfrecord.idx", folder="data"):
    """Three shards. `texts` replaces the indexes of some."""
    for shard in range(3):
        write_shard(root / f"{folder}/part-{shard}.tfrecord", records(shard))
        text = dict(texts).get(shard, index_of(records(shard)))
        storage.write(str(root / name.format(shard)), text, durable=False)
    return root / folder


SWAPPED = {1: index_of(records(2)), 2: index_of(records(1))}


def test_the_tfrecord_package_reads_a_rewritten_shard_from_the_middle(tmp_path):
    written = [example(id=row, blob=b"\xff" * (row * 997 % 30_000)) for row in range(300)]
    write_shard(tmp_path / "data/a.tfrecord.gz", written, "gzip")
    out = tmp_path / "out"
    assert shardwise("reshard", tmp_path / "data", "--out", out, "--index", "--shards", 2).status == 0
    paths = [shard["path"] for shard in manifest(out)["shards"]]
    assert manifest(out)["other_files"] == [f"index/{path}.idx" for path in paths]
    assert [(out / f"index/{path}.idx").read_text() for path in paths] == list(map(index_of, shards(out)))
    assert sorted(path.name for path in (out / "Split-all").iterdir()) == names(paths)
    # In a process of its own, since its copy of example.proto clashes with TensorFlow's.
    code = (
        "import sys, tfrecord; print([int(r['id'][0]) for r in tfrecord.tfrecord_loader(*sys.argv[1:], shard=(1, 3))])"
    )
    command = [sys.executable, "-c", code, out / paths[1], out / f"index/{paths[1]}.idx"]
    assert json.loads(subprocess.check_output(command, timeout=60)) == list(range(200, 250))
    for given in out, out / "Split-all", f"{out}/Split-*/*":
        assert [len(shard.indexes) for shard in find_shards(given).shards] == [1, 1]
    assert findings(out, CODE) == []


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["plain", "tfds"])
def test_indexes_are_replaced_with_their_output(tmp_path, layout):
    data, out = write_indexed(tmp_path), tmp_path / "out"
    for flags in ["--index", "--shards", 40], ["--index", "--shards", 2], []:
        assert shardwise("reshard", data, "--out", out, "--overwrite", "--layout", layout, *flags).status == 0
        listed = [*(shard["path"] for shard in manifest(out)["shards"]), *manifest(out)["other_files"]]
        assert sorted(files(out)) == sorted([*listed, "manifest.json"])
        assert sum(path.endswith(".idx") for path in listed) == len(manifest(out)["shards"]) * bool(flags)
        assert findings(out, CODE) == []


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["reshard", "--compression", "gzip"], "needs uncompressed shards"),
        (["reshard", "--layout", "tfx"], "the tfx layout is gzip"),
        (["convert", "--to", "parquet"], "is for TFRecord files"),
    ],
)
def test_an_index_is_refused_where_no_reader_could_use_it(tmp_path, flags, said):
    ran = shardwise(*flags, write_indexed(tmp_path), "--index", "--out", tmp_path / "out")
    assert (ran.status, said in ran.err, (tmp_path / "out").exists()) == (2, True, False)


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.rstrip(),
        lambda text: f"\ufeff{text}\n".replace(" ", "\t"),
        lambda text: b"MMIDIDX\0\0\x01\xff",
        lambda text: "0\t0\n1\t5120\n",
        lambda text: "cat\ndog\n",
    ],
)
def test_an_index_that_fits_or_is_of_another_kind_is_no_fault(tmp_path, saved):
    data = write_indexed(tmp_path, {1: saved(index_of(records(1)))})
    (data / "other.idx").write_text("0 20\n")
    assert findings(data, CODE) == []


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (index_of(records(1)[::-1]), "other offsets"),
        ("".join(reversed(index_of(records(1)).splitlines(True))), "other offsets"),
        (index_of(records(1)[:-1]), "fewer records"),
        ("", "fewer records"),
        (index_of(records(1) * 2), "more records"),
        (index_of(records(1))[:-5], "not an offset and a size"),
    ],
)
def test_an_index_that_does_not_fit_is_an_error(tmp_path, text, said):
    (finding,) = findings(write_indexed(tmp_path, {1: text}), CODE)
    assert (finding.severity, names(finding.shards), said in finding.message) == ("error", ["part-1.tfrecord"], True)


@pytest.mark.parametrize(
    "name",
    [
        "train/part-{}.tfrecord.idx",
        "train/part-{}.tfindex",
        "train/idx/part-{}.index",
        "train_idx/part-{}.idx",
        "index/train/part-{}.tfrecord.idx",
        "idx_files/part-{}.tfrecord.idx",
    ],
)
def test_swapped_indexes_are_found_under_their_usual_names(tmp_path, name):
    data = write_indexed(tmp_path, SWAPPED, name, "train")
    for given in [tmp_path, data, *[f"{data}/*.tfrecord"] * ("train/idx" not in name)]:
        (finding,) = findings(given, CODE)
        assert (finding.severity, names(finding.shards)) == ("error", ["part-1.tfrecord", "part-2.tfrecord"])


def test_the_indexes_of_another_folder_are_no_error(tmp_path):
    write_indexed(tmp_path, name="train_idx/part-{}.idx", folder="train")
    write_shard(tmp_path / "test/part-0.tfrecord", records(5))
    assert findings(tmp_path, CODE) == findings(tmp_path / "test", CODE) == []
    (tmp_path / "train_idx").rename(tmp_path / "idx")
    assert findings(tmp_path, CODE) == []
    assert [finding.severity for finding in findings(tmp_path / "test", CODE)] == ["warning"]


def test_indexes_are_found_on_another_file_system(tmp_path):
    write_indexed(tmp_path, SWAPPED)
    for name, content in files(tmp_path).items():
        storage.write(f"memory://{tmp_path.name}/{name}", content)
    assert [each.shard_count for each in findings(f"memory://{tmp_path.name}/data/*.tfrecord", CODE)] == [2]


def test_damage_is_not_blamed_on_the_index(tmp_path):
    shard = write_indexed(tmp_path) / "part-1.tfrecord"
    shard.write_bytes(shard.read_bytes()[:-3])
    assert [each.code for each in report_of(shard.parent).findings if each.severity == "error"] == ["truncated-shard"]


def test_a_shard_has_one_digest_however_it_is_read(tmp_path):
    listing, config = find_shards(write_indexed(tmp_path)), Config()
    plan, shard = plan_profiles(listing, config), listing.shards[0]
    cuts = [[Batch(chunk, plan.limits) for chunk in read_chunks(shard, plan.limits, size)] for size in (1, 1 << 20)]
    assert len(cuts[0]) > len(cuts[1])
    assert len({profile_shard(batches[::step], plan).framing for batches in cuts for step in (1, -1)}) == 1


@pytest.mark.slow
def test_state_sees_an_index_come_and_change_and_the_fix_mends_it(tmp_path):
    data, out = write_indexed(tmp_path, name="aside/part-{}.idx"), tmp_path / "audit"

    def audited():
        shardwise("audit", data, "--out", out, "--state", tmp_path / "state")
        report = read_report(out)
        return report["shards_reused"], [each["shard_count"] for each in report["findings"] if each["code"] == CODE]

    assert audited() == (0, [])
    (tmp_path / "aside").rename(tmp_path / "data_idx")
    assert audited() == (0, [])
    (tmp_path / "data_idx/part-1.idx").write_text(SWAPPED[1])
    assert audited() == (3, [1])
    assert shardwise("normalize", "--config", out / "fix.yaml", "--out", tmp_path / "clean").status == 0
    assert all(shard.indexes for shard in find_shards(tmp_path / "clean").shards)
    assert findings(tmp_path / "clean", CODE) == []
