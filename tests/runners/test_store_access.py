"""Policies, payment, tokens and metadata, which a gateway in front of the emulators or a patched client supplies."""

import pytest
from apache_beam.io.filesystems import FileSystems

from shardwise import find_shards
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
