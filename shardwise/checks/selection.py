"""The records that findings name, for `normalize --reject` and `head --finding`."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from shardwise.checks.check import Context
from shardwise.checks.contracts.rule_violation import RuleViolation
from shardwise.checks.evidence import Evidence
from shardwise.checks.inspection import Inspection
from shardwise.checks.registry import CHECKS
from shardwise.checks.selectors import Selector
from shardwise.config import Config
from shardwise.errors import ShardwiseError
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


def check_names(names: Sequence[str], config: Config) -> None:
    """Raises ShardwiseError unless each is a rule's name, or the code of a finding that names records."""
    codes = {check.code: check for check in CHECKS}
    usable = [*config.rules, *(code for code, check in codes.items() if check.names_records)]
    for name in names:
        if name in codes and name not in usable:
            raise ShardwiseError(
                f"{name} does not pick out single records.{_INSTEAD.get(name, '')} These do: {listed(usable, most=50)}."
            )
        if name not in usable:
            raise ShardwiseError(f"{printable(repr(name))} is no finding code or rule. {suggestion(name, usable)}")


def select_records(evidence: Evidence, context: Context, names: Sequence[str]) -> Selection:
    """Given the merged evidence, and a context with the merged profile. Raises ShardwiseError if a check cannot run."""
    inspection, selectors = Inspection(context), []
    for name in dict.fromkeys(names):
        code = RuleViolation.code if name in context.config.rules else name
        if code in inspection.skipped:
            raise ShardwiseError(f"The records of {name} cannot be found: {inspection.skipped[code]}.")
        check = inspection.concluded(code, evidence)
        found = check.selectors_of(name) if isinstance(check, RuleViolation) else check.selectors
        selectors += [(name, selector) for selector in found]
    return Selection(tuple(selectors), tuple(name for name in names if name not in dict(selectors)))
