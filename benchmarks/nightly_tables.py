"""Seeded tables that are written every night, and the faults that a nightly gate should find in them."""

import datetime
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

Columns = dict[str, Any]  # Of NumPy arrays, masked where a record lacks the feature, or of Arrow arrays.


class Night(NamedTuple):
    seed: int
    number: int
    records: int = 20_000  # On an early weekday.

    @property
    def date(self) -> datetime.date:
        """Tables start on different days of the week, and run over the turn of a month or a year."""
        return datetime.date(2025, 11, 3) + datetime.timedelta(11 * self.seed + self.number)

    @property
    def midnight(self) -> int:
        return (self.date - datetime.date(1970, 1, 1)).days * 86_400


class Fault(NamedTuple):
    feature: str
    values: Callable[[Any, Night], Any]  # From the sound column to the faulty one.


class Table(NamedTuple):
    columns: Callable[[Night], Columns]
    faults: dict[str, Fault]
    sliding: str  # The feature that slides.


def to_arrow(columns: Columns) -> pa.Table:
    def array(column: Any) -> pa.Array:
        if isinstance(column, np.ndarray) and column.dtype == np.float64:
            column = column.astype(np.float32)
        if isinstance(column, np.ndarray) and column.ndim == 2:
            return lists(column.ravel(), np.full(len(column), column.shape[1]))
        return column if isinstance(column, pa.Array) else pa.array(column)

    return pa.table({name: array(column) for name, column in columns.items()})


def lists(values: np.ndarray | pa.Array, lengths: np.ndarray) -> pa.Array:
    return pa.ListArray.from_arrays(np.append(0, lengths.cumsum()).astype(np.int32), values)


def labels(prefix: str, numbers: np.ndarray) -> pa.Array:
    return pc.binary_join_element_wise(prefix, pa.array(numbers).cast(pa.string()), "")


def choice(rng: np.random.Generator, shares: dict[str, float], count: int, noise: float) -> np.ndarray:
    weights = np.array(list(shares.values())) * rng.lognormal(0, noise, len(shares))
    return rng.choice(list(shares), count, p=weights / weights.sum())


def payments(night: Night) -> Columns:
    """Quiet weekends with another mix, growth, long tails, new merchants each day, and 2% of noise on each figure."""
    rng, is_weekend = np.random.default_rng([night.seed, night.number]), night.date.weekday() >= 5

    def noise() -> float:
        return float(rng.lognormal(0, 0.02))

    count = int(night.records * 1.004**night.number * (0.6 if is_weekend else 1) * noise() * noise())
    seconds = np.sort((rng.beta(3, 2.2, count) * 86_400).astype(int))
    merchants = rng.zipf(1.3, count) % (3000 + 15 * night.number)
    items = rng.geometric(0.35 / noise(), count)
    countries = {"us": 45, "gb": 18, "de": 14, "fr": 10, "br": 6, "jp": 4, "nl": 2, "nz": 0.8, "is": 0.2}
    campaigns = {"none": 80, "mail": 12, "search": 8} | {f"promo{week}": 0.1 for week in range(night.number // 5)}
    centre = np.random.default_rng(night.seed).normal(0, 0.5, 16)
    return {
        "fraud": (rng.random(count) < 0.02 * noise()).astype(int),
        "amount": rng.lognormal(3.2, 1.1, count) * noise() * (1.12 if is_weekend else 1),
        "balance": np.ma.array(rng.standard_t(2.5, count) * 400 + 900 * noise(), mask=rng.random(count) < 0.03),
        "age": np.ma.array(rng.gamma(6, 4, count).astype(int) + 18, mask=rng.random(count) < 0.1 * noise()),
        "country": choice(rng, countries, count, 0.02),
        "channel": choice(rng, {"web": 35 if is_weekend else 50, "app": 40, "till": 10}, count, 0.02),
        "campaign": choice(rng, campaigns, count, 0.02),
        "merchant": labels("m", merchants),
        "items": lists(rng.zipf(1.2, items.sum()) % 50_000, items),
        "embedding": rng.normal(centre + rng.normal(0, 0.01, 16), 1, (count, 16)),
        "event_ts": night.midnight + seconds,
        "hour": seconds // 3600,
        "day_of_week": np.full(count, night.date.weekday()),
        "date": np.full(count, str(night.date)),
        "payment_id": 10**9 + night.number * 2 * night.records + np.arange(count),
        "user_id": rng.integers(0, 500_000 + 3000 * night.number, count),
        "session": labels("s", rng.integers(0, 2**62, count)),
    }


def clicks(night: Night) -> Columns:
    """Each weekday has its own level, figures wander and grow, articles come and go, and a night spans two dates."""
    rng, weekday = np.random.default_rng([night.seed, night.number, 1]), night.date.weekday()
    own = np.random.default_rng([night.seed, 1])
    by_weekday, walks = own.normal(0, 1, (3, 7))[:, weekday], own.normal(0, 1, (400, 3))[: night.number + 1].sum(0)
    count = int(night.records * 1.008**night.number * np.exp(0.15 * by_weekday[0] + rng.normal(0, 0.04)))
    seconds = rng.integers(0, 86_400, count) + 5 * 3600
    articles = 6 * night.number - rng.geometric(0.05, count)
    latest = 1 / (1 + np.exp(3 - night.number / 15))  # A new version of the app spreads.
    words = np.minimum(rng.lognormal(1.5, 0.7, count).astype(int) + 1, 64)
    pages = {"home": 50, "search": 25, "story": 20, "video": 4.5, "help": 0.5}
    vectors = rng.normal(own.normal(0, 0.3, 32), 1, (count, 32))
    return {
        "clicked": (rng.random(count) < 0.04 * np.exp(0.08 * by_weekday[1] + rng.normal(0, 0.03))).astype(int),
        "dwell": rng.lognormal(2 + 0.05 * by_weekday[2] + rng.normal(0, 0.015), 0.8, count),
        "bid": rng.pareto(1.5, count) * np.exp(0.01 * walks[0] + rng.normal(0, 0.02)),
        "temperature": rng.normal(12 + 0.5 * walks[1], 5, count),
        "followers": (rng.lognormal(4, 2, count) * 1.003**night.number).astype(int),
        "spend": np.where(rng.random(count) < 0.9, 0, rng.gamma(2, 15, count).round(2)),
        "position": rng.geometric(0.3, count),
        "rating": np.ma.array(rng.integers(1, 6, count), mask=rng.random(count) < 0.04 * np.exp(0.02 * walks[2])),
        "page": choice(rng, pages, count, 0.04),
        "version": np.where(rng.random(count) < latest, "8.1", "8.0"),
        "article": labels("a", articles),
        "query": lists(labels("w", rng.zipf(1.1, words.sum()) % 30_000), words),
        "user_vector": vectors / np.linalg.norm(vectors, axis=1, keepdims=True),
        "time_ms": (night.midnight + seconds) * 1000 + rng.integers(0, 1000, count),
        "dow": (weekday + seconds // 86_400) % 7,
        "is_weekend": ((weekday + seconds // 86_400) % 7 >= 5).astype(int),
        "month": np.full(count, night.date.month),
        "signup_day": 20_000 + night.number - rng.geometric(0.004, count),
        "request": rng.integers(-(2**63), 2**63 - 1, count),
    }


def rides(night: Night) -> Columns:
    """Dated by the morning after, with busy weekends, rounded and bimodal numbers, and features of some days only."""
    rng, day = np.random.default_rng([night.seed, night.number, 2]), night.date - datetime.timedelta(1)
    is_weekend, midnight = day.weekday() >= 5, night.midnight - 86_400
    count = rng.poisson((night.records + 90 * night.number) * (1.5 if is_weekend else 0.85) * rng.uniform(0.93, 1.07))
    is_airport = rng.random(count) < (0.06 if is_weekend else 0.1) * rng.uniform(0.95, 1.05)
    distance = np.where(is_airport, rng.normal(28, 4, count), rng.weibull(1.3, count) * 4 * rng.uniform(0.97, 1.03))
    peaks = rng.choice([14, 22] if is_weekend else [8, 18], count)
    seconds = (rng.normal(peaks, 2.5) * 3600).astype(int) % 86_400
    stops = rng.poisson(0.4, count)
    cars = {"standard": 70, "xl": 15, "electric": 9 + 0.03 * night.number, "luxury": 5, "accessible": 1}
    return {
        "cancelled": (rng.random(count) < (0.04 if is_weekend else 0.03) * rng.uniform(0.94, 1.06)).astype(int),
        "distance": distance.round(1),
        "fare": (np.maximum(2.5 + 1.4 * distance * rng.lognormal(0, 0.2, count), 5) * 2).round() / 2,
        "tip_cents": rng.choice([0, 100, 200, 300, 500], count, p=[0.55, 0.15, 0.15, 0.1, 0.05]),
        "wait": np.ma.array(rng.exponential(240 * rng.uniform(0.95, 1.05), count), mask=rng.random(count) < 0.015),
        "latitude": np.where(is_airport, 40.64, rng.normal(40.75, 0.03, count)),
        "surge": np.where(rng.random(count) < (0.2 if is_weekend else 0.08), rng.integers(11, 30, count) / 10, 1.0),
        "car": choice(rng, cars, count, 0.03),
        "zone": rng.zipf(1.5, count) % 263,
        "employer": np.ma.array(rng.zipf(1.6, count) % 900, mask=rng.random(count) < (1 if is_weekend else 0.9)),
        "complaint": np.ma.array(rng.integers(0, 4, count), mask=rng.random(count) > 0.0002),
        "driver": labels("d", rng.integers(4 * night.number, 2500 + 12 * night.number, count)),
        "stop_minutes": lists(rng.gamma(2, 2, stops.sum()).astype(np.float32), stops),
        "payment_one_hot": np.eye(6)[rng.choice(6, count, p=[0.6, 0.25, 0.1, 0.04, 0.0099, 0.0001])],
        "route_vector": np.tanh(rng.normal(np.linspace(-1, 1, 24) + 0.1 * is_weekend, 0.7, (count, 24))),
        "pickup": midnight + seconds,
        "dropoff": (midnight + seconds + 900).astype("datetime64[s]").astype(str),
        "day_name": np.full(count, f"{day:%A}"),
        "day_of_month": np.full(count, day.day),
        "yyyymmdd": np.full(count, int(f"{day:%Y%m%d}")),
        "row": np.arange(count),
    }


def halved(values: np.ndarray, _: Night) -> np.ndarray:
    return values * (np.arange(len(values)) % 2)


def zeroed(position: int) -> Callable[[np.ndarray, Night], np.ndarray]:
    return lambda values, _: values * (np.arange(values.shape[1]) != position)


def renamed(old: str, new: str) -> Callable[[np.ndarray, Night], np.ndarray]:
    return lambda values, _: np.where(values == old, new, values)


def faults(label: str, category: tuple[str, str, str], optional: str, clock: str, vector: str) -> dict[str, Fault]:
    return {
        "label rate halved": Fault(label, halved),
        "label rate zero": Fault(label, lambda values, _: values * 0),
        "small category renamed": Fault(category[0], renamed(*category[1:])),
        "-1 for missing": Fault(optional, lambda values, _: values.filled(-1)),
        "clock stuck all night": Fault(clock, lambda values, _: np.full_like(values, values.min())),
        "clock stuck at noon": Fault(clock, lambda values, _: np.minimum(values, int(np.median(values)))),
        "embedding dimension zeroed": Fault(vector, zeroed(5)),
    }


TABLES = {
    "payments": Table(payments, faults("fraud", ("country", "nz", "NZL"), "age", "event_ts", "embedding"), "amount"),
    "rides": Table(rides, faults("cancelled", ("car", "accessible", "wav"), "wait", "pickup", "route_vector"), "fare"),
    "clicks": Table(
        clicks, faults("clicked", ("page", "help", "support"), "rating", "time_ms", "user_vector"), "dwell"
    ),
}
