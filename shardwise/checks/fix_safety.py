"""Decides which steps fix.yaml takes unread, where that depends on the other findings."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from shardwise.checks.context import Context
from shardwise.checks.fixes import Edit, Fix, Step
from shardwise.checks.verdicts import Problem
from shardwise.personal import is_mentioned


def with_risks(problems: Sequence[Problem], context: Context) -> list[Problem]:
    """The problems, with a `risk` on each step that is safe by itself but not among these."""
    problems = list(map(_without_personal_steps, problems))
    risks = dict(_risks_of_edits(problems)) | dict(_risks_of_rejects(problems, context))

    def marked(fix: Fix) -> Fix:
        return replace(fix, steps=tuple(replace(step, risk=step.risk or risks.get(step, "")) for step in fix.steps))

    return [replace(problem, fix=marked(problem.fix)) if risks else problem for problem in problems]


def _without_personal_steps(problem: Problem) -> Problem:
    """No output may have such a name or value, and a step with its stand-in would miss it, or write the stand-in."""
    fix = problem.fix
    if len(steps := tuple(step for step in fix.steps if not is_mentioned(repr(step)))) == len(fix.steps):
        return problem
    advice = f"fix.yaml lacks the steps that would have to quote personal data. {fix.advice}".strip()
    return replace(problem, fix=replace(fix, steps=steps, advice=advice))


def _risks_of_edits(problems: Sequence[Problem]) -> Iterator[tuple[Step, str]]:
    edits = [step for problem in problems for step in problem.fix.steps if isinstance(step, Edit)]
    renames = {edit.feature: dict(edit.rule).get("rename") for edit in edits if "rename" in dict(edit.rule)}
    by_target = defaultdict(list)
    for edit in edits:
        by_target[edit.feature._replace(name=str(renames.get(edit.feature, edit.feature.name)))].append(edit)
        if edit.feature not in renames and not {"*", "?"}.isdisjoint(edit.feature.name):
            yield edit, "the name is also a pattern, which may match other features"
    for alike in by_target.values():
        casts = [edit for edit in alike if "cast" in dict(edit.rule)]
        # Any rule for a feature of several kinds also casts it.
        if any(edit.risk for edit in casts) or len({dict(edit.rule)["cast"] for edit in casts}) > 1:
            yield from ((edit, "the feature's kind must be settled first") for edit in alike)


def _risks_of_rejects(problems: Sequence[Problem], context: Context) -> Iterator[tuple[Step, str]]:
    by_name = defaultdict(list)
    for problem in problems:
        for name in problem.names if problem.selector else ():
            by_name[name].append(problem)
    room = context.config.rewrite.max_reject_share * context.dataset.whole.records.total
    counted_once = set()
    for problem in sorted(problems, key=lambda problem: problem.where.hits):
        if not (step := problem.safe_reject):
            continue
        if not all(other.safe_reject for other in by_name[step.name]):
            yield step, "it would also drop the records of another finding about the same feature"
        elif (records := (problem.where.hits, problem.where.first)) not in counted_once:
            counted_once.add(records)
            if (room := room - (step.records or problem.where.hits)) < 0:
                yield step, "with the others, that is more than rewrite.max_reject_share allows"
