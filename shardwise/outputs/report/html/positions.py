"""The mean and deviation at each position of a fixed-length feature, such as an embedding."""

import math
from typing import TypedDict

import numpy as np

from shardwise.summary.feature import PositionMoments
from shardwise.wording import counted, listed, number

MAX_COLUMNS = 64
LEVELS = 100  # As in charts.js.


class Positions(TypedDict):
    """Each column is its mean minus a deviation, its mean, and its mean plus a deviation, scaled from 0 to LEVELS."""

    columns: list[list[int] | None]
    last: int
    caption: str


def positions(moments: PositionMoments) -> Positions | None:
    """Beyond MAX_COLUMNS, a column covers several positions. None if no position has a finite number."""
    means, deviations = np.array(moments.means), np.array(moments.deviations)
    bands = np.stack([means - deviations, means, means + deviations])
    is_known = np.isfinite(bands).all(axis=0)
    if not is_known.any():
        return None
    low, high = float(bands[0, is_known].min()), float(bands[2, is_known].max())
    levels = (bands - low) * LEVELS / (high - low) if high > low else np.full_like(bands, LEVELS / 2)
    width = math.ceil(len(means) / MAX_COLUMNS)
    starts = np.arange(0, len(means), width)
    levels[:, ~is_known] = np.nan
    known = np.add.reduceat(is_known, starts, dtype=int)
    middles = np.add.reduceat(np.nan_to_num(levels[1]), starts) / np.maximum(known, 1)
    columns = np.stack([np.fmin.reduceat(levels[0], starts), middles, np.fmax.reduceat(levels[2], starts)], axis=1)
    caption = f"Mean ± deviation, from {number(low)} to {number(high)}."
    if width > 1:
        caption += f" A column covers {width} positions."
    if constant := np.flatnonzero(deviations == 0).tolist():
        caption += f" Constant at {counted(len(constant), 'position')}: {listed(list(map(str, constant)), most=6)}."
    rounded = np.nan_to_num(columns).round().astype(int).tolist()
    return Positions(
        columns=[column if count else None for column, count in zip(rounded, known, strict=True)],
        last=len(means) - 1,
        caption=caption,
    )
