"""--near-duplicates on each runner writes what it does locally."""

import json

import pytest

from tests.runners.jobs import outcome
from tests.runners.stores import files_in, put
from tests.runners.test_dataflow import replay  # noqa: F401
from tests.support.near_copies import write_leaky
from tests.support.running import shardwise_process

JOBS = {
    "audit": ["audit", "--near-duplicates"],
    "normalize": ["normalize", "--near-duplicates", "--reject", "split-leakage", "--dedupe"],
}


@pytest.fixture(scope="module")
def leaky(tmp_path_factory):
    return write_leaky(tmp_path_factory.mktemp("leaky") / "data")


@pytest.fixture(scope="module", params=["audit", pytest.param("normalize", marks=pytest.mark.slow)])
def job(request, leaky, tmp_path_factory):
    """Its arguments, and its outcome on the local runner."""
    out = tmp_path_factory.mktemp("local") / "out"
    ran = shardwise_process(*JOBS[request.param], leaky, "--out", out, "--workers", 2)
    assert ran.status == 0, ran.err
    if request.param == "audit":
        found = {each["code"]: each["count"] for each in json.loads((out / "report.json").read_text())["findings"]}
        assert (found["split-leakage"], found["duplicate-records"]) == (5, 4)
    return JOBS[request.param], outcome(out, leaky)


def test_on_flink(job, leaky, tmp_path):
    arguments, expected = job
    ran = shardwise_process(*arguments, leaky, "--out", tmp_path / "out", "--runner", "flink", "--workers", 2)
    assert (ran.status, ran.err) == (0, "")
    assert outcome(tmp_path / "out", leaky) == expected


def test_on_dataflow(job, leaky, dataflow, gcs, replay):  # noqa: F811
    (arguments, expected), source = job, put(f"{gcs}/data", files_in(leaky))
    assert shardwise_process(*arguments, source, "--out", f"{gcs}/out", "--no-wait", *dataflow.flags).status == 0
    replayed = replay(dataflow)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
    assert outcome(f"{gcs}/out", source) == expected
