"""Whole commands, with their files in buckets."""

import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.runners.jobs import JOBS, changes, outcome
from tests.runners.stores import files_in, make_bucket, put
from tests.support.imports import heavy_imports_of_reading
from tests.support.records import example, framed
from tests.support.running import shardwise_process


@pytest.mark.parametrize("job", JOBS)
def test_a_job_writes_what_it_does_on_local_files(job, bucket, data, locally):
    source, out = put(f"{bucket}/data", files_in(data)), f"{bucket}/out"
    ran = shardwise_process(*JOBS[job], source, "--out", out, "--workers", 3)
    assert ran.err == ""
    assert (ran.status, outcome(out, source)) == locally(job)


def test_reading_a_bucket_imports_neither_beam_nor_tensorflow(bucket):
    assert heavy_imports_of_reading(put(f"{bucket}/data", {"part-0": framed([example(x=1), example(x=2)])})) == []


def test_configs_and_schemas_can_be_remote(bucket, data, locally):
    source = put(f"{bucket}/data", files_in(data))
    config = f"inputs: {source}/Split-train/part-[04]\nout: {bucket}/out\nschema: {bucket}/schema.pbtxt\n"
    schema = b'feature { name: "label" type: INT presence { min_fraction: 1 } }'
    put(bucket, {"config.yaml": config.encode(), "schema.pbtxt": schema})
    assert shardwise_process("audit", "--config", f"{bucket}/config.yaml", "--no-statistics").status == 1
    report = json.loads(files_in(f"{bucket}/out")["report.json"])
    assert report["records"] == 800
    assert ("schema-violation", ["label"]) in [(found["code"], found["features"]) for found in report["findings"]]


@pytest.mark.slow
def test_a_baseline_and_a_junit_file_can_be_remote(bucket, data, baseline, changed):
    flags = ["--baseline", put(f"{bucket}/earlier", files_in(baseline)), "--junit", f"{bucket}/ci/audit.xml"]
    assert shardwise_process("audit", data, "--out", f"{bucket}/out", *flags).status == 1
    assert changes(f"{bucket}/out") == changed
    assert b"schema-change" in files_in(f"{bucket}/ci")["audit.xml"]


@pytest.mark.slow
def test_a_history_can_be_remote(bucket, data):
    def codes(day):
        flags = ["--history", f"{bucket}/history", "--as-of", day, "--no-statistics"]
        assert shardwise_process("audit", data, "--out", f"{bucket}/out", *flags).err == ""
        return {found["code"] for found in json.loads(files_in(f"{bucket}/out")["report.json"])["findings"]}

    first = codes("2026-03-01")
    assert shardwise_process("accept", f"{bucket}/history").status == 0
    assert codes("2026-03-02") - first == {"repeated-delivery"}


def test_the_quick_commands_read_buckets(bucket, data):
    source = put(f"{bucket}/data", files_in(data))
    for command in (["head", "--record", 300], ["spec", "--format", "json"]):
        there, here = (shardwise_process(*command, f"{place}/Split-train/part-3") for place in (source, data))
        assert (there.status, there.out.replace(source, str(data))) == (0, here.out)


@pytest.mark.slow
def test_s3_flags_reach_worker_processes_but_no_log_or_output(emulators, data, locally):
    source, out = put(make_bucket("s3://by-flags") + "/data", files_in(data)), "s3://by-flags/out"
    bare = {name: value for name, value in os.environ.items() if not name.startswith(("AWS_END", "AWS_ACC", "AWS_SEC"))}
    flags = ["--s3_access_key_id=id", "--s3_secret_access_key", "hunter2", "--direct_running_mode=multi_processing"]
    flags.append(f"--s3_endpoint_url={os.environ['AWS_ENDPOINT_URL']}")
    ran = shardwise_process(*JOBS["audit"], source, "--out", out, "--workers", 2, "--verbose", "--", *flags, env=bare)
    assert (ran.status, outcome(out, source)) == locally("audit")
    assert "hunter2" not in ran.out + ran.err
    for command in ("head", "spec"):
        ran = shardwise_process(command, f"{source}/Split-train/part-3", "--", *flags, env=bare)
        assert ran == (0, shardwise_process(command, f"{source}/Split-train/part-3").out, "")


def test_a_missing_bucket_is_one_plain_line(bucket, data):
    ran = shardwise_process("audit", data, "--out", f"{bucket}-absent/out")
    assert (ran.status, ran.err) == (2, f"error: Cannot write to {bucket}-absent/out: No such object or bucket.\n")


@pytest.mark.parametrize("scheme", ["gs", "s3"])
def test_a_denial_is_one_plain_line(scheme, emulators):
    class Denying(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(403)
            self.end_headers()

        do_HEAD = do_GET

    with HTTPServer(("127.0.0.1", 0), Denying) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        there = dict.fromkeys(["STORAGE_EMULATOR_HOST", "AWS_ENDPOINT_URL"], f"http://127.0.0.1:{server.server_port}")
        ran = shardwise_process("spec", f"{scheme}://private/data", env=os.environ | there)
        server.shutdown()
    assert (ran.status, ran.err.count("\n")) == (2, 1)
    assert ran.err.startswith(f"error: Cannot list {scheme}://private/data: Permission denied")
