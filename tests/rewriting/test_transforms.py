"""The rewriting transforms in a caller's pipeline: what they count, and that their plain twins write the same."""

from collections import Counter

import apache_beam as beam
import pytest
from apache_beam.metrics import MetricsFilter
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from shardwise import Config, find_shards, load_manifest, pipelines, transforms
from shardwise.rewriting import rejects as reject_sink
from shardwise.rewriting import staging
from tests.support import serial
from tests.support.records import example, write_shards
from tests.support.rewrites import files, rejects

# Every fifth record lacks `id`, and the last twenty repeat the first.
RECORDS = [example(x=row % 80, **({"id": row % 80} if row % 5 else {})) for row in range(100)]
RULES = {"rules": {"id": {"reject": "absent"}, "x": {"cast": "float"}}}


@pytest.fixture
def data(tmp_path):
    write_shards(tmp_path / "data/Split-a", RECORDS[:30], compression="gzip")
    write_shards(tmp_path / "data/Split-b", RECORDS[30:60], RECORDS[60:])
    return tmp_path / "data"


def test_counters_agree_with_the_manifest(tmp_path, data):
    settings = {"dedupe": True, "split": {"all": 1}, "split_key": "id"}
    listing, pipeline = find_shards(data), beam.Pipeline(FnApiRunner())
    _ = pipeline | transforms.RewriteShards(listing, tmp_path / "out", config=Config(rewrite=settings))
    counted = Counter()
    for counter in pipeline.run().metrics().query(MetricsFilter().with_namespace("shardwise"))["counters"]:
        counted[counter.key.metric.name] += counter.committed
    assert counted == {
        "records_read": 100,
        "bytes_read": listing.size,
        "records_rejected": 20,
        "records_duplicate": 16,
        "records_written": 64,
        "bytes_written": sum(shard.bytes for shard in load_manifest(tmp_path / "out").shards),
    }


@pytest.mark.parametrize(
    "settings",
    [{"shards": 40}, {"dedupe": True, "shuffle": True, "seed": 3, "split": {"p": 0.5, "q": 0.5}, "shard_size": 300}],
)
@pytest.mark.slow
def test_the_plain_functions_write_what_the_pipeline_writes(tmp_path, data, settings):
    config = Config(workers=2, rules={"small": "x < 75"}, normalize=RULES | {"reject": "small"}, rewrite=settings)
    plan = serial.plan_normalization(find_shards(data), config)
    manifest = serial.rewrite_shards(find_shards(data), str(tmp_path / "plain"), plan, config)
    assert manifest.records_rejected == 24
    assert manifest == pipelines.normalize(data, tmp_path / "beam", config)
    assert files(tmp_path / "plain") == files(tmp_path / "beam")


@pytest.mark.parametrize("staged_size", [1, 70, 1 << 20])
def test_each_file_of_rejects_has_its_own_reasons_in_the_order_of_the_input(tmp_path, data, monkeypatch, staged_size):
    monkeypatch.setattr(reject_sink, "RECORDS_A_FILE", 7)
    monkeypatch.setattr(staging, "STAGED_SIZE", staged_size)
    config, out = Config(normalize=RULES), tmp_path / "out"
    serial.rewrite_shards(find_shards(data), str(out), serial.plan_normalization(find_shards(data), config), config)
    assert [len(path.read_text().splitlines()) for path in sorted(out.glob("rejects/reasons-*"))] == [7, 7, 6]
    places = [*range(0, 30, 5), *range(0, 30, 5), *range(0, 40, 5)]
    assert [(record, note["record"]) for record, note in rejects(out)] == list(zip(RECORDS[::5], places, strict=True))
