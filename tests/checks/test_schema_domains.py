"""Values outside a given schema's domains, the updated schema, and schemas as protos."""

import math
import random

import pyarrow as pa
import pytest
import tensorflow_data_validation as tfdv
from google.protobuf import text_format
from tensorflow_data_validation.statistics import stats_impl
from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2

from shardwise import Config, ShardwiseError, load_report, load_schema, load_statistics
from shardwise.pipelines import audit, normalize
from tests.support.records import NO_KIND, empty, example, write_shard, write_shards
from tests.support.running import findings, names, report_of, result_of, selected, shardwise

CODE = "schema-violation"
FLOATS = [0.0, 1.0, 0.5, 0.1, -0.25, 7.5, math.nan, math.inf, -math.inf]
TEXTS = ["1", "0", "-3", " +2 ", "007", "1e0", "0.1", "0x1", "1_0", "nan", "inf", "1e60", "", "é", "9" * 20, b"\xff"]
VALUES = {"INT": [0, 1, 2, -1, 9, 2**40], "FLOAT": FLOATS, "BYTES": TEXTS}
DOMAINS = {
    "INT": ["int_domain { min: 0 max: 2 }", "int_domain { min: 1 }", "bool_domain {}"],
    "FLOAT": [
        "float_domain { min: 0 max: 0.1 }",
        "float_domain { disallow_nan: true }",
        "float_domain { min: 0 disallow_inf: true }",
        "bool_domain {}",
    ],
    "BYTES": [
        'string_domain { value: ["1", "é"] }',
        'domain: "shared"',
        'bool_domain { true_value: "1" false_value: "0" }',
        "int_domain { min: 0 max: 5 }",
        "float_domain { min: 0 max: 0.1 disallow_nan: true }",
        "float_domain { disallow_inf: true }",
    ],
}
SHARED = 'string_domain { name: "shared" value: ["0", ""] }'
ARROW = {"INT": pa.int64(), "FLOAT": pa.float32(), "BYTES": pa.binary()}


def parsed(text):
    return text_format.Parse(text, schema_pb2.Schema())


def refused_by_tfdv(columns, schema):
    """The features in which stock TFDV finds an anomaly. `columns` has a type and each record's values, by name."""
    arrays = {name: pa.array(rows, pa.list_(ARROW[kind])) for name, (kind, rows) in columns.items()}
    statistics = stats_impl.generate_statistics_in_memory(pa.RecordBatch.from_pydict(arrays), tfdv.StatsOptions())
    return set(tfdv.validate_statistics(statistics, schema).anomaly_info)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_each_value_in_each_domain_is_judged_as_tfdv_does_and_then_fits(tmp_path):
    cases = [(kind, domain, value) for kind in VALUES for domain in DOMAINS[kind] for value in VALUES[kind]]
    features = [f'feature {{ name: "f{n}" type: {kind} {domain} }}' for n, (kind, domain, _) in enumerate(cases)]
    schema = parsed(SHARED + "".join(features))
    data = write_shard(tmp_path / "data", [example({f"f{n}": case[2] for n, case in enumerate(cases)})])
    columns = {f"f{n}": (kind, [[value]]) for n, (kind, _, value) in enumerate(cases)}
    result = result_of(data, schema=schema)
    ours = {name for found in result.report.findings if found.code == CODE for name in found.features}
    assert [cases[int(name[1:])] for name in ours ^ refused_by_tfdv(columns, schema)] == []
    updated = parsed(result.updated_schema)
    assert (findings(data, CODE, schema=updated), refused_by_tfdv(columns, updated)) == ([], set())


def test_a_domain_names_its_shards_and_records(tmp_path):
    records = [example({"ids": [1, 2]}, {"tag": ["a", "b"]}) for _ in range(9)]
    odd = [
        *records[:4],
        example({"ids": [500, -1, 600]}, {"tag": ["a"]}),
        example({"ids": 3}, {"tag": ["b", "c", "c"]}),
    ]
    schema = parsed("""
        feature { name: "ids" type: INT int_domain { min: 0 max: 99 } }
        feature { name: "##SEQUENCE##" type: STRUCT struct_domain {
            feature { name: "tag" type: BYTES string_domain { value: ["a", "b"] } } } }
    """)
    data = write_shards(tmp_path / "data", records, odd)
    tag, ids = findings(data, CODE, schema=schema)
    assert ids.message == (
        "The schema allows integers from 0 to 99, but there are values down to -1 and values up to 600 in 1 record of"
        " part-1."
    )
    assert [(each.count, names(each.shards), each.examples[0].record) for each in (ids, tag)] == [
        (1, ["part-1"], 4),
        (1, ["part-1"], 5),
    ]
    assert "'c'" in tag.message
    private = report_of(data, schema=schema, samples=False)
    said = " ".join([*private.schema_updates, *(each.message for each in private.findings if each.code == CODE)])
    assert ("600" in said, "'c'" in said) == (False, False)


@pytest.mark.parametrize("mass", [0.0, 0.5, 0.6, 0.61, 0.75, 0.76, 1.0])
def test_min_domain_mass_counts_values_in_each_split(tmp_path, mass):
    splits = {"train": [["a"] * 5, ["a", "x", "x", "y"], ["x"]], "eval": [["a", "a", "x"], ["a"]]}
    for split, rows in splits.items():
        write_shard(tmp_path / f"Split-{split}/{split}", [example(c=row) for row in rows])
    constraint = f"distribution_constraints {{ min_domain_mass: {mass} }}"
    schema = parsed(f'feature {{ name: "c" type: BYTES string_domain {{ value: "a" }} {constraint} }}')
    assert selected(tmp_path, "schema-violation", schema=schema) == {
        (split, number)
        for split, rows in splits.items()
        if refused_by_tfdv({"c": ("BYTES", rows)}, schema)
        for number, row in enumerate(rows)
        if set(row) != {"a"}
    }


def test_too_many_other_values_to_list_are_still_a_violation(tmp_path):
    data = write_shard(tmp_path / "data", [example(c=["a", *(f"{row}-{n}" for n in range(999))]) for row in range(6)])
    result = result_of(data, schema=parsed('feature { name: "c" type: BYTES string_domain { value: "a" } }'))
    assert [found.count for found in result.report.findings if found.code == CODE] == [6]
    (updated,) = (schema := parsed(result.updated_schema)).feature
    assert (updated.string_domain.value, findings(data, CODE, schema=schema)) == (["a"], [])
    assert 0.0009 < updated.distribution_constraints.min_domain_mass <= 0.001


def test_integers_beyond_a_double_and_image_sizes_are_held_exactly(tmp_path):
    data = write_shard(
        tmp_path / "data", [example(n=2**60 + n, image=b"x" * size) for n, size in enumerate([9, 5, 1234])]
    )
    schema = parsed(f"""
        feature {{ name: "n" type: INT int_domain {{ max: {2**60} }} }}
        feature {{ name: "image" type: BYTES image_domain {{ max_image_byte_size: 9 }} }}
    """)
    assert [found.count for found in findings(data, CODE, schema=schema)] == [1, 2]
    assert findings(data, CODE, schema=parsed(result_of(data, schema=schema).updated_schema)) == []


def test_a_domain_that_is_not_checked_is_named(tmp_path):
    data = write_shard(tmp_path / "data", [example(x=0.5)])
    report = report_of(data, schema=parsed('feature { name: "x" type: FLOAT int_domain { max: 0 } }'))
    assert [each.reason for each in report.not_compared if each.code == CODE] == [
        "its int_domain does not go with the type FLOAT"
    ]


def random_case(rng, folder):
    """Two splits of untidy records, and a schema that they break in many ways."""
    kinds = {(name, is_list): rng.choice(list(VALUES)) for name in "abcd" for is_list in (False, True)}

    def cell(kind):
        if rng.random() < 0.04:
            return rng.choice([NO_KIND, empty({"INT": "int64", "FLOAT": "float", "BYTES": "bytes"}[kind])])
        pool = VALUES[kind] if rng.random() < 0.1 else VALUES[kind][:2]
        return [rng.choice(pool) for _ in range(rng.choice([1] * 20 + [2, 3]))]

    def record(lacking):
        held = [key for key in kinds if key != lacking and rng.random() < 0.97]
        lists = {
            name: [cell(kinds[name, True]) for _ in range(rng.choice([2] * 20 + [0, 3]))]
            for name, is_list in held
            if is_list
        }
        return example({name: cell(kinds[name, False]) for name, is_list in held if not is_list}, lists)

    shards = {}
    for split in ("train", "serving"):
        lacking = rng.choice([None, *kinds])
        shards[split] = [record(lacking) for _ in range(12)]
        write_shard(folder / f"Split-{split}/{split}", shards[split])
    texts = ["", ""]
    for (name, is_list), kind in kinds.items():
        kind = kind if rng.random() < 0.95 else rng.choice(list(VALUES))
        counts = [
            "value_counts { value_count { min: 2 max: 2 } value_count { min: 1 max: 1 } }",
            "shape { dim { size: 2 } dim { size: 1 } }",
        ]
        parts = [
            rng.choice(["", "value_count { min: 1 max: 2 }", *(counts if is_list else ["shape {}"])]),
            rng.choice(["", "presence { min_fraction: 1 min_count: 1 }", "presence { min_count: 1 }"]),
            rng.choice(["", *DOMAINS[kind]]),
            rng.choice([""] * 9 + ['not_in_environment: "SERVING"', "deprecated: true"]),
        ]
        if rng.random() < 0.95:
            texts[is_list] += f'feature {{ name: "{name}" type: {kind} {" ".join(parts)} }}'
    sequence = f'feature {{ name: "##SEQUENCE##" type: STRUCT struct_domain {{ {texts[1]} }} }}'
    return shards, parsed(f'default_environment: ["TRAINING", "SERVING"] {SHARED} {texts[0]} {sequence}')


@pytest.mark.parametrize("seed", range(25))
def test_the_data_passes_the_updated_schema_and_the_other_records_pass_the_given_one(tmp_path, seed):
    shards, schema = random_case(random.Random(seed), data := tmp_path / "data")
    result = result_of(data, schema=schema)
    again = report_of(data, schema=parsed(result.updated_schema))
    assert ([found for found in again.findings if found.code == CODE], again.schema_updates) == ([], [])

    at_fault = selected(data, "schema-violation", schema=schema)
    for split, records in shards.items():
        kept = [record for number, record in enumerate(records) if (split, number) not in at_fault]
        write_shard(tmp_path / f"kept/Split-{split}/part", kept)
    assert [found for found in findings(tmp_path / "kept", CODE, schema=schema) if found.count] == []


CURATED = """
    default_environment: ["TRAINING", "SERVING"]
    feature { name: "age" type: INT int_domain { min: 0 max: 120 }
        drift_comparator { jensen_shannon_divergence { threshold: 0.1 } } }
    feature { name: "city" type: BYTES domain: "cities" unique_constraints { max: 1 }
        shape {} presence { min_fraction: 1 } }
    feature { name: "label" type: INT presence { min_fraction: 1 } }
    feature { name: "tags" type: INT shape { dim { size: 2 } } }
    string_domain { name: "cities" value: ["Oslo", "Rome"] }
    dataset_constraints { min_examples_count: 100 }
    tensor_representation_group { key: "" value { tensor_representation { key: "tags" value {
        dense_tensor { column_name: "tags" shape { dim { size: 2 } } } } } } }
"""


def test_an_audit_writes_and_prints_the_updated_schema_which_tfdv_accepts(tmp_path):
    rows = [{"age": 30 + 20 * n, "city": ["Oslo", "Lima"][n % 2], "tags": [1, 2, 3][: 2 + n % 2]} for n in range(6)]
    write_shard(tmp_path / "data/Split-train/a", [example(row, label=1, new=0.5) for row in rows])
    write_shard(tmp_path / "data/Split-serving/a", [example(row) for row in rows])
    (tmp_path / "given").write_text(CURATED)
    ran = shardwise("audit", tmp_path / "data", "--out", out := tmp_path / "out", "--schema", tmp_path / "given")
    assert load_report(out).schema_updates == [
        "age: raised int_domain.max from 120 to 130.",
        "city: added 'Lima' to the string_domain cities; raised unique_constraints.max from 1 to 2.",
        "label: left it out of the environment SERVING.",
        "new: added, as an optional float feature.",
        "tags: replaced the shape [2] with a count of 2 to 3 values; replaced the dense tensor representation tags.",
        "dataset_constraints: lowered min_examples_count from 100 to 6.",
    ]
    assert (ran.status, "raised int_domain.max" in ran.out, "Unexpectedly" in ran.out) == (1, True, False)
    updated = load_schema(out / "updated_schema.pbtxt")
    age = updated.feature[0]
    assert (age.int_domain.min, age.drift_comparator) == (0, parsed(CURATED).feature[0].drift_comparator)
    for split, environment in {"train": "TRAINING", "serving": "SERVING"}.items():
        assert tfdv.validate_statistics(load_statistics(out, split), updated, environment).anomaly_info == {}
    diff = anomalies_pb2.Anomalies.FromString((out / "anomalies/Split-train/SchemaDiff.pb").read_bytes())
    assert "age" in diff.anomaly_info

    for split, words in {None: "Name one", "trian": "Did you mean 'train'"}.items():
        with pytest.raises(ShardwiseError, match=words):
            load_statistics(out, split)
    shardwise("audit", tmp_path / "data", "--out", out, "--no-statistics")
    assert not (out / "updated_schema.pbtxt").exists()
    with pytest.raises(ShardwiseError, match="no statistics for train"):
        load_statistics(out, "train")


def test_a_conflict_of_kinds_is_said_to_fit_no_schema(tmp_path):
    data = write_shard(tmp_path / "data", [example(x=1), example(x=0.5)])
    (update,) = report_of(data, schema=parsed('feature { name: "x" type: INT }')).schema_updates
    assert update.startswith("x: no schema can fit it")


def test_an_audits_schema_goes_back_in_as_a_proto(tmp_path):
    data = write_shard(tmp_path / "data", [example(x=n) for n in range(5)])
    audit(data, tmp_path / "first")
    schema = load_schema(tmp_path / "first")
    assert load_statistics(tmp_path / "first").datasets[0].features[0].num_stats.max == 4
    schema.feature[0].int_domain.max = 2
    config = Config(schema=schema, statistics={"enabled": False})
    schema.feature[0].type = schema_pb2.FLOAT  # The config has its own copy.
    assert [(found.code, found.count) for found in audit(data, tmp_path / "first", config).findings] == [(CODE, 2)]
    schema.feature[0].ClearField("int_domain")
    normalize(data, tmp_path / "floats", Config(schema=schema))
    assert (load_schema(tmp_path / "floats"), report_of(tmp_path / "floats").features["x"].kinds) == (
        schema,
        {"float": 5},
    )


def test_another_proto_or_a_folder_without_a_schema_is_refused(tmp_path):
    with pytest.raises(ShardwiseError, match="not a Feature"):
        Config(schema=schema_pb2.Feature())
    with pytest.raises(ShardwiseError, match="has no schema/schema"):
        load_schema(write_shards(tmp_path, [example(x=1)]))
