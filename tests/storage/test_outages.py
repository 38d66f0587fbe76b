"""An object store that stops answering, as a server on loopback that drops its connections."""

import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pytest

from shardwise import storage
from shardwise.errors import StoreOutage
from shardwise.pipelines.runners.failures import failure
from shardwise.storage.remote import asking, clients
from tests.support.records import example, framed
from tests.support.running import findings

SHARD = framed([example(id=number) for number in range(50)])
_ENTRY = (
    "<Contents><Key>data/part-{}</Key><Size>{}</Size><LastModified>2026-03-01T00:00:00Z</LastModified></Contents>"
    "<IsTruncated>{}</IsTruncated><NextContinuationToken>1</NextContinuationToken>"
)


class TwoShards(BaseHTTPRequestHandler):
    """They are listed on a page each. `server.fault(path)` may give "drop", "cut" or a status."""

    def do_GET(self):
        query, body = parse_qs(urlsplit(self.path).query), self.rfile.read(int(self.headers["Content-Length"] or 0))
        status, content = 200, b""
        if self.command == "PUT":
            self.server.uploads.append(body)
        elif "prefix" in query:
            page = int("continuation-token" in query)
            entry = _ENTRY.format(page, len(SHARD), str(not page).lower()) * (query["prefix"] == ["data/"])
            content = f"<ListBucketResult>{entry}</ListBucketResult>".encode()
        elif self.path.endswith(("/part-0", "/part-1")):
            content = SHARD[int((self.headers["Range"] or "bytes=0-")[6:].partition("-")[0]) :]
        else:
            status = 404
        if (fault := self.server.fault(self.path)) == "drop":
            return
        if isinstance(fault, int):
            status, content = fault, b""
        self.send_response_only(status)
        self.send_header("Content-Length", len(content))
        self.send_header("Last-Modified", "Sun, 01 Mar 2026 00:00:00 GMT")
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(content[:9] if fault == "cut" else content)

    do_HEAD = do_PUT = do_GET


@pytest.fixture
def server(monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), TwoShards) as server:
        server.fault, server.uploads = lambda path: None, []
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings = {
            "ENDPOINT_URL": f"http://127.0.0.1:{server.server_port}",
            "MAX_ATTEMPTS": "1",
            "DEFAULT_REGION": "a",
        }
        for name, value in (settings | {"ACCESS_KEY_ID": "testing", "SECRET_ACCESS_KEY": "testing"}).items():
            monkeypatch.setenv(f"AWS_{name}", value)
        for name in ("AWS_PROFILE", "AWS_ENDPOINT_URL_S3"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("no_proxy", "*")
        monkeypatch.setattr(clients, "_made", {})
        monkeypatch.setattr(asking, "PAUSE_SECONDS", 0)
        yield server
        server.shutdown()


def failing(times, fault, where=""):
    faults = [fault] * times
    return lambda path: faults.pop() if faults and where in path else None


def test_a_brief_outage_changes_nothing(server):
    server.fault = failing(2, "drop", "continuation-token")
    assert [file.path for file in storage.at("s3://b").walk("s3://b/data")] == [f"s3://b/data/part-{n}" for n in (0, 1)]
    for fault in ("drop", "cut", 503):
        server.fault = failing(2, fault)
        assert storage.read("s3://b/data/part-0") == SHARD
    server.fault = failing(2, 500)
    storage.write("s3://b/new", b"whole")
    assert server.uploads == [b"whole"] * 3


def test_a_lasting_outage_is_not_blamed_on_a_shard(server, monkeypatch):
    monkeypatch.setattr(asking, "PATIENCE_SECONDS", 0)
    server.fault = lambda path: "drop" if path.endswith("part-1") else None
    with pytest.raises(StoreOutage, match="unavailable for s3://b/data/part-1") as raised:
        findings("s3://b/data")
    on_a_cluster = f"shardwise.errors.StoreOutage: {raised.value} [while running 'Read']\n"
    assert str(failure("The job", on_a_cluster)) == str(raised.value)
    server.fault = lambda path: 403 if path.endswith("part-1") else None
    assert "unreadable-shard" in {found.code for found in findings("s3://b/data")}


def test_a_store_that_has_never_answered_is_not_waited_for(server):
    server.fault = failing(1, "drop")
    with pytest.raises(StoreOutage):
        storage.read("s3://b/data/part-0")
