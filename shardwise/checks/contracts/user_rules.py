"""The user's SQL conditions and Python functions, as record rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from shardwise.config.rules import UserFunction
from shardwise.profiles.rules import Rows, RuleKey
from shardwise.records.batch import Batch

if TYPE_CHECKING:
    from shardwise.sql.conditions import Condition

CODE = "rule-violation"


def key_of(name: str, problem: str = "") -> RuleKey:
    """The key for records that break the rule or, given a `problem`, for those on which it cannot be evaluated."""
    return RuleKey(CODE, (), (name, problem))


@dataclass(frozen=True)
class SqlRule:
    name: str
    condition: "Condition"

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        answers = self.condition.evaluate(batch)
        yield key_of(self.name), np.flatnonzero(answers.is_false)
        yield from ((key_of(self.name, problem), rows) for problem, rows in answers.problems.items())


@dataclass(frozen=True)
class PythonRule:
    name: str
    given: UserFunction
    shows_values: bool

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        every_row = np.arange(len(batch))
        try:
            failing = np.asarray(self.given.function(batch))
        except Exception as error:
            said = f": {str(error)[:200]}" if self.shows_values else ""
            yield key_of(self.name, f"it raised {type(error).__name__}{said}"), every_row
            return
        if failing.dtype == bool and failing.shape == every_row.shape:
            yield key_of(self.name), np.flatnonzero(failing)
        elif failing.shape == (0,) or (failing.dtype.kind in "iu" and np.isin(failing, every_row).all()):
            yield key_of(self.name), np.unique(failing).astype(np.int64)
        else:
            yield key_of(self.name, "it must return row numbers, or True or False for each row"), every_row
