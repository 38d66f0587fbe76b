import base64
import json
import subprocess
import sys

import tensorflow as tf

from tests.support.records import NO_KIND, empty, example, framed, write_shard, write_shards
from tests.support.running import findings, shardwise


def lines(*arguments):
    return [json.loads(line) for line in shardwise("head", *arguments).out.splitlines()]


def test_values_keep_their_kinds_and_spellings(tmp_path):
    features = {"i": -(2**63), "f": [0.1, 2.0, float("nan")], "t": "é\u202e", "e": empty("int64"), "n": NO_KIND}
    ran = shardwise("head", write_shard(tmp_path / "shard", [example(features, {"s": [[1, 2], NO_KIND]})], "gzip"))
    assert '{"e": [], "f": [0.1, 2.0, "NaN"], "i": [-9223372036854775808], "n": null, "t": ["é\\u202e"]}' in ran.out
    assert json.loads(ran.out)["feature_lists"] == {"s": [[1, 2], None]}


def test_long_lists_and_blobs_are_summarised_unless_full(tmp_path):
    jpeg = tf.io.encode_jpeg(tf.zeros([512, 256, 3], tf.uint8)).numpy()
    shard = write_shard(tmp_path / "shard", [example(image=jpeg, long=list(range(784)))] * 2)
    short, full = lines(shard)[1]["features"], lines(shard, "--full")[1]["features"]
    assert short == {
        "image": [f"<JPEG 256x512, 3 ch, {len(jpeg) / 1000:.1f} kB>"],
        "long": [0, 1, 2, 3, 4, 5, "<784 values in all>"],
    }
    assert (base64.b64decode(full["image"][0]["base64"]), full["long"]) == (jpeg, list(range(784)))


def test_n_runs_on_into_the_next_shard(tmp_path):
    write_shards(tmp_path, [example(x=0), example(x=1)], [example(x=2), example(x=3)])
    assert [line["features"]["x"] for line in lines(tmp_path, "-n", 3)] == [[0], [1], [2]]
    assert [line["features"]["x"] for line in lines(tmp_path, "--record", 1, "-n", 2)] == [[1], [2]]


def test_record_jumps_to_what_a_finding_names_even_past_damage(tmp_path):
    records = [example(x=[1, 2], pad="p" * 3000)] * 700 + [example(x=7, pad="p")]
    damaged = bytearray(framed(records))
    damaged[5000] ^= 1
    (tmp_path / "shard").write_bytes(damaged)
    (named,) = findings(tmp_path, "length-outlier")[0].examples
    (line,) = lines(named.shard, "--record", named.record)
    assert (line["features"]["x"], line["offset"]) == ([7], named.offset)

    ran = shardwise("head", named.shard, "--record", 1)
    assert (ran.status, ran.out) == (1, "")
    assert f"record 1, byte {len(records[0]) + 16}: a payload that fails its checksum" in ran.err
    assert shardwise("head", named.shard, "--record", 701).status == 2


def test_other_payloads_are_shown_as_they_are(tmp_path):
    assert lines(write_shard(tmp_path / "shard", [b"plain words"]))[0]["payload"] == "plain words"


def test_a_closed_pipe_is_no_error(tmp_path):
    shard = write_shard(tmp_path / "shard", [example(x=list(range(10)))] * 20_000)
    command = [sys.executable, "-m", "shardwise", "head", shard, "-n", "20000"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert json.loads(process.stdout.readline())["record"] == 0
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)
