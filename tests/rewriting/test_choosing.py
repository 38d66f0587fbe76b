"""normalize --reject, --where, --sample and --keep"""

import pytest

from tests.support.records import example, write_shards
from tests.support.rewrites import decoded, manifest, normalize, payloads, rejects

ROWS = 400


def record(row):
    return example(id=row, x="n/a" if row == 7 else float("nan") if row % 50 == 9 else 0.5, user_name="a", user_age=1)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return write_shards(tmp_path_factory.mktemp("data"), map(record, range(300)), map(record, range(300, ROWS)))


def ids(out):
    return [decoded(payload)["id"][0] for payload in payloads(out)]


def test_every_record_is_written_rejected_or_filtered(tmp_path, data):
    flags = ["--rule", "odd=id % 100 != 1", "--reject", "odd", "--reject", "non-finite", "--reject", "type-conflict"]
    ran = normalize(data, out := tmp_path / "out", *flags, "--reject", "length-outlier", "--where", "id < 200")
    reasons = {decoded(payload)["id"][0]: note["reason"] for payload, note in rejects(out)}
    assert reasons == {
        **dict.fromkeys([1, 101], "breaks the rule odd"),
        7: "fails the type-conflict check on x",
        **dict.fromkeys([9, 59, 109, 159], "fails the non-finite check on x"),
    }
    assert payloads(out) == [record(row) for row in range(200) if row not in reasons]
    counts = [manifest(out)[f"records_{name}"] for name in ("read", "written", "rejected", "filtered")]
    assert (ran.status, counts, "length-outlier found no record" in ran.out) == (1, [ROWS, 193, 7, 200], True)


def test_a_record_that_is_filtered_out_calls_for_no_cast(tmp_path, data):
    assert normalize(data, tmp_path / "out", "--where", "id > 7").status == 0
    assert payloads(tmp_path / "out") == list(map(record, range(8, ROWS)))


def test_a_rule_that_reject_does_not_name_is_said_to_have_no_effect(tmp_path, data):
    ran = normalize(data, tmp_path / "out", "--where", "id > 7", "--rule", "small=id < 9")
    assert ("add --reject small" in ran.out, manifest(tmp_path / "out")["records_rejected"]) == (True, 0)


@pytest.mark.slow
def test_a_sample_depends_on_the_seed_and_not_on_the_workers(tmp_path, data):
    runs = {"one": ["--workers", 1], "three": ["--workers", 3], "seeded": ["--seed", 5]}
    for name, flags in runs.items():
        assert normalize(data, tmp_path / name, "--sample", 0.25, *flags).status == 0
    one, three, seeded = (ids(tmp_path / name) for name in runs)
    assert one == three != seeded
    assert 70 < len(one) == ROWS - manifest(tmp_path / "one")["records_filtered"] < 130


def test_only_the_features_that_match_are_kept(tmp_path, data):
    config = "normalize: {rules: {id: {rename: key}}}"
    assert normalize(data, tmp_path / "out", "--keep", "user_*", "--keep", "key", config=config).status == 0
    assert {name for payload in payloads(tmp_path / "out") for name in decoded(payload)} == {
        "key",
        "user_name",
        "user_age",
    }


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--keep", "id", "--keep", "usr_*"], "'usr_*' matches no feature"),
        (["--where", "idd < 5"], "Did you mean id?"),
        (["--where", "id < 0"], "left out 400 of 400"),
        (["--where", "x > 0"], "cannot be evaluated on record 7"),
        (["--reject", "non-finit"], "Did you mean 'non-finite'?"),
        (["--reject", "corrupt-record"], "--skip-damaged"),
        (["--reject", "rule-violation"], "there is no --rule"),
        (["--rule", "mine=idd > 0", "--reject", "mine"], "No record has idd"),
        (["--sample", "10"], "less than or equal to 1"),
    ],
)
@pytest.mark.slow
def test_a_choice_that_cannot_work_writes_nothing(tmp_path, data, flags, said):
    ran = normalize(data, tmp_path / "out", *flags)
    assert (ran.status, said in ran.err, (tmp_path / "out").exists()) == (2, True, False), ran.err
