"""A fix that is a command or a config works as printed, and a finding's records can all be picked out."""

import json
import random

import pytest

from shardwise import Config, load_config, load_manifest
from shardwise.checks.registry import check_for
from shardwise.pipelines import audit
from tests.support.fixes import run_command, run_fix, write_fix
from tests.support.records import NO_KIND, delimited, entry, example, framed, write_shard, write_shards
from tests.support.rewrites import payloads
from tests.support.running import findings, shardwise

ROWS = 200


def shards(usual, odd, rows=(5, 60, 61, 150)):
    """Two sound shards, and one with odd records."""
    return [[usual] * ROWS, [usual] * ROWS, [odd if row in rows else usual for row in range(ROWS)]]


def varying(name):
    rng = random.Random(0)
    return [[example({name: [1] * 4})] * ROWS] * 2 + [[example({name: [1] * rng.randint(1, 3)}) for _ in range(ROWS)]]


ONE = delimited(3, b"\x08\x01")
CASES = {
    "type-conflict, exact": shards(example(x=0.5), example(x=1)),
    "type-conflict, text": shards(example(x=0.5), example(x="n/a")),
    "type-conflict, inexact": shards(example(x=0.5), example(x=2**24 + 1)),
    "length-outlier": shards(example(x=[1] * 8), example(x=[1] * 6), rows=[9]),
    "length-conflict, a few": shards(example(x=[1] * 8), example(x=[1] * 6), rows=range(20)),
    "length-conflict, many": varying("it's: [odd]"),
    "length-conflict, text": shards(example(x=["a"] * 3), example(x=["a"]), rows=range(ROWS)),
    "length-conflict, steps": shards(example(lists={"x": [1] * 3}), example(lists={"x": [1]}), rows=range(50)),
    "length-conflict, widths": shards(example(lists={"x": [[1, 2]]}), example(lists={"x": [1]}), rows=range(150)),
    "presence-conflict": shards(example(x=1, y=1), example(y=1), rows=range(30)),
    "missing-encoding": [[example(x=1), example(y=1)] * 50, [example(x=1), example(y=1, x=NO_KIND)] * 50],
    "renamed-feature": shards(example(user_id=1), example(userId=1), rows=range(ROWS)),
    "non-finite": shards(example(x=[0.5, 1.0]), example(x=[0.5, float("inf")])),
    "invalid-name": shards(example(z=1), delimited(1, entry(b"caf\xe9", ONE))),
    "ragged-mismatch": shards(example(w=[1] * 3, w_lengths=[1, 2]), example(w=[1] * 3, w_lengths=[2, 2])),
    "rule-violation": shards(example(x=1), example(x=-1)),
    "unparsable-record, packing": shards(
        example(x=[1, 1]), delimited(1, entry(b"x", delimited(3, b"\x08\x01\x0a\x01\x01")))
    ),
    "unparsable-record, stray": shards(example(x=1), delimited(1, entry(b"x", ONE) + b"\x10\x01")),
    "corrupt-record": shards(example(x=1), b"\xff"),
    "empty-shard": [[example(x=1)] * 4, []],
    "uneven-shards": [[example(x=1)] * 100, [example(x=1)]],
}
SETTINGS = {"rules": {"positive": "x > 0 OR 'it''s' = ''"}}


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_the_printed_fix_removes_the_finding(tmp_path, case):
    code, data = case.split(",")[0], write_shards(tmp_path / "my data", *CASES[case])
    settings = SETTINGS if code == "rule-violation" else {}
    (found,) = findings("my data", code, **settings)
    out = run_fix("my data", tmp_path, uncomment="commented out" in found.fix, **settings)
    assert findings(out, code, **settings) == []
    kept = [payload for shard in CASES[case] for payload in shard]
    if "drop" in found.fix or code == "corrupt-record":
        kept = [payload for payload in kept if payload == CASES[case][0][0]]
        assert payloads(out) == kept
    assert load_manifest(out).records_written == len(kept)
    if check_for(code).names_records and "widths" not in case and not settings:
        listed = [json.loads(line) for line in shardwise("head", data, "--finding", code).out.splitlines()]
        assert len(listed) == found.count
        assert (listed[0]["shard"], listed[0]["record"]) == (found.examples[0].shard, found.examples[0].record)


def test_so_do_the_fixes_of_files(tmp_path):
    data = write_shards(tmp_path / "data", [example(x=1)] * 5, [example(x=2)] * 5)
    write_shard(data / "gzip", [example(x=3)] * 5, "gzip")
    assert findings(run_fix(data, tmp_path), "mixed-compression") == []
    (data / "part-0").write_bytes(framed([example(x=1)] * 5)[:-3])
    assert findings(run_fix(data, tmp_path), "truncated-shard") == []


def test_a_fix_works_although_the_data_is_also_damaged(tmp_path):
    data = write_shards(tmp_path / "data", [example(x=1)] * 5, [example(x=0.5)] * 2)
    (data / "part-0").write_bytes(framed([example(x=1)] * 5)[:-3])
    assert load_manifest(run_fix(data, tmp_path)).records_written == 6


def test_so_does_the_fix_of_repeats_by_a_key(tmp_path):
    data = write_shards(tmp_path / "data", [example(id=row % 5, x=row) for row in range(8)])
    config = Config(duplicates={"enabled": True, "keys": "id"}, statistics={"enabled": False})
    assert audit(data, "audit", config).fix_command is None
    fix = tmp_path / "audit/fix.yaml"
    fix.write_text(fix.read_text().replace("# dedupe: true", "dedupe: true"))
    assert load_manifest(run_command(f"shardwise normalize --config {fix} --out clean", tmp_path)).records_written == 5


def test_a_fix_names_the_inputs_as_they_were_given(tmp_path):
    write_shards(tmp_path / "data", *[[example(x=1)]] * 8, [example(x=0.5)])
    expanded = [f"data/part-{number}" for number in range(9)]
    assert load_config(write_fix(expanded, tmp_path)[0]).inputs == (f"{tmp_path}/data/part-*",)
    out = run_fix({"train": expanded[0], "eval": expanded[8]}, tmp_path)
    assert [shard.split for shard in load_manifest(out).shards] == ["eval", "train"]
    assert write_fix("data", tmp_path)[1].endswith("--out clean-2")  # Now that `clean` is taken.


CONTRACTS = {
    "schema": 'feature { name: "x" type: INT shape {} presence { min_fraction: 1 } int_domain { max: 9 } }',
    "spec": "import tensorflow as tf\nFEATURES = {'x': tf.io.FixedLenFeature([], tf.int64)}",
}


@pytest.mark.slow
@pytest.mark.parametrize(("key", "code", "rejected"), [("schema", "schema-violation", 3), ("spec", "spec-mismatch", 2)])
def test_so_does_dropping_the_records_that_break_a_contract(tmp_path, key, code, rejected):
    odd = [example(x=0.5), example(x=[1, 2]), example(x=NO_KIND), example(x=10)]
    write_shards(tmp_path / "data", [example(x=1)] * 60 + odd)
    (tmp_path / "my contract").write_text(CONTRACTS[key])
    # Without the contract, x would be cast to float, which no record could then pass.
    assert load_config(write_fix("data", tmp_path, **{key: "my contract"})[0]).normalize.rules == {}
    write_shards(tmp_path / "data", [example(x=1)] * 60 + [example(x=2.0), *odd[1:]])
    out = run_fix("data", tmp_path, uncomment=True, **{key: "my contract"})
    assert (findings(out, code, **{key: "my contract"}), load_manifest(out).records_rejected) == ([], rejected)
