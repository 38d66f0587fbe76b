import io
import random

import numpy as np
import pytest

from tests.support.records import NO_KIND, empty, example, write_shard, write_shards
from tests.support.running import findings, names, report_of


def rows(count, first=0, **features):
    return [example(id=first + row, **features) for row in range(count)]


def codes(found):
    return [(finding.code, finding.severity) for finding in found]


def places(finding):
    return [(names([example.shard])[0], example.record) for example in finding.examples]


def test_consistent_shards_have_no_finding(tmp_path):
    assert findings(write_shards(tmp_path, rows(20, x="a"), rows(20, x="b"))) == []


def test_type_conflict_blames_the_minority_once_however_many_shards(tmp_path):
    (found,) = findings(write_shards(tmp_path, *[rows(9, x=1)] * 3, rows(9, x=0.5), rows(5, x=1) + rows(4, x="a")))
    assert (found.code, found.features, names(found.shards)) == ("type-conflict", ("x",), ["part-3", "part-4"])
    assert found.count == 13
    assert ("part-4", 5) in places(found)


def test_type_conflict_between_the_steps_of_a_feature_list(tmp_path):
    records = [example({}, {"s": [1, 2]})] * 3 + [example({}, {"s": [1, 0.5]})]
    (found,) = findings(write_shards(tmp_path, records))
    assert (found.code, found.feature_lists, places(found)) == ("type-conflict", ("s",), [("part-0", 3)])


@pytest.mark.parametrize(
    "odd", [rows(50, v=[1, 2]), rows(25, v=[1, 2, 3]) + rows(25, v=[1])], ids=["fixed", "variable"]
)
def test_length_conflict_beyond_chance_is_an_error(tmp_path, odd):
    (found,) = findings(write_shards(tmp_path, rows(50, v=[1, 2, 3]), odd, rows(50, v=[1, 2, 3])))
    assert (found.code, found.severity, names(found.shards)) == ("length-conflict", "error", ["part-1"])
    assert places(found)[0] == ("part-1", 50 - found.count)


@pytest.mark.parametrize(("odd", "word"), [([[1, 2]] * 4, "3 steps"), ([[1]] * 3, "2 values a step")])
def test_length_conflict_in_step_count_and_step_width(tmp_path, odd, word):
    usual = [example({}, {"s": [[1, 2]] * 3})] * 40
    (found,) = findings(write_shards(tmp_path, usual, usual, [example({}, {"s": odd})] * 40))
    assert (found.code, found.severity, found.feature_lists) == ("length-conflict", "error", ("s",))
    assert names(found.shards) == ["part-2"]
    assert word in found.message


@pytest.mark.parametrize("code", ["length-conflict", "presence-conflict"])
@pytest.mark.parametrize(("uniform", "severity"), [(3, "info"), (8, "warning"), (400, "error")])
def test_conflicts_are_graded_by_chance_and_share(tmp_path, code, uniform, severity):
    odd = rows(5, v=[1, 2]) if code == "length-conflict" else rows(5)
    (found,) = findings(write_shards(tmp_path, rows(uniform, v=1), rows(15, v=1) + odd), code)
    # That a feature may never be null is only a guess.
    assert found.severity == ("warning" if (code, severity) == ("presence-conflict", "error") else severity)


def test_many_small_shards_together_are_beyond_chance(tmp_path):
    found = findings(write_shards(tmp_path, *[rows(4, x=1)] * 40, *[rows(4)] * 30))
    assert codes(found) == [("presence-conflict", "error")]
    assert found[0].shard_count == 30


@pytest.mark.parametrize("seed", range(12))
def test_random_cuts_of_consistent_data_give_no_error(tmp_path, seed):
    rng = random.Random(seed)

    def record():
        optional = {f"o{rate}": 1 for rate in (0.02, 0.5, 0.9, 0.99) if rng.random() < rate}
        width = rng.choice([2, 2, 2, 3])  # All the steps of a record share it, so they are far from independent.
        return example(
            {"v": [1] * rng.choice([1] * 30 + [2, 3]), **optional}, {"s": [[1] * width] * rng.randint(1, 30)}
        )

    shards = [[record() for _ in range(rng.choice([1, 2, 5, 30]))] for _ in range(rng.choice([2, 10, 60]))]
    assert [found for found in findings(write_shards(tmp_path, *shards)) if found.severity == "error"] == []


def test_features_absent_from_the_same_shards_are_one_finding(tmp_path):
    (found,) = findings(write_shards(tmp_path, rows(30, a=1, b=1), rows(30, a=1, b=1), rows(30)))
    assert (found.code, found.features, names(found.shards)) == ("presence-conflict", ("a", "b"), ["part-2"])


def test_a_feature_in_train_and_never_in_eval_is_reported_by_split(tmp_path):
    write_shard(tmp_path / "Split-train/part-0", rows(30, label=1))
    write_shard(tmp_path / "Split-eval/part-0", rows(30, 30))
    write_shard(tmp_path / "Split-eval/part-1", rows(30, 60))
    (found,) = findings(tmp_path)
    assert (found.code, found.severity, found.splits) == ("presence-conflict", "error", ("eval",))
    assert "always in train" in found.message


def test_one_short_record_in_a_thousand_is_located(tmp_path):
    records = rows(1000, shape=[4, 4, 3])
    records[617] = example(id=617, shape=[4, 4])
    (found,) = findings(write_shards(tmp_path, records))
    assert (found.code, found.severity, places(found)) == ("length-outlier", "warning", [("part-0", 617)])
    assert found.examples[0].offset == sum(len(record) + 16 for record in records[:617])


def test_a_list_of_many_lengths_is_no_outlier_and_the_report_says_so(tmp_path):
    report = report_of(write_shards(tmp_path, rows(90, v=[1, 2]) + rows(6, v=1) + rows(4, v=[1, 2, 3])))
    assert (report.findings, [(each.code, each.features) for each in report.not_compared]) == (
        [],
        [("length-outlier", ("v",))],
    )


@pytest.mark.parametrize("other", [NO_KIND, empty("int64")], ids=["no kind", "empty"])
def test_missing_encoding(tmp_path, other):
    usual = rows(5, x=1) + rows(5)
    (found,) = findings(write_shards(tmp_path, usual, usual, rows(5, x=1) + rows(5, x=other)), "missing-encoding")
    assert (found.features, names(found.shards), places(found)[0]) == (("x",), ["part-2"], ("part-2", 5))


def test_shards_that_mix_spellings_alike_are_not_reported(tmp_path):
    mixed = rows(3, x=1) + rows(3) + rows(3, x=empty("int64"))
    assert findings(write_shards(tmp_path, mixed, mixed, rows(1)), "missing-encoding") == []


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("Iris-setosa", "iris_setosa", True),
        ("userId", "user_id", True),
        ("colour", "color", True),
        ("weight", "wieght", True),
        ("layer_1", "layer_2", False),
        ("bin_1_11", "bin_11_1", False),
        ("height", "price", False),
    ],
)
def test_renamed_feature(tmp_path, old, new, expected):
    found = findings(write_shards(tmp_path, *[rows(5, **{old: 1})] * 2, rows(5, **{new: 1})), "renamed-feature")
    assert [(set(each.features), names(each.shards)) for each in found] == [({old, new}, ["part-2"])] * expected


def test_near_names_that_share_records_are_two_features(tmp_path):
    both = rows(2, label=1, labels=1)
    assert findings(write_shards(tmp_path, rows(5, label=1), both + rows(5, labels=1)), "renamed-feature") == []


def test_days_that_happen_to_have_no_nulls_are_no_conflict(tmp_path):
    days = [rows(900, tail="N1") + rows(0 if day < 3 else 12) for day in range(20)]
    assert findings(write_shards(tmp_path, *days), "presence-conflict") == []


def test_a_test_split_may_hold_its_labels_as_empty_lists(tmp_path):
    write_shard(tmp_path / "train/part-0", rows(90, label=1))
    write_shard(tmp_path / "test/part-0", rows(30, 90, label=empty("int64")))
    assert [found.code for found in findings(tmp_path) if found.is_at_least("warning")] == []


def test_untyped_and_non_finite(tmp_path):
    records = rows(2, never=NO_KIND, x=1.0) + rows(1, x=float("nan")) + rows(1, x=float("-inf"))
    warning, info = findings(write_shards(tmp_path, records))
    assert (warning.code, warning.features, places(warning)) == ("non-finite", ("x",), [("part-0", 2), ("part-0", 3)])
    assert (info.code, info.severity, info.features) == ("untyped-feature", "info", ("never",))


def test_record_type_conflict_is_the_only_finding_for_its_cause(tmp_path):
    sequences = [example({"id": 1}, {"s": [1, 2]})] * 30
    (found,) = findings(write_shards(tmp_path, sequences, sequences, rows(30)))
    assert (found.code, names(found.shards)) == ("record-type-conflict", ["part-2"])


def test_the_config_changes_severities_and_silences_features(tmp_path):
    write_shards(tmp_path, rows(9, a=1, debug_b=1), rows(5, a=0.5, debug_b=0.5))
    (found,) = findings(tmp_path, checks={"type-conflict": {"severity": "info", "ignore": ["debug_*"]}})
    assert (found.severity, found.features) == ("info", ("a",))
    assert findings(tmp_path, checks={"type-conflict": {"severity": "off"}}) == []


def test_a_record_with_nan_and_infinity_counts_once(tmp_path):
    (found,) = findings(write_shards(tmp_path, [example(x=[float("nan"), float("inf")])] * 30), "non-finite")
    assert found.count == 30


def test_arrays_of_strings_are_alike_whatever_their_longest(tmp_path):
    def saved(word):
        np.save(file := io.BytesIO(), np.array([word]))
        return [example(words=file.getvalue())] * 30

    assert findings(write_shards(tmp_path, saved("a"), saved("abc")), "content-conflict") == []
