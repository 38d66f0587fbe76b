import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from shardwise import thresholds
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
from shardwise.storage.parcel import Parcel
from shardwise.withholding import Withheld
from shardwise.wording import counted, listed, printable, share, spelling_of

_MAX_SIZE = 100  # Bytes of a category's name.
_MAX_CATEGORIES = 500  # Of one feature.
_MAX_KNOWN = 20_000  # Of all features.
_MAX_COUNTED = 20  # Features whose every value is counted. Each may turn out to have thousands.
_MAX_SHOWN = 3

_CODE = re.compile(r"\d|[a-z][A-Z]")


class _Vocabulary(NamedTuple):
    """What the sample says of a categorical feature."""

    feature: FeatureId
    shares: Mapping[
        bytes, float
    ]  # Common values with one spelling, which are not counted, and their shares of records.
    spellings: frozenset[str]  # All the common values, without case or spaces.
    counts_all: bool  # Whether other values are so few that all can be counted, and not only other spellings.
    is_plain: bool  # Whether every common value is in `shares`, and is ASCII without capitals or spaces.
    variety: float  # Distinct values, as a share of all values.

    @property
    def skips_plain(self) -> bool:
        """Whether only a value with capitals or spaces can be of interest."""
        return self.is_plain and not self.counts_all

    @property
    def definition(self) -> object:
        return sorted(self.shares), sorted(self.spellings), self.counts_all

    def is_counted(self, value: bytes) -> bool:
        return value not in self.shares and (self.counts_all or spelling_of(_text(value)) in self.spellings)


@dataclass(frozen=True)
class OtherSpellings:
    """Labels a record with each of its strings that may be another spelling, which mostly leaves none."""

    by_feature: Parcel[FeatureId, _Vocabulary]  # Beam pickles the plan for several steps, and few look in here.

    @property
    def vocabularies(self) -> list[_Vocabulary]:
        return list(self.by_feature.values())

    def __repr__(self) -> str:
        """The vocabularies change with most new shards, so stored state is held to them as a `VocabularyRule`'s."""
        return f"OtherSpellings({list(self.by_feature)})"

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


def _by_spelling(counts: Mapping[str, float]) -> dict[str, list[str]]:
    alike = defaultdict(list)
    for text in counts:
        alike[spelling_of(text)].append(text)
    return alike


def _vocabulary(column: Column, sampled: int) -> _Vocabulary | None:
    """If the strings repeat enough to be counted. That is whatever their role, so that roles leave the state alone."""
    total = len(column.data_offsets) - 1
    if not total or len(column.data) > _MAX_SIZE * total:
        return None
    values, occurrences = column.values("bytes").value_counts().flatten()
    once, is_large = int(np.sum(occurrences.to_numpy() == 1)), total >= thresholds.MIN_SAMPLE_FOR_CATEGORIES
    are_lists = total > thresholds.LIST_OF_WORDS * len(column.rows)
    is_open = is_large and once > (thresholds.WORDS_SEEN_ONCE if are_lists else thresholds.MAJORITY) * total
    if is_open or thresholds.ALL_DISTINCT <= once == total or len(values) > _MAX_CATEGORIES:
        return None
    counts = dict(zip(map(_text, values.to_pylist()), occurrences.to_pylist(), strict=True))
    alike = _by_spelling(counts)
    common = {
        key: texts for key, texts in alike.items() if sum(map(counts.__getitem__, texts)) >= thresholds.COMMON_VALUE
    }
    is_small = sampled < thresholds.MIN_SAMPLE_FOR_CATEGORIES and len(column.rows) == sampled
    counts_all = is_small or (is_large and len(common) == len(alike))
    if not all(map(str.isprintable, common)) or not (common or counts_all):
        return None
    shares = {_raw(text): min(counts[text] / len(column.rows), 1) for text, *others in common.values() if not others}
    is_plain = all(key.isascii() and texts == [key] for key, texts in common.items())
    return _Vocabulary(column.feature, shares, frozenset(common), counts_all, is_plain, len(values) / total)


def _case_of(text: str) -> tuple[bool, bool]:
    return text.islower(), text.isupper()


def _usual_spellings(records: Mapping[str, float], uncounted: Collection[str]) -> dict[str, str]:
    """For each spelling that has a better one, that one. The records of an uncounted spelling cannot be changed.

    Close counts differ by chance from one category to the next, so then the feature's usual case decides for them all.
    """
    cases = Counter[tuple[bool, bool]]()
    for text, count in records.items():
        cases[_case_of(text)] += round(count)
    found: dict[str, str] = {}
    for key, texts in _by_spelling(records).items():
        rare = thresholds.RARE_SPELLING * max(map(records.__getitem__, texts))
        *_, usual = max(
            (text in uncounted, records[text] > rare, text == text.strip(), cases[_case_of(text)], records[text], text)
            for text in texts
        )
        found |= {text: usual for text in texts if key and text != usual}
    return found


def _may_differ_in_meaning(text: str, usual: str) -> bool:
    """As with mW and MW, the keys aB3 and Ab3, or `1 23` and `12 3`."""
    if text.split() == usual.split():
        return False
    return len(spelling_of(text)) <= thresholds.SYMBOL_LETTERS or bool(_CODE.search(text) or _CODE.search(usual))


def _rationed(vocabularies: Sequence[_Vocabulary]) -> list[_Vocabulary]:
    """Only those that repeat most in the sample go on counting every value."""
    ranked = sorted((each for each in vocabularies if each.counts_all), key=lambda each: each.variety)
    counted_whole = {each.feature for each in ranked[:_MAX_COUNTED]}
    return [each._replace(counts_all=each.feature in counted_whole) for each in vocabularies]


class RareSpelling(RuleCheck):
    """A category differs from a commoner one only in case or spaces.

    A vocabulary or a lookup table treats `Cash `, `cash` and `Cash` as three categories. The check looks at text
    features that have up to 500 distinct values at the start of the shards, and so not at free text or ids. fix.yaml
    repairs a spelling only if the usual one is ten times as common, and case is unlikely to matter, as it does in `mW`.
    """

    code = "rare-spelling"
    severity = "info"
    fix = "Make the writer trim its strings and use one case, or give `shardwise normalize` a `respell` rule."
    topic = "values"

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        candidates = _rationed([each for column in sample.columns() if (each := _vocabulary(column, len(sample)))])
        found = [each for each in candidates if each.counts_all or each.spellings]
        if unknown := tuple(each.feature for each in candidates if not each.counts_all and not each.spellings):
            yield LeftOut(cls.code, unknown, "the sample has too few records to show their categories")
        room = int(np.sum(np.cumsum([1 + len(vocabulary.spellings) for vocabulary in found]) <= _MAX_KNOWN))
        yield OtherSpellings(Parcel({each.feature: each for each in found[:room]}))
        if beyond := tuple(vocabulary.feature for vocabulary in found[room:]):
            yield LeftOut(cls.code, beyond, f"only {_MAX_KNOWN:,} categories are watched")

    @cached_property
    def _shares(self) -> dict[FeatureId, Mapping[bytes, float]]:
        rules = (rule for rule in self.context.plan.rules if isinstance(rule, OtherSpellings))
        return {each.feature: each.shares for rule in rules for each in rule.vocabularies}

    def _records(self, features: Subject) -> dict[str, float]:
        """The records of each spelling. For one that was not counted, that is an estimate from the sample."""
        present = self.whole.feature(features[0]).present
        counts = {str(text): tally.total for (text,), tally in self.totals[features].items()}
        alike = _by_spelling(counts)
        shares = {_text(value): part for value, part in self._shares.get(features[0], {}).items()}
        return counts | {
            text: max(part * present - sum(counts[other] for other in alike.get(spelling_of(text), ())), 1)
            for text, part in shares.items()
        }

    def _usual(self, features: Subject) -> dict[str, str]:
        return _usual_spellings(self._records(features), set(map(_text, self._shares.get(features[0], ()))))

    def _is_of_words(self, feature: FeatureId) -> bool:
        """Whether case has a meaning. A guess of `text` is not enough: in a small sample, categories look so too."""
        role = self.context.role(feature)
        return role == "tokens" or (role in ("text", "id", "media") and self.context.is_role_given(feature))

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        return () if self._is_of_words(*features) else [(text,) for text in self._usual(features)]

    def _risk(self, subject: Subject, usual: Mapping[str, str]) -> str:
        records = self._records(subject)
        if any(records[text] > thresholds.RARE_SPELLING * records[right] for text, right in usual.items()):
            return "both spellings are common, so it is not clear which is right"
        is_category = self.context.role(*subject) in ("category", "label", "calendar")
        is_safe = is_category and not any(_may_differ_in_meaning(*pair) for pair in usual.items())
        return "" if is_safe else "case or spaces may have a meaning there"

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        odd, usual = groups[None], self._usual(subject)
        message = (
            "A value differs from the usual one only in case or spaces"
            f" in {share(odd.hits, self.whole.records.total)}, in {self.name(odd)}"
        )
        if not Withheld.of(self.context.config).hides(*subject):
            parts = [
                f"'{printable(text)}' for '{printable(usual[text])}' ({counted(groups[(text,)].hits, 'record')})"
                for text in sorted(usual, key=lambda text: (-groups[(text,)].hits, text))[:_MAX_SHOWN]
            ]
            message += f": {listed(parts, len(usual))}"
        risk = self._risk(subject, usual)
        step = Edit(action="give them the usual spelling", risk=risk, feature=subject[0], rule=(("respell", True),))
        fix = Fix("Make the writer trim its strings and use one case.", steps=(step,))
        yield self.problem(f"{message}.", self.records(subject, odd), subject, fix=fix)

    def omitted(self) -> Iterator[tuple[FeatureId, str]]:
        # A small sample takes ids for categories, until their thousands of values show otherwise.
        omitted = dict(super().omitted())
        for feature, counts in self.whole.features.items():
            is_text = bool(counts.contents) and all(form.format in ("empty", "text") for form in counts.contents)
            is_category = (
                is_text and self.context.role(feature) in ("category", "label") and not self.is_ignored(feature)
            )
            if feature in omitted and (is_category or omitted[feature] != TOO_MANY_VALUES):
                yield feature, omitted[feature]
            elif is_category and feature not in self._shares:
                yield feature, "the sample has too few of its values, or too many distinct ones"

    def spellings(self) -> dict[FeatureId, dict[bytes, bytes]]:
        """For a `respell` rule: each feature's rare spellings, with the common ones."""
        subjects = {key.features for key in self.at_fault}
        return {each[0]: {_raw(rare): _raw(usual) for rare, usual in self._usual(each).items()} for each in subjects}
