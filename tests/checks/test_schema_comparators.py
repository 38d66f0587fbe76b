"""The drift and skew comparators of a given schema, against stock TFDV on the same records."""

import random

import pytest
import tensorflow_data_validation as tfdv
from google.protobuf import text_format
from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2

from shardwise import Config
from shardwise.pipelines import audit
from tests.support.nights import alarms
from tests.support.oracles import stock_statistics
from tests.support.records import example, write_shard

# `colour` and `label` move by less than the config's default thresholds, and `loose` by more.
SCHEMA = """
    feature { name: "colour" type: BYTES KIND { infinity_norm { threshold: 0.01 } } }
    feature { name: "steady" type: BYTES KIND { infinity_norm { threshold: 0.2 } } }
    feature { name: "size" type: FLOAT KIND { jensen_shannon_divergence { threshold: 0.03 } } }
    feature { name: "loose" type: FLOAT KIND { jensen_shannon_divergence { threshold: 0.9 } } }
    feature { name: "label" type: INT int_domain { is_categorical: true } KIND { infinity_norm { threshold: 0.02 } } }
"""
BREACHED = ["colour", "label", "size"]


def records(moved, count):
    rng = random.Random(moved)
    return [
        example(
            colour="red" if row % 100 < 50 + 4 * moved else "blue",
            steady=rng.choice("abc"),
            size=rng.gauss(10 + 2 * moved, 2),
            loose=rng.gauss(10 + 2 * moved, 2),
            label=int(row % 100 < 30 + 6 * moved),
        )
        for row in range(count)
    ]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sides")
    write_shard(folder / "after", records(1, 900))
    audit(write_shard(folder / "before", records(0, 1000)), folder / "baseline")
    return folder


@pytest.fixture(scope="module")
def stock(folder):
    schema = text_format.Parse(SCHEMA.replace("KIND", "drift_comparator"), schema_pb2.Schema())
    return [stock_statistics(folder / side, folder, schema=schema) for side in ("before", "after")]


def run(folder, tmp_path, kind, schema=SCHEMA, **settings):
    """The report, and the SchemaDiff.pb of the side that moved."""
    (tmp_path / "schema").write_text(schema.replace("KIND", kind))
    inputs, split = {"train": folder / "before", "serving": folder / "after"}, "serving"
    if kind == "drift_comparator":
        inputs, split, settings = folder / "after", "all", {"baseline": folder / "baseline"} | settings
    report = audit(inputs, tmp_path / "out", Config(schema=tmp_path / "schema", **settings))
    diff = (tmp_path / f"out/anomalies/Split-{split}/SchemaDiff.pb").read_bytes()
    return report, anomalies_pb2.Anomalies.FromString(diff)


def distances(anomalies):
    return {
        (info.path.step[0], each.type, each.threshold): each.value
        for info in anomalies.drift_skew_info
        for each in [*info.drift_measurements, *info.skew_measurements]
    }


def reasons(anomalies):
    return {name: [reason.type for reason in info.reason] for name, info in anomalies.anomaly_info.items()}


@pytest.mark.parametrize(("kind", "code"), [("drift_comparator", "drift"), ("skew_comparator", "split-skew")])
@pytest.mark.slow
def test_verdicts_and_distances_are_those_of_tfdv(folder, stock, tmp_path, kind, code):
    report, ours = run(folder, tmp_path, kind)
    schema = text_format.Parse(SCHEMA.replace("KIND", kind), schema_pb2.Schema())
    if kind == "drift_comparator":
        theirs = tfdv.validate_statistics(stock[1], schema, previous_statistics=stock[0])
    else:
        theirs = tfdv.validate_statistics(stock[0], schema, serving_statistics=stock[1])
    assert sorted(theirs.anomaly_info) == BREACHED
    assert reasons(ours) == reasons(theirs)
    assert distances(ours) == pytest.approx(distances(theirs), abs=0.01)
    assert alarms(report) == [(code, name) for name in BREACHED]
    assert {each.severity for each in report.findings if each.code == code} == {"error"}


def test_a_comparator_of_an_ignored_feature_is_not_applied(folder, tmp_path):
    report, diff = run(folder, tmp_path, "drift_comparator", checks={"drift": {"ignore": ["size", "label"]}})
    assert (alarms(report), list(diff.anomaly_info)) == ([("drift", "colour")], ["colour"])


def test_the_number_of_records_is_held_to_its_comparator(folder, stock, tmp_path):
    text = SCHEMA + "dataset_constraints { num_examples_drift_comparator { min_fraction_threshold: 0.95 } }"
    report, diff = run(folder, tmp_path, "drift_comparator", text)
    schema = text_format.Parse(text.replace("KIND", "drift_comparator"), schema_pb2.Schema())
    theirs = tfdv.validate_statistics(stock[1], schema, previous_statistics=stock[0])
    assert list(diff.dataset_anomaly_info.reason) == list(theirs.dataset_anomaly_info.reason) != []
    assert ("schema-violation",) in alarms(report)


def test_a_comparator_that_can_never_fire_is_an_error(folder, tmp_path):
    text = SCHEMA.replace("jensen_shannon_divergence { threshold: 0.9 }", "infinity_norm { threshold: 0.1 }")
    text = text.replace("infinity_norm { threshold: 0.2 }", "")
    report, _ = run(folder, tmp_path, "drift_comparator", text, statistics={"features": ["[!c]*"]})
    idle = {each.features: each.severity for each in report.findings if "can never fire" in each.message}
    assert idle == dict.fromkeys([("colour",), ("loose",), ("steady",)], "error")


def test_a_comparator_with_nothing_to_compare_is_named(folder, tmp_path):
    text = SCHEMA + 'feature { name: "absent" type: BYTES KIND { infinity_norm { threshold: 0.1 } } }'
    report, _ = run(folder, tmp_path, "drift_comparator", text)
    assert [(each.features, each.reason) for each in report.not_compared] == [(("absent",), "neither side has it")]
    text += 'feature { name: "other" type: BYTES skew_comparator { infinity_norm { threshold: 0.1 } } }'
    text += "dataset_constraints { num_examples_version_comparator { min_fraction_threshold: 0.9 } }"
    report, _ = run(folder, tmp_path, "drift_comparator", text, baseline=None)
    unapplied = [note.split()[2] for note in report.notes if "was not applied" in note]
    assert unapplied == ["drift_comparator", "skew_comparator", "num_examples_version_comparator"]
