"""The bins and rows of the charts in report.html, against counts of the values themselves."""

import math
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from shardwise.outputs.report.html import charts
from shardwise.outputs.report.html.distribution import Distribution
from shardwise.outputs.report.html.positions import positions
from shardwise.pipelines import audit
from shardwise.summary.feature import PositionMoments
from tests.report.pages import table_of
from tests.support.records import example, write_shards


def counted(values):
    counts = Counter(values)
    return Distribution(sorted(counts), [counts[value] for value in sorted(counts)])


def test_series_share_their_rows():
    rows = charts.chart([counted([1, 1, 1, 3]), None, counted([2, 4])])["every"]
    assert rows == {"labels": list("1234"), "counts": [[3, 0, 1, 0], None, [0, 1, 0, 1]], "totals": [4, 0, 2]}


def test_a_sentinel_is_apart_however_common():
    chart = charts.chart([counted([*range(100), *[9999] * 300])])
    assert (chart["histogram"]["high"], chart["apart"]["labels"], chart["apart"]["counts"]) == (
        "99",
        ["9,999"],
        [[300]],
    )


@given(
    st.lists(st.lists(st.floats(width=32, allow_nan=False, allow_infinity=False), min_size=1), min_size=1, max_size=3)
    | st.lists(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1), min_size=1, max_size=3),
    st.booleans(),
)
def test_every_value_is_in_a_bin_or_a_row(series, is_exact):
    chart = charts.chart([counted(side)._replace(is_exact=is_exact) for side in series])
    for at, side in enumerate(series):
        if "every" in chart:
            assert sum(chart["every"]["counts"][at]) == len(side)
        if "histogram" in chart:
            shares, apart = (
                chart["histogram"]["shares"][at],
                sum(chart["apart"]["counts"][at]) if "apart" in chart else 0,
            )
            assert min(shares) >= 0
            assert len(shares) <= charts.MAX_SINGLE_BINS
            assert abs(sum(shares) - charts.WHOLE * (1 - apart / len(side))) <= len(shares)


def test_a_column_of_several_positions_spans_them_all():
    means = [math.nan, math.nan, math.nan, 50.0, *[10.0, 90.0] * 62]
    found = positions(PositionMoments([1] * 128, means, [10.0] * 128))
    assert found["columns"] == [None, [40, 50, 60], *[[0, 50, 100]] * 62]


def test_estimated_bins_are_within_two_percent(tmp_path):
    rng = np.random.default_rng(0)
    columns = {
        "normal": rng.normal(size=20_000),
        "skewed": rng.lognormal(0, 3, 20_000),
        "zeros": np.where(rng.random(20_000) < 0.7, 0, rng.normal(size=20_000)),
        "infinite": np.where(rng.random(20_000) < 0.3, rng.choice([-math.inf, math.inf], 20_000), rng.random(20_000)),
    }
    audit(
        write_shards(tmp_path / "data", [example({name: each.tolist() for name, each in columns.items()})]),
        tmp_path / "out",
    )
    for row in table_of(tmp_path / "out")["features"]:
        values, histogram = columns[row["name"]], row["values"]["histogram"]
        (shares,), apart = histogram["shares"], row["values"].get("apart", {"counts": [[]]})
        counts, _ = np.histogram(
            values[np.isfinite(values)], len(shares), (float(histogram["low"]), float(histogram["high"]))
        )
        assert np.divide(shares, charts.WHOLE) == pytest.approx(counts / len(values), abs=0.02)
        assert sum(shares) / charts.WHOLE + sum(apart["counts"][0]) / len(values) == pytest.approx(1, abs=0.002)
