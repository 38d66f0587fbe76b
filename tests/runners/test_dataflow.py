"""Beam's real DataflowRunner, submitting to a fake service. What it stages is then run as a worker would."""

import base64
import bz2
import json
import platform
import subprocess
import sys
import tarfile
from importlib import metadata
from pathlib import Path

import pytest
from apache_beam.portability.api import beam_runner_api_pb2

from tests.runners.environments import run, with_only
from tests.runners.fake_dataflow import JOB_ID
from tests.runners.jobs import CONVERT, FROM_TEXT, JOBS, breaches, changes, contract_flags, outcome, write_text_tables
from tests.runners.services import wait_for
from tests.runners.stores import files_in, put
from tests.support.running import ROOT, shardwise, shardwise_process

LINK = f"https://console.cloud.google.com/dataflow/jobs/us-east1/{JOB_ID}?project=my-project"
ANNOUNCED = f"Dataflow job {JOB_ID}\n{LINK}\n"


@pytest.fixture
def source(gcs, data):
    return put(f"{gcs}/data", files_in(data))


def staged(dataflow):
    return {Path(name).name: content for name, content in files_in(dataflow.temp_location).items()}


def options_in(request):
    return json.loads(request)["environment"]["sdkPipelineOptions"]["options"]


@pytest.fixture(scope="session")
def replay(tmp_path_factory):
    """Runs the staged graph in an environment that has nothing but the first staged package and its pins."""
    folder = tmp_path_factory.mktemp("worker")

    def run_staged(dataflow):
        files = staged(dataflow)
        if not (folder / "environment").exists():
            package = folder / files["extra_packages.txt"].decode().strip()
            package.write_bytes(files[package.name])
            with_only(package, folder / "environment")
        (folder / "pipeline.pb").write_bytes(files["pipeline.pb"])
        command = [folder / "environment/bin/python", "-I", Path(__file__).with_name("replay.py"), "pipeline.pb"]
        return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=300)

    return run_staged


@pytest.mark.parametrize("job", JOBS)
def test_a_job_outlives_its_launcher_and_writes_what_it_does_locally(job, dataflow, gcs, source, replay, locally):
    ran = shardwise_process(*JOBS[job], source, "--out", f"{gcs}/out", "--no-wait", *dataflow.flags)
    assert ran == (0, ANNOUNCED, "")
    written = [Path(name).name for name in files_in(f"{gcs}/out")]
    assert (len(dataflow.requests), dataflow.polls, written) == (1, 0, ["folder.run-lock"])
    replayed = replay(dataflow)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
    assert outcome(f"{gcs}/out", source) == locally(job)[1]


@pytest.mark.slow
def test_the_workers_compare_a_baseline(dataflow, gcs, source, baseline, changed, replay):
    flags = ["--baseline", put(f"{gcs}/earlier", files_in(baseline)), "--no-wait", *dataflow.flags]
    assert shardwise_process("audit", source, "--out", f"{gcs}/out", *flags).status == 0
    replayed = replay(dataflow)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
    assert changes(f"{gcs}/out") == changed


@pytest.mark.slow
def test_the_workers_hold_records_to_a_schema_and_a_spec_without_their_files(dataflow, gcs, source, replay, tmp_path):
    flags = [*contract_flags(tmp_path), "--no-wait", *dataflow.flags]
    assert shardwise_process("audit", source, "--out", f"{gcs}/out", *flags).status == 0
    (tmp_path / "spec.py").unlink()
    replayed = replay(dataflow)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
    assert breaches(f"{gcs}/out") == (True, True, True)


@pytest.mark.slow
def test_the_workers_convert(dataflow, gcs, source, replay, locally):
    assert shardwise(*CONVERT, source, "--out", f"{gcs}/out", "--no-wait", *dataflow.flags).status == 0
    replayed = replay(dataflow)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
    assert outcome(f"{gcs}/out", source) == locally("convert")[1]


@pytest.mark.slow
def test_the_workers_convert_text_tables_in_a_bucket(dataflow, gcs, replay, tmp_path):
    tables = write_text_tables(tmp_path / "tables")
    source = put(f"{gcs}/tables", files_in(tables))
    assert shardwise(*FROM_TEXT, tables, "--out", tmp_path / "local").status == 1
    assert shardwise(*FROM_TEXT, source, "--out", f"{gcs}/out", "--no-wait", *dataflow.flags).status == 0
    replayed = replay(dataflow)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
    assert outcome(f"{gcs}/out", source) == outcome(tmp_path / "local", tables)


@pytest.mark.slow
def test_the_workers_reuse_and_save_state_in_a_bucket(dataflow, gcs, source, replay):
    flags = ["--out", f"{gcs}/out", "--state", f"{gcs}/state"]
    shardwise("audit", f"{source}/Split-train", *flags)
    assert shardwise("audit", source, *flags, "--no-wait", *dataflow.flags).status == 0
    replayed = replay(dataflow)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
    assert json.loads(files_in(f"{gcs}/out")["report.json"])["shards_read"] == 1
    assert "Read 0 shards, and reused the state of 8." in shardwise("audit", source, *flags).out


@pytest.mark.slow
def test_the_workers_run_stock_tfdv_and_record_a_night(dataflow, gcs, source, replay):
    flags = ["--stock-tfdv", "--history", f"{gcs}/history", "--as-of", "2026-03-02", "--no-wait", *dataflow.flags]
    assert shardwise_process("audit", f"{source}/Split-eval", "--out", f"{gcs}/out", *flags).status == 0
    replayed = replay(dataflow)
    assert replayed.returncode == 0, replayed.stdout + replayed.stderr
    assert "nights/2026-03-02.night" in files_in(f"{gcs}/history")


@pytest.mark.slow
def test_a_launcher_that_waits_prints_the_report(dataflow, gcs, source):
    dataflow.on_submit = lambda: put(f"{gcs}/out", {"report.json": report})
    shardwise("audit", source, "--out", f"{gcs}/earlier", "--no-statistics")
    report = files_in(f"{gcs}/earlier")["report.json"]
    ran = shardwise_process("audit", source, "--out", f"{gcs}/out", *dataflow.flags)
    assert (ran.status, ran.err) == (1, ANNOUNCED)
    assert "type-conflict  minutes" in ran.out


@pytest.mark.slow
def test_the_package_pins_what_is_installed_here(dataflow, gcs, source, tmp_path):
    assert shardwise("audit", source, "--out", f"{gcs}/out", "--no-wait", "--workers", 7, *dataflow.flags).status == 0
    name = f"shardwise-{metadata.version('shardwise')}"
    assert set(staged(dataflow)) == {"pipeline.pb", "extra_packages.txt", f"{name}.tar.gz"}
    (tmp_path / "package").write_bytes(staged(dataflow)[f"{name}.tar.gz"])
    with tarfile.open(tmp_path / "package") as package:
        setup = package.extractfile(f"{name}/setup.py").read().decode()
    for needed in ("apache-beam", "tensorflow-data-validation", "tfx-bsl", "dill", "boto3", "pydantic-core"):
        assert f"'{needed}=={metadata.version(needed)}'" in setup
    assert "pytest" not in setup
    (pool,) = json.loads(dataflow.requests[0])["environment"]["workerPools"]
    assert pool["autoscalingSettings"]["maxNumWorkers"] == 7


def test_the_agreement_to_pay_is_among_the_options_that_workers_get(dataflow, gcs, source):
    flags = ["--requester-pays", "--billing-project", "mine", "--no-wait", "--image", "mine:1", *dataflow.flags]
    assert shardwise("audit", source, "--out", f"{gcs}/out", *flags).status == 0
    options = options_in(dataflow.requests[0])
    assert (options["shardwise_requester_pays"], options["shardwise_billing_project"]) == (True, "mine")


def test_with_an_image_nothing_is_shipped(dataflow, gcs, source, monkeypatch):
    monkeypatch.setattr(platform, "system", lambda: "Darwin")
    ran = shardwise("audit", source, "--out", f"{gcs}/out", "--no-wait", "--image", "mine:1", *dataflow.flags)
    assert (ran.status, set(staged(dataflow))) == (0, {"pipeline.pb"})
    (pool,) = json.loads(dataflow.requests[0])["environment"]["workerPools"]
    assert pool["workerHarnessContainerImage"] == "mine:1"


@pytest.mark.slow
@pytest.mark.parametrize("job", JOBS)
def test_no_secret_reaches_the_request_the_graph_or_the_log(job, dataflow, gcs, source, tmp_path):
    (tmp_path / "config.yaml").write_text("beam_args: [--s3_secret_access_key, hunter2]")
    flags = ["--config", tmp_path / "config.yaml", "--no-wait", "--verbose", *dataflow.flags]
    ran = shardwise_process(*JOBS[job], source, "--out", f"{gcs}/out", *flags, "--s3_session_token=hunter2")
    assert ran.status == 0
    assert "hunter2" not in ran.out + ran.err + dataflow.requests[0].decode()
    graph, steps = staged(dataflow)["pipeline.pb"], pickled_steps(dataflow)
    assert f"{gcs}/out".encode() in steps
    assert b"hunter2" not in graph + steps


def pickled_steps(dataflow):
    """Beam compresses the steps' pickles, so a search of the graph's own bytes would find nothing."""
    steps = beam_runner_api_pb2.Pipeline.FromString(staged(dataflow)["pipeline.pb"]).components.transforms.values()
    payloads = [step.spec.payload for step in steps if "pardo" in step.spec.urn]
    functions = [beam_runner_api_pb2.ParDoPayload.FromString(payload).do_fn for payload in payloads]
    return b"".join(bz2.decompress(base64.b64decode(fn.payload)) for fn in functions if fn.payload)


def test_a_failure_of_the_service_is_passed_on(dataflow, gcs, source):
    dataflow.state, dataflow.error = "JOB_STATE_FAILED", "Startup of the worker pool failed: QUOTA_EXCEEDED"
    ran = shardwise("audit", source, "--out", f"{gcs}/out", *dataflow.flags)
    assert ran.status == 2
    assert ran.err.startswith(f"{ANNOUNCED}error: Dataflow job {JOB_ID} did not finish.")
    assert ran.err.endswith("QUOTA_EXCEEDED\n")


@pytest.mark.slow
def test_a_refusal_on_a_worker_reads_as_it_does_locally(dataflow, gcs, source, replay):
    arguments = ["reshard", f"{source}/Split-train/part-1", "--out", f"{gcs}/out"]
    shardwise(*arguments[:-1], f"{gcs}/failed", "--no-wait", *dataflow.flags)
    dataflow.state, dataflow.error = "JOB_STATE_FAILED", replay(dataflow).stdout
    here = shardwise(*arguments)
    assert (here.status, here.err.count("\n")) == (2, 2)
    assert shardwise(*arguments, *dataflow.flags) == (2, "", ANNOUNCED + here.err)


@pytest.mark.slow
def test_an_interrupt_leaves_the_job_running_and_its_scratch_files_alone(dataflow, gcs, source):
    dataflow.state = "JOB_STATE_RUNNING"
    command = [sys.executable, "-m", "shardwise", "reshard", source, "--out", f"{gcs}/out", *dataflow.flags]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as launcher:
        try:
            wait_for(lambda: dataflow.polls, "the job to be submitted")
            (lock,) = files_in(f"{gcs}/out")
            put(f"{gcs}/out", {f"{Path(lock).parent}/staged": b"records"})
        finally:
            launcher.terminate()
        assert launcher.wait(60) == 2
        assert f"the job goes on. To end it: gcloud dataflow jobs cancel {JOB_ID}" in launcher.stderr.read()
    assert sorted(Path(name).name for name in files_in(f"{gcs}/out")) == ["folder.run-lock", "staged"]


@pytest.mark.slow
def test_the_example_config_submits(dataflow, gcs, source):
    config = ROOT / "configs/reshard-dataflow.yaml"
    ran = shardwise("reshard", source, "--config", config, "--out", f"{gcs}/out", *dataflow.flags[2:])
    assert ran == (0, ANNOUNCED, "")
    assert options_in(dataflow.requests[0])["machine_type"] == "n2-standard-4"


def test_a_dry_run_must_be_waited_for(dataflow, gcs, source):
    ran = shardwise("normalize", source, "--out", f"{gcs}/out", "--dry-run", "--no-wait", *dataflow.flags)
    assert (ran.status, dataflow.requests) == (2, [])
    assert "cannot be used with --no-wait" in ran.err


def test_a_refused_submission_is_one_plain_line(dataflow, gcs, source):
    dataflow.refusal = "Dataflow API has not been used in this project."
    ran = shardwise("audit", source, "--out", f"{gcs}/out", *dataflow.flags)
    assert (ran.status, ran.err) == (2, f"error: Dataflow refused the job (403): {dataflow.refusal}\n")


@pytest.fixture
def refused(dataflow, gcs, source):
    """Runs an audit that must stop before it submits or removes anything, and gives its message."""
    put(f"{gcs}/out", {"report.json": b"{}"})

    def attempt(*flags, inputs=source):
        ran = shardwise("audit", inputs, "--out", f"{gcs}/out", *flags)
        assert (ran.status, dataflow.requests, list(files_in(f"{gcs}/out"))) == (2, [], ["report.json"])
        assert ran.err.startswith("error: ")
        return ran.err

    return attempt


@pytest.mark.parametrize(
    ("own", "for_beam", "message"),
    [
        (["--temp-location=/tmp/x"], [], "temp location must be like gs://BUCKET/FOLDER, not /tmp/x"),
        (["--temp-location=gs://absent/temp"], [], "Cannot write to gs://absent/temp"),
        (["--project=1234"], [], "Invalid Project ID (1234)"),
        (["--out=audit"], [], "cannot reach the local path"),
        ([], ["--staging_location=staging"], "staging location must be like"),
        ([], ["--num_workers=many"], "Beam does not accept its options: argument --num_workers"),
        ([], ["--db_password=hunter2"], "--db_password seems to hold a secret"),
        ([], ["--s3_endpoint_url=http://me:hunter2@127.0.0.1"], "--s3_endpoint_url seems to hold a secret"),
    ],
)
def test_preflight_refuses_bad_options(own, for_beam, message, dataflow, refused):
    said = refused(*dataflow.place, *own, "--", *dataflow.beam_flags, *for_beam)
    assert message in said
    assert "hunter2" not in said


def test_preflight_names_every_missing_option(dataflow, refused):
    assert "needs --project, --region, --temp-location." in refused("--runner=dataflow", "--", *dataflow.beam_flags)


def test_preflight_refuses_local_inputs(dataflow, refused, data):
    assert f"cannot reach the local path {data}/" in refused(*dataflow.flags, inputs=data)


def test_preflight_wants_credentials(dataflow, refused):
    assert "No Google Cloud credentials" in refused(*dataflow.place, "--", dataflow.beam_flags[1])


def test_preflight_refuses_a_python_whose_tfdv_the_workers_cannot_install(dataflow, refused, monkeypatch):
    monkeypatch.setattr(platform, "python_version_tuple", lambda: ("3", "13", "0"))
    assert "cannot install the TFDV that Python 3.13 on Linux uses" in refused(*dataflow.flags)


@pytest.mark.parametrize(
    ("name", "version", "message"),
    [
        ("tensorflow_data_validation", "1.21.0", "stock workers cannot install TFDV 1.21.0"),
        ("duckdb", "1.0.0", "shardwise needs duckdb<2,>=1.4.2, not 1.0.0"),
        ("dill", "0.4.1+mine", "dill 0.4.1+mine is a build of your own"),
    ],
)
def test_preflight_refuses_what_pip_could_not_install(name, version, message, dataflow, refused, tmp_path, monkeypatch):
    (tmp_path / f"{name}-{version}.dist-info").mkdir()
    (tmp_path / f"{name}-{version}.dist-info/METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    monkeypatch.syspath_prepend(tmp_path)
    assert message in refused(*dataflow.flags)


@pytest.mark.slow
def test_the_flex_template_describes_a_job_that_runs(dataflow, gcs, source, locally, monkeypatch):
    values = {"command": "audit", "arguments": " ".join([*JOBS["audit"][1:], f"'{source}' --out {gcs}/out"])}
    parameters = json.loads((ROOT / "docker/metadata.json").read_text())["parameters"]
    flags = [f"--{parameter['name']}={values[parameter['name']]}" for parameter in parameters]
    flags += ["--runner=DataflowRunner", "--project=my-project", "--region=us-east1", "--job_name=nightly"]
    flags += [f"--{name}_location={dataflow.temp_location}" for name in ("temp", "staging")]
    flags.append(f"--template_location={gcs}/launch/job_object")
    monkeypatch.setenv("SHARDWISE_IMAGE", "mine:1")
    run(sys.executable, ROOT / "docker/flex_template.py", *flags, *dataflow.beam_flags)
    description = files_in(f"{gcs}/launch")["job_object"]
    assert (json.loads(description)["name"], dataflow.requests) == ("nightly", [])
    assert options_in(description)["sdk_container_image"] == "mine:1"
    replay_here = [sys.executable, "-I", Path(__file__).with_name("replay.py"), "/dev/stdin"]
    subprocess.run(replay_here, input=staged(dataflow)["pipeline.pb"], capture_output=True, check=True, timeout=300)
    assert outcome(f"{gcs}/out", source) == locally("audit")[1]
