"""What a release stored opens whole.

`v1` is as release 0.1.0 wrote it, and `v2` as 0.2.0 did, less the start of their paths. Never edit them.
"""

import json
import shutil
from pathlib import Path

import pytest
import yaml

from shardwise import accept, load_config, load_manifest, load_report
from tests.release.data import ORDERS, write_night, write_rides
from tests.support.rewrites import decoded, files, manifest, payloads, shards
from tests.support.running import findings, read_report, read_shard_lines, shardwise

V1, V2 = Path(__file__).with_name("v1"), Path(__file__).with_name("v2")
RELEASES = pytest.mark.parametrize("release", [V1, V2], ids=lambda path: path.name)


def name_of(path):
    return str(path.relative_to(V1.parent))


def cut_to(current, released):
    """`current` without the keys that have been added since."""
    if isinstance(released, dict) and isinstance(current, dict):
        return {key: cut_to(value, released[key]) for key, value in current.items() if key in released}
    if isinstance(released, list) and isinstance(current, list) and len(current) == len(released):
        return list(map(cut_to, current, released))
    return current


@pytest.mark.parametrize(
    "path", sorted([*V1.parent.glob("v*/*/report.json"), *V1.parent.glob("v*/*/manifest.json")]), ids=name_of
)
def test_a_report_and_a_manifest_open_whole(path):
    load, stored = load_report if path.name == "report.json" else load_manifest, json.loads(path.read_text())
    assert cut_to(load(path.parent).model_dump(mode="json"), stored) == stored


@pytest.mark.parametrize("path", sorted(V1.parent.glob("v*/configs/*")), ids=name_of)
def test_a_config_opens_whole(path):
    def with_lists(settings):
        if isinstance(settings, dict):
            return {key: with_lists(value) for key, value in settings.items() if value is not None}
        return with_lists(settings[0]) if isinstance(settings, list) and len(settings) == 1 else settings

    typed = yaml.safe_load(path.read_text().replace("200MB", "200000000"))
    assert with_lists(load_config(path).model_dump(mode="json", by_alias=True, exclude_unset=True)) == with_lists(typed)


@RELEASES
def test_an_audit_still_writes_every_key_that_it_did(tmp_path, release):
    shardwise("audit", write_rides(tmp_path / "data"), "--out", tmp_path / "out")
    now = [read_report(tmp_path / "out"), read_shard_lines(tmp_path / "out")]
    now = json.loads(json.dumps(now).replace(str(tmp_path), ""))
    then = [read_report(release / "audit"), read_shard_lines(release / "audit")]
    for report in (now[0], then[0]):  # What is left out is prose, or about checks that have been added.
        report.update(shardwise_version="", notes=[], skipped_checks={}, not_compared=[])
        report["findings"] = [
            found | {"message": "", "fix": ""} for found in report["findings"] if found["severity"] != "info"
        ]
    assert cut_to(now, then) == then


@RELEASES
@pytest.mark.parametrize(("fare_scale", "changes"), [(1, set()), (3, {("drift", "fare")})])
def test_a_released_audit_serves_as_a_baseline(tmp_path, release, fare_scale, changes):
    data = write_rides(tmp_path / "data", fare_scale)
    shardwise("audit", data, "--out", tmp_path / "out", "--baseline", release / "audit")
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


@pytest.mark.parametrize(("fare_scale", "changes"), [(50, set()), (5000, {("drift", "fare")})])
def test_a_released_history_goes_on_being_used(tmp_path, fare_scale, changes):
    """Its fares were 100 times too large on the 13th, which failed, and 50 times on the 15th, which was accepted."""
    history, data = (
        shutil.copytree(V2 / "history", tmp_path / "history"),
        write_night(tmp_path / "data", 16, fare_scale),
    )
    shardwise("audit", data, "--out", tmp_path / "out", "--history", history, "--as-of", "2026-03-16")
    report = load_report(tmp_path / "out")
    assert {(found.code, *found.features) for found in report.findings if found.is_at_least("warning")} == changes
    assert report.history.nights >= 14
    assert not report.history.is_learning


@pytest.mark.slow
def test_a_night_of_a_released_history_is_known_when_it_comes_again(tmp_path):
    history, data = shutil.copytree(V2 / "history", tmp_path / "history"), write_night(tmp_path / "data", 14)
    shardwise("audit", data, "--out", tmp_path / "out", "--history", history, "--as-of", "2026-03-16")
    assert "repeated-delivery" in [found.code for found in load_report(tmp_path / "out").findings]


def test_a_released_night_that_failed_can_be_accepted(tmp_path):
    assert accept(shutil.copytree(V2 / "history", tmp_path / "history"), "2026-03-13").had_failed


def test_released_state_is_rebuilt_and_gives_the_report_of_a_full_audit(tmp_path):
    state, data = shutil.copytree(V2 / "state", tmp_path / "state"), write_rides(tmp_path / "data")
    shardwise("audit", data, "--out", tmp_path / "full")
    for reused in (0, 3):
        shardwise("audit", data, "--out", tmp_path / "out", "--state", state)
        report, full = load_report(tmp_path / "out"), load_report(tmp_path / "full")
        assert (report.shards_reused, report.features) == (reused, full.features)
        assert [(found.code, found.count) for found in report.findings] == [
            (found.code, found.count) for found in full.findings
        ]
    assert not {path.name for path in (V2 / "state").iterdir()} & {path.name for path in state.iterdir()}


def test_a_released_conversion_holds_the_records_that_it_was_made_from(tmp_path):
    data, rules = write_rides(tmp_path / "data"), tmp_path / "rules.yaml"
    rules.write_text("normalize: {rules: {tip: {cast: float}}}")
    for to in ("parquet", "jsonl"):
        assert shardwise("convert", data, "--to", to, "--out", tmp_path / to, "--config", rules).status == 0
    assert shardwise("diff", V2 / "parquet", tmp_path / "parquet").status == 0

    def rows(folder):
        return [json.loads(line) for path in sorted(folder.glob("*/*.jsonl")) for line in path.read_text().splitlines()]

    assert rows(tmp_path / "jsonl") == rows(V2 / "jsonl")
