"""A position of a vector that has become constant since one earlier run."""

from collections.abc import Iterator

import numpy as np

from shardwise import thresholds
from shardwise.drift.methods import distributions
from shardwise.drift.methods.shares import top_share
from shardwise.drift.timeline import Deviation, Timeline
from shardwise.summary.feature import FeatureSummary


def constant_positions(whole: Timeline) -> Iterator[Deviation]:
    """In a dense vector, which is one whose positions never were constant."""
    if found := distributions.positions(whole):
        timeline, _, deviations = found
        # In a vector of few values, such as a one-hot one, a position can be constant by chance.
        if deviations[:, :-1].all() and all(map(is_dense, timeline.earlier)):
            for row in np.flatnonzero(deviations[:, -1] == 0)[:3]:
                yield timeline.change(distributions.deviation_wording(timeline, row), deviations[row])


def is_dense(summary: FeatureSummary) -> bool:
    return summary.kind == "float" and not summary.counts and top_share(summary) <= thresholds.SPARSE_VECTOR
