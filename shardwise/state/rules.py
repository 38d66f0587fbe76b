"""Record rules, and the tallies of the rows that they name.

A rule is written once. The audit tallies its rows, `normalize --reject` routes them and `head` prints them, so the
three cannot disagree.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

import numpy as np
from numpy.typing import NDArray

from shardwise.personal import masked
from shardwise.records.batch import Batch
from shardwise.records.chunks import locate
from shardwise.records.columns import FeatureId
from shardwise.records.tally import MAX_LOCATIONS, Tally, merge_by_key

Label: TypeAlias = tuple[str | int, ...]
Rows: TypeAlias = NDArray[np.integer[Any]]  # Of a batch, ascending, and each once.

MAX_LABELS = 5000  # For one code and one set of features.
TOO_MANY_LABELS: Label = ("too many labels",)  # Takes the place of them all, and tallies nothing.


class RuleKey(NamedTuple):
    """A fact about some rows. It need not be a fault: its check decides that, from the whole dataset's tallies."""

    code: str
    features: tuple[FeatureId, ...]
    label: Label = ()


class RecordRule(Protocol):
    """A frozen dataclass. Its repr must include all that its results depend on, since a plan's fingerprint uses it.

    Its result for a row depends on that record alone, and not on the rest of the batch. No record may make it raise.
    The batch may join several shards of a split. It sees `Batch.masked`, unless its class sets
    `reads_personal_data`. Then its labels are masked instead.
    """

    def __call__(self, batch: Batch) -> Iterable[tuple[RuleKey, Rows]]:
        """Each key at most once."""


class Vocabulary(Protocol):
    """Which strings of one feature a rule counts."""

    @property
    def definition(self) -> object:
        """Its repr is equal for vocabularies that count the same strings."""

    def is_counted(self, value: bytes) -> bool: ...


@runtime_checkable
class VocabularyRule(Protocol):
    """A record rule that labels rows with some of their strings. Its repr names the features, but not the strings."""

    @property
    def vocabularies(self) -> Sequence[Vocabulary]: ...

    def strings(self, batch: Batch) -> Sequence[Iterable[bytes]]:
        """For each vocabulary, all the batch's strings that any vocabulary of its feature could count."""


RuleTallies: TypeAlias = Mapping[RuleKey, Tally]


def apply_rules(rules: Iterable[RecordRule], batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
    return ((key, rows) for rule in rules if len(batch) for key, rows in _apply(rule, batch) if len(rows))


def _apply(rule: RecordRule, batch: Batch) -> Iterable[tuple[RuleKey, Rows]]:
    if not batch.personal or not getattr(rule, "reads_personal_data", False):
        return rule(batch.masked)
    found: dict[RuleKey, Rows] = {}
    for key, rows in rule(batch.original):
        name = key.features[0].name if key.features else ""
        shown = key._replace(label=tuple(masked(part, name) if isinstance(part, str) else part for part in key.label))
        found[shown] = np.union1d(found[shown], rows) if shown in found else rows
    return found.items()


def tally_rules(rules: Iterable[RecordRule], batch: Batch) -> RuleTallies:
    found = list(apply_rules(rules, batch))
    frames = batch.frames if found else batch.chunk.frames
    shared: dict[tuple[int, bytes], Tally] = {}  # Thousands of keys may have the same rows, and then travel as one.
    tallies = {}
    for key, rows in found:
        if (alike := (len(rows), rows[:MAX_LOCATIONS].astype(np.int64).tobytes())) not in shared:
            shared[alike] = locate(batch.shard.path, frames[rows])
        tallies[key] = shared[alike]
    return capped(tallies)


def merge_rule_tallies(parts: Iterable[RuleTallies]) -> RuleTallies:
    merge = cache(Tally.merge)
    return capped(merge_by_key(parts, lambda tallies: merge(tuple(tallies))))


def capped(tallies: dict[RuleKey, Tally]) -> RuleTallies:
    """With TOO_MANY_LABELS in place of the labels of any code and features that have more than MAX_LABELS."""
    labels: dict[tuple[str, tuple[FeatureId, ...]], list[RuleKey]] = defaultdict(list)
    for key in tallies:
        labels[key.code, key.features].append(key)
    for subject, keys in labels.items():
        overflow = RuleKey(*subject, TOO_MANY_LABELS)
        if len(keys) > MAX_LABELS or overflow in tallies:
            for key in keys:
                del tallies[key]
            tallies[overflow] = Tally()
    return tallies
