"""Tables as the records that `convert` makes of them."""

from shardwise import Config
from shardwise.records.source import read_chunks
from shardwise.summary.tables import find_records
from tests.support.rewrites import decoded


def read(path, config=None, chunk_size=1 << 20):
    config = config or Config()
    chunks = [
        chunk
        for shard in find_records(path, config, "written").shards
        for chunk in read_chunks(shard, config.limits, chunk_size)
    ]
    assert [chunk.faults for chunk in chunks if chunk.faults] == []
    return [decoded(bytes(payload)) for chunk in chunks for payload in chunk.records.payloads()]
