"""Recognises timestamps and ids, which unlike quantities are expected to differ between nights and splits."""

import re
from typing import NamedTuple

from shardwise.summary.statistics.quantiles import Quantiles

_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_TIME_WORDS = frozenset(["timestamp", "ts", "date", "datetime"])
_QUANTITY_WORDS = frozenset(["amount", "balance", "bytes", "cost", "count", "price", "revenue", "size", "sum", "total"])


class _Clock(NamedTuple):
    """A way to write times as numbers."""

    year_2000: float
    year: float

    def year_of(self, value: float) -> float:
        return 2000 + (value - self.year_2000) / self.year


# Seconds and finer units since 1970, and dates written as 20000101.
_CLOCKS = [_Clock(946_684_800 * 1000**unit, 31_556_952 * 1000**unit) for unit in range(4)] + [_Clock(20000101, 10000)]


def are_timestamps(name: str, before: Quantiles, after: Quantiles) -> bool:
    """Whether both sides are times in one unit.

    Revenues can be in the same range, so they must also advance like times.
    """
    words, clock = words_of(name), _clock_of(before)
    earlier, later = sorted((before, after), key=lambda side: side.value_at(0.5))
    is_one_clock = clock == _clock_of(after)
    if words[-1] in _QUANTITY_WORDS:
        return False
    if is_named_as_time(name):
        return is_one_clock or later.value_at(0.5) < 10 * earlier.value_at(0.5)  # One side may reach back before 2000.
    if clock is None or not is_one_clock:
        return False
    # The latest times of two nights or splits are near each other, unless one period follows on from the other.
    end_together = any(abs(later.value_at(share) - earlier.value_at(share)) <= 5 * clock.year for share in (0.9, 0.99))
    follows_on = abs(later.value_at(0.01) - earlier.value_at(0.99)) <= clock.year
    return end_together or (follows_on and clock.year_of(later.value_at(0.9)) < 2040)


def are_ids(name: str, before: Quantiles, after: Quantiles) -> bool:
    """Whether these integers are ids by their name, or a counter by their values."""
    if not _is_varied(before) or not _is_varied(after):
        return False
    if is_named_as_id(name):
        return min(len(before.values), len(after.values)) > 50
    # A counter: evenly spread, and one side comes after the other.
    earlier, later = sorted((before, after), key=lambda side: side.value_at(0.5))
    widths = [side.value_at(1) - side.value_at(0) for side in (earlier, later)]
    are_even = is_even(earlier) and is_even(later)
    # A quantity that was scaled up is not a counter: its spread and its median grow by the same factor, leaving a gap.
    growth = widths[1] / widths[0]
    is_multiplied = (
        later.value_at(0.5) > 1.1 * earlier.value_at(0.5)
        and abs(later.value_at(0.5) - growth * earlier.value_at(0.5)) < 0.1 * abs(later.value_at(0.5))
        and later.value_at(0) - earlier.value_at(1) > 0.05 * widths[0]
    )
    return are_even and later.value_at(0) >= earlier.value_at(0.99) and 0.1 < growth < 10 and not is_multiplied


def is_even(side: Quantiles) -> bool:
    """Whether the numbers are many and evenly spread, as a counter's are."""
    low, width = side.value_at(0), side.value_at(1) - side.value_at(0)
    return _is_varied(side) and all(
        abs(side.share_up_to(low + width * part) - part) < 0.1 for part in (0.25, 0.5, 0.75)
    )


def _is_varied(side: Quantiles) -> bool:
    shares = (0, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 1)
    return len(set(map(side.value_at, shares))) == len(shares)


def is_named_as_time(name: str) -> bool:
    words = words_of(name)
    return not _TIME_WORDS.isdisjoint(words) or words[-1] == "at"


def is_named_as_id(name: str) -> bool:
    return words_of(name)[-1] in ("id", "uid", "key", "index", "idx")


def words_of(name: str) -> list[str]:
    return [word.lower() for word in _WORDS.findall(name)] or [""]


def _clock_of(side: Quantiles) -> _Clock | None:
    low, high = side.value_at(0.1), side.value_at(0.9)
    return next((clock for clock in _CLOCKS if 1999.8 <= clock.year_of(low) <= clock.year_of(high) <= 2103), None)
