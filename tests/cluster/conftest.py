import socket
from contextlib import suppress

import pytest
from botocore.exceptions import BotoCoreError, ClientError

from tests.cluster.cluster import CREDENTIALS, STORE_PORT, Cluster
from tests.cluster.hosts import ADDRESSES, make_bridge
from tests.cluster.jobs import BUCKET, prepare_audit, prepare_shuffle
from tests.runners.services import wait_for
from tests.runners.stores import make_bucket, put


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.exit("These tests make a network of their own, and must have no other. Use `make test-cluster`.", 2)
    make_bridge()
    cluster = Cluster(tmp_path_factory.mktemp("hosts"))
    with pytest.MonkeyPatch.context() as patch:
        own = {"AWS_ENDPOINT_URL": f"http://{ADDRESSES['store']}:{STORE_PORT}", "no_proxy": "*"}
        for name, value in (CREDENTIALS | own).items():
            patch.setenv(name, value)
        for name in ("AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
            patch.delenv(name, raising=False)
        try:
            cluster.start()
            wait_for(lambda: _works(make_bucket, BUCKET), "the store", seconds=180)
            wait_for(lambda: _works(put, BUCKET, {"ready": b"yes"}), "the store's first volume")
            yield cluster
        finally:
            cluster.stop()


def _works(action, *arguments):
    with suppress(BotoCoreError, ClientError):
        return action(*arguments)


@pytest.fixture(scope="session", params=[prepare_audit, prepare_shuffle], ids=["audit", "shuffle"])
def prepared(request, cluster, tmp_path_factory):
    return request.param(cluster, tmp_path_factory.mktemp("data"))


@pytest.fixture
def job(prepared):
    """With the store as the job before it left it."""
    prepared.restore()
    return prepared
