"""The records that findings name, for `normalize --reject` and `head --finding`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shardwise.checks.check import Context
from shardwise.checks.contracts.rule_violation import RuleViolation
from shardwise.checks.evidence import Evidence
from shardwise.checks.inspection import Inspection, context_for
from shardwise.checks.planning import plan_profiles
from shardwise.checks.registry import CHECKS
from shardwise.checks.selectors import Selector
from shardwise.config import Config, StatisticsSettings
from shardwise.errors import ShardwiseError
from shardwise.inputs import Listing
from shardwise.profiles.rules import Rows
from shardwise.records.batch import Batch
from shardwise.wording import listed, printable, suggestion

_INSTEAD = {
    "corrupt-record": " --skip-damaged leaves damaged records out.",
    "truncated-shard": " --skip-damaged leaves damaged records out.",
    "duplicate-records": " --dedupe leaves repeats out.",
}


@dataclass(frozen=True)
class Selection:
    """`Selection()` names no record."""

    selectors: tuple[tuple[str, Selector], ...] = ()  # Each with the code or the rule's name that asked for it.
    idle: tuple[str, ...] = ()  # The codes and names that found nothing.

    def __call__(self, batch: Batch) -> Iterator[tuple[str, Rows]]:
        return ((name, selector(batch)) for name, selector in self.selectors)


def context_for_selecting(listing: Listing, names: Sequence[str], config: Config) -> Context:
    """For checks of the input by itself. Raises ShardwiseError if a code or rule cannot pick out records."""
    _check_names(names, config)
    config = config.model_copy(update={"baseline": None, "statistics": StatisticsSettings(enabled=False)})
    context = context_for(listing, config, plan_profiles(listing, config))
    _check_can_run(Inspection(context), names, config)
    return context


def _check_can_run(inspection: Inspection, names: Sequence[str], config: Config) -> None:
    for name in names:
        if reason := inspection.skipped.get(_code_of(name, config)):
            raise ShardwiseError(f"The records of {name} cannot be found: {reason}.")


def _code_of(name: str, config: Config) -> str:
    return RuleViolation.code if name in config.rules else name


def _check_names(names: Sequence[str], config: Config) -> None:
    """Raises ShardwiseError unless each is a rule's name, or the code of a finding that names records."""
    codes = {check.code: check for check in CHECKS}
    usable = [*config.rules, *(code for code, check in codes.items() if check.names_records)]
    for name in names:
        if name in codes and name not in usable:
            raise ShardwiseError(
                f"{name} does not pick out single records.{_INSTEAD.get(name, '')} These do: {listed(usable, most=50)}."
            )
        if name not in usable:
            raise ShardwiseError(f"{printable(repr(name))} is not a finding code or a rule. {suggestion(name, usable)}")


def select_records(evidence: Evidence, context: Context, names: Sequence[str]) -> Selection:
    """Given the merged evidence, and a context with the merged profile. Raises ShardwiseError if a check cannot run."""
    inspection, selectors = Inspection(context), []
    _check_can_run(inspection, names, context.config)
    for name in dict.fromkeys(names):
        check = inspection.concluded(_code_of(name, context.config), evidence)
        found = check.selectors_of(name) if isinstance(check, RuleViolation) else check.selectors
        selectors += [(name, selector) for selector in found]
    return Selection(tuple(selectors), tuple(name for name in names if name not in dict(selectors)))
