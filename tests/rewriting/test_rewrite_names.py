"""What a rewrite does with each config key that names a feature, split or value: above all if it matches nothing."""

import math

import pytest
import yaml

from shardwise import Config, ShardwiseError, pipelines
from tests.support.records import empty, example, write_shards
from tests.support.rewrites import decoded, normalize, payloads, rejects
from tests.support.running import shardwise

SESSIONS = [example({"user_id": row % 10, "session_id": row}, {"clicks": [[row]]}) for row in range(100)]


@pytest.fixture
def run(tmp_path):
    """Normalizes records, or an earlier output, and gives the manifest, the records written and their folder."""

    def run_rules(records, rules="", *, lists="", keys=(), **rewrite):
        out = tmp_path / f"out-{len(list(tmp_path.iterdir()))}"
        data = write_shards(out.with_suffix(".in"), records) if isinstance(records, list) else records
        settings = {"rules": yaml.safe_load(f"{{{rules}}}"), "list_rules": yaml.safe_load(f"{{{lists}}}")}
        rewrite = {"dedupe": bool(keys), **rewrite}
        config = Config(workers=1, normalize=settings, duplicates={"keys": keys}, rewrite=rewrite)
        return pipelines.normalize(data, out, config), list(map(decoded, payloads(out))), out

    return run_rules


@pytest.mark.parametrize("command", ["reshard", "normalize"])
@pytest.mark.parametrize(("key", "hint"), [("sesion_id", "Did you mean 'session_id'?"), ("clicks", "a feature list")])
def test_a_dedupe_key_that_no_record_has_stops_the_rewrite(tmp_path, command, key, hint):
    (config := tmp_path / "config.yaml").write_text(f"duplicates: {{keys: [user_id, {key}]}}")
    data = write_shards(tmp_path / "data", SESSIONS)
    ran = shardwise(command, data, "--out", tmp_path / "out", "--dedupe", "--config", config)
    assert (ran.status, key in ran.err, hint in ran.err, (tmp_path / "out").exists()) == (2, True, True, False)


def test_a_record_that_lacks_one_key_is_no_repeat_to_an_audit_or_a_rewrite(tmp_path):
    partial = [example(a=1, v=1), example(a=1, v=2), example(a=1, b=empty("int64")), example(b=1), example(b=1, v=1)]
    data = write_shards(tmp_path / "data", [example(a=1, b=1), *partial], [example(a=1, b=1, v=9)])
    settings = {"duplicates": {"enabled": True, "keys": ["a", "b", "a"]}, "statistics": {"enabled": False}}
    report = pipelines.audit(data, tmp_path / "audit", Config(**settings))
    manifest = pipelines.reshard(data, tmp_path / "out", Config(rewrite={"dedupe": True}, **settings))
    assert [found.count for found in report.findings if found.code == "duplicate-records"] == [1]
    assert payloads(tmp_path / "out") == [example(a=1, b=1), *partial]
    assert manifest.notes == ["--dedupe could not compare 5 of 7 records, for lack of a or b."]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "key"), [("{rename: visit}", "session_id"), ("{rename: visit}", "visit"), ("{drop: true}", "session_id")]
)
def test_a_key_that_is_renamed_or_dropped_still_tells_records_apart(run, rule, key):
    manifest, written, _ = run(SESSIONS + SESSIONS[:7], f"session_id: {rule}", keys=["user_id", key])
    assert (manifest.records_duplicate, [each["*clicks"] for each in written]) == (7, [[[row]] for row in range(100)])


@pytest.mark.slow
@pytest.mark.parametrize(
    "rule", ["fill: -1", "fill: [x, y], cast: bytes, length: 3, pad: z", "fill: .nan, cast: float"]
)
def test_records_that_lacked_a_key_are_not_collapsed_by_its_fill_value_then_or_later(run, rule):
    records = [example(id=1, v=0), example(id=1, v=1), example(v=2), example(v=3), example(v=4)]
    manifest, written, out = run(records, f"id: {{{rule}}}", keys=["id"])
    assert [each["v"] for each in written] == [[0], [2], [3], [4]]
    assert manifest.notes[0] == "--dedupe could not compare 3 of 5 records, for lack of id."
    assert payloads(run(out, f"id: {{{rule}}}", keys=["id"])[2]) == payloads(out)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "ids"),
    [
        ("{length: 2, pad: 0}", [[1], [1, 0], [2]]),
        ("{length: 1, truncate: true}", [[1, 2], [1, 3], [1]]),
        ("{cast: int64, lossy: true}", [1.25, 0.75, 1.0]),
        ("{cast: float, lossy: true}", [2**24, 2**24 + 1, 2**25 + 1]),
        ("{cast: int64, lossy: true, rename: key}", ["7", "07", "007"]),
    ],
)
def test_keys_that_a_rule_makes_equal_are_compared_as_they_were(run, rule, ids):
    records = [example(id=value, row=row) for row, value in enumerate(ids * 2)]
    manifest, written, _ = run(records, f"id: {rule}", keys=["id"])
    assert [each["row"] for each in written] == [[0], [1], [2]]
    assert "do not dedupe the output by it" in manifest.notes[0]


@pytest.mark.slow
def test_a_split_key_may_be_given_by_either_name_or_be_dropped(run):
    def in_eval(rules, key):
        out = run(SESSIONS, rules, split={"train": 0.5, "eval": 0.5}, split_key=key)[2]
        return [decoded(payload)["session_id"] for payload in payloads(out, "eval")]

    assert [] != in_eval("user_id: {rename: user}", "user_id") == in_eval("user_id: {rename: user}", "user")
    assert [] != in_eval("user_id: {drop: true}", "user_id") == in_eval("", "user_id")


@pytest.mark.slow
@pytest.mark.parametrize("share", [0.5, 1])
@pytest.mark.parametrize(("key", "hint"), [("userid", "Did you mean 'user_id'"), ("clicks", "a feature list")])
def test_a_split_key_that_no_record_has_stops_the_rewrite(run, share, key, hint):
    with pytest.raises(ShardwiseError, match=f"No record has a value for --split-key {key}.*{hint}"):
        run(SESSIONS, split={"a": 0.5, "b": 0.5}, split_key=key, max_reject_share=share)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "note"),
    [
        ({"rules": "phone: {drop: true}"}, "It dropped nothing."),
        ({"rules": "emial: {drop: true}, email: {drop: false}"}, "It dropped nothing. Did you mean 'email'?"),
        ({"rules": "emial: {rename: id}"}, "A rule names emial, which the data does not have. Did you mean 'email'?"),
        ({"rules": "emial: {fill: x, cast: bytes}"}, "Every record gets its `fill` value. Did you mean 'email'?"),
        ({"rules": "'z*': {fill: 0}"}, "the pattern z*, which matches nothing"),
        ({"rules": "z: {cast: float}"}, "A rule names z,"),
        ({"rules": "z: {length: 2, pad: 0, keep_length_as: n}"}, "A rule names z,"),
        ({"rules": "z: {reject: empty}"}, "A rule names z,"),
        ({"rules": "clicks: {cast: float}"}, "Did you mean 'clicks', under `list_rules`?"),
        ({"lists": "views: {drop: true}"}, "views (feature list), which the data does not have"),
        ({"lists": "z: {fill: 0, cast: int64}"}, "z (feature list), which the data does not have"),
        ({"split": {"a": 1 - 1e-9, "b": 1e-9}}, "No record went to b"),
        ({"dataset_name": "mine"}, "dataset_name was not used"),
        ({"rules": "id: {fill: 0}", "split": {"a": 1}, "split_key": "id"}, "was filled in 1 record"),
    ],
)
def test_what_matches_nothing_and_loses_nothing_is_noted(run, settings, note):
    manifest, written, _ = run([example({"id": 1, "email": "a"}, {"clicks": [[1]]}), example(email="b")], **settings)
    assert (len(written), [note in each for each in manifest.notes]) == (2, [True]), manifest.notes


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"rules": "clicks: {drop: true}"}, "would not be dropped.*under `list_rules`"),
        ({"rules": "'cl*': {drop: true}"}, "would not be dropped.*under `list_rules`"),
        ({"lists": "user_id: {drop: true}"}, "would not be dropped.*under `rules`"),
        ({"rules": "User_ID: {drop: true}"}, "would not be dropped.*Did you mean 'user_id'"),
        ({"rules": "'user_[a-z]d': {drop: true}"}, "a name with brackets is not a pattern"),
        ({"rules": "'user*': {rename: u}"}, "cannot be a pattern"),
        ({"rules": "'user*': {keep_length_as: n}"}, "cannot be a pattern"),
        ({"rules": "'user*': {cast: float}, '*_id': {cast: bytes}"}, "match user_id disagree about `cast`"),
        ({"rules": "userid: {fill: 0}"}, "needs a `cast`. Did you mean 'user_id'"),
        ({"rules": "userid: {reject: absent}"}, "100: userid is absent"),
        ({"rules": "user_id: {fill: .nan}"}, "which is not int64"),
    ],
)
def test_a_rule_that_misses_what_it_was_meant_for_is_refused(run, settings, message):
    with pytest.raises(ShardwiseError, match=message):
        run(SESSIONS, **settings)


@pytest.mark.parametrize(
    ("rules", "lists", "expected"),
    [
        ("'event_*': {drop: true}", "", {"x[0]": [3], "x0": [4], "*event_a": [[5]]}),
        ("event_a: {drop: true}, 'x*': {drop: true}", "", {"event_b": [2], "*event_a": [[5]]}),
        ("'*': {drop: true}, event_b: {drop: false}", "'event_?': {drop: true}", {"event_b": [2]}),
        ("'e*': {drop: true}, 'x[0]': {drop: true}", "'*': {cast: bytes}", {"x0": [4], "*event_a": [[b"5"]]}),
        ("'*': {drop: true}, event_a: {rename: event_c}", "'*': {drop: true}", {"event_c": [1]}),
        ("'*': {drop: true}, x0: {keep_length_as: len}", "'*': {drop: true}", {"x0": [4], "len": [1]}),
        (
            "'*': {cast: bytes}, 'x*': {drop: true}, '*_[bc]': {length: 2, pad: z}, event_a: {rename: event_c}",
            "",
            {"event_b": [b"2", b"z"], "event_c": [b"1", b"z"], "*event_a": [[5]]},
        ),
    ],
)
@pytest.mark.slow
def test_patterns_give_way_to_names_and_change_nothing_the_second_time(run, rules, lists, expected):
    record = example({"event_a": 1, "event_b": 2, "x[0]": 3, "x0": 4}, {"event_a": [[5]]})
    manifest, written, out = run([record], rules, lists=lists)
    assert (written, manifest.notes) == ([expected], [])
    manifest, written, _ = run(out, rules, lists=lists)
    assert (written, manifest.changes) == ([expected], [])


def test_rejects_lack_what_is_dropped(run):
    records = [example(id=1, email="a"), example(email="b")]
    _, _, out = run(records, "email: {drop: true}, id: {reject: absent}")
    assert ("email" in decoded(rejects(out)[0][0]), rejects(out)[0][1]["dropped"]) == (False, ["email"])


@pytest.mark.parametrize(
    "record",
    [
        example(x=[5, 6], n="text"),
        example(x=[5, 6], n=2.0),
        example(x=[5, 6], n=[2, 2]),
        example(x=[5, 6], n=7),
        example(x=[5, 6, 7], n=1),
        example(x=[5, 6, 7, 8], n=9),
        example(n=1),
    ],
)
@pytest.mark.slow
def test_a_length_is_never_kept_under_the_name_of_another_feature(run, record):
    with pytest.raises(ShardwiseError, match=r"not its length \(.*record 1\)"):
        run([example(x=1), record], "x: {length: 3, pad: 0, truncate: true, keep_length_as: n}")


def test_the_lengths_of_a_feature_lists_steps_are_recognized_and_others_are_not(run):
    rule = "s: {length: 2, pad: 0, truncate: true, keep_length_as: n}"
    _, written, out = run([example({"k": 1}, {"s": steps}) for steps in ([[1], [1, 2, 3]], [])], lists=rule)
    manifest, again, _ = run(out, lists=rule)
    assert (written[0]["*n"], again, manifest.changes) == ([[1], [3]], written, [])
    with pytest.raises(ShardwiseError, match="not its length"):
        run([example({}, {"s": [[1], [2]], "n": [[1]]})], lists=rule)


@pytest.mark.parametrize(
    ("text", "value"),
    [(".nan", math.nan), (".NaN", math.nan), ("!!float .NAN", math.nan), ("+.Inf", math.inf), ("-.inf", -math.inf)],
)
@pytest.mark.slow
def test_fill_and_pad_take_yamls_nan_and_infinity(tmp_path, text, value):
    data = write_shards(tmp_path / "data", [example(x=0.5), example(k=1)])
    config = f"normalize: {{rules: {{x: {{fill: {text}, pad: {text}, length: 2, keep_length_as: n}}}}}}"
    assert normalize(data, tmp_path / "out", config=config).status == 0
    assert normalize(tmp_path / "out", tmp_path / "again", config=config).status == 0
    assert repr([decoded(each)["x"] for each in payloads(tmp_path / "again")]) == repr([[0.5, value], [value, value]])


@pytest.mark.parametrize("kind", ["int64", "float", "bytes"])
def test_cast_keys_are_equal_only_if_each_has_the_same_values(run, kind):
    keys = [(1, 2), (2, 1), ([1, 23], 4), ([12, 3], 4), (1, [23, 4]), (1.0, "2")]
    records = [example(a=a, b=b, row=row) for row, (a, b) in enumerate(keys)]
    written = run(records, f"a: {{cast: {kind}}}, b: {{cast: {kind}}}", keys=["a", "b"])[1]
    assert [each["row"] for each in written] == [[0], [1], [2], [3], [4]]
