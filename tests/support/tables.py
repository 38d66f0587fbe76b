"""Tables as the records that `convert` makes of them."""

from shardwise import Config
from shardwise.inputs.tables import find_shards_or_tables
from shardwise.records.source import read_chunks
from tests.support.rewrites import decoded


def read(path, config=None, chunk_size=1 << 20):
    config = config or Config()
    chunks = [
        chunk
        for shard in find_shards_or_tables(path, config).shards
        for chunk in read_chunks(shard, config.limits, chunk_size)
    ]
    assert [chunk.faults for chunk in chunks if chunk.faults] == []
    return [decoded(bytes(payload)) for chunk in chunks for payload in chunk.records.payloads()]
