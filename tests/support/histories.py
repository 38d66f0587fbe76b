"""Histories of the benchmark's payments table, made without Beam."""

from benchmarks.history import alarms, recorded
from benchmarks.nightly_tables import TABLES, Night

PAYMENTS = TABLES["payments"]
_KEPT = ("fraud", "amount", "age", "country", "embedding", "event_ts", "day_of_week", "payment_id")


def payments(number, records=20_000, fault=None):
    """A night's columns and its date."""
    night = Night(0, number, records)
    columns = PAYMENTS.columns(night)
    columns = {name: columns[name] for name in _KEPT} | {"embedding": columns["embedding"][:, :6]}
    if fault:
        feature, values = PAYMENTS.faults[fault]
        columns[feature] = values(columns[feature], night)
    return columns, night.date


def record(folder, number, records=20_000, fault=None, change=lambda columns: columns):
    """Audits and records a night, and returns its warnings and errors."""
    columns, date = payments(number, records, fault)
    return alarms(recorded(change(columns), folder, date))
