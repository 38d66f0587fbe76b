"""The bins of the histograms in report.html."""

import math

from hypothesis import given
from hypothesis import strategies as st

from shardwise.report.html import charts
from shardwise.statistics.quantiles import Quantiles


def quantiles(values):
    return Quantiles.of(sorted(values), range(1, len(values) + 1))


def test_series_share_their_bins():
    chart = charts.histogram([quantiles([1, 1, 1, 3]), None, quantiles([2, 4])], are_integers=True)
    assert (chart["low"], chart["width"]) == (1, 1)
    assert chart["shares"] == [[7500, 0, 2500, 0], None, [0, 5000, 0, 5000]]


def test_a_far_tail_is_folded_into_the_last_bin():
    chart = charts.histogram([quantiles([*range(99), 10**9])], are_integers=True)
    assert (chart["width"], chart["open"]) == (5, (False, True))


@given(
    st.lists(st.lists(st.floats(width=32, allow_nan=False), min_size=1), min_size=1, max_size=3)
    | st.lists(st.lists(st.integers(-(2**63), 2**63 - 1), min_size=1), min_size=1, max_size=3)
)
def test_any_numbers_make_a_small_histogram_of_them_all(series):
    chart = charts.histogram([quantiles(list(map(float, side))) for side in series], isinstance(series[0][0], int))
    assert bool(chart) == any(math.isfinite(value) for side in series for value in side)
    for shares in chart["shares"] if chart else ():
        assert min(shares) >= 0
        assert len(shares) < 100
        assert abs(sum(shares) - charts.WHOLE) <= len(shares)
