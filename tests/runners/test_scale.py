"""What must hold for a job far larger than any that can be run here."""

import random
from collections import Counter

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import execution

from shardwise.storage import File
from shardwise.storage.remote import RemoteFiles
from tests.runners.jobs import JOBS, write_troubled_data
from tests.runners.stores import files_in, put
from tests.support.records import example, framed
from tests.support.running import shardwise

SHARDS = 100_000
REQUEST_LIMIT = 10_000_000


@pytest.mark.parametrize("job", JOBS)
def test_the_graph_for_100_000_shards_is_within_dataflows_limits(job, dataflow, gcs, monkeypatch, record_property):
    rng, walk, open_file = random.Random(0), RemoteFiles.walk, RemoteFiles.open
    # Names as Spark gives them, with an id for each hundred, and sizes and times that do not compress.
    ids = [f"{rng.getrandbits(128):032x}" for _ in range(SHARDS // 100)]
    names = [f"{gcs}/data/day={n // 100:04d}/part-{n % 100:05d}-{ids[n // 100]}-c000.tfrecord" for n in range(SHARDS)]
    listed = [File(name, rng.randrange(10**8, 10**9), rng.randrange(10**12, 2 * 10**12) / 1000) for name in names]
    put(gcs, {"shard": framed([example(x=1)])})
    monkeypatch.setattr(RemoteFiles, "walk", lambda self, at: iter(listed) if at.endswith("/data") else walk(self, at))
    monkeypatch.setattr(RemoteFiles, "open", lambda self, at: open_file(self, f"{gcs}/shard" if "/data/" in at else at))

    ran = shardwise(*JOBS[job], f"{gcs}/data", "--out", f"{gcs}/out", "--no-wait", *dataflow.flags)
    assert ran.status == 0, ran.err
    (graph,) = (content for name, content in files_in(dataflow.temp_location).items() if name.endswith("pipeline.pb"))
    record_property("bytes", {"request": len(dataflow.requests[0]), "graph": len(graph)})
    assert len(dataflow.requests[0]) + len(graph) < REQUEST_LIMIT


@pytest.mark.parametrize("job", JOBS)
def test_no_key_or_side_input_grows_with_the_records(job, tmp_path, monkeypatch):
    """A runner may hold all of one key's values, or all of a side input, on one machine."""
    monkeypatch.setattr("shardwise.rewriting.shuffling.BUCKET_SIZE", 1 << 19)
    monkeypatch.setattr("shardwise.duplicates.buckets._INPUT_A_BUCKET", 1 << 19)
    monkeypatch.setattr("shardwise.thresholds.SAMPLED_IDENTITIES", 1 << 10)
    # As on a cluster, where shuffled records pass through the runner and not through files.
    monkeypatch.setattr("shardwise.transforms.exchange.Exchange.expand", lambda _, keyed: keyed | beam.GroupByKey())
    gathered = Counter()
    group, side_input = execution.GroupingBuffer.append, execution.WindowGroupingBuffer.append

    def count_keys(buffer, data):
        group(buffer, data)
        coder = buffer._pre_grouped_coder.value_coder().get_impl()
        for key, values in buffer._table.items():
            gathered[buffer, key] = sum(len(coder.encode(getattr(value, "value", value))) for value in values)

    def count_side_input(buffer, data):
        side_input(buffer, data)
        gathered[buffer] += len(data)

    monkeypatch.setattr(execution.GroupingBuffer, "append", count_keys)
    monkeypatch.setattr(execution.WindowGroupingBuffer, "append", count_side_input)
    data = write_troubled_data(tmp_path / "data", rows=30_000)
    assert sum(map(len, files_in(data).values())) > 15_000_000
    assert shardwise(*JOBS[job], data, "--out", tmp_path / "out", "--workers", 2).status == 1
    assert 1000 < max(gathered.values()) < 1_000_000
