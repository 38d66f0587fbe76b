"""Keeps stored counts exact for the rules whose vocabulary comes from the sample, and so changes as a table grows.

A group's counts hold for as long as the rules would count just the same of the strings that the group has.
"""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

from shardwise.records.batch import Batch
from shardwise.state.incremental.groups import digest
from shardwise.state.rules import MAX_LABELS, RecordRule, VocabularyRule

# For each feature of those rules in turn, its distinct strings as Latin-1, or None if they are too many to keep.
Strings: TypeAlias = Sequence[frozenset[str] | None]


def vocabulary_rules(rules: Iterable[RecordRule]) -> tuple[VocabularyRule, ...]:
    return tuple(rule for rule in rules if isinstance(rule, VocabularyRule))


def strings_in(batch: Batch, rules: Sequence[VocabularyRule]) -> Strings:
    found = (values for rule in rules for values in rule.strings(batch.masked))
    return [_kept(value.decode("latin-1") for value in values) for values in found]


def merge_strings(parts: Iterable[Strings]) -> Strings:
    return [
        None if None in alike else _kept(value for values in alike for value in values)
        for alike in zip(*filter(None, parts), strict=True)
    ]


def selection(rules: Sequence[VocabularyRule], strings: Strings) -> str:
    """A hash of which of these strings the rules count."""
    vocabularies = [vocabulary for rule in rules for vocabulary in rule.vocabularies]
    return digest(
        [
            vocabulary.definition
            if values is None
            else sorted(value for value in values if vocabulary.is_counted(value.encode("latin-1")))
            for vocabulary, values in zip(vocabularies, strings, strict=False)  # A group of no records has none.
        ]
    )


def _kept(values: Iterable[str]) -> frozenset[str] | None:
    distinct = frozenset(values)
    return distinct if len(distinct) <= MAX_LABELS else None
