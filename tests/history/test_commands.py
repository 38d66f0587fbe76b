"""`audit --history` and `accept`, as users run them."""

import datetime
import shlex
import shutil

import pytest

from shardwise import Config, ShardwiseError, accept, load_report
from shardwise.pipelines import audit
from tests.support.nights import alarms, without, write_night
from tests.support.running import read_report, shardwise


def night(tmp_path, number, *flags, data=None, **how):
    day = f"2026-03-{number:02d}"
    data = data or write_night(tmp_path / "data" / day, number, records=300, shards=1, **how)
    out = tmp_path / "audits" / day
    ran = shardwise("audit", data, "--out", out, "--history", tmp_path / "history", "--as-of", day, *flags)
    return ran, load_report(out) if ran.status < 2 else None


@pytest.mark.slow
def test_a_failed_night_is_not_learnt_from_until_the_printed_command_accepts_it(tmp_path):
    ran, report = night(tmp_path, 1)
    assert (ran.status, report.history.nights, report.history.is_learning) == (0, 0, True)
    assert "compared with nothing" in ran.out

    def change(features, rng):
        return without(features, "colour") | {"normal": 4.0}

    ran, report = night(tmp_path, 2, change=change)
    assert (ran.status, alarms(report)) == (1, [("drift", "normal"), ("schema-change", "colour")])
    assert ran.out.startswith("Found 1 error")
    assert ran.out.splitlines()[2] == "error  schema-change  colour"
    figure, *_ = read_report(tmp_path / "audits/2026-03-02")["findings"][1]["figures"]
    assert (figure["value"], figure["nights"], figure["since"]) == (1, 1, "2026-03-02")

    ran, report = night(tmp_path, 3, change=change)
    assert (ran.status, report.history.nights, report.history.is_learnt) == (1, 2, False)
    assert report.findings[1].figures[0].since == datetime.date(2026, 3, 2)

    accepted = shardwise(*shlex.split(report.findings[0].fix.splitlines()[-1])[1:])
    assert "level of colour and normal now passes" in accepted.out
    for number in (3, 4):  # A scheduler runs the accepted night again.
        ran, report = night(tmp_path, number, "--fail-on", "warning", change=change)
        assert (ran.status, alarms(report), report.history.is_learnt) == (0, [], True)


def test_a_repeat_is_found_from_stored_state(tmp_path):
    data, state = write_night(tmp_path / "data", 1, records=300, shards=2), ("--state", tmp_path / "state")
    night(tmp_path, 1, *state, data=data)
    _, report = night(tmp_path, 2, *state, data=data)
    assert (report.shards_read, alarms(report)) == (0, [("repeated-delivery",)])
    assert "The 300 records in the dataset are those of the night of 2026-03-01" in report.findings[0].message


def test_a_history_that_has_vanished_is_not_a_first_night(tmp_path):
    night(tmp_path, 1)
    shutil.rmtree(tmp_path / "history/nights")
    assert "has lost its nights" in night(tmp_path, 2)[0].err
    shutil.rmtree(tmp_path / "history")
    assert "recorded 2026-03-01 there" in night(tmp_path, 2)[0].err
    (tmp_path / "history").symlink_to(tmp_path / "unmounted")
    ran, _ = night(tmp_path, 2)
    assert (ran.status, "dead link" in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        ({"as_of": "2026-03-01"}, "Add --history"),
        ({"history": "history", "as_of": "yesterday"}, "Write it as YYYY-MM-DD"),
        ({"history": "data/history"}, "inside the input"),
        ({"history": "data/part-0"}, "is a file"),
    ],
)
def test_mistaken_usage(tmp_path, monkeypatch, settings, complaint):
    monkeypatch.chdir(tmp_path)
    write_night(tmp_path / "data", 1, records=5, shards=1)
    with pytest.raises(ShardwiseError, match=complaint):
        audit("data", "out", Config(**settings))


def test_accepting_what_is_not_there(tmp_path):
    with pytest.raises(ShardwiseError, match="holds no nights"):
        accept(tmp_path)
