"""The audit command, from its arguments to its files and exit status."""

import os
import pty
import random
import subprocess
import sys
from unittest.mock import Mock

import apache_beam as beam
import pytest
import tensorflow_data_validation as tfdv
from apache_beam.options.pipeline_options import PipelineOptions
from apache_beam.testing.util import assert_that, equal_to

from shardwise import find_shards, load_report, transforms
from shardwise.checks import reference
from shardwise.checks.registry import CHECKS
from shardwise.state import spooling
from tests.support.oracles import anomalies
from tests.support.records import NO_KIND, empty, example, write_shard, write_shards
from tests.support.rewrites import files
from tests.support.running import ROOT, names, read_report, read_shard_lines, shardwise, shardwise_process


@pytest.fixture
def conflicted(tmp_path):
    return write_shards(
        tmp_path / "data",
        [example(x=row, y="a") for row in range(30)],
        [example(x=row + 0.5, y="b") for row in range(20)],
    )


def test_four_spellings_are_counted_apart_and_never_a_scalar(tmp_path):
    records = [example(id=0, x="a"), example(id=1, x=empty("bytes")), example(id=2, x=NO_KIND), example(id=3)]
    assert shardwise("audit", write_shards(tmp_path / "data", records), "--out", tmp_path / "out").status == 0
    x = read_report(tmp_path / "out")["features"]["x"]
    assert (x["present"], x["min_length"], x["max_length"], x["fixed_length"]) == (2, 0, 1, None)
    assert x["missing"] == {"no_key": 1, "no_kind": 1, "empty": 1}
    assert not tfdv.get_feature(tfdv.load_schema_text(str(tmp_path / "out/schema/schema.pbtxt")), "x").HasField("shape")
    assert anomalies(tmp_path / "out") == {}


def test_a_type_conflict_is_named_in_full_with_no_log_noise(tmp_path, conflicted):
    ran = shardwise_process("audit", conflicted, "--out", tmp_path / "out")
    assert (ran.status, ran.err) == (1, "")
    assert "error  type-conflict  x" in ran.out
    assert "int64 in 30 records of 1 shard, but float in 20 records of part-1" in ran.out
    (finding,) = [found for found in read_report(tmp_path / "out")["findings"] if found["severity"] != "info"]
    assert finding["examples"][0] == {"shard": str(conflicted / "part-1"), "record": 0, "offset": 0}
    assert [line["features"]["x"]["kinds"] for line in read_shard_lines(tmp_path / "out")] == [
        {"int64": 30},
        {"float": 20},
    ]
    schema = (tmp_path / "out/schema/schema.pbtxt").read_text()
    assert schema.startswith("# Left out: x, because")
    assert 'name: "x"' not in schema


def test_consistent_data_in_300_tiny_shards_exits_0(tmp_path):
    rng = random.Random(1)

    def record():
        return example({"often": 1} if rng.random() < 0.8 else {}, id=1, tags=["t"] * rng.choice([1, 1, 1, 2, 5]))

    data = write_shards(tmp_path / "data", *([record() for _ in range(3)] for _ in range(300)))
    assert shardwise("audit", data, "--out", tmp_path / "out").status == 0
    assert {"length-conflict", "presence-conflict"} <= {found.code for found in load_report(tmp_path / "out").findings}
    assert names(line["path"] for line in read_shard_lines(tmp_path / "out")) == sorted(f"part-{n}" for n in range(300))


@pytest.mark.parametrize(("fail_on", "status"), [("error", 0), ("warning", 1), ("never", 0)])
def test_fail_on(tmp_path, fail_on, status):
    data = write_shards(tmp_path / "data", [example(x=float("nan"))])
    assert shardwise("audit", data, "--out", tmp_path / "out", "--no-statistics", "--fail-on", fail_on).status == status


def test_running_again_replaces_the_earlier_audit_and_nothing_else(tmp_path):
    shard = write_shard(tmp_path / "data/shard", [example(x=1)])
    out = tmp_path / "out"
    assert shardwise("audit", "--input", f"train={shard}", "--out", out).status == 0
    for mine in ("notes.txt", "statistics/plot.png"):
        (out / mine).write_text("mine")
    assert shardwise("audit", shard, "--out", out, "--no-statistics").status == 0
    assert [path.name for path in (out / "statistics").iterdir()] == ["plot.png"]
    assert (out / "notes.txt").read_text() == "mine"
    assert list(read_report(out)["splits"]) == ["all"]
    assert not list(out.glob(".*"))


def test_no_statistics_never_imports_tensorflow(tmp_path, conflicted):
    ran = shardwise_process(
        "audit", conflicted, "--out", tmp_path, "--no-statistics", env=os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    )
    imported = {line.rpartition("|")[2].strip() for line in ran.err.splitlines()}
    assert "apache_beam" in imported
    assert not imported & {"tensorflow", "tensorflow_data_validation", "tfx_bsl"}


def test_a_terminal_gets_a_progress_bar(tmp_path, conflicted):
    ours, theirs = pty.openpty()
    command = [sys.executable, "-m", "shardwise", "audit", conflicted, "--out", tmp_path, "--no-statistics"]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=theirs, env=os.environ | {"TERM": "xterm"}):
        os.close(theirs)
        drawn = b""
        try:
            while piece := os.read(ours, 4096):
                drawn += piece
        except OSError:  # The terminal closed.
            pass
    assert b"Finishing" in drawn


def test_markup_in_a_name_stays_text(tmp_path):
    data = write_shards(tmp_path / "data", [example({"[bold]x[/bold]:smile:\x1b[2J": float("inf")})])
    out = shardwise("audit", data, "--out", tmp_path / "out", "--no-statistics").out
    assert out.count(r"[bold]x[/bold]:smile:\x1b[2J") == 2


def test_transforms_work_in_a_callers_pipeline_on_the_stock_direct_runner(tmp_path, conflicted):
    listing = find_shards(conflicted)
    options = PipelineOptions(["--runner=DirectRunner", f"--prism_location={tmp_path}/absent"])
    with beam.Pipeline(options=options) as pipeline:
        batches = pipeline | transforms.ReadShards(listing)
        shards = batches | transforms.ProfileShards(listing)
        dataset = shards | transforms.MergeProfiles()
        statistics = batches | transforms.ComputeStatistics(dataset)
        schema = dataset | transforms.InferSchema(statistics)
        report = shards | transforms.CheckShards(listing, dataset, statistics)
        assert_that(batches | beam.Map(lambda batch: batch.to_arrow().num_rows), equal_to([30, 20]), "rows")
        assert_that(statistics | beam.MapTuple(lambda _, s: s.datasets[0].num_examples), equal_to([50]), "statistics")
        assert_that(schema | beam.Map(lambda s: list(s.string_domain[0].value)), equal_to([["a", "b"]]), "schema")
        assert_that(report | beam.Map(lambda r: r.report.findings[0].code), equal_to(["type-conflict"]), "report")


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.code)
def test_explain(check):
    ran = shardwise("explain", check.code)
    assert ran.status == 0
    assert check.fix in " ".join(ran.out.split()).replace("- ", "-")


def test_explain_suggests_the_near_code():
    ran = shardwise("explain", "type-confict")
    assert ran.status == 2
    assert "Did you mean 'type-conflict'?" in ran.err


def test_the_findings_reference_is_current():
    assert (ROOT / "docs/findings.md").read_text() == reference.markdown(), "run `make docs`"


def test_the_demo_has_the_faults_that_it_plants(tmp_path):
    subprocess.run([sys.executable, ROOT / "examples/demo_data.py", tmp_path / "data"], check=True)
    assert shardwise("audit", tmp_path / "data", "--out", tmp_path / "out", "--fail-on", "never").status == 0
    errors = {found.code for found in load_report(tmp_path / "out").findings if found.severity == "error"}
    assert errors == {"type-conflict", "length-conflict", "presence-conflict", "corrupt-record"}


def test_profiles_that_wait_in_scratch_files_give_the_same_audit(tmp_path, monkeypatch):
    data = write_shards(tmp_path / "data", *([example(x=1.5 if shard == 7 else shard)] * 30 for shard in range(12)))
    shardwise("audit", data, "--out", tmp_path / "held", "--no-statistics")
    monkeypatch.setattr(spooling, "MAX_HELD", 1000)
    monkeypatch.setattr(spooling, "read_extents", Mock(wraps=spooling.read_extents))
    assert shardwise("audit", data, "--out", tmp_path / "spooled", "--no-statistics").status == 1
    assert spooling.read_extents.call_count >= 10
    assert files(tmp_path / "spooled") == files(tmp_path / "held")
