"""Evaluates a condition on each record of a batch. docs/auditing.md describes the dialect for users."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.dataset
from numpy.typing import NDArray

from shardwise.errors import ShardwiseError
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.sql import clock, engine
from shardwise.sql.operands import Holds, Operand
from shardwise.sql.places import PLACES
from shardwise.sql.syntax import Reference, calls, first_term, references, rewritten
from shardwise.wording import nearest, printable

_FALSE, _TRUE, _NULL, _FAILED = range(4)
_ONE_RECORD = "it must be about one record, with no aggregate and nothing random"


class Answers(NamedTuple):
    """For each record. One that is neither true nor false is NULL, or has a problem."""

    is_true: NDArray[np.bool_]
    is_false: NDArray[np.bool_]
    problems: dict[str, NDArray[np.int64]]  # Why there is no answer, and for which rows.


@dataclass(frozen=True)
class Condition:
    """Its clock stops when it is parsed, so that all workers and passes agree, and `--state` sees time move."""

    text: str
    now: str | None = None  # If it reads the clock.

    @staticmethod
    def parse(text: str, role: str) -> "Condition":
        """Raises ShardwiseError, which starts with the `role`, for what is wrong whatever the data."""
        try:
            nothing, called = (Holds.NOTHING,) * len(references(text)), calls(text)
            if called and (names := clock.unrepeatable(called)):
                raise ShardwiseError(f"{_ONE_RECORD}, so it cannot call {names[0]}()")
            condition = Condition(text, clock.reading_for(called))
            sql = _sql(condition, nothing)
            engine.connection().sql(f"SELECT {sql}")
        except ShardwiseError as error:
            raise ShardwiseError(f"{role} cannot be used: {error}.") from None
        except duckdb.Error as error:
            reason = engine.first_line(error)
            if "TRY" in reason:
                reason = f"{_ONE_RECORD}. Try list_max(lists.x)"
            elif isinstance(error, duckdb.BinderException):  # The features' real types may suit.
                return condition
            raise ShardwiseError(f"{role} cannot be used: {reason}.") from None
        return condition

    def starts_with_value(self) -> bool:
        """Whether its first term is a number or a string, which only a cast makes true or false."""
        term = first_term(self.text)
        blanks = {each: "[]" if each.is_all_values else "NULL" for each in references(term)}
        try:
            return str(engine.connection().sql(f"SELECT {rewritten(term, blanks)}").types[0]) != "BOOLEAN"
        except duckdb.Error:
            return False

    def starts_with_constant(self) -> bool:
        """Whether its first term is a value that no feature goes into."""
        return not references(first_term(self.text)) and self.starts_with_value()

    @property
    def names(self) -> list[str]:
        return sorted({reference.name for reference in references(self.text)})

    def unknown_names(self, features: Collection[FeatureId]) -> Iterator[str]:
        """A sentence for each name that none of these features has."""
        known = {*PLACES, *(feature.name for feature in features)}
        for name in (name for name in self.names if name not in known):
            near = nearest(name, known)
            hint = (
                f"Did you mean {Reference(near, False)}?"
                if near
                else 'Text takes single quotes, and names such as "a/b" double.'
            )
            yield printable(f"No record has {Reference(name, False)}. {hint}")

    def evaluate(self, batch: Batch, shows_values: bool = True) -> Answers:
        """Without `shows_values`, no problem quotes the data."""
        wanted = references(self.text)
        by_name = {name: Operand.of(batch, name) for name in self.names}
        operands = [by_name[reference.name] for reference in wanted]
        answers = np.full(len(batch), _NULL)
        problems: dict[str, NDArray[np.bool_]] = {}
        is_open = np.ones(len(batch), bool)
        for reference, operand in zip(wanted, operands, strict=True):
            several = f"{reference} has several values. Write {Reference(reference.name, True)} for all of them"
            for problem, has_it in {
                f"the steps of {reference} are of several kinds": operand.holds == Holds.MIXED,
                several: (operand.counts > 1) & (not reference.is_all_values),
            }.items():
                problems[problem] = is_open & has_it | problems.get(problem, False)
                is_open &= ~has_it
        for types, rows in _by_types(operands, np.flatnonzero(is_open)):
            try:
                answers[rows] = self._answer(operands, types, rows)
            except duckdb.Error as error:
                is_about_types = isinstance(error, duckdb.BinderException)
                said = engine.first_line(error) if shows_values or is_about_types else "a function refuses a value"
                problems.setdefault(said, np.zeros(len(batch), bool))[rows] = True
        problems["a value cannot be converted, or a result is out of range"] = answers == _FAILED
        found = {problem: np.flatnonzero(has_it) for problem, has_it in problems.items() if has_it.any()}
        return Answers(answers == _TRUE, answers == _FALSE, found)

    def _answer(
        self, operands: list[Operand], types: tuple[Holds, ...], rows: NDArray[np.int64], as_text: bool = True
    ) -> NDArray[np.int64]:
        columns = {"row": pa.array(rows)}
        for number, (reference, operand, holds) in enumerate(zip(references(self.text), operands, types, strict=True)):
            if holds != Holds.NOTHING:
                columns[f"feature {number}"] = operand.values(rows, holds, reference.is_all_values, as_text)
        table = engine.connection().from_arrow(pyarrow.dataset.dataset(pa.table(columns)))
        try:
            projected = table.project(f"{_sql(self, types)} AS answer")
        except duckdb.BinderException:
            if as_text and Holds.TEXT in types and "octet_length" in self.text.lower():
                return self._answer(operands, types, rows, as_text=False)  # A blob can be UTF-8 by chance, or empty.
            raise
        return np.asarray(projected.fetchnumpy()["answer"])


def _by_types(
    operands: list[Operand], rows: NDArray[np.int64]
) -> Iterator[tuple[tuple[Holds, ...], NDArray[np.int64]]]:
    """The rows, in groups in which each operand has one type."""
    groups = np.zeros(len(rows), np.int64)
    for operand in operands:
        groups = np.unique(groups * len(Holds) + operand.holds[rows], return_inverse=True)[1]
    for group in range(groups.max(initial=-1) + 1):
        members = rows[groups == group]
        yield tuple(Holds(operand.holds[members[0]]) for operand in operands), members


@lru_cache(maxsize=4096)
def _sql(condition: Condition, types: tuple[Holds, ...]) -> str:
    text = condition.text
    replacements = {
        reference: f'"feature {number}"' if holds else "[]" if reference.is_all_values else "NULL"
        for number, (reference, holds) in enumerate(zip(references(text), types, strict=True))
    }
    answer = f"coalesce(CAST(CAST({rewritten(text, replacements, condition.now)} AS BOOLEAN) AS INTEGER), {_NULL})"
    return f"coalesce(TRY({answer}), {_FAILED})"
