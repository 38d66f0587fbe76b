"""In a user's own pipeline and rules, nothing passes unseen."""

import apache_beam as beam
import pytest
from apache_beam.runners.portability.fn_api_runner import FnApiRunner
from apache_beam.testing.util import assert_that, equal_to

from shardwise import Config, find_shards, transforms
from shardwise.config import Limits
from shardwise.records.batch import read_batches
from tests.support.records import example, write_shards
from tests.support.running import findings

SCHEMA = 'feature { name: "x" type: INT int_domain { max: 5 } }'


def check(data, profiled, checked, code):
    listing = find_shards(data)
    with beam.Pipeline(FnApiRunner()) as pipeline:
        shards = pipeline | transforms.ReadShards(listing) | transforms.ProfileShards(listing, config=profiled)
        result = shards | transforms.CheckShards(listing, shards | transforms.MergeProfiles(), config=checked)
        codes = result | beam.FlatMap(
            lambda each: [one.code for one in each.report.findings if one.severity == "error"]
        )
        assert_that(codes, equal_to([code]))


@pytest.mark.parametrize(
    ("settings", "code"),
    [
        ({"rules": {"low": "x < 5 and year(now()) > 2000"}}, "rule-violation"),
        ({"schema_text": SCHEMA}, "schema-violation"),
    ],
)
def test_rules_that_only_check_shards_is_given_stop_the_pipeline(tmp_path, settings, code):
    data = write_shards(tmp_path / "data", [example(x=row) for row in range(9)])
    check(data, Config(**settings), Config(**settings), code)
    with pytest.raises(Exception, match="ProfileShards did not apply"):
        check(data, None, Config(**settings), code)


MIXED = [example(x=1, y="a"), example(x=-1, y="a"), example(x=2, y=3), example(x=-0.5), example(y="b")]


def test_an_arrow_batch_keeps_the_rarer_kinds(tmp_path):
    (batch,) = read_batches(find_shards(write_shards(tmp_path / "data", MIXED)).shards[0], Limits())
    assert batch.to_arrow().to_pydict() == {
        "x": [[1], [-1], [2], None, None],
        "x##float": [None, None, None, [-0.5], None],
        "y": [[b"a"], [b"a"], None, None, [b"b"]],
        "y##int64": [None, None, [3], None, None],
    }


def test_a_python_rule_sees_every_kind_under_the_features_name(tmp_path):
    def is_odd(batch):
        return [(row["x"] or [0])[0] < 0 or row["y"] == [3] for row in batch.to_arrow().to_pylist()]

    (found,) = findings(write_shards(tmp_path / "data", MIXED), "rule-violation", rules={"odd": is_odd})
    assert [each.record for each in found.examples] == [1, 2, 3]
