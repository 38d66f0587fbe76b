"""The exact figures that TFDV does not have."""

from pathlib import Path

import numpy as np
import pytest

from shardwise.outputs.statistics.reading import read_feature
from tests.support.oracles import by_path, load_statistics
from tests.support.records import empty, example
from tests.support.statistics import described


@pytest.mark.parametrize(
    "values",
    [[-999, 0, 4], [-np.inf, 0.0, 0.5, np.inf], [-(2**63), 2**53 + 1, 2**63 - 1], ["", "a", "é"], list(range(1024))],
    ids=["integers", "floats", "beyond doubles", "strings", "the most"],
)
def test_few_values_are_counted_exactly(tmp_path, values):
    feature = described(tmp_path, [example(x=values)] * 14, [example(x=values[-1])] * 5000, [example(x=values[0])])["x"]
    assert read_feature(feature).counts == dict(zip(values, [15, *[14] * (len(values) - 2), 5014], strict=True))


@pytest.mark.parametrize("values", [list(range(1025)), list(map(str, range(1001))), [b"\xff"], ["a" * 1025]])
def test_many_values_and_blobs_have_no_counts(tmp_path, values):
    assert not read_feature(described(tmp_path, [example(x=values)] * 3)["x"]).has_all_values


def test_the_two_zeros_are_one_value_and_nan_is_none(tmp_path):
    feature = described(tmp_path, [example(x=[0.0, -0.0, np.nan, np.inf])])["x"]
    assert read_feature(feature).counts == {0: 2, np.inf: 1}
    assert read_feature(feature).extremes == (0, 2, 0, 2)


def test_empty_strings_are_counted_but_not_empty_lists(tmp_path):
    found = described(tmp_path, [example(x=["", "a", ""], n=1)], [example(x=""), example(x=empty("bytes"))])
    assert [read_feature(found[name]).empty_strings for name in "xn"] == [3, 0]


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_each_position_of_a_fixed_vector_has_its_moments(tmp_path):
    vectors = np.random.default_rng(0).normal([0, 1e6, 0, 0, 0], [1, 1, 0, 1, 1], (900, 5)).astype("f4")
    vectors[::7, 3] = vectors[:, 4] = np.nan
    records = [example({"v": row}, {"steps": [row, row]}) for row in vectors.tolist()]
    found = described(tmp_path, records[:1], records[1:], [example(v=empty("float"))])
    for name, repeats in (("v", 1), ("steps", 2)):
        counts, means, deviations = read_feature(found[name]).positions
        assert list(counts) == list(repeats * np.isfinite(vectors).sum(0))
        assert means == pytest.approx(np.nanmean(vectors.astype("f8"), 0), rel=1e-12, nan_ok=True)
        assert deviations == pytest.approx(np.nanstd(vectors.astype("f8"), 0), rel=1e-9, nan_ok=True)
        assert deviations[2] == 0


@pytest.mark.parametrize("widths", [[1, 1], [2, 3], [3, 2, 3], [4097]])
def test_scalars_and_lists_that_vary_or_are_long_have_no_positions(tmp_path, widths):
    records = [example(x=[1] * width) for width in widths]
    assert read_feature(described(tmp_path / "together", records)["x"]).positions is None
    assert read_feature(described(tmp_path / "apart", *([record] for record in records))["x"]).positions is None


def test_statistics_of_the_first_release_read_as_having_none():
    features = by_path(load_statistics(Path(__file__).parents[1] / "release/v1/audit", "train")).values()
    summaries = list(map(read_feature, features))
    assert any(each.numbers for each in summaries)
    assert not any(each.extremes or each.positions or (each.numbers and each.counts) for each in summaries)
