"""Every field of the schema proto is applied as stock TFDV applies it, is named as unapplied, or constrains nothing."""

from typing import NamedTuple

import pyarrow as pa
import pytest
import tensorflow_data_validation as tfdv
from google.protobuf import text_format
from tensorflow_data_validation.statistics import stats_impl
from tensorflow_metadata.proto.v0 import schema_pb2

from shardwise import Config, load_schema, load_statistics
from shardwise.pipelines import audit
from shardwise.summary.schemas.unapplied import UNAPPLIED
from tests.support.oracles import assert_statistics_agree, by_path
from tests.support.records import empty, example, write_shard
from tests.support.running import report_of

CODE = "schema-violation"
ARROW = {"INT": pa.int64(), "FLOAT": pa.float32(), "BYTES": pa.large_binary()}


class Case(NamedTuple):
    """A constraint, and the values of two records that keep it and of two that break it. None is an absent feature."""

    kind: str
    constraint: str
    kept: list
    broken: list | None = None


ONES, TEXTS = [[1], [1]], [["a"], ["a"]]
DERIVED = 'validation_derived_source { deriver_name: "d" source_path { step: "p" } }'
CASES = [
    Case("INT", "presence { min_fraction: 1 }", ONES, [[1], None]),
    Case("INT", "presence { min_count: 2 }", ONES, [[1], None]),
    Case("INT", "shape { dim { size: 1 } } presence { min_fraction: 1 }", ONES, [[1], [1, 2]]),
    Case("INT", "value_count { min: 1 }", ONES, [[1], []]),
    Case("INT", "value_counts { value_count { max: 1 } }", ONES, [[1], [1, 2]]),
    Case("INT", "int_domain { min: 1 }", ONES, [[1], [0]]),
    Case("INT", "int_domain { max: 1 is_categorical: true }", ONES, [[1], [10, 2, 2]]),
    Case("INT", "int_domain { is_categorical: true } unique_constraints { max: 1 }", ONES, [[1], [2**60 + 1]]),
    Case("INT", "natural_language_domain {} unique_constraints { max: 1 }", ONES, [[1], [2]]),
    Case("INT", "bool_domain {} unique_constraints { min: 2 max: 2 }", [[0], [1]], ONES),
    Case("FLOAT", "float_domain { min: 0 max: 1 }", [[0.0], [1.0]], [[0.5], [1.5]]),
    Case("FLOAT", "float_domain { disallow_nan: true }", [[0.0], [1.0]], [[0.5], [float("nan")]]),
    Case("FLOAT", "float_domain { disallow_inf: true }", [[0.0], [1.0]], [[0.5], [float("inf")]]),
    Case("BYTES", "unique_constraints { min: 1 max: 1 }", TEXTS, [["a"], ["b"]]),
    Case("BYTES", 'domain: "letters"', TEXTS, [["a"], ["b"]]),
    Case("BYTES", 'string_domain { value: "a" is_categorical: CATEGORICAL_NO }', TEXTS),
    Case("BYTES", 'domain: "letters" distribution_constraints { min_domain_mass: 0.5 }', [["a"], ["b"]], [["b"]] * 2),
    Case("BYTES", 'string_domain { value: "a" }', TEXTS, [["a"], ["b"]]),
    Case("BYTES", 'bool_domain { true_value: "a" false_value: "b" }', TEXTS, [["a"], ["c"]]),
    Case("BYTES", "image_domain { max_image_byte_size: 1 }", TEXTS, [["a"], ["bb"]]),
    Case("INT", 'not_in_environment: "TRAINING"', [None, None], ONES),
    Case("INT", 'not_in_environment: "TRAINING" in_environment: "TRAINING"', ONES),
    Case("INT", "int_domain { max: 0 } deprecated: true", ONES),
    Case("INT", f"int_domain {{ max: 1 }} lifecycle_stage: VALIDATION_DERIVED {DERIVED}", ONES, [[1], [2]]),
    *(Case("INT", f"int_domain {{ max: 0 }} lifecycle_stage: {stage}", ONES) for stage in (1, 2, 5, 6, 7)),
    *(Case("INT", f"int_domain {{ max: 1 }} lifecycle_stage: {stage}", ONES, [[1], [2]]) for stage in (0, 3, 4, 9)),
]
FLOATS = Case(
    "FLOAT", "float_domain { is_categorical: true } unique_constraints { max: 1 }", [[0.1]] * 2, [[1234567.0], [2.0]]
)
# The values of each pair of parts, and whether they break a sparse or weighted feature.
PARTS = [
    ([[1, 2], None], [[1, 2], None], False),
    ([[1, 2], [1]], [[1], [1, 2, 3]], True),
    ([[1], [1]], [[1], None], True),
    ([[1], None], [[1], []], True),
]
SPARSE = 'sparse_feature {{ name: "{0}" value_feature {{ name: "{0}_a" }} index_feature {{ name: "{0}_b" }} {1} }}'
WEIGHTED = 'weighted_feature {{ name: "{0}" feature {{ step: "{0}_a" }} weight_feature {{ step: "{0}_b" }} {1} }}'
COMPOSITES = [
    (SPARSE, "", True),
    (SPARSE, "deprecated: true", False),
    (SPARSE, "lifecycle_stage: DISABLED", False),
    (WEIGHTED, "", True),
    (WEIGHTED, "lifecycle_stage: DISABLED", True),
]
OF_DATASET = "dataset_constraints { min_examples_count: 3 max_examples_count: 9 }"
NESTED = """feature { name: "##SEQUENCE##" type: STRUCT struct_domain {
    feature { name: "a" type: INT } feature { name: "b" type: INT }
    sparse_feature { name: "s" value_feature { name: "a" } index_feature { name: "b" } } } }"""
NEVER_APPLIED = """
    int_domain { name: "i" max: 0 } float_domain { name: "f" max: 0 } tensor_representation_group { key: "" }
    feature { name: "mid" type: BYTES mid_domain {} group_presence { required: true } }
    feature { name: "url" type: BYTES url_domain {} sequence_metadata { joint_group: "g" } }
    feature { name: "time" type: BYTES time_domain { string_format: "%Y" } }
    feature { name: "hour" type: BYTES time_of_day_domain { string_format: "%H" } }
    feature { name: "vector" type: FLOAT float_domain { embedding_dim: 2 } }
    feature { name: "image" type: BYTES image_domain { minimum_supported_image_fraction: 1 } }
    feature { name: "text" type: BYTES natural_language_domain { vocabulary: "v" coverage { min_coverage: 1 }
        token_constraints { string_value: "x" } sequence_length_constraints { min_sequence_length: 3 } } }
    sparse_feature { name: "s" value_feature { name: "url" } index_feature { name: "mid" }
        dense_shape { dim { size: 1 } } is_sorted: true presence { min_count: 9 } type: INT }
"""
NEWER_DOMAINS = {"audio_domain", "video_domain", "content_chunk_domain"}  # TFDV 1.16's proto lacks them.
NEVER_APPLIED += "".join(
    f'feature {{ name: "{name}" type: BYTES {name} {{}} }}'
    for name in sorted(NEWER_DOMAINS.intersection(schema_pb2.Feature.DESCRIPTOR.fields_by_name))
)
# tests/checks/test_schema_comparators.py holds these to TFDV.
COMPARATORS = {
    *("Feature.skew_comparator", "Feature.drift_comparator"),
    *("DatasetConstraints.num_examples_drift_comparator", "DatasetConstraints.num_examples_version_comparator"),
}
DESCRIPTIVE = {
    *("Schema.annotation", "Schema.represent_variable_length_as_ragged", "Feature.annotation", "Dim.name"),
    *("IntDomain.name", "FloatDomain.name", "BoolDomain.name", "FloatDomain.is_embedding"),
    *("FloatDomain.embedding_type", "SequenceMetadata.sequential_status", "SequenceMetadata.sequence_truncation_limit"),
    "Feature.validation_derived_source",
}


def parsed(text):
    return text_format.Parse(text, schema_pb2.Schema())


def planted(cases, composites=()):
    """A schema, each feature's type and values, and the features that break the schema."""
    text = f'default_environment: "TRAINING" string_domain {{ name: "letters" value: "a" }} {OF_DATASET}'
    columns, broken = {}, set()
    for number, case in enumerate(cases):
        for name, rows in {f"kept{number}": case.kept, f"broken{number}": case.broken}.items():
            if rows:
                text += f' feature {{ name: "{name}" type: {case.kind} {case.constraint} }}'
                columns[name] = case.kind, rows
        broken |= {f"broken{number}"} if case.broken else set()
    for number, (form, more, is_checked) in enumerate(composites):
        for place, (*parts, is_broken) in enumerate(PARTS):
            text += form.format(name := f"parts{number}x{place}", more)
            for part, rows in zip("ab", parts, strict=True):
                text += f' feature {{ name: "{name}_{part}" type: INT }}'
                columns[f"{name}_{part}"] = "INT", rows
            broken |= {name} if is_broken and is_checked else set()
    return parsed(text), columns, broken


def by_both(folder, schema, columns, **options):
    """Our report and statistics, and stock TFDV's anomalies and statistics."""
    records = [
        example({name: rows[row] or empty("int64") for name, (_, rows) in columns.items() if rows[row] is not None})
        for row in range(2)
    ]
    write_shard(folder / "data/Split-train/part", records)
    report = audit(folder / "data", folder / "out", Config(schema=schema))
    arrays = {name: pa.array(rows, pa.large_list(ARROW[kind])) for name, (kind, rows) in columns.items() if any(rows)}
    options = tfdv.StatsOptions(schema=schema, **options)
    stock = stats_impl.generate_statistics_in_memory(pa.RecordBatch.from_pydict(arrays), options)
    return report, load_statistics(folder / "out"), tfdv.validate_statistics(stock, schema, "TRAINING"), stock


def violated(report):
    found = [finding for finding in report.findings if finding.code == CODE]
    return {name.partition("_")[0] for finding in found for name in finding.features or ["dataset"]}


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_statistics_and_verdicts_are_those_of_stock_tfdv(tmp_path):
    schema, columns, broken = planted(CASES, COMPOSITES)
    report, ours, anomalies, stock = by_both(tmp_path, schema, columns)
    assert (set(anomalies.anomaly_info), anomalies.HasField("dataset_anomaly_info")) == (broken, True)
    assert violated(report) == {*broken, "dataset"}
    assert [each for each in report.not_compared if each.code == CODE] == []
    updated = load_schema(tmp_path / "out/updated_schema.pbtxt")
    assert set(tfdv.validate_statistics(stock, updated, "TRAINING").anomaly_info) == {
        name for name in broken if name.startswith("parts")
    }
    # Our statistics lack the size of the largest image.
    unseen = broken - set(tfdv.validate_statistics(ours, schema, "TRAINING").anomaly_info)
    assert [CASES[int(name.removeprefix("broken"))].constraint[:5] for name in unseen] == ["image"]

    own, theirs = by_path(ours), by_path(stock)
    assert {path: each.WhichOneof("stats") for path, each in own.items()} == {
        path: each.WhichOneof("stats") for path, each in theirs.items()
    }
    for path, each in theirs.items():
        if each.HasField("bytes_stats"):
            for field in ("min_num_bytes", "max_num_bytes", "max_num_bytes_int"):
                each.bytes_stats.ClearField(field)
            for side in (each, own[path]):
                side.bytes_stats.common_stats.ClearField("num_values_histogram")
            assert (own[path].type, own[path].bytes_stats) == (each.type, each.bytes_stats)
        elif each.WhichOneof("stats") is None:
            assert own[path] == each
        else:
            continue
        ours.datasets[0].features.remove(own[path])
        stock.datasets[0].features.remove(each)
    assert_statistics_agree(ours, stock)


def test_so_are_those_of_categorical_floats(tmp_path):
    schema, columns, broken = planted([FLOATS])
    report, ours, anomalies, stock = by_both(tmp_path, schema, columns, use_sketch_based_topk_uniques=True)
    assert violated(report) - {"dataset"} == set(anomalies.anomaly_info) == broken
    for path, each in by_path(stock).items():
        own = by_path(ours)[path].string_stats
        assert {top.value: top.frequency for top in own.top_values} == {
            top.value: top.frequency for top in each.string_stats.top_values
        }


def test_a_sparse_feature_of_feature_lists_is_checked_by_its_steps(tmp_path):
    data = write_shard(tmp_path / "data", [example({}, {"a": [[1], [2]], "b": [[1]] * steps}) for steps in (2, 1, 2)])
    (found,) = [each for each in report_of(data, schema=parsed(NESTED)).findings if each.code == CODE]
    assert (found.count, found.examples[0].record, "sparse_feature" in found.message) == (1, 1, True)


def test_each_constraint_that_is_not_applied_is_named(tmp_path):
    schema = parsed(f'{NEVER_APPLIED} {OF_DATASET} feature {{ name: "n" type: INT unique_constraints {{ max: 1 }} }}')
    data = write_shard(tmp_path / "data", [example({each.name: "a" for each in schema.feature}, vector=0.5, n=1)])
    report = report_of(data, schema=schema)
    reasons = [each.reason for each in report.not_compared if each.code == CODE]
    named = [reason.replace(".", " ").split()[-1] for reason in reasons if "does not apply" in reason]
    unknown = NEWER_DOMAINS.difference(schema_pb2.Feature.DESCRIPTOR.fields_by_name)
    assert sorted([*named, *unknown]) == sorted(field.partition(".")[2] for field in UNAPPLIED)
    for field in ("unique_constraints", "min_examples_count", "url_domain"):
        assert field in " ".join(report.not_checked)


def fields_set(message):
    for field, value in message.ListFields():
        yield f"{message.DESCRIPTOR.name}.{field.name}"
        if field.message_type and not field.message_type.GetOptions().map_entry:
            for item in value if hasattr(value, "add") else [value]:
                yield from fields_set(item)


def test_no_field_of_the_proto_is_overlooked():
    schemas = [planted([*CASES, FLOATS], COMPOSITES)[0], parsed(NESTED)]
    tested = {field for schema in schemas for field in fields_set(schema)}
    containers = {"Feature.sequence_metadata"}
    waiting, seen, overlooked = [schema_pb2.Schema.DESCRIPTOR], set(), set()
    while waiting:
        seen.add(message := waiting.pop())
        for field in message.fields:
            if (name := f"{message.name}.{field.name}") not in UNAPPLIED | COMPARATORS | DESCRIPTIVE:
                overlooked |= {name} - tested - containers
                waiting += {field.message_type} - seen - {None}
    assert overlooked == set()
