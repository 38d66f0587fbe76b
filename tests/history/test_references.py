"""One engine judges against a baseline, a history and another split."""

import datetime
import random
import subprocess
import sys

import numpy as np
import pytest
from tensorflow_metadata.proto.v0 import anomalies_pb2

from benchmarks.history import alarms, audited, recorded
from shardwise import Config
from shardwise.checks.distributions import roles_of
from shardwise.drift.engine import compare
from shardwise.drift.reference import UNDATED, DatedSummary, DriftReference
from shardwise.pipelines import audit
from tests.support.nights import write_night
from tests.support.records import example, write_shard, write_shards
from tests.support.running import findings, selected, shardwise

DAY, YEAR, NOW = 86_400, 31_556_952, 1_790_000_000
FIRST = datetime.date(2026, 3, 2)


def said(folder, before, after):
    """What is said of each feature of `after`, with `before` as the baseline."""
    contexts = (audited(columns, folder, FIRST).context for columns in (before, after))
    was, now = (DatedSummary(UNDATED, each.summaries["all"], roles_of(each)) for each in contexts)
    found = compare(now, DriftReference([was], "the baseline"), Config())
    return {feature.name: " ".join(each.words for each in changes) for feature, changes in found.deviations.items()}


def misleading_names(seed, factor=1):
    rng = np.random.default_rng(seed)
    return {
        "spend_to_date": rng.lognormal(4, 1, 2000) * factor,
        "ts_score": rng.normal(0, 1, 2000) * factor,
        "paid_at": rng.integers(100, 50_000, 2000) * factor,
        "price_index": rng.integers(9_000, 900_000, 2000) * factor,
    }


def test_a_name_never_hides_a_change_of_unit_from_a_baseline(tmp_path):
    assert said(tmp_path, misleading_names(0), misleading_names(1)) == {}
    assert said(tmp_path, misleading_names(0), misleading_names(1, 1000)).keys() == misleading_names(0).keys()


@pytest.mark.parametrize("nights", [1, 12])
def test_nor_from_a_history(tmp_path, nights):
    for night in range(nights):
        assert alarms(recorded(misleading_names(night), tmp_path, FIRST + datetime.timedelta(night))) == []
    report = recorded(misleading_names(99, 1000), tmp_path, FIRST + datetime.timedelta(nights))
    assert sorted(name for _, *names in alarms(report) for name in names) == sorted(misleading_names(0))


def classes(seed, count, records=3000):
    return {"label": np.random.default_rng(seed).integers(0, count, records)}


@pytest.mark.parametrize("missing", [2, 10, 50, 90])
def test_missing_classes_are_said_to_be_missing(tmp_path, missing):
    words = f"{missing} of the 100 classes of label are missing: {100 - missing}"
    assert said(tmp_path, classes(0, 100), classes(1, 100 - missing))["label"].startswith(words)
    recorded(classes(0, 100), tmp_path, FIRST)
    report = recorded(classes(1, 100 - missing), tmp_path, FIRST + datetime.timedelta(1))
    assert [found.message.startswith(words) for found in report.findings if found.code == "drift"] == [True]


@pytest.mark.parametrize(("count", "records"), [(10, 30), (100, 100), (100, 600), (1000, 500), (1000, 6000)])
def test_a_small_sample_of_the_same_classes_passes(tmp_path, count, records):
    for seed in range(1, 4):
        assert said(tmp_path, classes(0, count, 20_000), classes(seed, count, records)) == {}


@pytest.mark.parametrize(
    ("name", "before", "after", "is_drift"),
    [
        ("seen", (NOW, NOW + DAY), (NOW + DAY, NOW + 2 * DAY), False),
        ("seen", (NOW * 1000, (NOW + DAY) * 1000), ((NOW + DAY) * 1000, (NOW + 2 * DAY) * 1000), False),
        ("created_at", (NOW - 20 * YEAR, NOW - 9 * YEAR), (NOW - 9 * YEAR, NOW), False),
        ("timestamp", (NOW - 32 * YEAR, NOW - YEAR), (NOW - YEAR, NOW), False),
        ("createdAt", (NOW, NOW + DAY), (NOW * 1000, (NOW + DAY) * 1000), True),
        ("created_at", (NOW, NOW + DAY), (0, 0), True),
        ("x", (1.0e9, 1.3e9), (1.5e9, 1.95e9), True),
        ("x", (1.0e12, 1.3e12), (3.0e12, 3.9e12), True),
        ("n", (0, 999), (1000, 1999), False),
        ("n", (1000, 1999), (3000, 5997), True),
        ("n", (0, 999), (0, 999_000), True),
    ],
)
def test_times_and_ids_may_move_on_but_not_be_multiplied(tmp_path, name, before, after, is_drift):
    sides = ({name: np.linspace(*ends, 1000).round().astype(np.int64)} for ends in (before, after))
    assert bool(said(tmp_path, *sides)) == is_drift


def test_the_exported_distances_are_the_true_ones(tmp_path):
    counts = np.array([[500, 300, 200], [200, 300, 500]])
    for side, row in zip(("before", "after"), counts, strict=True):
        values = np.repeat(range(3), row).tolist()
        write_shard(tmp_path / side, [example(label=value, text="abc"[value]) for value in values])
    audit(tmp_path / "before", tmp_path / "baseline")
    audit(tmp_path / "after", tmp_path / "out", Config(baseline=tmp_path / "baseline"))
    diff = anomalies_pb2.Anomalies.FromString((tmp_path / "out/anomalies/Split-all/SchemaDiff.pb").read_bytes())
    measured = {info.path.step[0]: info.drift_measurements[0].value for info in diff.drift_skew_info}
    shares = counts / 1000
    entropies = [-(row * np.log2(row)).sum() for row in (shares.mean(0), *shares)]
    assert measured == pytest.approx({"label": entropies[0] - np.mean(entropies[1:]), "text": 0.3})
    assert sorted(diff.anomaly_info) == ["label", "text"]


@pytest.mark.slow
def test_comparing_splits_a_baseline_and_a_history_does_not_import_tensorflow(tmp_path):
    write_night(tmp_path / "data/Split-train", 0, records=200)
    write_night(tmp_path / "data/Split-eval", 1, lambda row, _: row | {"normal": row["normal"] + 9}, records=100)
    program = """
import sys
from shardwise.pipelines import cli
common = ["audit", "data", "--workers", "1", "--history", "history"]
cli.run([*common, "--out", "first", "--as-of", "2026-03-01"])
cli.run([*common, "--out", "second", "--as-of", "2026-03-02", "--baseline", "first"])
print([name for name in ("tensorflow", "tensorflow_data_validation", "tfx_bsl") if name in sys.modules])
"""
    ran = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert ran.stdout.count("warning  split-skew  normal") == 2
    assert (tmp_path / "second/anomalies/Split-eval/SchemaDiff.pb").exists()
    assert ran.stdout.splitlines()[-1] == "[]"


def rides(folder, change=lambda row, number: row):
    rng = random.Random(str(folder.name))
    rows = [{"fare": rng.gauss(10, 2), "zone": rng.choice("abc"), "vector": [rng.random()] * 4} for _ in range(400)]
    records = [example(change(row, number)) for number, row in enumerate(rows)]
    return write_shards(folder, records[:200], records[200:])


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    audit(rides(folder / "before"), folder / "audit", Config(history=folder / "history", as_of="2026-03-01"))
    return {
        "baseline": {"baseline": folder / "audit"},
        "history": {"history": folder / "history", "as_of": "2026-03-02"},
    }


@pytest.mark.parametrize("reference", ["baseline", "history"])
@pytest.mark.parametrize(("new", "start"), [("Fare", 0), ("price", 0), ("price", 200), ("fares", 300)])
@pytest.mark.slow
def test_a_renamed_feature_is_one_finding(tmp_path, earlier, reference, new, start):
    def renamed(row, number):
        return {new if name == "fare" and number >= start else name: value for name, value in row.items()}

    config = Config(**earlier[reference], checks={"presence-conflict": {"severity": "off"}})
    (found,) = [
        each
        for each in audit(rides(tmp_path / "data", renamed), tmp_path / "out", config).findings
        if each.code != "shard-outlier"
    ]
    assert (found.severity, set(found.features), found.count) == ("error", {"fare", new}, 400 - start)
    assert "rename: fare" in (tmp_path / "out/fix.yaml").read_text()


def test_an_unrelated_new_feature_is_not_a_rename(tmp_path, earlier):
    def replaced(row, _):
        return {"zone": row["zone"], "vector": row["vector"], "wind": row["fare"] * 50}

    report = audit(rides(tmp_path / "data", replaced), tmp_path / "out", Config(**earlier["baseline"]))
    assert sorted(alarms(report)) == [("schema-change", "fare"), ("schema-change", "wind")]


@pytest.mark.parametrize("reference", ["baseline", "history"])
@pytest.mark.parametrize("count", [1, 200, 399])
@pytest.mark.parametrize("change", [{"vector": [1.0]}, {"zone": 3}, {"fare": None}, {"tip": 1.0}], ids=str)
def test_exactly_the_changed_records_are_selected(tmp_path, earlier, reference, count, change):
    rows = set(random.Random(count).sample(range(400), count))

    def changed(row, number):
        return {name: value for name, value in (row | change if number in rows else row).items() if value is not None}

    data = rides(tmp_path, changed)
    assert selected(data, "schema-change", **earlier[reference]) == {(f"part-{row // 200}", row % 200) for row in rows}


def test_the_changed_records_can_be_rejected_on_the_command_line(tmp_path, earlier):
    data = rides(tmp_path / "data", lambda row, number: row | {"vector": [1.0]} if number % 50 == 0 else row)
    (tmp_path / "config.yaml").write_text(f"baseline: {earlier['baseline']['baseline']}")
    flags = ("--config", tmp_path / "config.yaml")
    assert shardwise("normalize", data, "--out", tmp_path / "clean", "--reject", "schema-change", *flags).err == ""
    assert findings(tmp_path / "clean", "schema-change", **earlier["baseline"]) == []
    assert audit(tmp_path / "clean", tmp_path / "out").records == 392


@pytest.mark.parametrize(("spelt", "is_skew"), [("scan-{}", False), ("SCAN-{}", True)])
def test_splits_rightly_share_no_key_of_a_recording(tmp_path, spelt, is_skew):
    write_shard(tmp_path / "data/train/part-0", [example(name=f"scan-{row % 7}") for row in range(700)])
    write_shard(tmp_path / "data/eval/part-0", [example(name=spelt.format(10 + row % 2)) for row in range(200)])
    report = audit(tmp_path / "data", tmp_path / "out")
    assert [found.code for found in report.findings if found.is_at_least("warning")] == ["split-skew"] * is_skew
    assert any(entry.features == ("name",) for entry in report.not_compared if entry.code == "split-skew") != is_skew
