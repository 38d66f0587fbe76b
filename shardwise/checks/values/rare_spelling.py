from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Edit, Fix
from shardwise.checks.rule_check import TOO_MANY_VALUES, LeftOut, RuleCheck, Subject
from shardwise.checks.values.by_row import owners, rows_by_values, value_counts
from shardwise.checks.verdicts import Verdict
from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.columns import Column, FeatureId
from shardwise.records.tally import Tally
from shardwise.scanner import text_values
from shardwise.state.rules import Label, RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.withholding import Withheld
from shardwise.wording import counted, listed, printable, share, spelling_of

_MAX_SIZE = 100  # Bytes of a category's name.
_MAX_CATEGORIES = 500  # Of one feature.
_MAX_KNOWN = 20_000  # Of all features.
_MAX_COUNTED = 20  # Features whose every value is counted. Each may turn out to have thousands.
_SMALL_SAMPLE = 100  # So few records or values cannot show whether a feature is categorical.
_ALL_DISTINCT = 64  # So many draws from 500 categories almost always repeat one.
_COMMON = 5  # Times in the sample.
_RARE = 0.1  # Of the records that have the common spelling.
_MAX_SHOWN = 3


class _Vocabulary(NamedTuple):
    """What the sample says of a categorical feature."""

    feature: FeatureId
    shares: Mapping[bytes, float]  # The common spellings, each with the share of records that have it.
    spellings: frozenset[str]  # Those, without case or spaces.
    counts_all: bool  # Whether other values are so few that all can be counted, and not only other spellings.
    is_plain: bool  # Whether the common spellings are ASCII without capitals or spaces.
    variety: float  # Distinct values, as a share of all values.

    @property
    def skips_plain(self) -> bool:
        """Whether only a value with capitals or spaces can be of interest."""
        return self.is_plain and not self.counts_all

    @property
    def definition(self) -> object:
        return sorted(self.shares), self.counts_all

    def is_counted(self, value: bytes) -> bool:
        return value not in self.shares and (self.counts_all or spelling_of(_text(value)) in self.spellings)


@dataclass(frozen=True)
class OtherSpellings:
    """Labels a record with each of its strings that may be another spelling, which mostly leaves none."""

    vocabularies: tuple[_Vocabulary, ...]

    def __repr__(self) -> str:
        """The vocabularies change with most new shards, so stored state is held to them as a `VocabularyRule`'s."""
        return f"OtherSpellings({[each.feature for each in self.vocabularies]})"

    def strings(self, batch: Batch) -> Sequence[Iterable[bytes]]:
        keys = [(each.feature.wire_name, each.feature.is_list, False) for each in self.vocabularies]
        return text_values.distinct_strings(batch.table, keys, _MAX_SIZE)

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        keys = [(each.feature.wire_name, each.feature.is_list, each.skips_plain) for each in self.vocabularies]
        found = text_values.distinct_strings(batch.table, keys, _MAX_SIZE)
        for vocabulary, values in zip(self.vocabularies, found, strict=True):
            feature, others = vocabulary.feature, list(filter(vocabulary.is_counted, values))
            if others and (column := batch.column(feature)):
                places = pc.index_in(column.values("bytes"), pa.array(others, pa.large_binary()))
                places = places.fill_null(-1).to_numpy()
                rows = owners(value_counts(column, len(batch), "bytes"))[places >= 0]
                for (place,), alike in rows_by_values(rows, [places[places >= 0]]):
                    yield RuleKey(RareSpelling.code, (feature,), (_text(others[place]),)), alike


def _text(value: bytes) -> str:
    return value.decode(errors="surrogateescape")


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _vocabulary(column: Column, sampled: int) -> _Vocabulary | None:
    """If the feature may be categorical."""
    total = len(column.data_offsets) - 1
    if not total or len(column.data) > _MAX_SIZE * total:
        return None
    values, occurrences = column.values("bytes").value_counts().flatten()
    counts = occurrences.to_numpy()
    once = int(np.sum(counts == 1))
    is_open = total >= _SMALL_SAMPLE and (2 * once > total or (10 * once > total and total > 2 * len(column.rows)))
    if is_open or _ALL_DISTINCT <= once == total or len(values) > _MAX_CATEGORIES:
        return None
    has_few = total >= _SMALL_SAMPLE and int(counts.min()) >= _COMMON
    seen = zip(counts.tolist(), values.to_pylist(), strict=True)
    common = sorted((count, value) for count, value in seen if count >= _COMMON)
    usual = {spelling_of(_text(value)): (value, min(count / len(column.rows), 1)) for count, value in common}
    # Where common values of a list differ only in case, as words and letters do, case has a meaning.
    if not all(map(str.isprintable, usual)) or (len(common) > len(usual) and total > 2 * len(column.rows)):
        return None
    counts_all = (sampled < _SMALL_SAMPLE and len(column.rows) == sampled) or has_few
    is_plain = all(text.isascii() and text.encode() == value for text, (value, _) in usual.items())
    if not usual and not counts_all:
        return None
    variety = len(values) / total
    return _Vocabulary(column.feature, dict(usual.values()), frozenset(usual), counts_all, is_plain, variety)


def _rationed(vocabularies: Sequence[_Vocabulary]) -> list[_Vocabulary]:
    """Only those that repeat most in the sample go on counting every value."""
    ranked = sorted((each for each in vocabularies if each.counts_all), key=lambda each: each.variety)
    counted_whole = {each.feature for each in ranked[:_MAX_COUNTED]}
    return [each._replace(counts_all=each.feature in counted_whole) for each in vocabularies]


class RareSpelling(RuleCheck):
    """A rare category differs from a common one only in case or spaces.

    A vocabulary or a lookup table treats `Cash `, `cash` and `Cash` as three categories. The check looks at text
    features that have up to 500 distinct values at the start of the shards, and so not at free text or ids. A spelling
    is rare if the usual one is about ten times as common, or more.
    """

    code = "rare-spelling"
    severity = "info"
    fix = "Make the writer trim its strings and use one case, or give `shardwise normalize` a `respell` rule."
    topic = "values"

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        candidates = _rationed([each for column in sample.columns() if (each := _vocabulary(column, len(sample)))])
        found = [each for each in candidates if each.counts_all or each.shares]
        if unknown := tuple(each.feature for each in candidates if not each.counts_all and not each.shares):
            yield LeftOut(cls.code, unknown, "the sample has too few records to show their categories")
        room = int(np.sum(np.cumsum([1 + len(vocabulary.shares) for vocabulary in found]) <= _MAX_KNOWN))
        yield OtherSpellings(tuple(found[:room]))
        if beyond := tuple(vocabulary.feature for vocabulary in found[room:]):
            yield LeftOut(cls.code, beyond, f"only {_MAX_KNOWN:,} categories are watched")

    @cached_property
    def _shares(self) -> dict[FeatureId, Mapping[bytes, float]]:
        rules = (rule for rule in self.context.plan.rules if isinstance(rule, OtherSpellings))
        return {each.feature: each.shares for rule in rules for each in rule.vocabularies}

    def _usual(self, features: Subject) -> dict[str, str]:
        """For each rare spelling, the common one. The records of a spelling in the vocabulary are an estimate."""
        present = self.whole.feature(features[0]).present
        records = {_text(value): part * present for value, part in self._shares.get(features[0], {}).items()}
        counts = {str(text): tally.total for (text,), tally in self.totals[features].items() if text not in records}
        alike = defaultdict(list)
        for text, count in (records | counts).items():
            alike[spelling_of(text)].append((count, text))
        commonest = {text: max(alike[spelling_of(text)]) for text in counts if text.strip()}
        return {text: usual for text, (count, usual) in commonest.items() if counts[text] <= _RARE * count}

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        return [(text,) for text in self._usual(features)]

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        odd, usual = groups[None], self._usual(subject)
        message = (
            "A rare value differs from a common one only in case or spaces"
            f" in {share(odd.hits, self.whole.records.total)}, in {self.name(odd)}"
        )
        if not Withheld.of(self.context.config).hides(*subject):
            parts = [
                f"'{printable(text)}' for '{printable(usual[text])}' ({counted(groups[(text,)].hits, 'record')})"
                for text in sorted(usual, key=lambda text: (-groups[(text,)].hits, text))[:_MAX_SHOWN]
            ]
            message += f": {listed(parts, len(usual))}"
        step = Edit(action="give them the common spelling", feature=subject[0], rule=(("respell", True),))
        fix = Fix("Make the writer trim its strings and use one case.", steps=(step,))
        yield self.problem(f"{message}.", self.records(subject, odd), subject, fix=fix)

    def omitted(self) -> Iterator[tuple[FeatureId, str]]:
        # A small sample takes ids for categories, until their thousands of values show otherwise.
        return (each for each in super().omitted() if each[1] != TOO_MANY_VALUES)

    def spellings(self) -> dict[FeatureId, dict[bytes, bytes]]:
        """For a `respell` rule: each feature's rare spellings, with the common ones."""
        subjects = {key.features for key in self.at_fault}
        return {each[0]: {_raw(rare): _raw(usual) for rare, usual in self._usual(each).items()} for each in subjects}
