"""Words the checks' verdicts for report.json, and so for the terminal, the page and JUnit."""

from collections.abc import Iterable, Sequence
from typing import Any

from shardwise.checks.fixes import Fix
from shardwise.checks.verdicts import Problem, Skip
from shardwise.outputs.stored.finding import Example, Finding
from shardwise.outputs.stored.report import NotCompared
from shardwise.records.columns import FeatureId
from shardwise.wording import listed, storable


def as_finding(problem: Problem) -> Finding:
    where = problem.where
    return Finding(
        code=problem.code,
        severity=problem.severity,
        message=problem.message,
        fix=_describe_fix(problem.fix),
        **_names(problem.features),
        splits=tuple(sorted(where.splits)),
        shards=tuple(map(storable, where.paths)),
        shard_count=where.shards,
        count=where.hits,
        examples=tuple(Example(shard=storable(at.shard), record=at.record, offset=at.offset) for at in where.first),
        figures=problem.figures,
    )


def _names(features: Iterable[FeatureId]) -> dict[str, Any]:
    by_kind: dict[str, list[str]] = {"features": [], "feature_lists": []}
    for feature in features:
        by_kind["feature_lists" if feature.is_list else "features"].append(storable(feature.name))
    return by_kind


def _describe_fix(fix: Fix) -> str:
    """Lines of code start with two spaces, and are never wrapped."""
    actions: dict[str, dict[str, None]] = {}
    for step in fix.steps:
        actions.setdefault(step.risk, {})[step.action] = None
    sentences = [
        f"fix.yaml can {listed(list(said))}, but that is commented out, because {risk}."
        if risk
        else f"fix.yaml will {listed(list(said))}."
        for risk, said in sorted(actions.items())
    ]
    return "\n".join([" ".join(filter(None, [*sentences, fix.advice])), *(f"  {line}" for line in fix.code)])


def skipped_checks(skips: Iterable[Skip]) -> dict[str, str]:
    return {skip.code: skip.reason for skip in skips if skip.split is None}


def not_compared(skips: Iterable[Skip]) -> list[NotCompared]:
    return [
        NotCompared(
            code=skip.code,
            split=skip.split,
            reason=skip.reason,
            **_names(skip.features),
            shards=tuple(map(storable, skip.shards)),
        )
        for skip in skips
        if skip.split is not None
    ]


def not_checked(skips: Sequence[Skip]) -> list[str]:
    """The parts of one line on all that a clean report does not vouch for, each with the flag or the reason."""
    by_cause: dict[str, dict[str, None]] = {}
    for skip in skips:
        if skip.unchecked:
            by_cause.setdefault(skip.flag or skip.reason, {})[skip.unchecked] = None
    parts = [f"{listed(list(what))} ({cause})" for cause, what in by_cause.items()]
    if codes := list(dict.fromkeys(skip.code for skip in skips if skip.split is not None and not skip.unchecked)):
        parts.append(f"some of the data for {listed(codes)} (the report says why)")
    return parts
