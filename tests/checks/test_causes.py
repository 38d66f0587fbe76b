"""One cause gives one finding."""

import pytest

from shardwise import Config
from shardwise.pipelines import audit
from tests.support.records import example, write_shards
from tests.support.running import findings


def embeddings(folder, odd):
    shards = [[example(vector=[0.5] * 8) for _ in range(300)] for _ in range(3)]
    for row, vector in odd.items():
        shards[1][row] = example(vector=vector)
    return write_shards(folder, *shards)


@pytest.fixture(scope="module")
def earlier(tmp_path_factory):
    folder = tmp_path_factory.mktemp("earlier")
    audit(embeddings(folder / "data", {}), folder / "audit", Config(statistics={"enabled": False}))
    return {"baseline": folder / "audit", "schema": folder / "audit/schema/schema.pbtxt"}


@pytest.mark.parametrize(
    ("given", "code"),
    [([], "length-outlier"), (["baseline"], "schema-change"), (["baseline", "schema"], "schema-violation")],
)
def test_a_short_embedding_gives_one_finding(tmp_path, earlier, given, code):
    (found,) = findings(embeddings(tmp_path, {17: [0.5] * 6}), **{key: earlier[key] for key in given})
    assert (found.code, found.examples[0].record) == (code, 17)


def test_a_graver_finding_is_never_dropped_for_a_milder_one(tmp_path, earlier):
    data = embeddings(tmp_path, {17: [1] * 8})
    found = findings(data, schema=earlier["schema"], checks={"schema-violation": {"severity": "warning"}})
    assert [(each.code, each.severity) for each in found] == [("type-conflict", "error")]


def test_two_faults_of_one_record_give_two_findings(tmp_path):
    found = findings(embeddings(tmp_path, {17: [float("nan")] * 6}))
    assert {each.code for each in found} == {"length-outlier", "non-finite"}
