"""No byte that an audit writes under --no-samples holds a value of the data."""

import random
import shutil
import struct

import numpy as np
import pytest
import tensorflow_data_validation as tfdv

from shardwise import Config, load_schema, load_statistics
from shardwise.pipelines import audit
from shardwise.withholding import Withheld
from tests.support import media
from tests.support.records import example, write_shard
from tests.support.rewrites import files
from tests.support.running import read_report, shardwise

NUMBER = 7_654_321
TRACES = [b"canary", str(NUMBER)[:5].encode(), b"7,654,3", b"7.654", struct.pack("<d", NUMBER)]
SCHEMA = """
feature { name: "city" type: BYTES domain: "cities" drift_comparator { infinity_norm { threshold: 0.01 } }
          skew_comparator { infinity_norm { threshold: 0.01 } } }
feature { name: "account" type: INT int_domain { max: 5 }
          drift_comparator { jensen_shannon_divergence { threshold: 0.01 } } }
feature { name: "retyped" type: FLOAT float_domain { min: 0 max: 1 } }
feature { name: "answer" type: BYTES bool_domain { true_value: "yes" false_value: "no" } }
feature { name: "code" type: BYTES int_domain { max: 5 } }
feature { name: "email" type: BYTES unique_constraints { max: 1 } }
string_domain { name: "cities" value: "canary-oslo" }
"""
SPEC = "import tensorflow as tf\nFEATURES = {'city': tf.io.FixedLenFeature([], tf.int64)}\n"


def write(folder, night):
    rng = random.Random(night)
    picture = media.image(np.random.default_rng(0), "PNG")
    for split in ("train", "eval"):
        cities = ["canary-oslo", "canary-lima"] if (night, split) != (9, "train") else ["canary-pune", "canary-oslo"]
        for shard in range(2):
            records = [
                example(
                    {"image/object/class/label": 1, "image/object/class/text": "canary-cat" if n else "canary-dog"},
                    lists={"words": [["canary-word"], ["canary-other"]]},
                    city=" CANARY-oslo" if n == 7 else cities[n % 3 > 0],
                    email=f"canary{rng.random()}@example.com",
                    constant="canary-same",
                    account=NUMBER if night == 9 or n % 2 else n,
                    retyped=NUMBER,
                    answer="canary-maybe",
                    code=str(NUMBER),
                    mixed=NUMBER if shard else "canary-mixed",
                    zone="canary/zone",
                    **{"image/encoded": picture if n else b"canary-bytes", "image/format": "canary-format"},
                )
                for n in range(150 if split == "train" else 100)
            ]
            write_shard(folder / split / f"part-{shard}", [*records, b"\xffcanary-broken"])
    (folder / "train" / "part-2").write_text("canary text, and no records")
    return folder


def run(folder, *flags, statistics=""):
    """The exit status, and everything that was written or printed."""
    (folder / "schema.pbtxt").write_text(SCHEMA)
    (folder / "spec.py").write_text(SPEC)
    (folder / "map.pbtxt").write_text("item { id: 1 name: 'bird' }")
    (folder / "config.yaml").write_text(f"statistics: {{slices: [{{city: null}}], {statistics}}}")
    data, out = write(folder / "data", 9), folder / "out"
    ran = shardwise(
        *("audit", "--input", f"train={data}/train", "--input", f"eval={data}/eval", "--out", out, "--duplicates"),
        *("--schema", folder / "schema.pbtxt", "--spec", folder / "spec.py", "--label-map", folder / "map.pbtxt"),
        *("--rule", "zoned=timezone(zone, to_timestamp(account)) IS NULL", "--rule", "cast=city::INT > 0"),
        *("--config", folder / "config.yaml", "--junit", folder / "junit.xml", "--decode", *flags),
    )
    assert ran.status == 1, ran.err
    return files(out) | {"junit": (folder / "junit.xml").read_bytes(), "terminal": (ran.out + ran.err).encode()}


def leaks(written):
    return {(name, trace) for name, content in written.items() for trace in TRACES if trace in content.lower()}


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    """A baseline, a history and a state, all of which hold values."""
    folder = tmp_path_factory.mktemp("earlier")
    for night in (1, 2):
        data = write(folder / "data", night)
        settings = {"history": folder / "history", "as_of": f"2026-01-0{night}", "fail_on": "never"}
        audit({split: data / split for split in ("train", "eval")}, folder / "baseline", Config(**settings))
        assert shardwise("accept", folder / "history").status == 0
    return folder


def test_no_output_holds_a_value(tmp_path, earlier):
    shutil.copytree(earlier / "history", tmp_path / "history")
    flags = ("--baseline", earlier / "baseline", "--history", tmp_path / "history", "--as-of", "2026-01-03")
    flags += ("--state", tmp_path / "state")
    shown = {name.rpartition("/")[2] for name, _ in leaks(run(tmp_path, *flags))}
    protos = {"schema.pbtxt", "normalized_schema.pbtxt", "updated_schema.pbtxt", "FeatureStats.pb", "SchemaDiff.pb"}
    assert shown >= {*protos, "report.json", "report.html", "junit", "terminal"}
    codes = {found["code"] for found in read_report(tmp_path / "out")["findings"]}
    assert codes >= {"drift", "split-skew", "schema-violation", "rule-violation", "label-mismatch", "constant-feature"}

    assert leaks(run(tmp_path, *flags, "--no-samples")) == set()
    assert {found["code"] for found in read_report(tmp_path / "out")["findings"]} == codes


@pytest.mark.slow
def test_nor_under_stock_tfdv(tmp_path):
    options = "stock_tfdv: true, tfdv_options: {enable_semantic_domain_stats: true}, weight: retyped"
    assert leaks(run(tmp_path, "--no-samples", statistics=options)) == set()


def test_single_features_can_be_withheld(tmp_path, monkeypatch):
    monkeypatch.setattr(Withheld, "of", lambda _: Withheld(frozenset(["city", "email"])))
    written = b"".join(run(tmp_path).values()).lower()
    assert [trace in written for trace in (b"oslo", b"pune", b"@example", b"canary-same")] == [False] * 3 + [True]


def night(folder, number, records=1500, change=lambda features: features):
    rng = random.Random(number)

    def row(n):
        return {
            "pay": rng.choices(["Cash", "Card", "Wallet", "Gift"], [50, 40, 8, 2])[0],
            "price": rng.lognormvariate(3, 1),
            "latitude": rng.gauss(40.75, 0.03),
            "flag": int(rng.random() < 0.06),
            "tip": 0.0 if rng.random() < 0.6 else rng.random(),
            "serial": 1_000_000 + number * 1500 + n,
            "when": 1_700_000_000 + number * 86_400 + n,
            "day": f"2026-01-{number:02d}",
            "token": f"{rng.getrandbits(64):x}",
            "word": f"w{int(rng.paretovariate(0.4))}",
            "blob": rng.randbytes(30),
        }

    return write_shard(folder / f"night-{number}" / "part", [example(change(row(n))) for n in range(records)])


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    folder = tmp_path_factory.mktemp("private")
    audit(night(folder, 1), folder / "out", Config(samples=False))
    return folder / "out"


def drifted(report):
    return sorted(name for found in report.findings if found.code == "drift" for name in found.features)


@pytest.mark.parametrize(("number", "records", "samples"), [(2, 1500, False), (9, 200, True)])
def test_it_is_a_baseline_without_false_alarms(tmp_path, private, number, records, samples):
    report = audit(night(tmp_path, number, records), tmp_path / "out", Config(baseline=private, samples=samples))
    assert drifted(report) == []
    assert {name for each in report.not_compared for name in each.features} == {"serial", "when", "day", "blob"}


def test_it_is_a_baseline_that_sees_changes(tmp_path, private):
    def change(row):
        return row | {"pay": row["pay"].replace("Gift", "gift"), "price": row["price"] * 3, "flag": 0, "tip": 0.0}

    report = audit(night(tmp_path, 2, change=change), tmp_path / "out", Config(baseline=private))
    assert drifted(report) == ["flag", "pay", "price", "tip"]


def test_the_schemas_comparators_apply_or_say_why_not(tmp_path, private):
    schema = load_schema(private)
    for name in ("pay", "word"):
        tfdv.get_feature(schema, name).drift_comparator.infinity_norm.threshold = 0.1
    tfdv.get_feature(schema, "price").drift_comparator.jensen_shannon_divergence.threshold = 0.1
    data = night(tmp_path, 2, change=lambda row: row | {"pay": row["pay"].lower()})
    report = audit(data, tmp_path / "out", Config(baseline=private, schema=schema))
    assert [(found.features, found.severity) for found in report.findings if found.code == "drift"] == [
        (("pay",), "error")
    ]
    assert [each.features for each in report.not_compared if "withholds" in each.reason] == [("price",)]


def test_tfdv_accepts_its_statistics_and_the_real_ones_under_its_schema(tmp_path, private):
    audit(private.parent / "night-1", tmp_path)
    for folder in (private, tmp_path):
        assert not tfdv.validate_statistics(load_statistics(folder), load_schema(private)).anomaly_info


@pytest.mark.parametrize("flag", ["--history", "--state"])
def test_folders_that_hold_values_stay_outside_the_output(tmp_path, flag):
    ran = shardwise(
        "audit", night(tmp_path, 1, 5), "--out", tmp_path / "out", "--no-samples", flag, tmp_path / "out/in"
    )
    assert (ran.status, "holds values from the data" in ran.err) == (2, True)
