"""Whether chance can explain shards that are uniform in some way, when the dataset is not."""

import math
from typing import NamedTuple

from shardwise.checks.evidence import Group
from shardwise.config import Severity

GRADING = (
    "error if chance cannot explain the difference; warning if it can, but a spec inferred from a quarter or more of"
    " the data would fail on the rest; otherwise info"
)

# False alarms are allowed in one audit in 1,000, shared equally between the two graded checks.
_FALSE_ALARMS = 0.0005
# For a single feature with no correction for multiple tests, which is how a reader understands a message.
_UNLIKELY = 0.05


class Grade(NamedTuple):
    severity: Severity
    caveat: str = ""  # A sentence for the end of the message, on why it is not an error.


def is_beyond_chance(uniform: Group, everything: Group, matching: int, tests: int) -> bool:
    """`matching` of all the records match, and the `uniform` shards have no others. `tests` such tests are made."""
    return _log_chance(uniform, everything, matching) + math.log(tests) < math.log(_FALSE_ALARMS)


def grade(uniform: Group, everything: Group, matching: int, tests: int) -> Grade:
    if is_beyond_chance(uniform, everything, matching, tests):
        return Grade("error")
    severity: Severity = "warning" if 4 * uniform.records >= everything.records else "info"
    if _log_chance(uniform, everything, matching) < math.log(_UNLIKELY):
        return Grade(severity, " Too few records show the difference to make it an error.")
    return Grade(severity, " Chance could explain the difference.")


def _log_chance(uniform: Group, everything: Group, matching: int) -> float:
    """An upper bound on the probability that randomly assigned records leave these shards with matching records only.

    The shards were picked for being uniform, so the bound is multiplied by the number of ways to pick them. It is
    computed for all of them together, which catches many small shards, and for the largest alone, so that small shards
    do not dilute its evidence.
    """

    def log_all_match(drawn: int) -> float:
        return log_choose(matching, drawn) - log_choose(everything.records, drawn)

    ways = log_choose(everything.shards, uniform.shards) + math.log(max(everything.shards - 1, 1))
    together = log_all_match(uniform.records) + ways
    largest = log_all_match(uniform.largest) + math.log(everything.shards)
    return min(together, largest) + math.log(2)


def log_choose(items: int, chosen: int) -> float:
    return math.lgamma(items + 1) - math.lgamma(chosen + 1) - math.lgamma(items - chosen + 1)
