"""--rule, rules in Python, and the records that `head` prints for them."""

import json

import pytest

from shardwise import Config
from shardwise.pipelines import audit
from tests.support.records import example, write_shards
from tests.support.running import findings, names, shardwise


@pytest.fixture
def data(tmp_path):
    shards = [[example(price=-1.0 if row % 7 == 3 else 2.5, ids=[row, 1]) for row in range(100)], [example(ids=[0])]]
    return write_shards(tmp_path / "data", *shards)


NEGATIVE = list(range(3, 100, 7))


def printed(*arguments):
    ran = shardwise("head", *arguments)
    assert ran.status == 0, ran.err
    return [json.loads(line)["record"] for line in ran.out.splitlines()]


def test_a_broken_rule_is_counted_and_located_and_null_passes(data):
    (found,) = findings(data, "rule-violation", rules={"priced": "price >= 0", "holds": "list_max(lists.ids) < 100"})
    assert (found.severity, found.count, found.features, names(found.shards)) == ("error", 14, ("price",), ["part-0"])
    assert ([each.record for each in found.examples], "priced" in found.message) == (NEGATIVE[:10], True)


@pytest.mark.parametrize(
    ("sql", "said"),
    [("Price >= 0", "No record has Price. Did you mean price?"), ("ids < 100", "Write lists.ids for all of them")],
)
def test_a_rule_that_cannot_work_never_passes(tmp_path, data, sql, said):
    (found,) = findings(data, "rule-violation", rules={"mine": sql})
    assert (found.severity, said in found.message) == ("error", True)
    for flags in (["--where", sql], ["--rule", f"mine={sql}", "--finding", "mine"]):
        ran = shardwise("head", data, *flags)
        assert (ran.status, said in ran.err) == (2, True)


@pytest.mark.parametrize(
    ("rule", "said"),
    [("price >= 0", "takes NAME=SQL"), ("a=price >=", "not valid SQL"), ("drift=price > 0", "code of a finding")],
)
def test_a_bad_rule_is_refused_before_the_read(tmp_path, data, rule, said):
    ran = shardwise("audit", data, "--out", tmp_path / "out", "--rule", rule)
    assert (ran.status, said in ran.err, (tmp_path / "out").exists()) == (2, True, False)


def test_head_prints_every_record_of_a_finding_and_those_that_match(data):
    for name in ("priced", "rule-violation"):
        assert printed(data, "--rule", "priced=price >= 0", "--finding", name) == NEGATIVE
    assert printed(data, "--where", "price < 0") == NEGATIVE[:5]
    assert printed(data / "part-0", "--where", "price < 0", "--record", 50, "-n", 2) == [52, 59]
    assert printed(data, "--finding", "non-finite") == []


def test_a_lambda_reaches_the_report_and_the_exit_status(tmp_path, data):
    limit = 97
    rule = lambda batch: [max(ids) > limit for ids in batch.to_arrow()["ids"].to_pylist()]  # noqa: E731
    report = audit(data, tmp_path / "out", Config(rules={"small": rule}, statistics={"enabled": False}))
    (found,) = [each for each in report.findings if each.code == "rule-violation"]
    assert (report.fails(), [each.record for each in found.examples]) == (True, [98, 99])


@pytest.mark.parametrize(
    ("rule", "said"),
    [
        (lambda batch: 1 / 0, "ZeroDivisionError"),
        (lambda batch: [500], "row numbers"),
        (lambda batch: None, "must return"),
    ],
)
def test_a_function_that_fails_is_an_error(data, rule, said):
    (found,) = findings(data, "rule-violation", rules={"mine": rule})
    assert (found.severity, found.count, said in found.message) == ("error", 101, True)
