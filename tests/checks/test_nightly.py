"""Audits against a baseline, and comparisons within one audit."""

import json
import math
import random
from xml.etree import ElementTree

import jsonschema
import pytest
import tensorflow_data_validation as tfdv
from tensorflow_metadata.proto.v0 import anomalies_pb2

from shardwise import Config
from shardwise.outputs.stored.report import json_schema
from shardwise.pipelines import audit
from tests.support.nights import alarms, without, write_night
from tests.support.oracles import assert_statistics_agree, by_path, load_statistics, stock_statistics
from tests.support.records import example, write_shard, write_shards
from tests.support.running import ROOT, findings, names, read_report, shardwise


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    audit(write_night(folder / "data", 0), folder / "out")
    return str(folder / "out")


@pytest.mark.slow
@pytest.mark.exhaustive
def test_twenty_pairs_of_nights_from_one_distribution_give_no_warning(tmp_path, baseline):
    for night in range(1, 21):
        report = audit(write_night(tmp_path / f"data{night}", night), tmp_path / str(night), Config(baseline=baseline))
        assert alarms(report) == [], report.findings
        assert "drift" not in report.skipped_checks
        baseline = str(tmp_path / str(night))


PLANTED = {
    "half a deviation": (lambda f, rng: f | {"normal": f["normal"] + 1}, [("drift", "normal")]),
    "case 25": (lambda f, rng: f | {"count": f["count"] + 7}, [("drift", "count")]),
    "new category": (lambda f, rng: f | {"colour": "pink"} if rng.random() < 0.5 else f, [("drift", "colour")]),
    "missing rate": (lambda f, rng: without(f, "rating") if rng.random() < 0.19 else f, [("drift", "rating")]),
    "lengths": (lambda f, rng: f | {"tokens": f["tokens"] * 2}, [("drift", "tokens")]),
    "clock in milliseconds": (lambda f, rng: f | {"seen": f["seen"] * 1000}, [("drift", "seen")]),
}


@pytest.mark.parametrize("name", PLANTED)
@pytest.mark.slow
def test_planted_drift_is_blamed_on_the_right_feature(tmp_path, baseline, name):
    change, expected = PLANTED[name]
    report = audit(write_night(tmp_path / "data", 1, change), tmp_path / "out", Config(baseline=baseline))
    assert alarms(report) == expected
    diff = anomalies_pb2.Anomalies.FromString((tmp_path / "out/anomalies/Split-all/SchemaDiff.pb").read_bytes())
    (info,) = diff.anomaly_info.values()
    is_categorical = name in ("new category", "missing rate")
    assert info.reason[0].type == (
        info.COMPARATOR_L_INFTY_HIGH if is_categorical else info.COMPARATOR_JENSEN_SHANNON_DIVERGENCE_HIGH
    )


def test_thresholds_are_set_for_each_feature_and_must_be_able_to_fire(tmp_path, baseline):
    data = write_night(tmp_path / "data", 1, PLANTED["half a deviation"][0])
    thresholds = {"normal": {"values": 0.3}, "seen": {"values": 0.3}, "colur": {"values": 0.1}, "blob": {"values": 0.1}}
    report = audit(data, tmp_path / "out", Config(baseline=baseline, drift={"features": thresholds}))
    drift = {found.features[0]: found for found in report.findings if found.code == "drift"}
    assert {name: found.severity for name, found in drift.items()} == {
        "colur": "error",
        "blob": "error",
        "seen": "warning",
    }
    assert "Did you mean colour" in drift["colur"].message
    (tmp_path / "config.yaml").write_text("drift: {features: {normal: {values: 1.5}}}")
    assert (
        "can never fire"
        in shardwise("audit", data, "--out", tmp_path / "out", "--config", tmp_path / "config.yaml").err
    )


def test_schema_changes_are_graded_and_located(tmp_path, baseline):
    def change(features, rng):
        late = features["serial"] >= 2700
        features = without(without(features, "uid"), "rating") | {"fresh": 1}
        return without(features, "label") | {"count": 0.5, "normal": [1.0, 2.0]} if late else features

    found = findings(write_night(tmp_path, 1, change, records=1000, shards=2), baseline=baseline)
    changes = {each.features[0]: each for each in found if each.code == "schema-change" and each.severity != "info"}
    errors, warnings = ["uid", "label", "count", "normal"], ["rating", "fresh"]
    assert {name: each.severity for name, each in changes.items()} == dict.fromkeys(errors, "error") | dict.fromkeys(
        warnings, "warning"
    )
    assert {(*names(changes[name].shards), changes[name].examples[0].record) for name in errors[1:]} == {
        ("part-1", 200)
    }
    assert ["(-50%)" in each.message for each in found if each.code == "volume-change"] == [True]


def test_the_first_night(tmp_path):
    arguments = ["audit", write_shards(tmp_path / "data", [example(x=1)]), "--out", tmp_path / "out", "--no-statistics"]
    ran = shardwise(*arguments, "--baseline", tmp_path / "none")
    assert (ran.status, "--allow-missing-baseline" in ran.err) == (2, True)
    ran = shardwise(*arguments, "--baseline", tmp_path / "none", "--allow-missing-baseline")
    assert (ran.status, "no baseline yet" in ran.out) == (0, True)
    assert "its own baseline" in shardwise(*arguments, "--baseline", tmp_path / "out").err


def test_split_skew_keeps_values_out_when_asked(tmp_path):
    write_night(tmp_path / "data/Split-train", 1)
    write_night(tmp_path / "data/Split-test", 2, records=500)
    write_night(tmp_path / "data/Split-eval", 3, PLANTED["new category"][0], records=500)
    report = audit(tmp_path / "data", tmp_path / "out", Config(samples=False))
    (found,) = [each for each in report.findings if each.severity != "info"]
    assert (found.code, found.features, found.splits) == ("split-skew", ("colour",), ("eval",))
    assert "pink" not in (tmp_path / "out/report.json").read_text()


ODD_SHARDS = {
    "scaled by 100": ("normal", lambda value: value * 100, [17], "much larger"),
    "scaled by 32,768": ("normal", lambda value: value * 32_768, [17], "much larger"),
    "scaled by 65,536": ("skewed", lambda value: value * 65_536, [17], "much larger"),
    "scaled by 1e9": ("normal", lambda value: value * 1e9, [17], "much larger"),
    "integers scaled by 1e9": ("count", lambda value: value * 10**9, [17], "much larger"),
    "divided by 65,536": ("normal", lambda value: value / 65_536, [17], "much smaller"),
    "skewed and scaled": ("skewed", lambda value: value * 100, [17], "much larger"),
    "several gone to zeros": ("count", lambda value: 0, [0, 1, 2, 9, 20, 21, 22, 23, 40, 49], "always zero"),
    "one label only": ("label", lambda value: 0, [3], "always zero"),
    "one category only": ("colour", lambda value: "red", [3, 30], "one value only"),
}


@pytest.mark.slow
@pytest.mark.parametrize("name", ODD_SHARDS)
def test_odd_shards_among_50_are_named(tmp_path, name):
    feature, change, odd, words = ODD_SHARDS[name]

    def planted(features, rng):
        return features | {feature: change(features[feature])} if features["serial"] // 200 in odd else features

    (found,) = findings(write_night(tmp_path, 0, planted, records=10_000, shards=50), "shard-outlier")
    assert (found.features, set(names(found.shards)), words in found.message) == (
        (feature,),
        {f"part-{n}" for n in odd},
        True,
    )


@pytest.mark.parametrize("sign", [1, -1])
def test_a_shard_scaled_by_any_power_of_two_from_16_up_is_named(tmp_path, sign):
    rng, powers = random.Random(0), [power for power in range(-100, 101) if abs(power) >= 4]

    def shard(is_odd):
        return [example({f"x{p}": sign * rng.gauss(10, 2) * 2.0 ** (p * is_odd) for p in powers}) for _ in range(100)]

    found = findings(write_shards(tmp_path, *(shard(number == 2) for number in range(5))), "shard-outlier")
    assert {name for each in found for name in each.features} == {f"x{power}" for power in powers}
    assert {name for each in found for name in names(each.shards)} == {"part-2"}


def test_one_record_with_10_001_names_does_not_hide_its_shard(tmp_path):
    rng = random.Random(0)
    shards = [[example(x=rng.gauss(10, 2) * (100 if number == 2 else 1)) for _ in range(100)] for number in range(5)]
    shards[2].append(example({f"a{number}": 1 for number in range(10_001)}, x=1000.0))
    (found,) = findings(write_shards(tmp_path, *shards), "shard-outlier")
    assert (found.features, names(found.shards)) == (("x",), ["part-2"])


@pytest.mark.parametrize("shards", [3, 4, 7, 50])
def test_data_sorted_by_time_or_id_has_no_odd_shard(tmp_path, shards):
    rng = random.Random(shards)
    rows = [
        example(
            id=1_040_000 + n,
            n=n,
            hour=n // 30 % 24,
            day=f"d{n // 720}",
            weekend=int(n // 720 % 7 > 4),
            trend=n / 3000 + rng.random(),
        )
        for n in range(10_500)
    ]
    size = math.ceil(len(rows) / shards)
    assert (
        findings(write_shards(tmp_path, *(rows[at : at + size] for at in range(0, len(rows), size))), "shard-outlier")
        == []
    )


def test_weights_slices_and_the_allow_list_agree_with_stock_tfdv(tmp_path):
    data = write_night(tmp_path / "data", 0, lambda f, rng: f | {"w": rng.choice([0.5, 2.0])}, records=600)
    allowed = ["colour", "label", "rating", "tokens", "w"]
    settings = {"weight": "w", "features": allowed, "slices": [{"colour": ["red"], "label": None}]}
    audit(data, tmp_path / "out", Config(statistics=settings))
    slicer = tfdv.experimental_get_feature_value_slicer({"colour": [b"red"], "label": None})
    stock = stock_statistics(
        data / "*", tmp_path, weight_feature="w", feature_allowlist=allowed, experimental_slice_functions=[slicer]
    )
    ours = load_statistics(tmp_path / "out")
    assert [part.name for part in ours.datasets] == ["All Examples", "colour_red_label_0", "colour_red_label_1"]
    for part in ours.datasets:
        mine, theirs = tfdv.get_slice_stats(ours, part.name), tfdv.get_slice_stats(stock, part.name)
        assert_statistics_agree(mine, theirs)
        assert part.weighted_num_examples == theirs.datasets[0].weighted_num_examples
        rating, their_rating = by_path(mine)["rating",].num_stats, by_path(theirs)["rating",].num_stats
        assert rating.weighted_numeric_stats.mean == pytest.approx(their_rating.weighted_numeric_stats.mean)
        assert rating.common_stats.weighted_common_stats == their_rating.common_stats.weighted_common_stats


def test_junit_and_the_published_json_schema(tmp_path):
    name = "<b>&\x01"
    shard = write_shard(tmp_path / "shard", [example({name: 1, "y": math.nan}), example({name: "a", "y": 1.0})])
    shardwise("audit", shard, "--out", tmp_path / "out", "--no-statistics", "--junit", tmp_path / "ci/junit.xml")
    suite = ElementTree.parse(tmp_path / "ci/junit.xml").find("testsuite")
    assert [case.get("name") for case in suite if case.find("failure") is not None] == ["type-conflict"]
    assert r"<b>&\x01" in suite.find("*/failure").text
    assert "NaN" in suite.find("*[@name='non-finite']/system-out").text
    assert suite.find("*[@name='split-skew']/skipped").get("message") == "no statistics were computed"

    published = json.loads((ROOT / "docs/report.schema.json").read_text())
    assert published == json_schema(), "run `make docs`"
    jsonschema.validate(read_report(tmp_path / "out"), published)


def test_a_new_number_of_steps_breaks_no_reader(tmp_path):
    audit(write_shard(tmp_path / "before", [example(lists={"l": [1] * 5})] * 200), tmp_path / "out")
    data = write_shard(tmp_path / "after", [example(lists={"l": [1] * steps}) for steps in (5, 6)] * 100)
    assert [found.severity for found in findings(data, "schema-change", baseline=tmp_path / "out")] == ["warning"]


def test_records_of_another_kind_are_not_also_called_missing(tmp_path, baseline):
    data = write_night(tmp_path / "data", 1, lambda f, rng: f | {"count": 1.5} if f["serial"] % 5 == 0 else f)
    report = audit(data, tmp_path / "out", Config(baseline=baseline))
    assert alarms(report) == [("schema-change", "count"), ("type-conflict", "count")]
