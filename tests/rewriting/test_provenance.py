"""The manifest repeats its run, and holds nothing that must not ship."""

import json
import math

import pytest

from shardwise import Config, load_manifest, pipelines
from shardwise.records.columns import FeatureId
from shardwise.rewriting.provenance import provenance
from tests.support.records import example, write_shards
from tests.support.rewrites import files, manifest, normalize
from tests.support.running import ROOT, shardwise

RECORDS = [example(id=row, email=f"u{row}@x.org", **({"x": row / 2} if row % 3 else {})) for row in range(40)]
RULES = "normalize: {rules: {x: {fill: .nan}, '*': {drop: true}, id: {drop: false}}}"


@pytest.mark.slow
def test_a_colleague_repeats_the_run_from_the_manifest_in_another_folder(tmp_path, monkeypatch):
    write_shards(tmp_path / "a", RECORDS[:25])
    write_shards(tmp_path / "b", RECORDS[25:])
    monkeypatch.chdir(tmp_path)
    flags = ["--input", "eval=b", "--shuffle", "--where", "id <> 3", "--rule", "low=id < 38", "--reject", "low"]
    assert normalize("a", tmp_path / "first", *flags, config=RULES).status == 1
    recorded = manifest(tmp_path / "first")
    assert recorded["inputs"] == [{"path": f"{tmp_path}/b", "split": "eval"}, {"path": f"{tmp_path}/a", "split": None}]
    assert (recorded["input_shards"], recorded["rejections"]) == (2, {"breaks the rule low": 2})
    monkeypatch.chdir(tmp_path / "first")
    assert shardwise("normalize", "--config", "manifest.json", "--out", tmp_path / "again").status == 1
    assert files(tmp_path / "again") == files(tmp_path / "first")


def test_a_filter_on_a_dropped_feature_is_withheld_and_the_run_is_not_repeated_without_it(tmp_path):
    data, out = write_shards(tmp_path / "data", RECORDS), tmp_path / "out"
    assert normalize(data, out, "--where", "email <> 'u7@x.org'", config=RULES).status == 0
    assert [name for name, content in files(out).items() if b"x.org" in content] == []
    ran = shardwise("normalize", "--config", out / "manifest.json", "--out", tmp_path / "again")
    assert (ran.status, "withholds normalize.where" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("path", "settings", "withheld"),
    [
        ("/data", {"beam_args": ["--s3_secret_access_key=SECRET"], "dataflow": {"project": "SECRET"}}, []),
        ("/data", {"rules": {"unused": "x <> 'SECRET'"}}, []),
        ("https://SECRET@host/data", {}, ["inputs"]),
        ("az://box/data?sig=SECRET", {}, ["inputs"]),
        ("/data", {"samples": False, "normalize": {"where": "x <> 'SECRET'"}}, ["normalize.where"]),
        ("/data", {"samples": False, "schema_text": "SECRET"}, ["schema_text"]),
        ("/data", {"rules": {"r": "\"a/B\" <> 'SECRET'"}, "normalize": {"reject": "rule-violation"}}, ["rules.r"]),
        ("/data", {"rules": {"r": math.isnan}, "normalize": {"reject": "r"}}, ["rules.r"]),
    ],
)
def test_secrets_are_left_out(path, settings, withheld):
    recorded = provenance([(None, path)], Config(**settings), [FeatureId("a/b")])
    assert ("SECRET" in repr(recorded), recorded.withheld) == (False, withheld)


def test_a_conversion_from_python_is_repeated(tmp_path):
    data = write_shards(tmp_path / "data", RECORDS)
    config = Config(workers=1, normalize={"rules": {"x": {"fill": -math.inf}}}, rewrite={"shard_size": "1KB"})
    pipelines.convert(data, tmp_path / "first", config, to="jsonl")
    assert shardwise("convert", "--config", tmp_path / "first/manifest.json", "--out", tmp_path / "again").status == 0
    assert files(tmp_path / "again") == files(tmp_path / "first")


def test_an_old_manifest_opens_and_says_that_it_has_no_config(tmp_path):
    path = min((ROOT / "tests/release/v2").rglob("manifest.json"))
    assert load_manifest(path.parent).model_dump().items() >= json.loads(path.read_text()).items()
    ran = shardwise("reshard", "--config", path, "--out", tmp_path / "out")
    assert (ran.status, "records no config" in ran.err) == (2, True)
