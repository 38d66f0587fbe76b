"""The user's SQL conditions and Python functions, as record rules."""

import shlex
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

import numpy as np

from shardwise.checks.selectors import union
from shardwise.config.rules import UserFunction
from shardwise.errors import ShardwiseError
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.state.rules import Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.wording import printable

if TYPE_CHECKING:
    from shardwise.sql.conditions import Condition

CODE = "rule-violation"


def key_of(name: str, problem: str = "") -> RuleKey:
    """The key for records that break the rule or, given a `problem`, for those on which it cannot be evaluated."""
    return RuleKey(CODE, (), (name, problem))


def parse_rule(name: str, text: str, sample: Sample) -> "Condition":
    """Raises ShardwiseError for bad SQL, and for a comparison such as `label=1` that was split at its `=`."""
    from shardwise.sql.conditions import Condition

    role = f"The rule {printable(name)}"
    condition = Condition.parse(text, role)
    is_named_as_other_feature = sample.column(FeatureId(name)) is not None and text.strip() != name
    if condition.starts_with_constant() or (is_named_as_other_feature and condition.starts_with_value()):
        meant = shlex.quote(f"check={name} = {text}")
        raise ShardwiseError(
            f"{role} is `{printable(text)}`, which starts with a value and not with a condition. To compare"
            f" {printable(name)} with it, put a name in front: --rule {printable(meant)}"
        )
    return condition


@dataclass(frozen=True)
class SqlRule:
    reads_personal_data: ClassVar[bool] = True

    name: str
    condition: "Condition"
    shows_values: bool

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        is_personal = any(feature.name in self.condition.names for feature in batch.personal)
        answers = self.condition.evaluate(batch, self.shows_values and not is_personal)
        yield key_of(self.name), np.flatnonzero(answers.is_false)
        yield from ((key_of(self.name, problem), rows) for problem, rows in answers.problems.items())


@dataclass(frozen=True)
class PythonRule:
    reads_personal_data: ClassVar[bool] = True

    name: str
    given: UserFunction
    shows_values: bool

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        """The function gets records of different kinds apart, so that it sees each value under its feature's name."""
        found = defaultdict(list)
        for rows, part in batch.split_by_kinds():
            for key, failing in self._apply(part):
                found[key].append(rows[failing])
        return ((key, union(parts)) for key, parts in found.items())

    def _apply(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        every_row = np.arange(len(batch))
        try:
            failing = np.asarray(self.given.function(batch))
        except Exception as error:
            said = f": {str(error)[:200]}" if self.shows_values and not batch.personal else ""
            yield key_of(self.name, f"it raised {type(error).__name__}{said}"), every_row
            return
        if failing.dtype == bool and failing.shape == every_row.shape:
            yield key_of(self.name), np.flatnonzero(failing)
        elif failing.shape == (0,) or (failing.dtype.kind in "iu" and np.isin(failing, every_row).all()):
            yield key_of(self.name), np.unique(failing).astype(np.int64)
        else:
            yield key_of(self.name, "it must return row numbers, or True or False for each row"), every_row
