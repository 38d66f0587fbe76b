"""Index files in object stores."""

from shardwise import storage
from tests.rewriting.test_indexes import CODE, SWAPPED, write_indexed
from tests.support.running import findings, names, shardwise


def test_indexes_are_written_and_checked(bucket, tmp_path):
    assert shardwise("reshard", write_indexed(tmp_path), "--out", f"{bucket}/out", "--index").status == 0
    inputs = [f"{bucket}/out", f"{bucket}/out/Split-all", f"{bucket}/out/Split-*/*.tfrecord"]
    assert [findings(given, CODE) for given in inputs] == [[], [], []]
    storage.write(f"{bucket}/out/index/Split-all/part-00001-of-00003.tfrecord.idx", SWAPPED[1])
    for given in inputs:
        assert [names(each.shards) for each in findings(given, CODE)] == [["part-00001-of-00003.tfrecord"]]


def test_indexes_beside_a_patterns_shards_are_checked(bucket, tmp_path):
    for path in write_indexed(tmp_path, SWAPPED).iterdir():
        storage.write(f"{bucket}/{path.name}", path.read_bytes())
    assert [each.shard_count for each in findings(f"{bucket}/*.tfrecord", CODE)] == [2]
