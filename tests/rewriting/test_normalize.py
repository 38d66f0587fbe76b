import math

import numpy as np
import pytest
import tensorflow as tf
import tensorflow_data_validation as tfdv
from hypothesis import given, settings
from hypothesis import strategies as st

from shardwise import Config, ShardwiseError, pipelines
from tests.support.records import NO_KIND, delimited, empty, entry, example, feature, write_shard, write_shards
from tests.support.rewrites import decoded, files, manifest, normalize, payloads, read_file, rejects
from tests.support.running import CORPUS, CORPUS_SETS, corpus_truth, findings, needs_corpus, shardwise
from tests.support.specs import assert_tfx_accepts, schema_utils
from tests.support.strategies import examples, wire_records


def changes(out):
    return {(change["feature"], change["action"]): change["records"] for change in manifest(out)["changes"]}


def printed_rules(ran):
    return ran.err[ran.err.index("\nnormalize:") :]


def is_same_value(new, old):
    if isinstance(new, bytes) and not isinstance(old, bytes):
        new = int(new) if isinstance(old, int) else float(np.float32(float(new)))
    return new == old or (new != new and old != old)


def assert_same_values(new, old):
    if isinstance(old, list):
        assert len(new) == len(old)
        for pair in zip(new, old, strict=True):
            assert_same_values(*pair)
    else:
        assert is_same_value(new, old), (new, old)


@pytest.mark.slow
@settings(max_examples=20)
@given(st.lists(examples() | wire_records, min_size=3, max_size=12))
def test_by_default_every_value_is_kept_or_it_refuses(tmp_path_factory, records):
    folder, records = tmp_path_factory.mktemp("case"), [example(key=1), *records]
    config = Config(workers=1, normalize={"drop_stray_fields": True})
    try:
        pipelines.normalize(write_shard(folder / "shard", records), folder / "out", config)
    except ShardwiseError as error:
        assert "lossy: true" in str(error)  # noqa: PT017
        return
    for new, old in zip(payloads(folder / "out"), records, strict=True):
        parsed = tf.train.SequenceExample.FromString(old)
        untyped = {name for name, value in parsed.context.feature.items() if not value.WhichOneof("kind")}
        assert decoded(new).keys() == decoded(old).keys() - untyped
        for name, values in decoded(new).items():
            assert_same_values(values, decoded(old)[name])
    assert not {found.code for found in findings(folder / "out")} & {"type-conflict", "unparsable-record"}


@pytest.mark.parametrize(
    ("given_values", "expected"),
    [
        ([1, 2, 3.0], [1, 2, 3]),
        ([1, 2.0, 3.0], [1.0, 2.0, 3.0]),
        ([1, 2, 0.5], [1.0, 2.0, 0.5]),
        ([16777217, 2.0, 3.0], [16777217, 2, 3]),
        ([7, 8.0, 0.1, -0.0, math.inf, "x"], [b"7", b"8", b"0.1", b"-0", b"inf", b"x"]),
    ],
)
@pytest.mark.slow
def test_the_commonest_kind_that_loses_nothing_wins(tmp_path, given_values, expected):
    normalize(write_shards(tmp_path / "data", [example(x=value) for value in given_values]), tmp_path / "out")
    assert repr([decoded(payload)["x"][0] for payload in payloads(tmp_path / "out")]) == repr(expected)


def test_rounding_needs_the_rule_that_the_refusal_prints(tmp_path):
    data, out = write_shards(tmp_path / "data", [example(x=16777217), example(x=3)], [example(x=0.5)]), tmp_path / "out"
    ran = normalize(data, out)
    assert (ran.status, out.exists(), "part-0, record 0" in ran.err) == (2, False, True)
    assert normalize(data, out, config=printed_rules(ran)).status == 0
    assert [decoded(payload)["x"] for payload in payloads(out)] == [[16777216.0], [3.0], [0.5]]
    assert changes(out) == {("x", "cast from int64 to float"): 2, ("x", "rounded"): 1}


def test_steps_of_any_width_and_unknown_fields_survive(tmp_path):
    unknown = b"\x2a\x02hi"
    records = [
        example({"c": 1}, {"s": [[1, 2], [3], empty("int64")], "t": []}) + unknown,
        example({"c": 0.5}, {"s": [[0.5]]}) + unknown,
    ]
    normalize(write_shards(tmp_path / "data", records), tmp_path / "out")
    changed, untouched = payloads(tmp_path / "out")
    assert decoded(changed) == {"c": [1.0], "*s": [[1.0, 2.0], [3.0], []], "*t": []}
    assert (changed.endswith(unknown), untouched) == (True, records[1])
    schema = tfdv.load_schema_text(str(tmp_path / "out/schema/schema.pbtxt"))
    assert assert_tfx_accepts(schema, [changed, untouched])["s"].to_list() == [[[1, 2], [3], []], [[0.5]]]


def test_stray_fields_are_dropped_only_when_told(tmp_path):
    x = feature(1).SerializeToString()
    stray, inner = delimited(1, entry(b"x", x) + b"\x28\x01"), delimited(1, entry(b"x", x + b"\x28\x01"))
    data = write_shards(tmp_path / "data", [stray, inner, example(x=0.5)])
    assert normalize(data, tmp_path / "kept").status == 1
    assert payloads(tmp_path / "kept")[0].endswith(b"\x28\x01")
    assert [payload for payload, _ in rejects(tmp_path / "kept")] == [inner]
    assert normalize(data, tmp_path / "dropped", config="normalize: {drop_stray_fields: true}").status == 0
    assert payloads(tmp_path / "dropped") == [example(x=1.0), example(x=1.0), example(x=0.5)]


RULES = {
    "rename": (
        "old: {rename: x}",
        [{"old": 1}, {"x": 0.5}, {"old": 2, "x": 2.0}, {"old": 1, "x": 3.0}],
        [{"x": [1.0]}, {"x": [0.5]}, {"x": [2.0]}, "has other values"],
    ),
    "drop": ("x: {drop: true}", [{"x": 1}, {"x": "a"}], [{}, {}]),
    "fill": (
        "x: {fill: no}",
        [{"x": "a"}, {}, {"x": NO_KIND}, {"x": empty("bytes")}],
        [{"x": [b"a"]}, {"x": [b"no"]}, {"x": [b"no"]}, {"x": []}],
    ),
    "fill a new feature": ("x: {fill: [1, 2], cast: int64}", [{}], [{"x": [1, 2]}]),
    "fixed length": (
        "x: {length: 2, pad: -1, truncate: true, fill: 0, keep_length_as: n}",
        [{"x": 5}, {"x": [5, 6, 7]}, {}, {"x": empty("int64")}],
        [{"x": [5, -1], "n": [1]}, {"x": [5, 6], "n": [3]}, {"x": [0, 0], "n": [0]}, {"x": [-1, -1], "n": [0]}],
    ),
    "no truncating unasked": (
        'x: {length: 2, pad: ""}',
        [{"x": "a"}, {}, {"x": ["a"] * 3}],
        [{"x": [b"a", b""]}, {}, "not have 2 values"],
    ),
    "parse text": (
        "x: {cast: int64}",
        [{"x": "12"}, {"x": "-3.0"}, {"x": "007"}, {"x": "n/a"}],
        [{"x": [12]}, {"x": [-3]}, "cannot hold exactly", "is no int64"],
    ),
    "round": (
        "x: {cast: int64, lossy: true}",
        [{"x": 1.75}, {"x": "007"}, {"x": math.nan}],
        [{"x": [2]}, {"x": [7]}, "is no int64"],
    ),
    "reject": (
        "x: {reject: [absent, empty, non_finite]}",
        [{"x": 0.5}] * 3 + [{}, {"x": empty("float")}, {"x": [0.5, math.inf]}],
        [{"x": [0.5]}] * 3 + ["is absent", "is empty", "not finite"],
    ),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", RULES)
def test_rules_do_what_they_say_and_nothing_the_second_time(tmp_path, name):
    rule, given_records, expected = RULES[name]
    records, config, out = (
        [example(each, key=1) for each in given_records],
        f"normalize:\n  rules:\n    {rule}",
        tmp_path / "out",
    )
    ran = normalize(write_shards(tmp_path / "data", records), out, config=config)
    rejected = [(row, reason) for row, reason in enumerate(expected) if isinstance(reason, str)]
    assert ran.status == bool(rejected), ran.err
    assert list(map(decoded, payloads(out))) == [each | {"key": [1]} for each in expected if isinstance(each, dict)]
    for (payload, note), (row, reason) in zip(rejects(out), rejected, strict=True):
        assert (payload, note["record"], reason in note["reason"]) == (records[row], row, True)
    assert normalize(out, tmp_path / "again", config=config).status == 0
    assert (payloads(tmp_path / "again"), changes(tmp_path / "again")) == (payloads(out), {})


def test_rules_for_feature_lists_apply_to_each_step(tmp_path):
    data = write_shards(tmp_path / "data", [example({"s": 1}, {"s": [[1], [1, 2, 3], NO_KIND]})])
    config = "normalize: {list_rules: {s: {rename: t, length: 2, pad: 0, truncate: true, fill: 9, keep_length_as: n}}}"
    normalize(data, tmp_path / "out", config=config)
    assert decoded(payloads(tmp_path / "out")[0]) == {"s": [1], "*t": [[1, 0], [1, 2], [9, 9]], "*n": [[1], [3], [0]]}


@pytest.mark.parametrize(
    ("rule", "status", "message"),
    [
        ("x: {fill: abc}", 2, "'abc', which is not int64"),
        ("x: {pad: 0}", 2, "needs a `length`"),
        ("x: {drop: true, cast: float}", 2, "takes no other key"),
        ("x: {rename: y}, y: {rename: z}", 2, "itself renamed"),
        ("x: {casst: float}", 2, "Did you mean 'cast'"),
        ("yy: {drop: true}", 0, "A rule names yy, which the data does not have"),
    ],
)
def test_a_rule_that_cannot_work_says_why(tmp_path, rule, status, message):
    ran = normalize(
        write_shards(tmp_path / "data", [example(x=1, y=1)]),
        tmp_path / "out",
        config=f"normalize: {{rules: {{{rule}}}}}",
    )
    assert (ran.status, message in ran.err + ran.out) == (status, True), ran.err


@pytest.mark.slow
def test_a_given_schema_casts_rejects_and_asks_before_dropping(tmp_path):
    (tmp_path / "schema").write_text('feature { name: "x" type: FLOAT shape { dim { size: 2 } } }')
    records = [example(x=[1, 2], extra=1), example(x=[3, 4]), example(x=[5, 6]), example(x=1), example(extra=1)]
    data, out = write_shards(tmp_path / "data", records), tmp_path / "out"
    ran = normalize(data, out, "--schema", tmp_path / "schema")
    assert (ran.status, "extra: the schema lacks it" in ran.err) == (2, True)
    rules = printed_rules(ran)

    ran = normalize(data, out, "--schema", tmp_path / "schema", "--dry-run", config=rules)
    assert (
        "3  x: cast from int64 to float" in ran.out,
        "3 would be written and 2 rejected" in ran.out,
        out.exists(),
    ) == (True, True, False)
    ran = normalize(data, out, "--schema", tmp_path / "schema", config=rules + "\nrewrite: {max_reject_share: 0.1}")
    assert (ran.status, "Rejected 2 of 5 records" in ran.err, out.exists()) == (2, True, False)

    assert normalize(data, out, "--schema", tmp_path / "schema", config=rules).status == 1
    assert [payload for payload, _ in rejects(out)] == [records[3], b""]  # Without the feature that is dropped.
    assert shardwise("audit", out, "--out", tmp_path / "audit", "--schema", tmp_path / "schema").status == 0


def test_other_payloads_are_damage_and_are_kept_among_the_rejects(tmp_path):
    data = write_shards(tmp_path / "data", [example(x=1), b"\xff"], [b"\x28\x01"] * 5)
    assert normalize(data, tmp_path / "out").status == 2
    assert normalize(data, tmp_path / "out", "--skip-damaged").status == 1
    assert (payloads(tmp_path / "out"), len(rejects(tmp_path / "out"))) == ([example(x=1)], 6)


@pytest.mark.slow
@needs_corpus
@pytest.mark.parametrize("name", CORPUS_SETS)
@pytest.mark.exhaustive
def test_the_corpus_normalizes_parses_and_is_then_left_alone(tmp_path, name):
    truth, out = corpus_truth(name), tmp_path / "out"
    ran = normalize(CORPUS / name / "data", out)
    if truth["record_type"] == "other":
        assert (ran.status, "not Examples" in ran.err) == (2, True)
        return
    assert ran.status == 0, ran.err
    records = payloads(out)
    assert len(records) == truth["records"]
    assert findings(out, "type-conflict") == []
    if truth["record_type"] == "example_list":
        assert records == [each for path in sorted((CORPUS / name / "data").iterdir()) for each in read_file(path)]
        return
    schema = tfdv.load_schema_text(str(out / "schema/schema.pbtxt"))
    assert_tfx_accepts(schema, records)
    spec = schema_utils.schema_as_feature_spec(schema).feature_spec
    lists = {name: spec.pop(name) for name in truth["feature_lists"]}
    parsed = tf.io.parse_sequence_example(records, spec, lists)[0] if lists else tf.io.parse_example(records, spec)
    assert parsed.keys() == spec.keys()

    assert normalize(out, tmp_path / "again").status == 0
    first, second = files(out), files(tmp_path / "again")
    assert {path for path in first if first[path] != second[path]} <= {"manifest.json"}
    assert changes(tmp_path / "again") == {}


@pytest.mark.parametrize(
    ("rules", "words"),
    [
        ("x: {drop: true}", "drops or renames x, which the schema requires"),
        ("x: {length: 1, keep_length_as: x}", "keeps a length as x, which another rule writes too"),
    ],
)
def test_rules_that_would_undo_the_schema_or_each_other_are_refused(tmp_path, rules, words):
    (tmp_path / "schema").write_text('feature { name: "x" type: INT presence { min_fraction: 1 } }')
    data, config = write_shards(tmp_path / "data", [example(x=1)]), f"normalize: {{rules: {{{rules}}}}}"
    ran = normalize(data, tmp_path / "out", "--schema", tmp_path / "schema", config=config)
    assert (ran.status, words in ran.err) == (2, True), ran.err
