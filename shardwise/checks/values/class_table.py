"""The records of each class in each split, with the names and the further classes that a label map gives."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from shardwise.checks.context import Context
from shardwise.checks.values.classes import CODE, MappedClasses, name_features
from shardwise.records.columns import FeatureId
from shardwise.state.by_value import ClassNames
from shardwise.state.class_counts import MAX_NAME_SIZE

ClassValue = int | str

_NO_CLASS = ("", "background", "__background__", "_background_", "???", "n/a", "unused", "unlabeled", "unlabelled")


@dataclass(frozen=True, eq=False)
class ClassTable:
    features: tuple[FeatureId, ...]  # The one that was counted, and then any that hold its names.
    splits: tuple[str, ...]  # The largest first.
    classes: Sequence[ClassValue]  # Ids in order, and then names.
    counts: NDArray[np.int64]  # A row for each class, and a column for each split.
    names: Mapping[ClassValue, str]  # Of ids.
    mapped: frozenset[ClassValue] = frozenset()  # The classes of the label map.
    map_name: str = ""  # As a message has it.

    @cached_property
    def is_class(self) -> NDArray[np.bool_]:
        """False for what marks a record as unlabelled: "", and negative ids other than the -1 of -1 and 1."""
        are_signs = set(self.classes) in ({-1, 1}, {-1, 0, 1}) and bool(self.counts[0, 0])
        return np.array(
            [each != "" if isinstance(each, str) else each >= 0 or are_signs for each in self.classes], bool
        )

    @cached_property
    def is_missing(self) -> NDArray[np.bool_]:
        """For each class and split, whether the split has classes, but not this one that another has."""
        held = (self.counts > 0) & self.is_class[:, None]
        return np.asarray(~held & held.any(axis=1, keepdims=True) & held.any(axis=0))

    @cached_property
    def is_unused(self) -> NDArray[np.bool_]:
        """For each class, whether only the label map has it."""
        return np.asarray(~self.counts.any(axis=1) & self.is_class)


def class_tables(context: Context) -> Iterator[ClassTable]:
    """One for each label that holds classes. Ids and their names share a table."""
    profiles, counted = context.dataset.splits, context.dataset.whole.values.classes
    splits = tuple(sorted(profiles, key=lambda split: (-profiles[split].records.total, split)))
    partners = {ids: sorted(name_features(ids) & set(context.dataset.whole.features)) for ids in sorted(counted)}
    for feature, own in partners.items():
        totals = counted[feature].by_class()
        if not totals or any(feature in names and len(counted[ids].numbers) for ids, names in partners.items()):
            continue
        mapped, map_name = _label_map(context, feature, totals)
        names = _names_in_records(context, feature) | {key: name for key, name in mapped.items() if key != name}
        wanted = {key for key, name in mapped.items() if name.casefold() not in _NO_CLASS}
        classes = sorted({*totals, *wanted}, key=lambda each: (isinstance(each, str), each))
        counts = np.zeros((len(classes), len(splits)), np.int64)
        for place, split in enumerate(splits):
            if found := profiles[split].values.classes.get(feature):
                by_class = found.by_class()
                counts[:, place] = [by_class.get(each, 0) for each in classes]
        yield ClassTable((feature, *own), splits, classes, counts, names, frozenset(mapped), map_name)


def _names_in_records(context: Context, ids: FeatureId) -> dict[ClassValue, str]:
    """Each id's commonest name."""
    pairs = [
        (tally.total, str(key.label[1]), key.label[0])
        for key, tally in context.dataset.whole.rules.items()
        if key.code == CODE and len(key.features) == len(key.label) == 2 and key.features[0] == ids
    ]
    return {number: name for _, name, number in sorted(pairs)}


def _label_map(
    context: Context, feature: FeatureId, totals: Mapping[ClassValue, int]
) -> tuple[dict[ClassValue, str], str]:
    """The name of each of the map's classes, which are spelt as the feature spells them, and what to call the map."""
    rule = next((rule for rule in context.plan.rules if isinstance(rule, MappedClasses)), None)
    if rule and any(feature in pair for pair in rule.subjects(list(context.dataset.whole.features))[:1]):
        options = (_spelt(rule.label_map.classes, shift, totals) for shift in rule.shifts(feature))
        return max(options, key=lambda mapped: _fit(mapped, totals)), "the label map"
    return _spelt(context.plan.values.names.get(feature, ()), 0, totals), "TFDS's class names"


def _fit(mapped: Mapping[ClassValue, str], totals: Mapping[ClassValue, int]) -> tuple[int, int]:
    """The records that the map covers, and for a tie, those that it does not take for the background."""
    classes = (each for each, name in mapped.items() if name.casefold() not in _NO_CLASS)
    return sum(totals.get(each, 0) for each in mapped), sum(totals.get(each, 0) for each in classes)


def _spelt(classes: ClassNames, shift: int, totals: Mapping[ClassValue, int]) -> dict[ClassValue, str]:
    """Of an id's several names, the first that the records use, or else the first."""
    ranked = sorted(
        ((number, name[:MAX_NAME_SIZE]) for number, name in classes), key=lambda each: each[1] not in totals
    )
    names = dict(reversed(ranked))
    if all(isinstance(each, str) for each in totals):
        return {name: name for name in names.values()}
    return {number + shift: name for number, name in names.items()}
