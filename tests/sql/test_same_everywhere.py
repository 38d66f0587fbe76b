"""A condition means what was typed, on every host and in every pass."""

import datetime
import json
import os
import pickle
import time

import pytest

from shardwise import Config, ShardwiseError, find_shards
from shardwise.checks.planning import plan_profiles
from shardwise.config import Limits
from shardwise.records.batch import read_batches
from shardwise.sql.conditions import Condition
from tests.sql.test_conditions import answers
from tests.support.records import example, write_shard
from tests.support.rewrites import decoded, normalize, payloads
from tests.support.running import findings, shardwise, shardwise_process


@pytest.fixture
def data(tmp_path):
    return write_shard(tmp_path / "data" / "part", [example(n=n, label=n % 2, ok=1, text="a") for n in range(10)])


def printed(ran):
    return [json.loads(line)["features"]["n"][0] for line in ran.out.splitlines()]


def test_the_hosts_zone_and_calendar_do_not_count(data):
    host = os.environ | {"TZ": "Asia/Tokyo", "LC_ALL": "th_TH.UTF-8"}
    where = "hour(to_timestamp(n * 3600)) = 2 AND year(to_timestamp(n)) = 1970"
    assert printed(shardwise_process("head", data, "--where", where, env=host)) == [2]


@pytest.mark.parametrize(
    "text",
    [
        "abs(epoch(now()) - t) < 600",
        "abs(epoch(Transaction_Timestamp()) - epoch(get_current_timestamp())) < t",
        "abs(epoch(current_localtimestamp()) - t) < 600",
        "abs(epoch(ago(INTERVAL 1 DAY)) + 86400 - t) < 600",
        "abs(epoch(today()) - t) < 90000 AND today() = current_date()",
        "abs(epoch(age(to_timestamp(t)))) < 90000",
        "list_max(list_transform(lists.t, x -> abs(epoch(now()) - x))) < 600",
        "hour(current_localtime()) = hour(get_current_time()) AND t > 0",
    ],
)
def test_the_clock_is_read_once_when_a_condition_is_parsed(tmp_path, text):
    assert answers(tmp_path, text, [example(t=int(time.time()))]) == [True]
    assert Condition.parse(text, "It").now


def test_a_worker_uses_the_launchers_time(data):
    sent = Condition("now() = TIMESTAMPTZ '2001-02-03 04:05:06Z' AND n >= 0", "2001-02-03 04:05:06+00:00")
    (batch,) = read_batches(find_shards(data).shards[0], Limits())
    assert pickle.loads(pickle.dumps(sent)).evaluate(batch).is_true.all()


def test_saved_state_does_not_outlive_the_time_that_a_rule_read(data):
    def fingerprint(rule):
        return plan_profiles(find_shards(data), Config(rules={"fresh": rule})).fingerprint

    assert fingerprint("n > 0") == fingerprint("n > 0")
    assert fingerprint("n < epoch(now())") != fingerprint("n < epoch(now())")
    assert datetime.date.fromisoformat(Condition.parse("n < year(today())", "It").now)


@pytest.mark.parametrize("text", ["list_filter(lists.n, x -> random() < x) = []", "n < txid_current()", "n = uuid()"])
def test_other_unrepeatable_functions_are_refused(text):
    with pytest.raises(ShardwiseError, match="nothing random"):
        Condition.parse(text, "It")


@pytest.mark.parametrize(
    "rule", ["label=1", "label = 1 OR label = 0", "text='a'", "absent=-1", "label=n", "label=n % 2", "n=len(lists.ok)"]
)
def test_a_comparison_is_not_taken_for_a_name_and_a_rule(data, tmp_path, rule):
    ran = shardwise("audit", data, "--out", tmp_path / "out", "--rule", rule)
    assert (ran.status, "put a name in front: --rule 'check=" in ran.err) == (2, True)


@pytest.mark.parametrize("rules", [{"label": "label = 1"}, {"label": "label"}, {"odd": "n % 2"}, {"n": "1 = label"}])
def test_a_rule_may_have_a_features_name_or_be_a_flag(data, rules):
    assert [found.count for found in findings(data, "rule-violation", rules=rules)] == [5]


def test_every_where_applies(data, tmp_path):
    both = ("--where", "n < 2 OR n > 5 -- the ends", "--where", "label = 1")
    assert printed(shardwise("head", data, *both)) == [1, 7, 9]
    assert normalize(data, tmp_path / "out", *both, config="normalize: {where: n < 9}").status == 0
    assert [decoded(each)["n"] for each in payloads(tmp_path / "out")] == [[1], [7]]
    assert shardwise("head", data, "--where", "n = 1) OR (n = 2", "--where", "n = 3").status == 2


def test_flags_add_to_a_configs_rejections_and_say_what_they_replace(data, tmp_path):
    config = "rules: {low: n > 0, high: n < 5}\nnormalize: {reject: low, keep: [n, text]}"
    ran = normalize(data, tmp_path / "out", "--rule", "high=n < 9", "--reject", "high", "--keep", "n", config=config)
    assert [decoded(each) for each in payloads(tmp_path / "out")] == [{"n": [n]} for n in range(1, 9)]
    assert ("rule high" in ran.err, "normalize.keep, which has text" in ran.err) == (True, True)


@pytest.mark.parametrize("flag", ["--schema", "--spec", "--label-map", "--config", "--split-key", "--sample"])
def test_a_second_value_does_not_replace_the_first(data, flag):
    ran = shardwise("normalize", data, flag, "a", "--shuffle", f"{flag}=b")
    assert (ran.status, ran.err) == (2, f"error: {flag} takes one value, but was given a and b. Give it once.\n")


def test_a_count_may_be_overridden(data):
    assert printed(shardwise("head", data, "-n", "1", "-n", "2")) == [0, 1]
