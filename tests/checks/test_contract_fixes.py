"""What fix.yaml does about a schema or a spec, which may be as wrong as the data."""

import pytest
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise.checks.fixes import Edit, Reject
from tests.support.records import example, write_shard, write_shards
from tests.support.running import findings, result_of, selected

SCHEMA = """
feature { name: "user_id" type: INT presence { min_fraction: 1 } int_domain { max: 999 } }
feature { name: "city" type: BYTES string_domain { value: "Oslo" } shape {} }
feature { name: "fare" type: FLOAT shape {} }
feature { name: "vector" type: FLOAT shape { dim { size: 3 } } }
"""
SPEC = """from tensorflow import float32, int64, io, string
FEATURES = {"user_id": io.FixedLenFeature([], int64), "city": io.FixedLenFeature([], string),
            "fare": io.FixedLenFeature([], float32), "vector": io.FixedLenFeature([3], float32)}
"""
SOUND = {"user_id": 1, "city": "Oslo", "fare": 0.5, "vector": [0.5, 1.5, 2.5]}
CODES = {"schema": "schema-violation", "spec": "spec-mismatch"}


def contract(folder, flag):
    (path := folder / {"schema": "schema.pbtxt", "spec": "spec.py"}[flag]).write_text(
        SCHEMA if flag == "schema" else SPEC
    )
    return {flag: str(path)}


def changed(odd):
    return example({name: value for name, value in (SOUND | odd).items() if value is not None})


def safe_steps(data, code, settings):
    problems = [each for each in result_of(data, **settings).problems if each.code == code]
    assert problems
    return [step for problem in problems for step in problem.fix.steps if not step.risk]


@pytest.mark.parametrize(
    ("flag", "odd"),
    [
        *(("schema", odd) for odd in [{"city": "Lima"}, {"new": 1}, {"user_id": 1000}]),
        *((flag, odd) for flag in CODES for odd in [{"city": None}, {"city": ["Oslo"] * 2}]),
    ],
)
def test_records_that_may_be_right_are_named_exactly_and_not_dropped_unread(tmp_path, flag, odd):
    data = write_shards(tmp_path / "data", [changed({})] * 99, [changed({})] * 98 + [changed(odd)])
    settings = contract(tmp_path, flag) | {
        "checks": {code: {"severity": "off"} for code in ("length-conflict", "length-outlier", "presence-conflict")}
    }
    assert safe_steps(data, CODES[flag], settings) == []
    assert selected(data, CODES[flag], **settings) == {("part-1", 98)}


@pytest.mark.parametrize("flag", CODES)
def test_a_short_vector_is_dropped_and_a_cast_or_a_rename_repairs(tmp_path, flag):
    odd = {"user_id": None, "userId": 1, "fare": 2}
    data = write_shard(tmp_path / "data", [changed(odd)] * 99 + [changed(odd | {"vector": [0.5, 1.5]})])
    steps = safe_steps(data, CODES[flag], contract(tmp_path, flag))
    assert {(step.feature.name, *step.rule) for step in steps if isinstance(step, Edit)} == {
        ("fare", ("cast", "float")),
        ("userId", ("rename", "user_id")),
    }
    assert [step.name for step in steps if isinstance(step, Reject)] == [f"{CODES[flag]}:vector"]


def test_a_near_name_beside_the_right_one_is_a_finding_of_its_own(tmp_path):
    data = write_shard(tmp_path / "data", [changed({"citys": "x"})] * 9 + [changed({"citys": "x", "city": None})])
    found = findings(data, "schema-violation", **contract(tmp_path, "schema"))
    assert [(each.features, each.count) for each in found] == [(("city",), 1), (("citys",), 10)]


def test_older_data_passes_a_schema_that_gained_a_feature(tmp_path):
    new = write_shard(tmp_path / "new", [changed({"new": [1, 2]})])
    updated = text_format.Parse(result_of(new, **contract(tmp_path, "schema")).updated_schema, schema_pb2.Schema())
    for data in (new, write_shard(tmp_path / "old", [changed({})])):
        assert findings(data, "schema-violation", schema=updated) == []


def test_without_samples_no_schema_is_written_that_checks_less(tmp_path):
    data, settings = write_shard(tmp_path / "data", [changed({"new": 1})]), contract(tmp_path, "schema")
    result = result_of(data, samples=False, **settings)
    assert (result.updated_schema, "no updated_schema.pbtxt" in result.report.notes[0]) == (None, True)
    (tmp_path / "schema.pbtxt").write_text(SCHEMA.replace('string_domain { value: "Oslo" }', ""))
    assert "max: 999" in result_of(data, samples=False, **settings).updated_schema
    data = write_shard(tmp_path / "beyond", [changed({"user_id": 1000})])
    assert result_of(data, samples=False, **settings).updated_schema is None
