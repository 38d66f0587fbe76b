"""audit --schema"""

import pytest
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2

from shardwise import load_report
from tests.support.records import example, write_shard, write_shards
from tests.support.running import names, shardwise


def violations(tmp_path, data, schema, *flags):
    (tmp_path / "given").write_bytes(schema if isinstance(schema, bytes) else schema.encode())
    ran = shardwise("audit", data, "--out", tmp_path / "out", "--schema", tmp_path / "given", *flags)
    assert ran.status < 2, ran.err
    return [finding for finding in load_report(tmp_path / "out").findings if finding.code == "schema-violation"]


def test_a_violation_is_located_and_offers_the_near_name(tmp_path):
    data = write_shards(tmp_path / "data", [example(image_raw=b"x")] * 3)
    (found,) = violations(tmp_path, data, 'feature { name: "image/raw" type: BYTES presence { min_fraction: 1 } }')
    assert "The data has image_raw" in found.message
    assert (found.severity, found.features, found.count) == ("error", ("image/raw", "image_raw"), 3)
    diff = anomalies_pb2.Anomalies.FromString((tmp_path / "out/anomalies/Split-all/SchemaDiff.pb").read_bytes())
    assert len(diff.anomaly_info) == 2


@pytest.mark.parametrize("flags", [[], ["--no-statistics"]])
@pytest.mark.parametrize(
    ("odd", "words"),
    [
        (example({"x": [0.5, 0.5]}, {"s": [1]}), "wants int64, but it is float"),
        (example({"x": [1]}, {"s": [1]}), "wants 2 values, but there are 1"),
        (example({}, {"s": [1]}), "in every record, but it is absent"),
        (example({"x": [1, 2]}, {"s": [1, 2, 3]}), "wants 1 to 2 steps, but there are 3"),
        (example({"x": [1, 2], "new": 1}, {"s": [1]}), "does not have it"),
    ],
    ids=["kind", "length", "presence", "steps", "unknown"],
)
@pytest.mark.slow
def test_kind_length_and_presence_are_located(tmp_path, odd, words, flags):
    schema = """
        feature { name: "x" type: INT shape { dim { size: 2 } } presence { min_fraction: 1 } }
        feature { name: "##SEQUENCE##" type: STRUCT struct_domain {
            feature { name: "s" type: INT value_counts { value_count { min: 1 max: 2 } value_count { min: 1 } } } } }
    """
    good = [example({"x": [1, 2]}, {"s": [1]})] * 4
    found = violations(tmp_path, write_shards(tmp_path / "data", good, [*good, odd]), schema, *flags)
    (located,) = [finding for finding in found if words in finding.message]
    assert (names(located.shards), located.examples[0].record) == (["part-1"], 4)
    assert len(found) == 1


SAVED_AS = {
    "binary": lambda text: text_format.Parse(text, schema_pb2.Schema()).SerializeToString(),
    "from Windows": lambda text: text.replace(" }", "\r\n}").encode("utf-8-sig"),
    "by TFDV": lambda text: f"{text}\ngenerate_legacy_feature_spec: false\n".encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_a_value_outside_a_domain_is_reported_once(tmp_path, form):
    schema = SAVED_AS[form]('feature { name: "c" type: BYTES string_domain { value: "red" } }')
    (found,) = violations(tmp_path, write_shards(tmp_path / "data", [example(c="red"), example(c="teal")]), schema)
    assert (found.features, found.count, "teal" in found.message) == (("c",), 1, True)


def test_a_split_is_held_to_its_environment(tmp_path):
    write_shard(tmp_path / "data/Split-train/a", [example(x=1, label=1)])
    write_shard(tmp_path / "data/Split-serving/a", [example(x=1)])
    schema = """
        default_environment: ["TRAINING", "SERVING"]
        feature { name: "x" type: INT }
        feature { name: "label" type: INT presence { min_fraction: 1 } not_in_environment: "SERVING" }
    """
    assert violations(tmp_path, tmp_path / "data", schema) == []
    assert [
        found.splits for found in violations(tmp_path, tmp_path / "data", schema.replace(': "SERVING"', ': "X"'))
    ] == [("serving",)]


def test_a_bad_schema_or_one_that_the_audit_would_replace_exits_2(tmp_path):
    data, out = write_shards(tmp_path / "data", [example(x=1)]), tmp_path / "out"
    shardwise("audit", data, "--out", out, "--no-statistics")
    (tmp_path / "typo").write_text('feature { name: "x" tpye: INT }')
    for schema, message in [(tmp_path / "typo", "tpye"), (out / "normalized_schema.pbtxt", "would replace")]:
        ran = shardwise("audit", data, "--out", out, "--schema", schema)
        assert (ran.status, message in ran.err, (out / "report.json").exists()) == (2, True, True)


def test_too_many_distinct_values_are_a_violation(tmp_path):
    data = write_shard(tmp_path / "data", [example(c=str(number)) for number in range(10)])
    (found,) = violations(tmp_path, data, 'feature { name: "c" type: BYTES unique_constraints { min: 1 max: 3 } }')
    assert (found.features, "no more than 3 unique values" in found.message) == (("c",), True)


def test_a_feature_without_statistics_is_not_taken_for_missing(tmp_path):
    (tmp_path / "config.yaml").write_text("statistics: {features: c}")
    schema = "".join(f'feature {{ name: "{name}" type: INT presence {{ min_count: 1 }} }}' for name in "cxy")
    violations(
        tmp_path, write_shard(tmp_path / "data", [example(c=1, x=1)]), schema, "--config", tmp_path / "config.yaml"
    )
    diff = anomalies_pb2.Anomalies.FromString((tmp_path / "out/anomalies/Split-all/SchemaDiff.pb").read_bytes())
    assert list(diff.anomaly_info) == ["y"]
