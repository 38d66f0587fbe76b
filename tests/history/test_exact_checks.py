"""The exact checks of `--baseline` and split-skew, which share one comparison."""

import pytest

from benchmarks.history import audited
from shardwise import Config
from shardwise.checks.distributions import roles_of
from shardwise.drift.engine import compare
from shardwise.drift.reference import UNDATED, DatedSummary, DriftReference
from shardwise.pipelines import audit
from tests.support.histories import PAYMENTS, payments
from tests.support.nights import alarms
from tests.support.records import example, write_shards


def described(folder, number, fault=None):
    columns, date = payments(number, fault=fault)
    del columns["day_of_week"]
    context = audited(columns, folder, date).context
    return DatedSummary(UNDATED, context.summaries["all"], roles_of(context))


def blamed(before, after, **drift):
    comparison = compare(after, DriftReference([before], "the baseline"), Config(drift=drift))
    return {feature.name for feature in comparison.deviations}


@pytest.fixture(scope="module")
def monday(tmp_path_factory):
    return described(tmp_path_factory.mktemp("monday"), 0)


@pytest.mark.parametrize("fault", [None, *PAYMENTS.faults])
def test_each_fault_is_blamed_on_its_feature(tmp_path, monday, fault):
    assert blamed(monday, described(tmp_path, 1, fault)) == ({PAYMENTS.faults[fault].feature} if fault else set())


def test_a_features_own_threshold_decides_alone(tmp_path, monday):
    halved = described(tmp_path, 1, "label rate halved")
    assert blamed(monday, halved, features={"fraud": {"values": 0.1}}) == set()


def test_a_split_without_the_rare_label_lacks_a_class(tmp_path):
    train = write_shards(tmp_path / "train", [example(label=int(row % 50 == 0)) for row in range(3000)])
    held_out = write_shards(tmp_path / "eval", [example(label=0)] * 2000)
    report = audit({"train": train, "eval": held_out}, tmp_path / "out")
    assert alarms(report) == [("missing-class", "label")]
    assert "The split eval lacks 1 of the 2 classes (1), with 60 records in" in report.findings[0].message
