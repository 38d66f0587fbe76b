"""A history or a baseline that holds train/ and test/ as one split goes on working when they are found as two."""

import datetime

import pytest

from shardwise import Config, accept
from shardwise.drift.history import pooling
from shardwise.pipelines import audit
from tests.support.nights import alarms, without, write_night


def run(folder, number, fault=lambda features: features, splits=("train", "test"), **settings):
    """The test split is a quarter of the records, and has no label."""
    data = folder / f"data/{number}"
    kept = ("normal", "colour", "label", "uid")
    for split in splits:

        def change(features, rng, split=split):
            features = fault({name: features[name] for name in kept})
            return without(features, "label") if split == "test" else features

        seed, records = (number, 900) if split == "train" else (1000 + number, 300)
        write_night(data / split, seed, change, records, shards=1)
    if "history" in settings:
        settings["as_of"] = datetime.date(2026, 3, number)
    checks = {"presence-conflict": {"severity": "off"}}
    return audit(data, folder / f"audits/{number}", Config(workers=1, checks=checks, **settings))


def scaled(features):
    return features | {"normal": features["normal"] * 100}


@pytest.mark.parametrize("has_state", [False, True])
@pytest.mark.slow
def test_a_pooled_history_passes_sound_nights_and_finds_faults(tmp_path, has_state):
    settings = {"history": tmp_path / "history", "state": tmp_path / "state" if has_state else None}
    run(tmp_path, 1, find_splits=False, **settings)
    faulty = run(tmp_path, 2, lambda features: without(scaled(features), "colour"), **settings)
    assert alarms(faulty) == [("drift", "normal"), ("schema-change", "colour")]
    sound = run(tmp_path, 2, **settings)
    assert (list(sound.splits), alarms(sound), sound.history.nights) == (["test", "train"], [], 1)


@pytest.mark.slow
def test_the_history_changes_over_to_splits_and_keeps_what_was_accepted(tmp_path, monkeypatch):
    monkeypatch.setattr(pooling, "NIGHTS_BY_SPLIT", 2)
    history = tmp_path / "history"
    run(tmp_path, 1, history=history, find_splits=False)
    run(tmp_path, 2, history=history)
    assert alarms(run(tmp_path, 3, lambda features: without(features, "colour"), history=history))
    accept(history)
    report = run(tmp_path, 4, lambda features: without(features, "colour"), history=history)
    assert (alarms(report), report.history.nights) == ([], 2)
    report = run(tmp_path, 5, lambda features: without(scaled(features), "colour"), ("train",), history=history)
    found = {(each.code, each.splits) for each in report.findings if each.severity != "info"}
    assert found == {("drift", ("train",)), ("volume-change", ("test",))}


def test_a_pooled_baseline_passes_sound_data_and_finds_faults(tmp_path):
    run(tmp_path, 1, find_splits=False)
    baseline = tmp_path / "audits/1"
    sound = run(tmp_path, 2, baseline=baseline)
    assert (list(sound.splits), alarms(sound)) == (["test", "train"], [])
    faulty = run(tmp_path, 3, lambda features: without(scaled(features), "colour"), baseline=baseline)
    assert alarms(faulty) == [("drift", "normal"), ("schema-change", "colour")]
