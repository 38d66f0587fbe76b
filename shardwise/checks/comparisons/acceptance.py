"""Decides from the verdicts whether a night failed, and turns the changes of an accepted night into notes."""

from collections.abc import Sequence
from dataclasses import replace

from shardwise.checks.fixes import Fix
from shardwise.checks.verdicts import Problem
from shardwise.config import Config
from shardwise.drift.history.judged_night import JudgedNight
from shardwise.drift.history.night import Monitored
from shardwise.drift.reference import stored_name
from shardwise.outputs.stored.finding import SEVERITIES

_CHANGES = ("drift", "volume-change", "repeated-delivery", "schema-change")
_ACCEPTED = Fix("None is needed, because this night was accepted.")


def settle_night(night: JudgedNight, problems: Sequence[Problem], config: Config) -> tuple[JudgedNight, list[Problem]]:
    """A change or an error keeps its features from being learnt, even if `fail_on` lets the audit pass."""
    changes = list(filter(_is_change, problems))
    least = config.fail_on if config.fail_on == "warning" else "error"
    failures = [problem for problem in problems if problem.is_at_least(least)]
    blamed = {
        Monitored.of(split, stored_name(feature))
        for problem in [*changes, *failures]
        for split in problem.where.splits
        for feature in problem.features
    }
    night = night.with_outcome(bool(changes or failures), blamed)
    if night.night.accepted:
        problems = [replace(each, severity="info", fix=_ACCEPTED) if _is_change(each) else each for each in problems]
    return night, sorted(problems, key=lambda problem: SEVERITIES.index(problem.severity))


def _is_change(problem: Problem) -> bool:
    return problem.code in _CHANGES and problem.is_at_least("warning")
