"""An accepted partition stays in a growing table, and must not fail the nights after it."""

import datetime

import numpy as np
import pytest

from benchmarks.history import alarms
from shardwise import accept, load_report
from tests.support.records import example, write_shard
from tests.support.running import shardwise


@pytest.mark.slow
@pytest.mark.exhaustive
def test_an_odd_partition_fails_until_it_is_accepted_and_excuses_no_other(tmp_path):
    def day(number):
        return datetime.date(2026, 3, 2) + datetime.timedelta(number)

    def write(number, scale=1):
        costs = np.random.default_rng(100 + number).uniform(70, 79, 100) * scale
        write_shard(tmp_path / f"table/p{number}", [example(cost=cost) for cost in costs.tolist()])

    def night(number, scale=1):
        write(number, scale)
        flags = "--history", tmp_path / "history", "--as-of", day(number), "--state", tmp_path / "state"
        shardwise("audit", tmp_path / "table", "--out", tmp_path / "out", "--fail-on", "warning", *flags)
        return {code for code, *_ in alarms(load_report(tmp_path / "out"))}

    for number in range(-9, 0):
        write(number)
    assert [night(0), night(1), night(2, 100), night(3)] == [
        set(),
        set(),
        {"drift", "shard-outlier"},
        {"shard-outlier"},
    ]
    accept(tmp_path / "history", day(2))
    assert [night(3), night(4)] == [set(), set()]
    assert [night(5, 10_000), night(6)] == [{"drift", "shard-outlier"}, {"shard-outlier"}]
    accept(tmp_path / "history")
    assert night(6) == set()
