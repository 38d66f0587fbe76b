"""The local runner with processes. Beam listens for them, so these run where a mistake would expose nothing."""

import os
import random

import pytest

from shardwise import Config, pipelines
from tests.support.records import NO_KIND, example, write_shards
from tests.support.running import shardwise, shardwise_process
from tests.support.sockets import watch


def test_workers_and_their_kind_change_nothing(tmp_path):
    rng = random.Random(0)
    values = [1, 0.5, [1, 2], NO_KIND]
    shards = [[example(x=rng.choice(values), y=rng.choice("abc")) for _ in range(rng.randint(1, 40))] for _ in range(9)]
    data = write_shards(tmp_path / "data", *shards)
    runs = [["--workers", 1], ["--workers", 4], ["--workers", 2, "--", "--direct_running_mode=multi_processing"]]
    outputs = []
    for number, flags in enumerate(runs):
        out = tmp_path / str(number)
        assert shardwise("audit", data, "--out", out, *flags).status == 1
        outputs.append([(out / name).read_text() for name in ("report.json", "shards.jsonl", "schema/schema.pbtxt")])
    assert outputs[0] == outputs[1] == outputs[2]


def test_worker_processes_do_the_work_and_print_nothing(tmp_path):
    data = write_shards(tmp_path / "data", [example(x=1)], [example(x=2)])
    flags = ["--workers", 2, "--", "--direct_running_mode=multi_processing"]
    ran = shardwise_process("audit", data, "--out", tmp_path / "out", *flags)
    assert (ran.status, ran.err) == (0, "")
    launcher = os.getpid()
    rules = {"elsewhere": lambda batch: [os.getpid() == launcher] * len(batch)}
    report = pipelines.audit(data, tmp_path / "out", Config(workers=2, beam_args=flags[-1:], rules=rules))
    assert (report.records, report.findings) == (2, [])


@pytest.mark.parametrize("mode", ["multi_processing", "multi_threading"])
def test_beams_own_modes_listen_on_loopback_and_import_nothing_from_the_working_directory(tmp_path, mode):
    data = write_shards(tmp_path / "data", [example(x=1)], [example(x=2)])
    for name in ("apache_beam", "numpy", "logging"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit(9)")
    ran = watch("audit", data, "--out", "out", "--workers", 2, "--", f"--direct_running_mode={mode}", cwd=tmp_path)
    assert (ran.status, ran.exposed) == (0, set())
    assert len(ran.listeners) >= 4
