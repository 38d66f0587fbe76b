import socket
import uuid

import pytest

from tests.runners.fake_dataflow import FakeDataflow
from tests.runners.jobs import CONVERT, JOBS, changes, outcome, write_earlier_data, write_troubled_data
from tests.runners.services import FETCHED, free_port, serving
from tests.runners.stores import make_bucket
from tests.support.running import shardwise_process


@pytest.fixture(scope="session", autouse=True)
def _only_loopback():
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("These tests start cloud clients, and must have no network. Use `make test-runners`.", 2)


@pytest.fixture(scope="session")
def emulators(tmp_path_factory):
    """Cloud Storage and S3 on loopback, and the environment that leads every client to them."""
    programs, folder = FETCHED / "emulators/bin", tmp_path_factory.mktemp("emulators")
    gcs_port, s3_port = free_port(), free_port()
    gcs = [programs / "gcp-storage-emulator", "start", "--host=127.0.0.1", f"--port={gcs_port}", "--in-memory"]
    s3 = [programs / "moto_server", "--host=127.0.0.1", f"--port={s3_port}"]
    with (
        serving(gcs, gcs_port, folder / "gs.log"),
        serving(s3, s3_port, folder / "s3.log"),
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setenv("STORAGE_EMULATOR_HOST", f"http://127.0.0.1:{gcs_port}")
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{s3_port}")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_ACCESS_KEY_ID", "testing")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "testing")
        patch.setenv("CLOUDSDK_CONFIG", str(folder))
        patch.delenv("GOOGLE_APPLICATION_CREDENTIALS", raising=False)
        yield folder


@pytest.fixture(params=["gs", "s3"])
def bucket(request, emulators):
    return make_bucket(f"{request.param}://b{uuid.uuid4().hex}")


@pytest.fixture
def gcs(emulators):
    return make_bucket(f"gs://b{uuid.uuid4().hex}")


@pytest.fixture
def dataflow(gcs):
    with FakeDataflow(f"{gcs}/temp") as fake:
        yield fake


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return write_troubled_data(tmp_path_factory.mktemp("troubled") / "data")


@pytest.fixture(scope="session")
def locally(data, tmp_path_factory):
    """Gives a job's exit status and outcome on the local runner, which every other must match."""
    known = {}

    def run(job):
        if job not in known:
            out = tmp_path_factory.mktemp("local") / "out"
            ran = shardwise_process(*JOBS.get(job, CONVERT), data, "--out", out, "--workers", 2)
            assert ran.status in (0, 1), ran.err
            known[job] = ran.status, outcome(out, data)
        return known[job]

    return run


@pytest.fixture(scope="session")
def baseline(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    assert shardwise_process("audit", write_earlier_data(folder / "data"), "--out", folder / "out").status == 0
    return folder / "out"


@pytest.fixture(scope="session")
def changed(data, baseline, tmp_path_factory):
    """What the local runner finds against the baseline."""
    out = tmp_path_factory.mktemp("nightly")
    shardwise_process("audit", data, "--out", out, "--baseline", baseline)
    assert {code for code, *_ in changes(out)} == {"schema-change", "volume-change", "drift"}
    return changes(out)
