"""Policies, payment, tokens and metadata, which a gateway in front of the emulators or a patched client supplies."""

import gzip
import http.client
import json
import os
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

import boto3
import pytest
from apache_beam.io.filesystems import FileSystems
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import RefreshError, TransportError
from google.cloud import storage as cloud_storage

from shardwise import ShardwiseError, find_shards, storage
from shardwise.records.faults import Fault
from shardwise.storage.remote import clients
from tests.runners.stores import files_in, put
from tests.support.reading import read_shard
from tests.support.records import example, framed
from tests.support.running import shardwise, shardwise_process

RECORDS = [example(id=number) for number in range(10)]
SHARDS = {f"part-0000{number}-of-00002": framed(RECORDS) for number in range(2)}


@pytest.fixture(autouse=True)
def fresh_clients(monkeypatch):
    monkeypatch.setattr(clients, "_made", {})
    monkeypatch.setattr(FileSystems, "_pipeline_options", None)


@contextmanager
def gateway(bucket, allows, hides_missing=False):
    """Denies the requests that `allows(key or listed prefix, headers, query)` does not, and passes on the others."""
    variable = "STORAGE_EMULATOR_HOST" if bucket.startswith("gs") else "AWS_ENDPOINT_URL"
    behind = urlsplit(os.environ[variable]).netloc

    class Gateway(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_GET(self):
            url, body = urlsplit(self.path), self.rfile.read(int(self.headers.get("Content-Length", 0)))
            query = {name: values[0] for name, values in parse_qs(url.query).items()}
            key = unquote(url.path).partition(bucket[5:] + ("/o/" if bucket.startswith("gs") else "/"))[2]
            status, headers, content = 403, {}, b""
            if allows(key or query.get("prefix"), self.headers, query):
                connection = http.client.HTTPConnection(behind)
                connection.request(self.command, self.path, body, dict(self.headers))
                with connection.getresponse() as answer:
                    if answer.status != 404 or not hides_missing or self.command == "DELETE":
                        status, headers, content = answer.status, dict(answer.headers), answer.read()
                connection.close()
            self.send_response_only(status)
            for name, value in ({"Content-Length": len(content)} | headers | {"Connection": "close"}).items():
                self.send_header(name, value)
            self.end_headers()
            self.wfile.write(content)

        do_HEAD = do_PUT = do_POST = do_DELETE = do_GET

    with ThreadingHTTPServer(("127.0.0.1", 0), Gateway) as server, pytest.MonkeyPatch.context() as patch:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        patch.setenv(variable, f"http://127.0.0.1:{server.server_port}")
        try:
            yield
        finally:
            server.shutdown()


def below(*prefixes):
    return lambda key, headers, query: key is None or key.startswith(prefixes)  # Uploads name the key in their body.


def test_a_policy_for_a_prefix_is_enough(bucket):
    source, out = put(f"{bucket}/team/data", SHARDS), f"{bucket}/team/out"
    with gateway(bucket, below("team/data/", "team/out/", "team/earlier/"), hides_missing=True):
        for given in ("", "/", "/part-*", "/part@2", "/**/part-*"):
            assert len(find_shards(source + given).shards) == 2, given
        with pytest.raises(ShardwiseError, match="No file matches"):
            find_shards(f"{source}/absent")
        with pytest.raises(FileNotFoundError):
            storage.read(f"{source}/absent")
        with pytest.raises(ShardwiseError, match=r"^Cannot list .*: Permission denied .*$"):
            find_shards(f"{bucket}/team")
        baseline = ["--baseline", f"{bucket}/team/earlier", "--allow-missing-baseline"]
        assert shardwise("audit", source, "--out", out, "--no-statistics", *baseline).status == 0
        assert shardwise("reshard", source, "--out", f"{bucket}/team/earlier").status == 0
    assert json.loads(files_in(out)["report.json"])["records"] == 20


def test_a_policy_for_the_shards_names_is_enough(bucket):
    put(bucket, SHARDS)
    with gateway(bucket, below("part-")):
        assert len(find_shards(f"{bucket}/part@2").shards) == 2


def test_an_object_that_is_listed_but_denied_stays_a_denial(bucket):
    put(bucket, {"secret": b"x"})
    with gateway(bucket, lambda key, headers, query: "prefix" in query):
        for action in (storage.read, storage.at(bucket).stat):
            with pytest.raises(PermissionError):
                action(f"{bucket}/secret")


@pytest.mark.slow
def test_requester_pays_reaches_every_command_and_worker_processes(bucket, tmp_path):
    def is_paid(key, headers, query):
        is_upload_in_progress = "upload_id" in query
        return headers["x-amz-request-payer"] or query.get("userProject") == "mine" or is_upload_in_progress

    source = put(f"{bucket}/data", SHARDS)
    put(bucket, {"config.yaml": b"workers: 1"})
    flags = ["--requester-pays", "--billing-project", "mine"]
    (tmp_path / "config.yaml").write_text("requester_pays: true\nbilling_project: mine\n")
    with gateway(bucket, is_paid):
        assert shardwise("head", source).status == 2
        assert shardwise("head", source, *flags).status == 0
        FileSystems.set_options(None)
        assert shardwise("spec", source, "--config", tmp_path / "config.yaml").status == 0
        flags += ["--config", f"{bucket}/config.yaml", "--", "--direct_running_mode=multi_processing"]
        ran = shardwise_process("reshard", source, "--out", f"{bucket}/out", *flags)
        assert ran.status == 0, ran.err
    assert json.loads(files_in(f"{bucket}/out")["manifest.json"])["records_written"] == 20


@pytest.mark.parametrize("bucket", ["s3"], indirect=True)
def test_s3_is_read_anonymously_when_there_are_no_credentials(bucket, monkeypatch):
    boto3.client("s3").put_object(Bucket=bucket[5:], Key="public/part", Body=framed(RECORDS), ACL="public-read")
    monkeypatch.setattr(boto3.Session, "get_credentials", lambda self: None)
    with gateway(bucket, lambda key, headers, query: "Authorization" not in headers and key.startswith("public")):
        assert read_shard(find_shards(f"{bucket}/public").shards[0]).payloads == RECORDS
        with pytest.raises(ShardwiseError, match="no credentials: set AWS_PROFILE"):
            find_shards(f"{bucket}/private")


def test_only_a_new_version_is_a_change(bucket):
    put(bucket, {"part": framed(RECORDS)})
    [shard] = find_shards(bucket).shards
    assert read_shard(shard._replace(modified=1.0)).faults == {}
    put(bucket, {"part": framed(RECORDS[::-1])})
    [now] = find_shards(bucket).shards
    assert list(read_shard(shard._replace(modified=now.modified)).faults) == [Fault.CHANGED]


def test_content_encoding_is_undone_for_small_files_but_not_for_shards(bucket):
    stored = {"config": gzip.compress(b"workers: 1"), "part": gzip.compress(framed(RECORDS))}
    for name, content in (stored | {"cut": stored["config"][:-3]}).items():
        if bucket.startswith("gs"):
            blob = cloud_storage.Client.create_anonymous_client().bucket(bucket[5:]).blob(name)
            blob.content_encoding = "gzip"
            blob.upload_from_string(content, "application/octet-stream")
        else:
            boto3.client("s3").put_object(Bucket=bucket[5:], Key=name, Body=content, ContentEncoding="gzip")
    put(bucket, {"unlabelled": stored["config"]})
    assert storage.read_given(f"{bucket}/config", "config") == b"workers: 1"
    assert storage.read(f"{bucket}/unlabelled") == stored["config"]
    with pytest.raises(ShardwiseError, match="does not inflate"):
        storage.read_given(f"{bucket}/cut", "config")
    read = read_shard(find_shards(f"{bucket}/part").shards[0])
    assert (read.payloads, read.faults, read.compression) == (RECORDS, {}, "gzip")


@pytest.mark.parametrize("is_wrapped", [False, True])
def test_a_dropped_connection_in_a_token_refresh_is_retried(gcs, monkeypatch, is_wrapped):
    calls = []

    def refresh(*arguments):
        calls.append(arguments)
        if len(calls) % 2:
            dropped = TransportError("Connection aborted")
            if is_wrapped:
                raise RefreshError(dropped) from dropped
            raise dropped

    monkeypatch.setattr(AnonymousCredentials, "before_request", refresh)
    storage.write(f"{gcs}/draft", framed(RECORDS))
    storage.at(gcs).move([(f"{gcs}/draft", f"{gcs}/part")])
    read = read_shard(find_shards(gcs).shards[0])
    assert (read.payloads, read.faults) == (RECORDS, {})
    assert len(calls) >= 12


def test_a_refused_token_is_missing_credentials(gcs, monkeypatch):
    def refresh(*arguments):
        raise RefreshError("invalid_grant")

    monkeypatch.setattr(AnonymousCredentials, "before_request", refresh)
    with pytest.raises(ShardwiseError, match="no valid credentials"):
        find_shards(f"{gcs}/data")
