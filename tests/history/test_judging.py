"""What a history passes and finds. `python -m benchmarks.history` measures the same on many more nights."""

import datetime
import shutil

import numpy as np
import pytest

from benchmarks.history import alarms, audited, nights_to_find_slide, recorded
from benchmarks.nightly_tables import Night
from shardwise import accept
from shardwise.state.hashes import HashSample
from tests.support.histories import PAYMENTS, payments, record


@pytest.fixture(scope="module")
def fortnight(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fortnight")
    assert [record(folder, number) for number in range(14)] == [[]] * 14
    return folder


@pytest.fixture
def folder(fortnight, tmp_path):
    shutil.copytree(fortnight / "history", tmp_path / "history")
    return tmp_path


def judged(folder, number, fault=None, **settings):
    columns, date = payments(number, fault=fault)
    return audited(columns, folder, date, **settings).report


@pytest.mark.parametrize("fault", PAYMENTS.faults)
def test_a_fault_is_found_on_its_first_night_and_blamed_on_its_feature(folder, fault):
    assert alarms(judged(folder, 14, fault)) == [("drift", PAYMENTS.faults[fault].feature)]


def test_a_finding_gives_the_true_figures(folder):
    rates = [payments(number)[0]["fraud"].mean() for number in range(14)]
    tonight = payments(14, fault="label rate halved")[0]["fraud"].mean()
    (found,) = [each for each in judged(folder, 14, "label rate halved").findings if each.code == "drift"]
    (figure,) = found.figures
    assert (figure.value, figure.usual_low, figure.usual_high) == pytest.approx((tonight, min(rates), max(rates)))
    assert found.message.endswith(f"of records; on the last 14 nights, {min(rates):.1%} to {max(rates):.1%}.")


def test_no_samples_quotes_no_value_and_ignore_leaves_a_feature_out(folder):
    report = judged(folder, 14, "small category renamed", samples=False)
    assert alarms(report) == [("drift", "country")]
    assert "'nz'" not in report.model_dump_json().lower()
    assert alarms(judged(folder, 14, "small category renamed", checks={"drift": {"ignore": "country"}})) == []


def test_a_slide_is_found_within_a_week(folder):
    table = PAYMENTS._replace(columns=lambda night: payments(night.number)[0])
    assert nights_to_find_slide(table, Night(0, 14), folder, 1.03)


def test_a_weekday_with_a_weekends_volume_and_a_partial_repeat(folder):
    (columns, date), (yesterday, _) = payments(14), payments(13)
    columns = {name: values[::2] for name, values in columns.items()}
    assert alarms(audited(columns, folder, date).report) == [("volume-change",)]
    both = {name: np.ma.concatenate([columns[name], yesterday[name]]) for name in columns}
    both |= {name: both[name].data for name in both if name != "age"}
    (found,) = [each for each in audited(both, folder, date).report.findings if each.severity != "info"]
    share = len(yesterday["age"]) / len(both["age"])
    assert (found.code, found.figures[0].value) == ("repeated-delivery", pytest.approx(share, abs=0.08))


def test_times_as_text_may_run_over_midnight_but_not_stop(tmp_path):
    def night(number, day):
        seconds = np.random.default_rng(number).integers(0, 86_400 + 3600 * (number == 4), 200)
        columns = {"seen": (np.datetime64("2026-03-01T00:00:00") + day * 86_400 + seconds).astype(str)}
        return alarms(recorded(columns, tmp_path, datetime.date(2026, 3, 1 + number)))

    assert [night(number, number) for number in range(6)] == [[]] * 6
    assert night(6, 5) == [("drift", "seen")]


def test_a_feature_of_weekdays_alone_is_learnt_and_then_missed_on_a_weekday(tmp_path):
    def night(number, has_it):
        rng = np.random.default_rng(number)
        employer = np.ma.array(rng.integers(0, 3, 400), mask=rng.random(400) < (0.7 if has_it else 1))
        columns = {"fare": rng.random(400)} | ({"employer": employer} if has_it else {})
        return alarms(recorded(columns, tmp_path, datetime.date(2026, 3, 2 + number)))

    assert [night(number, number % 7 < 5) for number in range(16)] == [[]] * 16
    assert night(16, has_it=False) == [("drift", "employer")]


def test_accepting_one_feature_leaves_the_others_as_they_were(folder):
    def doubled(columns):
        return columns | {"amount": columns["amount"] * 2}

    assert record(folder, 14, change=doubled) == [("drift", "amount")]
    assert accept(folder / "history").relearning == ("amount",)
    assert record(folder, 15, fault="label rate halved", change=doubled) == [("drift", "fraud")]


def test_a_backfill_sees_only_earlier_nights_and_replaces_its_own(folder):
    columns, date = payments(5)
    report = recorded(columns, folder, date)
    assert (report.history.nights, report.history.is_learning, alarms(report)) == (5, True, [])
    assert len(list(folder.glob("history/nights/*"))) == 14


def test_a_damaged_night_and_a_killed_runs_draft_are_left_out(folder):
    night = min(folder.glob("history/nights/*"))
    night.write_bytes(night.read_bytes()[:-9])
    (night.parent / ".shardwise-0a1b").write_bytes(b"half a night")
    report = judged(folder, 14)
    assert (report.history.nights, alarms(report)) == (13, [])
    assert f"{night.name}, because it fails its checksum" in report.notes[0]


def test_hash_samples_merge_to_the_sample_of_the_whole():
    hashes = np.random.default_rng(0).integers(0, 3000, 5000).astype(np.uint64)
    parts = [HashSample.of(part) for part in np.array_split(hashes, 7)]
    assert HashSample.merge([HashSample.merge(parts[:3]), None, *parts[3:]]) == HashSample.of(hashes)
