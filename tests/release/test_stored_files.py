"""What a release stored opens whole. `v1` is as release 0.1.0 wrote it, less the start of its paths. Never edit it."""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from shardwise import load_config, load_manifest, load_report
from tests.release.data import ORDERS, write_rides
from tests.support.rewrites import decoded, files, manifest, payloads, shards
from tests.support.running import findings, read_report, read_shard_lines, shardwise

V1 = Path(__file__).with_name("v1")


def cut_to(current, released):
    """`current` without the keys that have been added since."""
    if isinstance(released, dict) and isinstance(current, dict):
        return {key: cut_to(value, released[key]) for key, value in current.items() if key in released}
    if isinstance(released, list) and isinstance(current, list) and len(current) == len(released):
        return list(map(cut_to, current, released))
    return current


@pytest.mark.parametrize(
    ("load", "path"), [(load_report, "audit/report.json"), (load_manifest, "rewrite/manifest.json")]
)
def test_a_report_and_a_manifest_open_whole(load, path):
    stored = json.loads((V1 / path).read_text())
    assert cut_to(load((V1 / path).parent).model_dump(mode="json"), stored) == stored


@pytest.mark.parametrize("path", sorted(V1.glob("configs/*")), ids=lambda path: path.name)
def test_a_config_opens_whole(path):
    def with_lists(settings):
        if isinstance(settings, dict):
            return {key: with_lists(value) for key, value in settings.items() if value is not None}
        return with_lists(settings[0]) if isinstance(settings, list) and len(settings) == 1 else settings

    typed = yaml.safe_load(path.read_text().replace("200MB", "200000000"))
    assert with_lists(load_config(path).model_dump(mode="json", by_alias=True, exclude_unset=True)) == with_lists(typed)


def test_an_audit_still_writes_every_key_that_it_did(tmp_path):
    shardwise("audit", write_rides(tmp_path / "data"), "--out", tmp_path / "out")
    now = [read_report(tmp_path / "out"), read_shard_lines(tmp_path / "out")]
    now = json.loads(json.dumps(now).replace(str(tmp_path), ""))
    then = [read_report(V1 / "audit"), read_shard_lines(V1 / "audit")]
    for report in (now[0], then[0]):  # What is left out is prose, or about checks that have been added.
        report.update(shardwise_version="", notes=[], skipped_checks={})
        report["findings"] = [
            found | {"message": "", "fix": ""} for found in report["findings"] if found["severity"] != "info"
        ]
    assert cut_to(now, then) == then


@pytest.mark.parametrize(("fare_scale", "changes"), [(1, set()), (3, {("drift", "fare")})])
def test_a_released_audit_serves_as_a_baseline(tmp_path, fare_scale, changes):
    shardwise(
        "audit", write_rides(tmp_path / "data", fare_scale), "--out", tmp_path / "out", "--baseline", V1 / "audit"
    )
    report = load_report(tmp_path / "out")
    compared = [found for found in report.findings if found.code in ("drift", "schema-change", "volume-change")]
    assert {(found.code, *found.features) for found in compared} == changes
    assert "drift" not in report.skipped_checks


def test_a_released_rewrite_is_verified_and_can_be_replaced(tmp_path):
    out = shutil.copytree(V1 / "rewrite", tmp_path / "out")
    assert findings(out, "manifest-mismatch") == []
    (out / "Split-all/part-00001-of-00002.tfrecord").write_bytes(b"")
    assert len(findings(out, "manifest-mismatch")) == 1
    assert shardwise("reshard", write_rides(tmp_path / "data"), "--out", out, "--overwrite").status == 0
    assert sorted(files(out)) == sorted([*load_manifest(out).paths, "manifest.json"])


def test_a_commit_that_the_release_left_unfinished_is_refused_and_then_replaced(tmp_path):
    out = shutil.copytree(V1 / "killed", tmp_path / "out")
    assert "unfinished rewrite" in shardwise("head", out).err
    assert shardwise("reshard", write_rides(tmp_path / "data"), "--out", out).status == 0
    assert sorted(files(out)) == sorted([*load_manifest(out).paths, "manifest.json"])
    assert len(payloads(out)) == 262


@pytest.mark.parametrize("name", ORDERS)
def test_shuffles_and_splits_give_the_same_records_in_the_same_order(tmp_path, name):
    out = tmp_path / "out"
    assert shardwise("reshard", write_rides(tmp_path / "data"), "--out", out, *ORDERS[name]).status == 0
    ids = [" ".join(str(decoded(payload)["id"][0]) for payload in shard) for shard in shards(out)]
    paths = [shard["path"] for shard in manifest(out)["shards"]]
    assert dict(zip(paths, ids, strict=True)) == json.loads((V1 / "orders.json").read_text())[name]
