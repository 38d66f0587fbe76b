"""Records that are not Examples: what `head` prints, and what an audit says with and without --any-message."""

import json
import shlex
import struct

import pytest
from google.protobuf import descriptor_pb2, struct_pb2, text_format
from hypothesis import given
from hypothesis import strategies as st

from shardwise.outputs.specs.messages import MessageReader
from tests.support.records import delimited, example, framed, varint, write_shard, write_shards
from tests.support.rewrites import normalize, payloads, rejects
from tests.support.running import findings, read_report, read_shard_lines, shardwise

SCENES = """
name: "scenes.proto" package: "drive"
message_type {
  name: "Scene"
  field { name: "times" number: 1 type: TYPE_DOUBLE label: LABEL_REPEATED }
  field { name: "tracks" number: 2 type_name: ".drive.Scene.Track" label: LABEL_REPEATED }
  field { name: "id" number: 5 type: TYPE_STRING label: LABEL_OPTIONAL }
  nested_type {
    name: "Track"
    field { name: "shift" number: 1 type: TYPE_INT64 label: LABEL_OPTIONAL }
    field { name: "kind" number: 2 type_name: ".drive.Kind" label: LABEL_OPTIONAL }
    field { name: "speed" number: 3 type: TYPE_FLOAT label: LABEL_OPTIONAL }
  }
}
enum_type { name: "Kind" value { name: "CAR" number: 1 } }
"""


def scene(number):
    times = b"".join(b"\x09" + struct.pack("<d", time) for time in (0, 0.1))
    track = b"\x08" + varint(-number) + b"\x10\x01\x1d" + struct.pack("<f", 0.1)
    return times + delimited(2, track) + delimited(5, b"scene %d" % number)


def descriptor_set(path, *texts):
    files = [text_format.Parse(text, descriptor_pb2.FileDescriptorProto()) for text in texts]
    path.write_bytes(descriptor_pb2.FileDescriptorSet(file=files).SerializeToString())
    return path


def lines(*arguments):
    ran = shardwise("head", *arguments)
    assert ran.status == 0, ran.err
    return list(map(json.loads, ran.out.splitlines()))


def test_head_prints_fields_by_number_and_no_garbage_names(tmp_path):
    wrapper = delimited(1, example(a=1)) + delimited(3, b"hi") + b"\x21" + struct.pack("<Q", 7) + b"\x2b\x08\x01\x2c"
    first, second, third = lines(write_shard(tmp_path / "shard", [scene(3), wrapper, example(a=1)]))
    assert first["fields"] == {"1": [0, 0.1], "2": [{"1": [-3], "2": [1], "3": [0.1]}], "5": ["scene 3"]}
    assert [second["fields"][number] for number in "345"] == [["hi"], [7], [{"1": [1]}]]
    assert ["features" in line for line in (first, second, third)] == [False, False, True]
    assert lines(tmp_path, "--any-message")[2]["fields"]["1"][0]["1"][0]["1"] == ["a"]


@pytest.mark.parametrize(("limit", "levels"), [(3, 4), (10**6, 101)])
def test_head_stops_at_the_nesting_limit(tmp_path, limit, levels):
    payload = b"\x08\x01"
    for _ in range(2000):
        payload = delimited(7, payload)
    (tmp_path / "config.yaml").write_text(f"limits: {{nesting: {limit}}}")
    ran = shardwise("head", write_shard(tmp_path / "shard", [payload]), "--config", tmp_path / "config.yaml")
    assert ran.out.count('"7"') == levels


@given(st.binary(max_size=30), st.integers(0, 3))
def test_any_bytes_give_strict_json(payload, depth):
    for _ in range(depth):
        payload = delimited(1, payload)
    for message_type in (None, struct_pb2.Struct, descriptor_pb2.FileDescriptorProto):
        assert json.dumps(MessageReader(message_type=message_type).read(memoryview(payload)), allow_nan=False)


@pytest.mark.parametrize("flags", [(), ("--message", "Scene"), ("--message", ".drive.Scene")])
def test_head_prints_fields_by_name(tmp_path, flags):
    shard = write_shard(tmp_path / "shard", [scene(3)])
    (line,) = lines(shard, "--descriptor-set", descriptor_set(tmp_path / "set.pb", SCENES), *flags)
    assert (line["message"], line["fields"]) == (
        "drive.Scene",
        {"times": [0, 0.1], "tracks": [{"shift": -3, "kind": "CAR", "speed": 0.1}], "id": "scene 3"},
    )


def test_maps_unknown_fields_and_records_of_another_type_are_all_shown(tmp_path):
    files = descriptor_pb2.FileDescriptorSet()
    struct_pb2.DESCRIPTOR.CopyToProto(files.file.add())
    (tmp_path / "set.pb").write_bytes(files.SerializeToString())
    payload = struct_pb2.Struct(fields={"on": struct_pb2.Value(bool_value=True)}).SerializeToString() + b"\x48\x02"
    shard = write_shard(tmp_path / "shard", [payload, b"\xff\xff"])
    first, second = lines(shard, "--descriptor-set", tmp_path / "set.pb", "--message", "Struct")
    assert first["fields"] == {"fields": {"on": {"bool_value": True}}, "9": [2]}
    assert (second.keys() & {"message", "fields"}, second["payload"]) == (set(), "<raw 2 B: ffff>")


TWIN = SCENES.replace("drive", "walk").replace("scenes.proto", "walk.proto")


@pytest.mark.parametrize(
    ("texts", "flags", "said"),
    [
        ([SCENES, TWIN], (), "fit drive.Scene and walk.Scene. Choose one with --message"),
        ([SCENES, TWIN], ("--message", "Scene"), "could be drive.Scene and walk.Scene"),
        ([SCENES], ("--message", "Scenes"), "Did you mean 'Scene'?"),
        ([SCENES.replace("number: 5", "number: 6")], (), "defines every field"),
        ([SCENES + 'dependency: "map.proto"'], (), "lacks map.proto, which it imports"),
        ([SCENES.replace(".drive.Kind", ".drive.Gone")], (), "is not valid"),
        ([], (), "is not a descriptor set. Make one with: protoc"),
    ],
)
def test_a_descriptor_set_that_cannot_serve_is_explained(tmp_path, texts, flags, said):
    shard = write_shard(tmp_path / "shard", [scene(1)])
    ran = shardwise("head", shard, "--descriptor-set", descriptor_set(tmp_path / "set.pb", *texts), *flags)
    assert (ran.status, ran.out, said in ran.err) == (2, "", True), ran.err


def test_a_message_needs_a_descriptor_set(tmp_path):
    assert "Add --descriptor-set" in shardwise("head", write_shards(tmp_path, [scene(1)]), "--message", "Scene").err


def test_the_commands_in_the_fix_of_not_example_pass(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_shards(tmp_path / "data", [scene(1), scene(2)], [scene(10), b"\xff"])
    (found,) = findings("data")
    head, audit = (shardwise(*shlex.split(line)[1:]) for line in found.fix.split("\n") if line.startswith("  "))
    assert (head.status, "scene 1" in head.out, audit.status) == (0, True, 0)
    assert audit.out.splitlines()[1].startswith("4 records of 1 B to 48 B in 2 shards")

    out = tmp_path / "any-message"
    report = read_report(out)
    assert (report["records"], report["other_records"], report["splits"]["all"]["records"]) == (4, 0, 4)
    assert report["payload_bytes"] == {"least": 1, "greatest": 48, "total": 2 * 47 + 48 + 1}
    assert (report["findings"], "--any-message" in report["skipped_checks"]["type-conflict"]) == ([], True)
    assert [line["records"] for line in read_shard_lines(out)] == [2, 2]
    assert sorted(path.name for path in out.iterdir()) == ["fix.yaml", "report.html", "report.json", "shards.jsonl"]


def test_any_message_still_finds_damage_repeats_and_a_fall_in_volume(tmp_path):
    data, flags = write_shards(tmp_path / "data", list(map(scene, range(500)))), ("--any-message", "--duplicates")
    assert shardwise("audit", data, "--out", tmp_path / "before", *flags).status == 0
    (data / "part-0").write_bytes(framed(map(scene, [1, 2, 1, 3]))[:-3])
    assert shardwise("audit", data, "--out", tmp_path / "after", *flags, "--baseline", tmp_path / "before").status == 1
    codes = {found["code"] for found in read_report(tmp_path / "after")["findings"]}
    assert codes == {"truncated-shard", "duplicate-records", "volume-change"}


def test_state_and_baselines_do_not_mix_up_the_two_kinds_of_audit(tmp_path):
    data = write_shards(tmp_path / "data", [example(a=1), example(a=2)])

    def audit(out, *flags):
        shardwise("audit", data, "--out", tmp_path / out, "--state", tmp_path / "state", "--no-statistics", *flags)
        return read_report(tmp_path / out)

    first, second = audit("first", "--any-message"), audit("second", "--any-message")
    assert (second["shards_reused"], second["payload_bytes"]) == (1, first["payload_bytes"])
    third = audit("third", "--baseline", tmp_path / "second")
    assert (list(third["features"]), third["findings"], "schema-change" in third["skipped_checks"]) == (["a"], [], True)


def test_any_message_refuses_a_rule_that_it_could_not_check(tmp_path):
    data = write_shards(tmp_path / "data", [example(a=1)])
    ran = shardwise("audit", data, "--out", tmp_path / "out", "--any-message", "--rule", "big=a > 5")
    assert (ran.status, "cannot be used with --rule" in ran.err) == (2, True)


def test_one_other_message_among_examples_is_located_and_adds_no_names(tmp_path):
    records, other = [example(a=number % 7) for number in range(200)], delimited(1, example(b=1)) + b"\x18\x01"
    data = write_shards(tmp_path / "data", [*records[:9], other, *records[9:]])
    (found,) = findings(data)
    assert (found.code, found.count, found.examples[0].record) == ("not-example", 1, 9)
    assert "some other message at record 9" in normalize(data, tmp_path / "out").err
    normalize(data, tmp_path / "out", "--skip-damaged")
    assert (payloads(tmp_path / "out"), rejects(tmp_path / "out")[0][0]) == (records, other)
