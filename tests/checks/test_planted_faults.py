"""Properties that hold for every check of records, at any rate of its fault and in any spread over the shards."""

import random

import pytest

from shardwise import Config
from shardwise.checks.registry import CHECKS
from shardwise.pipelines import audit
from tests.support.faults import FAULTS, RECORDS, SHARDS, SPREADS, planted_rows, write_planted
from tests.support.running import report_of, selected

LOUDNESS = {"info": 1, "warning": 2, "error": 3}
# These compare whole shards or whole audits, and have tests of their own.
NOT_OF_RECORDS = {"missing-encoding", "shard-outlier", "schema-change", "drift"}
OF_PAIRS = {"duplicate-records", "split-leakage", "conflicting-labels", "group-leakage"}  # Their own tests plant those.


def counts(rng, fault):
    """From one record to all, or to just under half where nothing but the other records says what is right."""
    ranges = [(1, 1), (2, 4), (5, 23), (24, 47), (48, 140), (141, RECORDS // 2 - 30)]
    ranges += [(RECORDS // 2, RECORDS - 1), (RECORDS, RECORDS)] * fault.has_reference
    return [rng.randint(*each) for each in ranges]


def loudness(report, fault):
    return max((LOUDNESS[found.severity] for found in report.findings if found.code in fault.codes), default=0)


def says_why(report, fault):
    return any(entry.code in fault.codes for entry in report.not_compared)


def test_every_check_of_records_has_a_planted_fault():
    planted = {code for fault in FAULTS.values() for code in fault.codes}
    assert {check.code for check in CHECKS if check.names_records} - planted <= NOT_OF_RECORDS | OF_PAIRS


@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.slow
@pytest.mark.exhaustive
def test_exactly_the_planted_records_go_and_more_of_a_fault_is_never_quieter(tmp_path, name):
    fault, rng = FAULTS[name], random.Random(name)
    data, settings = write_planted(tmp_path / "sound", fault, set())
    assert loudness(report_of(data, **settings), fault) == 0
    for spread in SPREADS:
        loudest, seed = 0, rng.random()
        for count in counts(rng, fault):
            rows = planted_rows(count, spread, random.Random(seed))
            data, settings = write_planted(tmp_path / f"{spread} {count}", fault, rows)
            report, case = report_of(data, **settings), f"{count} records {spread}"
            # Between an error and a warning, it is the spread over the shards that decides.
            is_as_loud = loudness(report, fault) >= max(min(loudest, LOUDNESS["warning"]), 1)
            assert is_as_loud or says_why(report, fault), case
            loudest = max(loudest, loudness(report, fault))
            counted = [found for found in report.findings if found.code in fault.codes and found.count]
            taken = selected(data, *fault.codes, **settings)
            planted = {(f"part-{row // (RECORDS // SHARDS)}", row % (RECORDS // SHARDS)) for row in rows}
            assert taken == (planted if counted else set()), case
            assert counted or says_why(report, fault), case
            assert [found.count for found in counted] in ([], [count]), case
            for found in counted:
                places = [(example.shard.rpartition("/")[2], example.record) for example in found.examples]
                assert places == sorted(planted)[:10], case


@pytest.mark.parametrize("name", FAULTS)
def test_a_fault_in_a_few_records_in_a_hundred_is_always_reported(tmp_path, name):
    for count in (5, 10, 30, 55):
        rows = planted_rows(count, "in every shard", random.Random(0))
        data, settings = write_planted(tmp_path / str(count), FAULTS[name], rows)
        assert loudness(report_of(data, **settings), FAULTS[name]), count


def flags(sound, audited):
    return {
        "schema": {"schema": audited / "schema/schema.pbtxt"},
        "spec": {"spec": f"{audited}/feature_spec.py"},
        "baseline": {"baseline": audited},
        "history": {"history": sound / "history", "as_of": "2026-03-02"},
        "decode": {"decode": True},
        "no samples": {"samples": False},
        "rule": {"rules": {"counted": "id >= 0"}},
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", FAULTS)
@pytest.mark.exhaustive
def test_adding_a_flag_never_removes_a_fault(tmp_path, name):
    """Another check may then be the one to report it, but as gravely, about the same features and records."""
    fault, rng = FAULTS[name], random.Random(name)
    sound, settings = write_planted(tmp_path / "sound", fault, set())
    config = Config(history=tmp_path / "sound/history", as_of="2026-03-01", statistics={"enabled": False})
    audit(sound, tmp_path / "audit", config)
    rows = planted_rows(rng.randint(2, 20), rng.choice(SPREADS), rng)
    data, settings = write_planted(tmp_path / "faulty", fault, rows)
    plain = report_of(data, **settings).findings
    assert plain
    given = flags(tmp_path / "sound", tmp_path / "audit")
    for flag, more in [*given.items(), ("all", {key: value for each in given.values() for key, value in each.items()})]:
        flagged = report_of(data, **more | settings).findings
        for found in plain:
            assert any(
                LOUDNESS[other.severity] >= LOUDNESS[found.severity]
                and set(found.features) <= set(other.features)
                and (other.count, other.examples) == (found.count, found.examples)
                for other in flagged
            ), (flag, found.code)


@pytest.mark.parametrize("flag", ["schema", "baseline"])
def test_a_second_fault_of_the_same_records_is_not_hidden(tmp_path, flag):
    fault = FAULTS["a short vector"]
    audit(write_planted(tmp_path / "sound", fault, set())[0], tmp_path / "audit", Config(statistics={"enabled": False}))
    both = fault._replace(plant=lambda record: {"vector": [float("nan")] * 6})
    data, _ = write_planted(tmp_path / "faulty", both, {17})
    found = report_of(data, **flags(tmp_path, tmp_path / "audit")[flag]).findings
    assert [each.count for each in found if each.code == "non-finite"] == [1]
    assert len(found) == 2
