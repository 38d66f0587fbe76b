"""Decides from the verdicts whether a night failed, and turns the changes of an accepted night into notes."""

import itertools
from collections.abc import Sequence
from dataclasses import replace

from shardwise.checks.fixes import Fix
from shardwise.checks.verdicts import Problem
from shardwise.config import Config
from shardwise.drift.history.judged_night import JudgedNight
from shardwise.drift.history.night import MAX_REASONS, Monitored, Reason
from shardwise.drift.history.store import path_hash
from shardwise.drift.reference import stored_name
from shardwise.outputs.stored.finding import SEVERITIES
from shardwise.personal import redacted
from shardwise.wording import storable

_MAX_NAMES, _MAX_TEXT = 4, 400  # Of a reason.
_CHANGES = ("drift", "volume-change", "repeated-delivery", "schema-change")
_ACCEPTED = Fix("None is needed, because this night was accepted.")
_LEVEL_ACCEPTED = Fix("None is needed, because a night with this level was accepted.")


def settle_night(night: JudgedNight, problems: Sequence[Problem], config: Config) -> tuple[JudgedNight, list[Problem]]:
    """A change or an error keeps its features from being learnt, even if `fail_on` lets the audit pass."""
    problems = [
        replace(each, severity="info", fix=_LEVEL_ACCEPTED) if _has_accepted_level(each, night) else each
        for each in problems
    ]
    least = config.fail_on if config.fail_on == "warning" else "error"
    failing = [each for each in problems if _is_change(each) or each.is_at_least(least)]
    failing.sort(key=lambda problem: SEVERITIES.index(problem.severity))
    blamed = {subject for problem in failing for subject in _subjects(problem)}
    night = night.with_outcome([_reason(problem, config) for problem in failing[:MAX_REASONS]], blamed)
    if night.night.accepted:
        problems = [
            replace(each, severity="info", fix=_ACCEPTED)
            if _is_change(each) or _is_odd_partition(each, night)
            else each
            for each in problems
        ]
    return night, sorted(problems, key=lambda problem: SEVERITIES.index(problem.severity))


def _reason(problem: Problem, config: Config) -> Reason:
    names = [stored_name(feature).name[:_MAX_TEXT] for feature in sorted(problem.features)[:_MAX_NAMES]]
    message = storable(redacted(problem.message))
    return Reason(problem.code, names, message[:_MAX_TEXT] + "…" * (len(message) > _MAX_TEXT), config.samples)


def _is_change(problem: Problem) -> bool:
    return problem.code in _CHANGES and problem.is_at_least("warning")


def _subjects(problem: Problem) -> set[Monitored]:
    return {Monitored.of(split, stored_name(each)) for split in problem.where.splits for each in problem.features}


def _is_odd_partition(problem: Problem, night: JudgedNight) -> bool:
    return problem.code == "shard-outlier" and problem.is_at_least("warning") and night.night.is_partition


def _has_accepted_level(problem: Problem, night: JudgedNight) -> bool:
    """A growing table keeps the shards of an accepted night, which would otherwise fail every later one.

    It does not hold if one of the odd shards came on a later night, and failed.
    """
    subjects, earlier = _subjects(problem), night.history.earlier.nights
    accepted = [at for at, each in enumerate(earlier) if each.accepted and subjects <= each.changed]
    if not _is_odd_partition(problem, night) or not accepted or not subjects.isdisjoint(night.judgement.changes):
        return False
    odd = set(map(path_hash, problem.where.paths))
    return not any(
        subjects & later.changed and odd & (later.paths - before.paths)
        for before, later in itertools.pairwise(earlier[accepted[-1] :])
    )
