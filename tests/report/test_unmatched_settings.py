"""What an audit does with each config key that names a feature, split or value, when it matches nothing."""

import pytest

from shardwise import Config, ShardwiseError
from shardwise.pipelines import audit
from tests.support.nights import alarms
from tests.support.records import example, write_shard


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    for split, rows in {"train": range(60), "eval": range(60, 90)}.items():
        records = [example(uid=f"u{row}", colour=["red", "blue"][row % 2], rate=row % 2 / 10) for row in rows]
        write_shard(folder / f"Split-{split}/part", records)
    return folder


NOTES = {
    "checks.ignore": ({"checks": {"non-finite": {"ignore": "debug/*"}}}, "checks.non-finite.ignore, debug/* matches"),
    "structure.forbid": ({"structure": {"forbid": "colur"}}, "forbid, colur matches no feature. Did you mean colour?"),
    "statistics.features": ({"statistics": {"features": ["rate", "x*"]}}, "statistics.features, x* matches no"),
    "statistics.weight": ({"statistics": {"weight": "rat"}}, "lacks, in statistics.weight. Did you mean rate?"),
    "a weight of text": ({"statistics": {"weight": "colour"}}, "colour holds no numbers, so every record weighs 1"),
    "statistics.slices": ({"statistics": {"slices": [{"colur": None}]}}, "colur, which the data lacks, in statistics"),
    "a slice's text": ({"statistics": {"slices": [{"colour": ["red", "re"]}]}}, "value re of colour gave no slice"),
    "a slice's number": ({"statistics": {"slices": [{"rate": [0.1, 0.2]}]}}, "value 0.2 of rate gave no slice"),
    "drift.features, with nothing to compare": (
        {"drift": {"features": {"colur": {"values": 0.1}}}, "checks": {"split-skew": {"severity": "off"}}},
        "colur, which the data lacks, in drift.features",
    ),
}


@pytest.mark.parametrize("key", NOTES)
@pytest.mark.slow
def test_a_setting_that_cannot_pass_a_gate_gets_a_note(tmp_path, data, key):
    settings, words = NOTES[key]
    report = audit(data, tmp_path, Config(**settings))
    assert ([words in note for note in report.notes], alarms(report)) == ([True], [])


def pair(**names):
    return {"structure": {"pairs": [names]}}


KEYS = {"duplicates": {"enabled": True, "keys": ["colour", "uuid"]}}
ERRORS = {
    "drift.features": ({"drift": {"features": {"colur": {"values": 0.1}}}}, ("split-skew", "colur")),
    "all of statistics.features": ({"statistics": {"features": "x*"}}, ("split-skew",)),
    "duplicates.keys": (KEYS, ("duplicate-records", "uuid")),
    "duplicates.keys, for leakage alone": (
        KEYS | {"checks": {"duplicate-records": {"severity": "off"}}},
        ("split-leakage", "uuid"),
    ),
    "structure.pairs.values": (pair(values="x", row_lengths="rate"), ("ragged-mismatch", "x")),
    "structure.pairs.row_lengths": (pair(values="rate", row_lengths="x"), ("ragged-mismatch", "x")),
    "structure.pairs.row_splits": (pair(values="rate", row_splits="x"), ("ragged-mismatch", "x")),
    "structure.pairs.indices": (pair(values="rate", indices="x"), ("ragged-mismatch", "x")),
}


@pytest.mark.parametrize("key", ERRORS)
@pytest.mark.slow
def test_a_setting_that_would_turn_a_check_off_is_an_error(tmp_path, data, key):
    settings, expected = ERRORS[key]
    report = audit(data, tmp_path, Config(**settings))
    assert (alarms(report), report.fails()) == ([expected], True)


def test_an_unknown_code_and_a_split_without_files_are_refused(tmp_path, data):
    with pytest.raises(ShardwiseError, match="Did you mean 'drift'"):
        audit(data, tmp_path / "out", Config(checks={"drfit": {"severity": "off"}}))
    with pytest.raises(ShardwiseError, match="Split-test"):
        audit({"train": data / "Split-train", "test": data / "Split-test/*"}, tmp_path / "out")


def test_environments_that_match_no_split_get_notes(tmp_path, data):
    (tmp_path / "schema").write_text("""
        default_environment: ["TRAINING", "SERVING"]
        feature { name: "uid" type: BYTES not_in_environment: "SERVE" }
        feature { name: "colour" type: BYTES }
        feature { name: "rate" type: FLOAT }
    """)
    assert audit(data, tmp_path / "out", Config(schema=tmp_path / "schema")).notes == [
        "The schema's features name the environment SERVE, which its default_environment lacks.",
        "No split is named after the schema's environment SERVING.",
        "The schema has no environment for the split eval, so every feature was expected there.",
    ]


def test_settings_that_all_match_get_no_note(tmp_path, data):
    config = Config(
        checks={"non-finite": {"ignore": "r*"}},
        structure={"forbid": "rate"},
        statistics={"features": ["colour", "r*"], "weight": "rate", "slices": [{"colour": "blue", "rate": 0.1}]},
        drift={"features": {"colour": {"values": 0.9}}},
        duplicates={"enabled": True, "keys": "uid"},
    )
    report = audit(data, tmp_path, config)
    assert (report.notes, alarms(report)) == ([], [])
