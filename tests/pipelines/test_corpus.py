"""Real files from other people's writers, against answers computed with TensorFlow and protobuf."""

from pathlib import Path

import pytest
import tensorflow_data_validation as tfdv

from tests.support.oracles import anomalies, assert_statistics_agree, stock_statistics
from tests.support.running import (
    CORPUS,
    CORPUS_SETS,
    corpus_truth,
    needs_corpus,
    read_report,
    read_shard_lines,
    shardwise,
)

pytestmark = needs_corpus


def as_truth(summaries):
    renamed = {"min_length": "min_len", "max_length": "max_len", "min_steps": "min_steps", "max_steps": "max_steps"}
    return {
        name: {"kinds": sorted(summary["kinds"]), "present": summary["present"]}
        | {theirs: summary[ours] for ours, theirs in renamed.items() if ours in summary}
        for name, summary in summaries.items()
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", CORPUS_SETS)
def test_audit_agrees_with_the_truth(tmp_path, name):
    truth = corpus_truth(name)
    ran = shardwise("audit", CORPUS / name / "data", "--out", tmp_path)
    assert ran.status in (0, 1), ran.err
    report, shards = read_report(tmp_path), read_shard_lines(tmp_path)
    codes = {finding["code"] for finding in report["findings"]}

    assert report["record_type"] == truth["record_type"]
    assert report["records"] + report["other_records"] == truth["records"]
    assert ("not-example" in codes) == (truth["record_type"] == "other") == (report["records"] == 0)
    assert {Path(shard["path"]).name: shard["records"] for shard in shards} == truth["shards"]
    assert {shard["compression"] for shard in shards} == {truth["compression"]}
    if truth["record_type"] == "example_list":
        assert ran.status == 0
    else:
        assert as_truth(report["features"]) == truth["features"]
        assert as_truth(report["feature_lists"]) == truth["feature_lists"]
    assert not codes & {"corrupt-record", "truncated-shard", "not-tfrecord", "unparsable-record"}
    if "type-conflict" not in codes and report["records"]:
        assert anomalies(tmp_path) == {}


@pytest.mark.parametrize(
    ("name", "code", "feature"),
    [
        ("mix-taxi-type-conflict", "type-conflict", "trip_seconds"),
        ("mix-taxi-missing-label", "presence-conflict", "tips"),
        ("mix-iris-renamed", "renamed-feature", "Iris-setosa"),
        ("tfx-taxi-eval", "untyped-feature", "pickup_census_tract"),
    ],
)
def test_known_faults_are_found(tmp_path, name, code, feature):
    shardwise("audit", CORPUS / name / "data", "--out", tmp_path, "--no-statistics")
    found = [finding for finding in read_report(tmp_path)["findings"] if finding["code"] == code]
    assert any(feature in name for finding in found for name in finding["features"])


def test_taxi_statistics_equal_stock_tfdvs(tmp_path):
    data = CORPUS / "tfx-taxi-train" / "data"
    assert shardwise("audit", data, "--out", tmp_path / "out").status == 0
    ours = tfdv.load_stats_binary(str(tmp_path / "out/statistics/Split-all/FeatureStats.pb"))
    assert_statistics_agree(ours, stock_statistics(data / "*", tmp_path))
    schema = tfdv.load_schema_text(str(tmp_path / "out/schema/schema.pbtxt"))
    assert {"Cash", "Credit Card"} <= set(tfdv.get_domain(schema, "payment_type").value)
