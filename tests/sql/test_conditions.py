"""The SQL of rules and filters."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from shardwise import ShardwiseError, find_shards
from shardwise.config import Limits
from shardwise.records.batch import read_batches
from shardwise.sql.conditions import Condition
from tests.support.records import NO_KIND, empty, example, write_shard
from tests.support.strategies import cells


def answers(folder, text, records):
    """True, False, None or the problem, for each record."""
    (batch,) = read_batches(find_shards(write_shard(folder / "shard", records)).shards[0], Limits())
    found = Condition.parse(text, "It").evaluate(batch)
    said = [True if true else False if false else None for true, false in zip(*found[:2], strict=True)]
    for problem, rows in found.problems.items():
        for row in rows:
            said[row] = problem
    return said


@pytest.mark.parametrize(
    ("text", "records", "expected"),
    [
        ("x >= 0", [{"x": 1}, {"x": -0.5}, {}, {"x": NO_KIND}, {"x": empty("int64")}], [True, False, None, None, None]),
        ("x IS NOT NULL", [{"x": 1}, {"y": 1}], [True, False]),
        ("x = 0.1", [{"x": 0.1}, {"x": 0.2}], [True, False]),
        ("x = 9007199254740993", [{"x": 2**53 + 1}, {"x": 2**53}], [True, False]),
        ("Price > price", [{"Price": 2, "price": 1}, {"Price": 1, "price": 2}], [True, False]),
        ('"image/height" < a.b -- a comment', [{"image/height": 1, "a.b": 2}], [True]),
        ("list_max(lists.ids) < 5", [{"ids": [1, 4]}, {"ids": [9, 1]}, {}], [True, False, None]),
        ("len(lists.a) = len(lists.b)", [{"a": [1, 2], "b": ["x", "y"]}, {"a": 1}, {}], [True, False, True]),
        ("upper(s) = 'GRÜN'", [{"s": "grün"}, {"s": "rot"}, {}], [True, False, None]),
        ("s = 'a'", [{"s": "a"}, {"s": b"\xff"}], [True, False]),
        ("s.lower() IN ('a', 'b')", [{"s": "A"}, {"s": "C"}], [True, False]),
        ("octet_length(s) > 0", [{"s": b"\xff"}, {"s": b""}], [True, False]),
        ("list_bool_and([v < n for v in lists.x])", [{"n": 3, "x": [1, 2]}, {"n": 2, "x": [1, 2]}], [True, False]),
        ("list_filter(lists.x, lambda x, i: x != i) = []", [{"x": [1, 2]}, {"x": [2]}, {}], [True, False, True]),
    ],
)
def test_a_name_is_the_records_own_value(tmp_path, text, records, expected):
    assert answers(tmp_path, text, list(map(example, records))) == expected


def test_all_the_values_of_a_feature_list_are_its_steps_joined(tmp_path):
    records = [example(lists={"x": [[1, 2], [3]]}), example(x=[6, 0], lists={"x": [9]}), example(lists={"x": [1, 0.5]})]
    assert answers(tmp_path, "list_sum(lists.x) = 6", records) == [
        True,
        True,
        "the steps of lists.x are of several kinds",
    ]


def test_a_record_without_an_answer_is_named_and_spoils_no_other(tmp_path):
    records = [example(x=x) for x in ([1, 2], 2**62, "text", 3)]
    several, overflow, mistyped, sound = answers(tmp_path, "x * x > 0", records)
    assert several == "x has several values. Write lists.x for all of them"
    assert ("out of range" in overflow, "VARCHAR" in mistyped, sound) == (True, True, True)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("x >", "not valid SQL"),
        ("x > 1 FROM t", "one condition"),
        ("x > 1; SELECT 2", "one condition"),
        ("x > 1, y > 1", "one condition"),
        ("x y", "one condition"),
        ("max(x) < 5", "no aggregate"),
        ("random() < 0.5", "nothing random"),
        ("x < max(x) OVER ()", "a window"),
        ("unnest(lists.x) > 0", "unnest"),
        ("x IN (SELECT a FROM 'table.csv')", "a subquery"),
        ("lenght(x) > 0", "lenght does not exist"),
    ],
)
def test_what_is_not_one_condition_on_one_record_is_refused(text, reason):
    with pytest.raises(ShardwiseError, match=f"^The rule cannot be used: .*{reason}"):
        Condition.parse(text, "The rule")


@settings(max_examples=20)
@given(
    st.lists(st.fixed_dictionaries({"key": st.just(1)}, optional={"a": cells(), "b": cells()}), min_size=2, max_size=6),
    st.sampled_from(["a < b", "a = 'x' OR b IS NULL", "list_max(lists.a) > len(lists.b)"]),
)
def test_an_answer_never_depends_on_the_rest_of_the_batch(tmp_path, records, text):
    records = list(map(example, records))
    assert answers(tmp_path, text, records) == [answers(tmp_path, text, [record])[0] for record in records]
