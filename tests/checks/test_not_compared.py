"""Whatever a comparison leaves out is named in the report, with its reason."""

import random
import re
import shutil
from xml.etree import ElementTree

import pytest
from tensorflow_metadata.proto.v0 import anomalies_pb2

from shardwise import Config, load_report
from shardwise.pipelines import audit
from tests.support.nights import alarms, without, write_night
from tests.support.records import NO_KIND, delimited, entry, example, feature, write_shard, write_shards
from tests.support.running import names, report_of, shardwise

MOVING = "its values look like {}, so they are only checked for stops, jumps and spikes"


@pytest.fixture(scope="module")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("baseline")
    audit(write_night(folder / "data", 0), folder / "out")
    return folder / "out"


def shifted(features, rng):
    return features | {"normal": features["normal"] + 2}


def reasons(report, code, split="all"):
    entries = [each for each in report.not_compared if (each.code, each.split) == (code, split)]
    return {name: each.reason for each in entries for name in each.features}


def test_each_feature_that_drift_leaves_out_is_named_in_every_output(tmp_path, baseline):
    def change(features, rng):
        return without(without(features, "rare"), "rating") | {"label": "yes", "fresh": 1, "count": NO_KIND}

    (tmp_path / "config.yaml").write_text(
        "checks: {drift: {ignore: col*}}\nstatistics: {features: ['[!t]*']}\njunit: " + str(tmp_path / "junit.xml")
    )
    data, out = write_night(tmp_path / "data", 1, change), tmp_path / "out"
    ran = shardwise("audit", data, "--out", out, "--baseline", baseline, "--config", tmp_path / "config.yaml")
    assert without(reasons(load_report(out), "drift"), "rare") == {
        "blob": "its values are blobs",
        "colour": "the config ignores it",
        "count": "on one side or both, its key never has a kind",
        "day": MOVING.format("timestamps"),
        "fresh": "only one side has it",
        "label": "its kind differs between the two sides",
        "rating": "only one side has it",
        "seen": MOVING.format("timestamps"),
        "serial": MOVING.format("ids"),
        "tokens": "it has no statistics",
    }
    junit = ElementTree.parse(tmp_path / "junit.xml").find("*/*[@name='drift']/system-out").text
    assert re.search("Not checked: .*some of the data for .*(drift|more)", ran.out)
    for text in ((out / "report.html").read_text(), junit):
        assert f"drift did not compare day and seen: {MOVING.format('timestamps')}." in text


def test_small_splits_and_names_that_are_not_utf8_are_named(tmp_path):
    odd = delimited(1, entry(b"caf\xe9", feature(1).SerializeToString()))
    write_shard(tmp_path / "data/Split-train/a", [example(x=row) + odd for row in range(50)])
    write_shard(tmp_path / "data/Split-eval/a", [example(x=row) + odd for row in range(5)])
    audit(tmp_path / "data", tmp_path / "first")
    report = audit(tmp_path / "data", tmp_path / "out", Config(baseline=tmp_path / "first"))
    expected = {"x": "one side has it in fewer than 20 records", r"caf\xe9": "it has no statistics"}
    assert reasons(report, "drift", "eval") == reasons(report, "split-skew", "eval") == expected


def test_a_baselines_only_split_is_compared_under_any_name(tmp_path, baseline):
    report = audit({"train": write_night(tmp_path / "data", 1, shifted)}, tmp_path / "out", Config(baseline=baseline))
    (found,) = [each for each in report.findings if each.code == "drift"]
    assert (found.features, found.splits, "the baseline's all" in found.message) == (("normal",), ("train",), True)


def test_splits_that_the_baseline_lacks_are_named_and_an_error_if_that_is_all_of_them(tmp_path):
    data, other = (write_night(tmp_path / str(night), night, records=100) for night in range(2))
    audit({"train": data, "eval": other}, tmp_path / "first")
    config = Config(baseline=tmp_path / "first")
    some = audit({"train": data, "dev": other}, tmp_path / "out", config)
    assert reasons(some, "drift", "dev")["normal"] == "the baseline has no split of that name"
    assert ("drift",) not in alarms(some)
    (found,) = [each for each in audit(data, tmp_path / "out", config).findings if each.code == "drift"]
    assert (found.severity, "eval and train, and not all" in found.message) == ("error", True)


def test_a_baseline_that_has_lost_its_statistics_is_an_error(tmp_path, baseline):
    shutil.rmtree(shutil.copytree(baseline, tmp_path / "first") / "statistics")
    report = audit(write_night(tmp_path / "data", 1), tmp_path / "out", Config(baseline=tmp_path / "first"))
    assert (alarms(report), report.fails()) == ([("drift",)], True)
    assert reasons(report, "drift")["normal"] == "the baseline's statistics are missing"


def test_a_quantity_that_triples_within_the_range_of_unix_times_is_drift(tmp_path):
    def night(name, factor):
        rng = random.Random(factor)
        takings = [rng.uniform(1e9, 1.3e9) * factor for _ in range(500)]
        return write_shard(tmp_path / name, [example(takings=each, cents=int(each)) for each in takings])

    audit(night("before", 1), tmp_path / "first")
    report = audit(night("after", 3), tmp_path / "out", Config(baseline=tmp_path / "first"))
    assert alarms(report) == [("drift", "cents"), ("drift", "takings")]


def test_a_threshold_that_chance_could_pass_is_raised_with_a_note(tmp_path, baseline):
    data = write_night(tmp_path / "data", 1)
    config = Config(baseline=baseline, drift={"features": {"normal": {"values": 0.001}}})
    (note,) = audit(data, tmp_path / "out", config).notes
    assert 0.003 < float(re.search(r"raised the threshold of normal to ([\d.]+),", note)[1]) < 0.02
    assert audit(data, tmp_path / "out", Config(baseline=baseline)).notes == []


@pytest.mark.parametrize("settings", [{"ignore": "norm*"}, {"severity": "off"}])
def test_drift_that_the_config_ignores_stays_out_of_the_schema_diff(tmp_path, baseline, settings):
    config = Config(baseline=baseline, checks={"drift": settings})
    assert alarms(audit(write_night(tmp_path / "data", 1, shifted), tmp_path / "out", config)) == []
    diff = anomalies_pb2.Anomalies.FromString((tmp_path / "out/anomalies/Split-all/SchemaDiff.pb").read_bytes())
    assert not diff.anomaly_info
    assert "normal" not in [info.path.step[0] for info in diff.drift_skew_info]


def test_shard_outlier_names_the_features_and_shards_that_it_cannot_judge(tmp_path):
    rng = random.Random(0)

    def shard(number, records):
        # The last shard is too small to be a peer, so only it shows that `version` is not constant.
        fixed = {"part": number, "constant": 1, "version": 1 + (number == 5)}
        return [example(fixed | ({} if row else {"rare": 1}), x=rng.random()) for row in range(records)]

    data = write_shards(tmp_path / "data", *(shard(number, 40) for number in range(5)), shard(5, 3))
    report = audit(data, tmp_path / "out", Config(statistics={"enabled": False}))
    found = reasons(report, "shard-outlier")
    assert (found.keys(), alarms(report)) == ({"part", "version", "rare"}, [])
    assert "sorted or partitioned" in found["part"]
    assert [names(each.shards) for each in report.not_compared if each.shards] == [["part-5"]]

    few = audit(data / "part-[01]", tmp_path / "out", Config(statistics={"enabled": False}))
    assert [each.reason for each in few.not_compared if each.code == "shard-outlier"] == [
        "it needs 4 shards of 20 records"
    ]


@pytest.mark.parametrize("bad", range(1, 20))
def test_shard_outlier_finds_any_number_of_odd_shards_or_says_that_it_gave_up(tmp_path, bad):
    rng = random.Random(bad)
    shards = [[example(x=rng.gauss(10, 2) * (1000 if number < bad else 1)) for _ in range(40)] for number in range(20)]
    report = report_of(write_shards(tmp_path, *shards))
    assert alarms(report) == [("shard-outlier", "x")] or "x" in reasons(report, "shard-outlier")
