"""Real Flink: embedded, and as a cluster of separate processes."""

import functools
import json
import os
import random
import shutil
import signal
import subprocess
import sys
import urllib.request
from contextlib import suppress

import apache_beam as beam
import psutil
import pytest

from shardwise import Config, load_report, transforms
from shardwise.pipelines import audit
from shardwise.pipelines.runners import runner_for
from shardwise.pipelines.runners.flink_jar import job_server_jar
from tests.runners.jobs import CONVERT, FROM_TEXT, JOBS, breaches, changes, contract_flags, outcome, write_text_tables
from tests.runners.services import free_port, serving, wait_for
from tests.runners.stores import files_in, put
from tests.support.records import example, write_shard
from tests.support.running import ROOT, shardwise, shardwise_process
from tests.support.sockets import watch


@pytest.mark.parametrize("job", JOBS)
def test_a_job_writes_what_it_does_locally(job, data, locally, tmp_path):
    ran = shardwise_process(*JOBS[job], data, "--out", tmp_path / "out", "--runner", "flink", "--workers", 2)
    assert ran.err == ""
    assert (ran.status, outcome(tmp_path / "out", data)) == locally(job)


def test_an_embedded_cluster_listens_only_on_loopback(data, tmp_path):
    ran = watch("audit", data, "--out", tmp_path / "out", "--no-statistics", "--runner", "flink", "--workers", 1)
    assert (ran.status, ran.exposed) == (1, set())
    assert len({program for program, *_ in ran.listeners}) == 2  # Java, and the launcher's pool of workers.


def test_the_data_has_conflicts_repeats_and_damage(locally):
    codes = {finding["code"] for finding in json.loads(locally("audit")[1]["report.json"])["findings"]}
    assert codes >= {"type-conflict", "length-conflict", "presence-conflict", "corrupt-record", "truncated-shard"}
    assert codes >= {"duplicate-records", "split-leakage", "rule-violation"}


@pytest.mark.slow
def test_a_baseline_is_compared(data, baseline, changed, tmp_path):
    ran = shardwise_process("audit", data, "--out", tmp_path, "--baseline", baseline, "--runner", "flink")
    assert (ran.status, ran.err, changes(tmp_path)) == (1, "", changed)


@pytest.mark.slow
def test_records_are_held_to_a_schema_and_a_spec(data, tmp_path):
    ran = shardwise_process("audit", data, "--out", tmp_path / "out", "--runner", "flink", *contract_flags(tmp_path))
    assert (ran.status, breaches(tmp_path / "out")) == (1, (True, True, True))


@pytest.mark.slow
def test_a_conversion_writes_what_it_does_locally(data, locally, tmp_path):
    ran = shardwise_process(*CONVERT, data, "--out", tmp_path / "out", "--runner", "flink", "--workers", 2)
    assert (ran.status, outcome(tmp_path / "out", data)) == locally("convert")


@pytest.mark.slow
def test_text_tables_are_converted_as_they_are_locally(tmp_path):
    tables = write_text_tables(tmp_path / "tables")
    assert shardwise(*FROM_TEXT, tables, "--out", tmp_path / "local").status == 1
    ran = shardwise_process(*FROM_TEXT, tables, "--out", tmp_path / "out", "--runner", "flink", "--workers", 2)
    assert (ran.status, outcome(tmp_path / "out", tables)) == (1, outcome(tmp_path / "local", tables))


@pytest.mark.slow
def test_a_difference_is_found(data):
    ran = shardwise_process("diff", data / "Split-train/part-0", data / "Split-eval", "--runner", "flink")
    assert (ran.status, ran.err, "Features that differ: id" in ran.out) == (1, "", True)


@pytest.mark.slow
def test_state_is_reused_and_saved(data, tmp_path):
    table, flags = shutil.copytree(data, tmp_path / "data"), ["--out", tmp_path / "out", "--state", tmp_path / "state"]
    shardwise("audit", table / "Split-train", *flags)
    assert shardwise_process("audit", table, *flags, "--runner", "flink", "--workers", 2).err == ""
    on_flink = load_report(tmp_path / "out")
    shardwise("audit", table, *flags)
    assert (on_flink.shards_read, load_report(tmp_path / "out").shards_read) == (1, 0)
    assert on_flink.findings == audit(table, tmp_path / "full").findings


@pytest.mark.slow
def test_stock_tfdv_runs_and_a_night_is_recorded(data, tmp_path):
    flags = ["--stock-tfdv", "--history", tmp_path / "history", "--as-of", "2026-03-02", "--runner", "flink"]
    ran = shardwise_process("audit", data / "Split-eval", "--out", tmp_path / "out", *flags)
    assert (ran.status, ran.err, (tmp_path / "history/nights/2026-03-02.night").exists()) == (0, "", True)


@pytest.mark.slow
def test_a_rule_in_python_reaches_the_report(data, tmp_path):
    config = Config(
        runner="flink", workers=2, rules={"first": lambda batch: [0][: len(batch)]}, statistics={"enabled": False}
    )
    assert "rule-violation" in {found.code for found in audit(data, tmp_path, config).findings}


@pytest.mark.slow
def test_a_large_shard_is_read_in_spans_as_one_worker_reads_it(tmp_path):
    records = [example(id=row, odd=0.5 if row == 3500 else 1, blob=bytes(12_000)) for row in range(4000)]
    shard = write_shard(tmp_path / "data/part-0", records)
    for out, flags in {"flink": ["--runner", "flink", "--workers", 2], "serial": ["--workers", 1]}.items():
        assert shardwise_process("audit", shard, "--out", tmp_path / out, "--no-statistics", *flags).status == 1
    assert outcome(tmp_path / "flink", shard.parent) == outcome(tmp_path / "serial", shard.parent)


@pytest.mark.slow
@pytest.mark.parametrize("job", ["audit", "normalize"])
def test_records_larger_than_a_sort_buffer_are_shuffled_rejected_and_audited(job, tmp_path):
    blobs = [random.Random(row).randbytes(30 << 20) for row in range(3)]
    records = [example(id=row, blob=blob) for row, blob in enumerate(blobs)]
    data = write_shard(tmp_path / "data/part-0", [*records, records[0], example(blob=blobs[0])]).parent
    shuffled = ["normalize", "--shuffle", "--seed", 7, "--dedupe", "--split", "train=1", "--split-key", "id"]
    outcomes = []
    for runner in ("direct", "flink"):
        flags = ["--out", tmp_path / runner, "--runner", runner, "--workers", 2]
        ran = shardwise_process(*(JOBS["audit"] if job == "audit" else shuffled), data, *flags)
        assert ran.err == ""
        outcomes.append((ran.status, outcome(tmp_path / runner, data)))
    is_alike = outcomes[0] == outcomes[1]  # Pytest would take minutes to show how they differ.
    assert is_alike


@pytest.mark.slow
@pytest.mark.parametrize("keeps_state", [False, True])
def test_samples_of_hashes_larger_than_a_sort_buffer_are_merged(keeps_state, tmp_path):
    """Each split's sample is megabytes, and their merge is one value."""
    for number, split in enumerate(["train", "val", "test"]):
        texts = (f"what was said in line {row + number * 159_990} of it".encode() for row in range(160_000))
        write_shard(tmp_path / "data" / split / "part-0", (example(text=text) for text in texts))
    found = {}
    for runner in ("direct", "flink"):
        flags = ["--out", tmp_path / runner, "--runner", runner, "--workers", 2, "--no-statistics"]
        flags += ["--state", tmp_path / f"{runner}-state"] if keeps_state else []
        assert shardwise_process("audit", tmp_path / "data", *flags).err == ""
        found[runner] = load_report(tmp_path / runner).findings
    assert found["flink"] == found["direct"]
    assert "split-leakage" in {finding.code for finding in found["flink"]}


@pytest.mark.slow
def test_the_example_config_runs_on_many_more_workers_than_shards(data, locally, tmp_path):
    config = ROOT / "configs/flink.yaml"
    ran = shardwise_process(*JOBS["audit"], data, "--config", config, "--workers", 32, cwd=tmp_path)
    assert ran.err == ""
    assert (ran.status, outcome(tmp_path / "audit", data)) == locally("audit")


@pytest.mark.slow
def test_a_step_that_cannot_write_says_so_plainly(data, tmp_path):
    (tmp_path / "schema").write_text("in the way")
    ran = shardwise_process("audit", data, "--out", tmp_path, "--no-statistics", "--runner", "flink")
    assert (ran.status, ran.err) == (2, f"error: {tmp_path}/schema: File exists.\n")


@pytest.mark.slow
@pytest.mark.parametrize("job", ["normalize", "reshard"])
def test_a_refusal_reads_as_it_does_locally(job, data, tmp_path):
    arguments = [job, data / "Split-train/part-1", "--out", tmp_path / "out"]
    here = shardwise(*arguments)
    assert (here.status, here.err.count("\n")) == (2, 2)
    assert shardwise_process(*arguments, "--runner", "flink") == here
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("on_sigint", [signal.SIG_DFL, signal.SIG_IGN], ids=["foreground", "background"])
def test_stopping_the_launcher_leaves_no_java_behind(data, tmp_path, on_sigint):
    """A shell starts background jobs with SIGINT ignored. Beam then has to kill Java, and does not wait for it."""
    command = [sys.executable, "-m", "shardwise", "audit", data, "--out", tmp_path / "out", "--runner", "flink"]
    inherit = functools.partial(signal.signal, signal.SIGINT, on_sigint)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=inherit) as launcher:

        def servers():
            return [child for child in psutil.Process(launcher.pid).children() if child.name() == "java"]

        wait_for(lambda: any(java.num_threads() > 50 for java in servers()), "the job to start")
        (java,) = servers()
        launcher.send_signal(signal.SIGTERM)
        assert launcher.wait(60) == 2
        assert launcher.stderr.read().endswith("Interrupted.\n")
    with suppress(psutil.NoSuchProcess):
        wait_for(lambda: java.status() == psutil.STATUS_ZOMBIE, "Java to end", seconds=10)


@pytest.fixture
def cluster(tmp_path, emulators):
    """A job manager, a task manager with two slots, and a pool of Python workers."""
    rest, pool = free_port(), free_port()
    settings = {
        "rest.address": "127.0.0.1",
        "rest.port": rest,
        "jobmanager.rpc.address": "127.0.0.1",
        "jobmanager.rpc.port": free_port(),
        "taskmanager.host": "127.0.0.1",
        "taskmanager.numberOfTaskSlots": 2,
        "taskmanager.cpu.cores": 2,
        "io.tmp.dirs": tmp_path,
    }
    # Flink's own start-up scripts would work these out.
    sizes = "task.heap task.off-heap framework.heap framework.off-heap managed jvm-metaspace"
    settings |= {f"taskmanager.memory.{name}.size": "256m" for name in sizes.split()}
    ranges = [f"{name}.{end}" for name in ("network", "jvm-overhead") for end in ("min", "max")]
    settings |= {f"taskmanager.memory.{name}": "512m" for name in ranges}
    (tmp_path / "flink-conf.yaml").write_text("".join(f"{key}: {value}\n" for key, value in settings.items()))
    opens = [f"--add-opens=java.base/java.{name}=ALL-UNNAMED" for name in ("lang", "nio", "util")]

    def flink(main):
        return ["java", *opens, "-cp", job_server_jar("1.20"), f"org.apache.flink.runtime.{main}", "-c", tmp_path]

    workers = [sys.executable, "-m", "apache_beam.runners.worker.worker_pool_main", f"--service_port={pool}"]
    with (
        serving(flink("entrypoint.StandaloneSessionClusterEntrypoint"), rest, tmp_path / "jobmanager.log"),
        serving(flink("taskexecutor.TaskManagerRunner"), None, tmp_path / "taskmanager.log"),
        serving(workers, pool, tmp_path / "pool.log", env=os.environ | {"PATH": os.path.dirname(sys.executable)}),
    ):
        yield f"127.0.0.1:{rest}", f"localhost:{pool}"


@pytest.mark.slow
def test_a_cluster_runs_an_audit_in_a_bucket_with_its_own_workers(cluster, gcs, data, locally, tmp_path):
    master, pool = cluster
    (tmp_path / "pool.yaml").write_text(f"flink: {{worker_pool: '{pool}'}}")
    source, out = put(f"{gcs}/data", files_in(data)), f"{gcs}/out"
    flags = ["--runner", "flink", "--flink-master", master, "--workers", 2, "--config", tmp_path / "pool.yaml"]
    ran = shardwise_process(*JOBS["audit"], source, "--out", out, *flags)
    assert ran.err == ""
    assert (ran.status, outcome(out, source)) == locally("audit")
    with urllib.request.urlopen(f"http://{master}/v1/jobs") as reply:
        assert [job["status"] for job in json.load(reply)["jobs"]] == ["FINISHED"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--no-wait"], "--no-wait needs --runner dataflow"),
        (["--flink-master", "127.0.0.1:1"], "No Flink cluster answers at http://127.0.0.1:1"),
        (["--flink-master", "127.0.0.9:8081"], "set worker_pool or image under `flink:`"),
        (["--", "--flink_job_server_jar=absent.jar"], "There is no job server at absent.jar"),
        (["--", "--job_server_java_launcher=absent"], "Flink needs Java"),
    ],
)
def test_what_cannot_start_is_refused_before_the_last_audit_is_removed(flags, message, data, tmp_path):
    shutil.copytree(ROOT / "tests/release/v1/audit", tmp_path, dirs_exist_ok=True)
    ran = shardwise("audit", data, "--out", tmp_path, "--runner", "flink", *flags)
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert message in ran.err
    assert (tmp_path / "report.json").exists()


@pytest.mark.slow
def test_a_users_own_records_are_audited(tmp_path):
    config = Config(runner="flink", workers=2, rules={"born": "age >= 0"}, duplicates={"enabled": True})
    runner = runner_for(config)
    runner.preflight([])
    pipeline = runner.pipeline()
    records = pipeline | beam.Create([example(age=age) for age in range(-2, 98)])
    report = records | transforms.AuditRecords(config=config, scratch=tmp_path / "scratch")
    _ = report | beam.Map(lambda each: (tmp_path / "report.json").write_text(each.model_dump_json()))
    runner.run(pipeline)
    assert [(each.code, each.count) for each in load_report(tmp_path).findings] == [("rule-violation", 2)]
