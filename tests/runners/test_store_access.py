"""Policies, payment, tokens and metadata, which a gateway in front of the emulators or a patched client supplies."""

import pytest
from apache_beam.io.filesystems import FileSystems
from google.auth.credentials import AnonymousCredentials
from google.auth.exceptions import RefreshError, TransportError

from shardwise import ShardwiseError, find_shards, storage
from shardwise.records.faults import Fault
from shardwise.storage.remote import clients
from tests.runners.stores import put
from tests.support.reading import read_shard
from tests.support.records import example, framed

RECORDS = [example(id=number) for number in range(10)]
SHARDS = {f"part-0000{number}-of-00002": framed(RECORDS) for number in range(2)}


@pytest.fixture(autouse=True)
def fresh_clients(monkeypatch):
    monkeypatch.setattr(clients, "_made", {})
    monkeypatch.setattr(FileSystems, "_pipeline_options", None)


def test_only_a_new_version_is_a_change(bucket):
    put(bucket, {"part": framed(RECORDS)})
    [shard] = find_shards(bucket).shards
    assert read_shard(shard._replace(modified=1.0)).faults == {}
    put(bucket, {"part": framed(RECORDS[::-1])})
    [now] = find_shards(bucket).shards
    assert list(read_shard(shard._replace(modified=now.modified)).faults) == [Fault.CHANGED]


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
