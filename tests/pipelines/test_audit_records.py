"""transforms.AuditRecords, held to an audit of the same records in files."""

import random
import tempfile

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner

from shardwise import Config, Report, ShardwiseError, transforms
from shardwise.pipelines import audit
from tests.support.records import example, write_shard
from tests.support.rewrites import read_file


def record(row):
    rng = random.Random(row)
    text = " ".join(f"w{rng.randrange(9999)}" for _ in range(20))
    contact = f"person{row}@mail.org"
    return example(text=text, contact=contact, label=row % 2, x=float("nan") if row == 7 else rng.random())


SPLITS = {"train": list(map(record, range(100))), "test": list(map(record, range(90, 130)))}


def audited(tmp_path, records, **arguments):
    path = tmp_path / "report.json"
    with beam.Pipeline(FnApiRunner()) as pipeline:
        if isinstance(records, dict):
            given = {split: pipeline | split >> beam.Create(some) for split, some in records.items()}
        else:
            given = pipeline | beam.Create(records)
        report = given | transforms.AuditRecords(**arguments)
        _ = report | beam.Map(lambda each: path.write_text(each.model_dump_json()))
    return Report.model_validate_json(path.read_text())


def outline(report):
    return [(each.code, each.severity, each.features, each.splits, each.count) for each in report.findings]


@pytest.mark.slow
@pytest.mark.parametrize("duplicates", [{}, {"near": True}])
def test_it_finds_what_an_audit_of_the_files_does(tmp_path, duplicates):
    config = Config(rules={"small": "x < 0.95 OR isnan(x)"}, duplicates=duplicates)
    for split, records in SPLITS.items():
        write_shard(tmp_path / f"data/{split}/a", records)
    report = audited(tmp_path, SPLITS, config=config, scratch=tmp_path / "kept")
    of_files = audit(tmp_path / "data", tmp_path / "audit", config)
    assert outline(report) == outline(of_files)
    assert report.splits == of_files.splits
    by_code = {each.code: each for each in report.findings}
    assert {"non-finite", "rule-violation", "split-leakage", "personal-data"} <= by_code.keys()
    (place,) = by_code["non-finite"].examples
    assert read_file(place.shard)[place.record] == record(7)


def test_it_leaves_no_file_and_an_empty_split_is_a_finding(tmp_path, monkeypatch):
    (temporary := tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(temporary))
    report = audited(tmp_path, {"train": [b"\xff", *SPLITS["test"]], "test": []})
    assert {"empty-shard", "corrupt-record"} <= {each.code for each in report.findings}
    assert (report.records, list(temporary.iterdir())) == (40, [])


@pytest.mark.slow
def test_no_records_at_all_fail(tmp_path):
    assert audited(tmp_path, []).fails("error")


@pytest.mark.slow
def test_records_that_are_not_serialized_are_refused(tmp_path):
    with pytest.raises(Exception, match="takes serialized records, as bytes, but got a dict"):
        audited(tmp_path, [{"x": 1}])


@pytest.mark.parametrize("settings", [{"history": "nights"}, {"rules": {"odd": "x >"}}, {"schema": "absent.pbtxt"}])
def test_a_bad_config_fails_before_the_pipeline_runs(settings):
    with pytest.raises(ShardwiseError):
        transforms.AuditRecords(config=Config(**settings))
