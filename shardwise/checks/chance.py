"""Whether chance can explain shards that are uniform in some way, when the dataset is not."""

import math
from typing import NamedTuple

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.config import Severity
from shardwise.outputs.stored.finding import SEVERITIES

GRADING = (
    "error if chance cannot explain the difference; warning if it can, but a spec inferred from a quarter or more of"
    " the data would fail on the rest; otherwise info. Values that are only missing now and then are at most a warning,"
    " except for a label"
)


class Grade(NamedTuple):
    severity: Severity
    caveat: str = ""  # A sentence for the end of the message, on why it is not an error.

    def rank(self) -> int:
        """Higher is graver."""
        return -SEVERITIES.index(self.severity)


def is_beyond_chance(uniform: Group, everything: Group, matching: int, tests: int) -> bool:
    """`matching` of all the records match, and the `uniform` shards have no others. `tests` such tests are made."""
    return _log_chance(uniform, everything, matching) + math.log(tests) < math.log(thresholds.CHANCE_FALSE_ALARMS)


def grade(uniform: Group, everything: Group, matching: int, tests: int) -> Grade:
    if is_beyond_chance(uniform, everything, matching, tests):
        return Grade("error")
    is_much = uniform.records >= thresholds.SPEC_SAMPLE_SHARE * everything.records
    severity: Severity = "warning" if is_much else "info"
    if _log_chance(uniform, everything, matching) < math.log(thresholds.CHANCE_UNLIKELY):
        return Grade(severity, " Too few records show the difference to make it an error.")
    return Grade(severity, " Chance could explain the difference.")


def for_mixed_shards(graded: Grade, uniform: Group, mixed: Group, is_missing: bool) -> Grade | None:
    """The test takes records to be independent, and real ones are not: a day may simply have no nulls or long lists.

    So the more shards are `mixed`, the less the `uniform` ones mean. None if they mean nothing.
    """
    uniform_share = uniform.shards / (uniform.shards + mixed.shards)
    if uniform_share >= thresholds.COMPLETE_SHARDS or mixed.shards == 1:
        most = Grade("warning") if is_missing else graded
    elif uniform_share > 1 - thresholds.COMPLETE_SHARDS:
        most = Grade("info", " So many shards are like that, that it may well be meant.")
    else:
        return None
    return min(graded, most, key=Grade.rank)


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
