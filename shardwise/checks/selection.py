"""The records that findings name, for `normalize --reject` and `head --finding`.

A name is a finding's code, a code and a feature as in `non-finite:fare`, or the name of one of the user's rules.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from shardwise.checks.check import Check
from shardwise.checks.comparisons.repeat_check import RepeatCheck
from shardwise.checks.context import Context
from shardwise.checks.contracts.rule_violation import RuleViolation
from shardwise.checks.evidence import Evidence
from shardwise.checks.inspection import Inspection, context_for
from shardwise.checks.planning import plan_profiles
from shardwise.checks.registry import CHECKS
from shardwise.checks.selectors import Labelled, Selector
from shardwise.checks.verdicts import Problem, problems_in
from shardwise.config.settings import Config, StatisticsSettings
from shardwise.errors import ShardwiseError
from shardwise.inputs.listing import Listing
from shardwise.records.batch import Batch
from shardwise.state.rules import Rows
from shardwise.wording import listed, printable, storable, suggestion

_INSTEAD = {
    "corrupt-record": " --skip-damaged leaves damaged records out.",
    "truncated-shard": " --skip-damaged leaves damaged records out.",
    "not-example": " --skip-damaged leaves them out.",
}


@dataclass(frozen=True)
class Selection:
    """`Selection()` names no record."""

    selectors: tuple[tuple[str, Selector], ...] = ()  # Each with the name of its rule, or its code and feature.
    idle: tuple[str, ...] = ()  # The names that found nothing.

    def __call__(self, batch: Batch) -> Iterator[tuple[str, Rows]]:
        return ((name, selector(batch)) for name, selector in self.selectors)


def context_for_selecting(listing: Listing, names: Sequence[str], config: Config) -> Context:
    """For checks that need no statistics. Raises ShardwiseError if a name cannot pick out records."""
    checks = [_check_of(name, config) for name in names]
    unused = {} if any("baseline" in check.needs for check in checks) else {"baseline": None, "history": None}
    config = config.model_copy(update={"statistics": StatisticsSettings(enabled=False), **unused})
    plan = replace(plan_profiles(listing, config), samples_identities=False)
    context = replace(context_for(listing, config, plan), is_selecting=True)
    _check_can_run(Inspection(context), names, config)
    return context


def needs_matches(names: Sequence[str], config: Config) -> bool:
    """Whether the context for `select_records` must have `all_matches`, with every hash listed."""
    return any(issubclass(_check_of(name, config), RepeatCheck) for name in names)


def select_records(evidence: Evidence, context: Context, names: Sequence[str]) -> Selection:
    """Given the merged evidence, and a context with the merged profile. Raises ShardwiseError if a check cannot run.

    A bare code leaves its notes out if it has graver findings, since those are what the user was shown.
    """
    inspection, idle = Inspection(context), []
    selectors: list[tuple[str, Selector]] = []
    _check_can_run(inspection, names, context.config)
    codes = {_check_of(name, context.config).code for name in names}
    problems = problems_in(inspection.verdicts(evidence, codes))
    for name in dict.fromkeys(names):
        named = [problem for problem in problems if name in problem.names]
        for mistake in (problem for problem in named if problem.is_usage):
            raise ShardwiseError(mistake.message)
        named = [problem for problem in named if problem.selector]
        if name in codes and any(problem.is_at_least("warning") for problem in named):
            named = [problem for problem in named if problem.is_at_least("warning")]
        selectors += [_narrowed(problem, problem.selector, name) for problem in named if problem.selector]
        idle += [name] * (not named)
    return Selection(tuple(selectors), tuple(idle))


def _narrowed(problem: Problem, selector: Selector, name: str) -> tuple[str, Selector]:
    """If a finding joins several features' records and the name has one feature, only that feature's are meant."""
    if isinstance(selector, Labelled) and name != problem.names[0]:
        keys = {key for key in selector.keys for each in key.features if name == f"{key.code}:{storable(each.name)}"}
        if keys and all(len(key.features) == 1 for key in selector.keys):
            return name, replace(selector, keys=frozenset(keys))
    return problem.names[0], selector


def _check_can_run(inspection: Inspection, names: Sequence[str], config: Config) -> None:
    for name in names:
        if skip := inspection.skipped.get(_check_of(name, config).code):
            raise ShardwiseError(f"The records of {printable(name)} cannot be found: {skip.reason}.")


def _check_of(name: str, config: Config) -> type[Check[Any, Any]]:
    """Raises ShardwiseError unless it is a rule's name, or starts with the code of a finding that names records."""
    if name in config.rules:
        return RuleViolation
    by_code, code = {check.code: check for check in CHECKS}, name.partition(":")[0]
    usable = [*config.rules, *(code for code, check in by_code.items() if check.names_records)]
    if code not in by_code:
        raise ShardwiseError(f"{printable(repr(code))} is not a finding code or a rule. {suggestion(code, usable)}")
    if code not in usable:
        raise ShardwiseError(
            f"{code} does not pick out single records.{_INSTEAD.get(code, '')} These do: {listed(usable, most=50)}."
        )
    return by_code[code]
