"""The nightly gate's verdicts in words: tonight's, and why each earlier night failed."""

from collections.abc import Sequence
from typing import NamedTuple

from shardwise.checks.context import Context
from shardwise.drift.history.night import MAX_REASONS, Night
from shardwise.outputs.report.html.text import shown
from shardwise.outputs.stored.report import Report
from shardwise.wording import counted, listed


class FailedNight(NamedTuple):
    date: str
    is_accepted: bool
    reasons: list[tuple[str, str, str]]  # Each a code, features and a message. Any of them may be empty.
    may_have_more: bool


def day(night: Night) -> str:
    return f"{night.date:%a %Y-%m-%d}"


def verdict(report: Report, context: Context) -> str | None:
    if not (context.tonight and report.history):
        return None
    night, count = context.tonight.night, report.history.nights
    start = f"The night of {day(night)}"
    if night.accepted:
        return f"{start} failed the gate, and was accepted."
    if night.failed:
        lets_pass = f" With --fail-on {context.config.fail_on}, the audit still exits with 0."
        return f"{start} failed the gate, on {causes(night)}." + lets_pass * (not report.fails(context.config.fail_on))
    if not count:
        return f"{start} is the history's first, so it was compared with nothing."
    learning = " The history is still learning, and finds only very large changes." * report.history.is_learning
    return f"{start} passed the gate, against {counted(count, 'earlier night')}.{learning}"


def causes(night: Night) -> str:
    said = [reason.code + f" in {_names(reason.features, 1)}" * bool(reason.features) for reason in night.reasons]
    return listed(list(dict.fromkeys(said)), most=2) or _changed(night) or "a finding that was not recorded"


def failed_nights(nights: Sequence[Night], shows_values: bool) -> list[FailedNight]:
    """The latest first. A message that may quote values is left out where those are withheld."""
    found = []
    for night in (night for night in reversed(nights) if night.failed):
        reasons = [
            (code, _names(features, 3), shown(message, 1000) if shows_values or not quotes_values else "")
            for code, features, message, quotes_values in night.reasons
        ]
        reasons = reasons or [("", "", f"It failed on {causes(night)}.")]
        found.append(FailedNight(day(night), night.accepted, reasons, len(reasons) == MAX_REASONS))
    return found


def _changed(night: Night) -> str:
    """All that a night of the first format says of why it failed."""
    return _names(sorted({subject.name for subject in night.changed}), 3)


def _names(names: Sequence[str], most: int) -> str:
    """A reason keeps only the first few, so how many more there are is not known."""
    return ", ".join(shown(name, 60) for name in names[:most]) + " and others" * (len(names) > most)
