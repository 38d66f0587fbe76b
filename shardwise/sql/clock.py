"""Functions whose result does not follow from a record. Those of the clock are fixed once for a job."""

import datetime
from collections.abc import Collection
from functools import cache

from shardwise.sql import engine

_DATES = ("current_date", "today")
_INSTANT = "TIMESTAMPTZ '{now}'"
# By name and number of arguments: the same call for a given instant. $1 stands for the argument.
_CALLS = {
    **{(name, 0): f"CAST({_INSTANT} AS DATE)" for name in _DATES},
    ("now", 0): _INSTANT,
    ("get_current_timestamp", 0): _INSTANT,
    ("transaction_timestamp", 0): _INSTANT,
    ("pg_conf_load_time", 0): _INSTANT,
    ("pg_postmaster_start_time", 0): _INSTANT,
    ("current_localtimestamp", 0): f"CAST({_INSTANT} AS TIMESTAMP)",
    ("current_localtime", 0): f"CAST(CAST({_INSTANT} AS TIMESTAMP) AS TIME)",
    ("get_current_time", 0): f"CAST({_INSTANT} AS TIMETZ)",
    ("ago", 1): f"{_INSTANT} - CAST($1 AS INTERVAL)",
    ("age", 1): f"age(CAST(CAST({_INSTANT} AS DATE) AS TIMESTAMP), $1)",
}

Call = tuple[str, int]  # A function's name, and the number of its arguments.


def reading_for(calls: Collection[Call]) -> str | None:
    """The present time in UTC, no finer than these calls can tell it. None if they do not read the clock."""
    names = {name for name, arguments in calls if (name, arguments) in _CALLS}
    now = datetime.datetime.now(datetime.UTC)
    return None if not names else str(now.date() if names <= {*_DATES, "age"} else now)


def fixed_at(now: str, call: Call) -> str | None:
    """SQL for the call at that time, if it reads the clock."""
    return _CALLS[call].format(now=now) if call in _CALLS else None


def unrepeatable(calls: Collection[Call]) -> list[str]:
    """The other functions among these that can answer differently each time, such as `random`."""
    return sorted(name for name, arguments in calls if (name, arguments) not in _CALLS and name in _unstable())


@cache
def _unstable() -> frozenset[str]:
    query = "SELECT DISTINCT function_name FROM duckdb_functions() WHERE stability != 'CONSISTENT'"
    return frozenset(name for (name,) in engine.connection().execute(query).fetchall())
