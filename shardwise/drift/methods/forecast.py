"""How surprising the latest nights of a series are, given the earlier ones.

A series is a level, plus noise, and perhaps a weekend effect, an effect of each weekday, a trend and a random walk.
Each combination is a Gaussian process whose noise has an unknown size, so that its forecast is a Student's t. The
forecasts are averaged by how well each combination explains the earlier nights. With few nights many combinations
remain possible, and the forecast is wide without any rule saying so.
"""

import itertools
import math
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.drift.timeline import Floats

# Sizes are in units of the noise. A night may be dated by its data or by the morning after, and weekends differ.
_WEEKENDS = {(5, 6): 0.6, (6, 0): 0.25, (4, 5): 0.15}
_WEEKS = [  # The prior, the weekend's days, the size of its effect, and the size of each weekday's own.
    (0.5, (5, 6), 0.0, 0.0),
    *(
        (prior * weight, days, size, own)
        for days, weight in _WEEKENDS.items()
        for prior, size, own in [(0.14, 2.5, 0.0), (0.16, 20.0, 0.0), (0.06, 20.0, 1.5)]
    ),
    *((prior, (5, 6), 0.0, own) for prior, own in [(0.05, 1.2), (0.06, 6.0), (0.03, 50.0)]),
]
# The prior, the trend over a week, and the random walk's step over a day.
_MOVEMENTS = [(0.62, 0.0, 0.0), (0.12, 0.7, 0.0), (0.08, 8.0, 0.0), (0.1, 0.0, 0.4), (0.05, 0.0, 2.0), (0.03, 8.0, 1.0)]
_MODELS = list(itertools.product(_WEEKS, _MOVEMENTS))
_WANDERS = np.array([step > 0 for _, (_, _, step) in _MODELS])

_PRIOR_NIGHTS = 1.5  # What the prior guess of the noise is worth.
_ANY_LEVEL = 1e6
_OUTLIER = 7.0


class Forecast(NamedTuple):
    """Each array has a value for each series."""

    chance: Floats  # The probability that the recent nights together lie this far from their forecast.
    chance_tonight: Floats  # The same for the last night alone.
    likeliest_chance: Floats  # As `chance`, but by the geometric mean, in which an unlikely model counts for little.
    expected: Floats  # For the last night.
    wandering: Floats  # The probability that the series has a random walk.
    weekly: Floats  # The probability that the day of the week matters.


class _Design(NamedTuple):
    """What depends only on the dates, for each model."""

    whitening: Floats  # Turns the earlier nights into independent noise.
    log_prior: Floats  # Minus half the log determinant.
    contrasts: Floats  # Two rows of weights on the recent nights: one for all of them, and one for the last.
    predictors: Floats  # The weights on the earlier nights that forecast each contrast.
    variances: Floats  # Of those forecasts' errors.


def forecast(
    days: tuple[int, ...], weights: tuple[float, ...], series: Floats, sampling: Floats, noise: Floats, recent: int
) -> Forecast:
    """`series` has a row for each series and a column for each of `days`, of which the last `recent` are forecast.

    `days` are ordinals of dates, and `weights` each night's noise as a multiple of the usual variance. `sampling` is
    each value's variance from its sample size alone, and `noise` a guess of each series' deviation beyond that.
    """
    design, count = _design(days, weights, recent), len(days) - recent
    unit = np.sqrt(np.median(sampling[:, :count], 1) + (noise / 10) ** 2)
    level = np.median(series[:, :count], 1)
    scaled = ((series - level[:, None]) / unit[:, None]).T
    guess, freedom = 1 + (noise / unit) ** 2, count - 1 + _PRIOR_NIGHTS

    earlier = scaled[:count]
    posterior, variance, residuals = _fit(design, earlier, guess, freedom)
    if (mended := _without_outliers(design, earlier, posterior.argmax(0), residuals)) is not None:
        earlier = mended
        posterior, variance, _ = _fit(design, earlier, guess, freedom)

    predicted = design.predictors @ earlier
    least = design.contrasts**2 @ (sampling[:, count:].T / unit**2)
    spread = np.maximum(design.variances[:, :, None] * variance[:, None], least)
    squares = (design.contrasts @ scaled[count:] - predicted) ** 2 / spread
    tails = _two_tails(squares, freedom)
    chances = (posterior[:, None] * tails).sum(0)
    likeliest = np.exp((posterior * np.log(np.maximum(tails[:, 0], 1e-30))).sum(0))
    expected = level + unit * (posterior * predicted[:, 1]).sum(0)
    weekly = posterior[len(_MOVEMENTS) :].sum(0)
    return Forecast(chances[0], chances[1], likeliest, expected, posterior[_WANDERS].sum(0), weekly)


def _fit(design: _Design, earlier: Floats, guess: Floats, freedom: float) -> tuple[Floats, Floats, Floats]:
    """For each model and series: its probability, the noise's variance, and the whitened nights."""
    residuals = (design.whitening.reshape(-1, len(earlier)) @ earlier).reshape(len(_MODELS), len(earlier), -1)
    estimate = (np.einsum("mns,mns->ms", residuals, residuals) + _PRIOR_NIGHTS * guess) / freedom
    variance = np.maximum(estimate, 1)  # Nights vary at least as much as samples do.
    evidence = design.log_prior[:, None] - freedom / 2 * (np.log(variance) + estimate / variance)
    posterior = np.exp(evidence - evidence.max(0))
    return posterior / posterior.sum(0), variance, residuals


def _without_outliers(design: _Design, earlier: Floats, best: NDArray[np.intp], residuals: Floats) -> Floats | None:
    """One extreme night, such as an accepted holiday, must not hide faults for weeks. None if no series has one."""
    rows = np.arange(earlier.shape[1])
    whitening, own = design.whitening[best], residuals[best, :, rows]
    precision = np.einsum("snm,snm->sm", whitening, whitening)
    errors = np.einsum("snm,sn->sm", whitening, own) / precision  # Of each night, forecast from all the others.
    worst = (errors**2 * precision).argmax(1)
    error, weight = errors[rows, worst], precision[rows, worst]
    others = np.maximum(((own**2).sum(1) - error**2 * weight) / (len(earlier) - 2), 1)
    is_wild = error**2 * weight > _OUTLIER**2 * others
    if not is_wild.any():
        return None
    mended = earlier.copy()
    mended[worst, rows] -= is_wild * (error - np.sign(error) * 4 * np.sqrt(others / weight))
    return mended


def _two_tails(squares: Floats, freedom: float) -> Floats:
    """Of Student's t, by Wallace's normal approximation and a bound on the normal's tail that is tight far out."""
    normal = np.sqrt(freedom * np.log1p(squares / freedom)) * (8 * freedom + 1) / (8 * freedom + 3)
    tails: Floats = 4 * np.exp(-(normal**2) / 2) / math.sqrt(2 * math.pi) / (normal + np.sqrt(normal**2 + 8 / math.pi))
    return tails


@lru_cache(maxsize=32)
def _design(days: tuple[int, ...], weights: tuple[float, ...], recent: int) -> _Design:
    count, weekdays = len(days) - recent, (np.array(days) - 1) % 7
    time = np.array(days, float) - days[0]
    centred = (time - time[:count].mean()) / 7
    same_day, trend, walk = weekdays[:, None] == weekdays, np.outer(centred, centred), np.minimum.outer(time, time)
    weekends = {each: np.outer(np.isin(weekdays, each), np.isin(weekdays, each)) for each in _WEEKENDS}
    covariance = (np.diag(weights) + _ANY_LEVEL) + np.array(
        [
            size**2 * weekends[weekend] + own**2 * same_day + slope**2 * trend + step**2 * walk
            for (_, weekend, size, own), (_, slope, step) in _MODELS
        ]
    )
    factor = np.linalg.cholesky(covariance[:, :count, :count])
    whitening = np.linalg.inv(factor)
    ramp = np.arange(1.0, recent + 1)  # Gradual drift is largest on its last night.
    contrasts = np.array([ramp / ramp.sum(), ramp == recent])
    shared = contrasts @ covariance[:, count:, :count] @ whitening.transpose(0, 2, 1)
    variances = np.einsum("ci,mij,cj->mc", contrasts, covariance[:, count:, count:], contrasts) - (shared**2).sum(2)
    log_prior = np.log([week[0] * movement[0] for week, movement in _MODELS])
    log_prior -= np.log(np.diagonal(factor, axis1=1, axis2=2)).sum(1)
    return _Design(whitening, log_prior, contrasts, shared @ whitening, variances)
