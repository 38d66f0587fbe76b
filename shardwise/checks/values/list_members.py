"""Decides which lists of a group run in parallel, and so which of its records are at fault."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cached_property
from typing import NamedTuple

from shardwise import thresholds
from shardwise.checks.guesses import is_believed
from shardwise.checks.values.parallel_lists import EMPTY, Convention, Ratios
from shardwise.records.columns import FeatureId
from shardwise.state.dataset import DatasetProfile
from shardwise.state.rules import Label

ANY_RATIO = -3  # Of a list that must have the same number of values for each item, where nothing says how many.

_ANNOTATION = re.compile(r"tag|label|target|mask|weight|score", re.IGNORECASE)

_DIFFERS = "its length differs from the other lists' too often for it to be taken for a parallel one"
_TOO_FEW = "too few records differ in length to show whether it runs in parallel with other lists"
_OPTIONAL = "it is often empty beside the other lists, so it is taken to be optional"


class ParallelList(NamedTuple):
    ratio: int
    by_convention: bool
    may_be_empty: bool = True
    judged: int = 0  # If its ratio is a guess, the records that have it beside items.


class ListComparison:
    """One group's tallies, judged.

    `subject` is the features of their keys. `convention` comes with its prefix, and is None if the group is a guess.
    """

    def __init__(
        self,
        totals: Mapping[Label, int],
        subject: tuple[FeatureId, ...],
        convention: tuple[Convention, str] | None,
        dataset: DatasetProfile,
    ) -> None:
        self._convention = convention[0] if convention else None
        self._prefix = convention[1] if convention else ""
        self._dataset, self._subject = dataset, subject
        records = {label: (Ratios.of(label), total) for label, total in totals.items()}
        self._with_items = [(ratios, total) for ratios, total in records.values() if ratios.has_items]
        self._total = sum(total for _, total in self._with_items)
        self.omitted: list[tuple[FeatureId, str]] = []
        features = sorted({feature for ratios, _ in self._with_items for feature in ratios.by_feature})
        self.members = {feature: member for feature in features if (member := self._member(feature))}
        if not convention and len(self.members) < 2:
            self.members = {}
        classes = self._needed_classes()
        # It may be usual for the counters to be empty beside other lists, as with labels of whole images.
        may_lack_items = self._is_optional(sum(totals.values()) - self._total, sum(totals.values()), subject)
        self.faults: dict[Label, dict[FeatureId, int]] = {}  # The lists that are off, and the ratios that they have.
        for label, (ratios, _) in records.items():
            if (off := self._off(ratios, classes)) and (ratios.has_items or not may_lack_items):
                self.faults[label] = off

    def _off(self, ratios: Ratios, classes: list[FeatureId]) -> dict[FeatureId, int]:
        off = {}
        for feature, member in self.members.items():
            ratio = ratios.by_feature.get(feature, EMPTY)
            fits = ratio == member.ratio or (member.ratio == ANY_RATIO and ratio > 0)
            if not fits and (ratio != EMPTY or (ratios.has_items and not member.may_be_empty)):
                off[feature] = ratio
        if ratios.has_items and ratios.by_feature.keys().isdisjoint(classes):
            off |= dict.fromkeys(classes, EMPTY)
        return off

    def _member(self, feature: FeatureId) -> ParallelList | None:
        # For each ratio, the records by what remains of their number of items.
        seen: dict[int, Counter[int]] = defaultdict(Counter)
        for ratios, total in self._with_items:
            seen[ratios.by_feature.get(feature, EMPTY)][ratios.remainder] += total
        empty = seen.pop(EMPTY, Counter()).total()
        convention, name = self._convention, feature.name.removeprefix(self._prefix)
        if convention and name in convention.counters:
            is_optional = convention.item == "step" and self._is_optional(empty, self._total, (feature,))
            return ParallelList(convention.counters[name], True, is_optional)
        if convention and name in (*convention.classes, *convention.optional):
            return ParallelList(1, True)
        whole = [ratio for ratio in sorted(seen) if ratio > 0]
        usual = max(whole, key=lambda ratio: seen[ratio].total(), default=0)
        held, agreeing = self._total - empty, seen[usual].total() if usual else 0
        if convention and convention.is_whole:
            # A list that is one item short fits a ratio by chance, but only at one number of items.
            steady = [ratio for ratio in whole if len(seen[ratio]) > 1]
            is_plain = agreeing > thresholds.MAJORITY * held and (usual in steady or not self._items_vary)
            if is_plain or convention.requires(name):
                unknown = 1 if name in convention.scalars else ANY_RATIO
                ratio = usual if is_plain else max(steady, key=lambda each: seen[each].total(), default=unknown)
                return ParallelList(ratio, True, self._is_optional(empty, self._total, (feature,)))
        # Lists can agree by chance at their most common length, so the evidence comes from the other records.
        unusual = {ratio: each.total() - each[self._commonest] for ratio, each in seen.items()}
        others = sum(unusual.values()) - unusual.get(usual, 0)
        # Short sentences mostly have as many word pieces as words, so short of sureness the name must agree too.
        is_sure = held - agreeing <= thresholds.SURE_GUESS_FAULTS * held
        named = self._subject if len(self._subject) == 2 else (feature,)
        is_annotation = bool(convention) or any(_ANNOTATION.search(each.name) for each in named)
        is_likely = is_sure or (is_annotation and is_believed(held - agreeing, held))
        if not is_likely or not is_believed(others, sum(unusual.values())):
            # One value for the whole record, such as a count of its boxes, is no list.
            if self._dataset.whole.feature(feature).length_range[1] > 1 or feature.is_list:
                self.omitted.append((feature, _DIFFERS))
        elif unusual[usual] < thresholds.MIN_UNUSUAL_LENGTHS:
            self.omitted += [(feature, _TOO_FEW)] * (agreeing < held)
        elif not self._is_sparse_index(feature):
            # The Object Detection API gives a default to what is not a box or a class.
            is_optional = bool(convention) or self._is_optional(empty, self._total, (feature,))
            return ParallelList(usual, False, is_optional, self._total if not is_optional else held)
        return None

    @cached_property
    def _remainders(self) -> Counter[int]:
        remainders = Counter[int]()
        for ratios, total in self._with_items:
            remainders[ratios.remainder] += total
        return remainders

    @property
    def _items_vary(self) -> bool:
        return len(self._remainders) > 1

    @property
    def _commonest(self) -> int:
        return max(sorted(self._remainders), key=self._remainders.__getitem__)

    def _needed_classes(self) -> list[FeatureId]:
        """The lists of classes, if every record with boxes needs one of them."""
        names = self._convention.classes if self._convention else ()
        named = (FeatureId(self._prefix + name, self._subject[0].is_list) for name in names)
        classes = [feature for feature in named if feature in self.members]
        lacking = sum(total for ratios, total in self._with_items if ratios.by_feature.keys().isdisjoint(classes))
        return [] if self._is_optional(lacking, self._total, tuple(classes), thresholds.MAJORITY) else classes

    def _is_optional(self, empty: int, total: int, features: tuple[FeatureId, ...], most: float = 0) -> bool:
        """Whether the lists may be empty, as they are in so many records. It notes any that this excuses."""
        most = most or (thresholds.OPTIONAL_LIST_BY_CONVENTION if self._convention else thresholds.OPTIONAL_LIST)
        is_optional = empty > most * total or any(
            split.records.total and not any(split.feature(feature).length_range[1] for feature in features)
            for split in self._dataset.splits.values()
        )
        self.omitted += [(feature, _OPTIONAL) for feature in features if is_optional and empty]
        return is_optional

    def _is_sparse_index(self, feature: FeatureId) -> bool:
        """Whether it holds the indices of another list in the group, which is ragged-mismatch's to check."""
        return not feature.is_list and any(
            pair.kind == "indices" and pair.positions == feature.name and FeatureId(pair.values) in self._subject
            for pair, counts in self._dataset.whole.pairs.items()
            if counts.is_intended(pair.source)
        )
