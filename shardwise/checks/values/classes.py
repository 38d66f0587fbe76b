"""The features that hold class ids and names, and the rules that read them."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise.checks.selectors import union
from shardwise.checks.values.by_row import features_containing, owners, rows_by_values, value_counts
from shardwise.checks.values.label_maps import LabelMap
from shardwise.personal import is_stand_in
from shardwise.records.batch import Batch
from shardwise.records.columns import Column, FeatureId
from shardwise.state.class_counts import MAX_NAME_SIZE
from shardwise.state.rules import Label, Rows, RuleKey

CODE = "label-mismatch"

# A feature of ids, and the endings that its feature of names may have after the stem.
_IDS = (
    (re.compile(r"(.*(?:^|/)class/)label"), ("text",)),
    (re.compile(r"(.*(?:^|[/_])(?:label|class|category)[/_])(?:id|index|idx)"), ("name", "text", "string")),
    (re.compile(r"(.*(?:^|[/_])(?:label|class|category))"), ("_name", "_text")),
)
_WORDS = (b"label", b"class", b"category")

DETECTION = "image/object/class/"
# What a label map is for: the first of these, as (ids, names), that the data has.
MAPPED = (
    (DETECTION + "label", DETECTION + "text"),
    ("objects/label", ""),
    ("region/label/index", "region/label/string"),
    ("clip/label/index", "clip/label/string"),
    ("image/class/label", "image/class/text"),
    ("label", "label_name"),
    ("labels", ""),
    ("class_id", "class_name"),
    ("class", ""),
)
_UNLABELLED = -1  # As TFDS writes in a test split.


def name_features(ids: FeatureId) -> set[FeatureId]:
    """The features that would hold the names of these ids."""
    return {
        ids._replace(name=found[1] + ending)
        for pattern, endings in _IDS
        if (found := pattern.fullmatch(ids.name))
        for ending in endings
    }


class _Names(NamedTuple):
    """A column's strings, as places in `distinct`."""

    counts: NDArray[np.int64]
    places: NDArray[np.int64]
    distinct: list[str]

    @staticmethod
    def of(column: Column | None, records: int) -> "_Names":
        if not column:
            return _Names(np.zeros(records, np.int64), np.empty(0, np.int64), [])
        encoded = column.values("bytes").dictionary_encode()
        distinct: dict[str, int] = {}
        names = (name.decode(errors="surrogateescape")[:MAX_NAME_SIZE] for name in encoded.dictionary.to_pylist())
        places = np.array([distinct.setdefault(name, len(distinct)) for name in names], np.int64)
        return _Names(value_counts(column, records, "bytes"), places[encoded.indices.to_numpy()], list(distinct))


def _paired(ids: Column, names: _Names) -> tuple[Rows, NDArray[np.int64], NDArray[np.int64]]:
    """The row, id and name of each value, in the records that have as many ids as names."""
    counts = value_counts(ids, len(names.counts), "int64")
    is_paired = counts == names.counts
    return (
        owners(counts * is_paired),
        ids.ints[is_paired[owners(counts)]],
        names.places[is_paired[owners(names.counts)]],
    )


@dataclass(frozen=True)
class ClassPairs:
    """Labels a record with each (id, name) that it has."""

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        features = features_containing(batch, *_WORDS)
        present = set(features)
        for feature in features:
            for partner in sorted(name_features(feature) & present):
                if (ids := batch.column(feature)) and len(ids.ints):
                    names = _Names.of(batch.column(partner), len(batch))
                    rows, *pairs = _paired(ids, names)
                    for (number, place), alike in rows_by_values(rows, pairs):
                        if (name := names.distinct[place]) and not is_stand_in(name):  # Two names may share one.
                            yield RuleKey(CODE, (feature, partner), (number, name)), alike


class Departure(NamedTuple):
    """The first way in which a record departs from the map, if the map's ids start at `shift`."""

    shift: int
    kind: str  # "name", "id" or "pair"
    number: int
    name: str

    @staticmethod
    def of(label: Label) -> "Departure":
        return Departure(int(label[0]), str(label[1]), int(label[2]), str(label[3]))


@dataclass(frozen=True)
class MappedClasses:
    """Labels a record with its Departure, for each pair of features that the map may be for."""

    reads_personal_data: ClassVar[bool] = True

    label_map: LabelMap

    def subjects(self, features: list[FeatureId]) -> list[tuple[FeatureId, FeatureId]]:
        """Those that any of the features belong to, the likeliest first."""
        stem, present = self.label_map.feature, set(features)
        named = [each.name for each in features if stem and each.name.replace("/", "-") == stem]
        pairs = [*((name, dict(MAPPED).get(name, "")) for name in named), *MAPPED]
        both = (
            (FeatureId(ids, is_list), FeatureId(names, is_list)) for ids, names in pairs for is_list in (False, True)
        )
        return [pair for pair in dict.fromkeys(both) if pair[0] in present or (pair[1].name and pair[1] in present)]

    @staticmethod
    def key_features(subject: tuple[FeatureId, ...]) -> tuple[FeatureId, ...]:
        """Only the ids, which keeps these keys apart from those of ClassPairs."""
        return subject[:1]

    def shifts(self, ids: FeatureId) -> tuple[int, ...]:
        """A list of names is numbered from 0, but from 1 in most records for the Object Detection API."""
        return (1, 0) if ids.name.startswith("image/") and not self.label_map.has_ids else (0,)

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        for subject in self.subjects([FeatureId.from_wire(*key) for key in batch.table.keys()]):  # noqa: SIM118
            ids, names = batch.column(subject[0]), batch.column(subject[1]) if subject[1].name else None
            for shift in self.shifts(subject[0]):
                for departure, rows in self._departures(ids, _Names.of(names, len(batch)), shift):
                    yield RuleKey(CODE, self.key_features(subject), tuple(departure)), rows

    def _departures(self, ids: Column | None, names: _Names, shift: int) -> Iterator[tuple[Departure, Rows]]:
        classes = {(number + shift, name[:MAX_NAME_SIZE]) for number, name in self.label_map.classes}
        known_names, known_ids = {name for _, name in classes} | {""}, [number for number, _ in classes]
        found: dict[Departure, list[Rows]] = defaultdict(list)
        for written in (names, _Names.of(ids, len(names.counts))):  # A label may be written as its name.
            is_odd = np.array([name not in known_names for name in written.distinct], bool)[written.places]
            for (place,), rows in rows_by_values(owners(written.counts)[is_odd], [written.places[is_odd]]):
                found[Departure(shift, "name", 0, written.distinct[place])].append(rows)
        if ids:
            allowed = known_ids if ids.feature.name.startswith(DETECTION) else [*known_ids, _UNLABELLED]
            is_odd = ~np.isin(ids.ints, allowed)
            holders = owners(value_counts(ids, len(names.counts), "int64"))
            for (number,), rows in rows_by_values(holders[is_odd], [ids.ints[is_odd]]):
                found[Departure(shift, "id", number, "")].append(rows)
            paired, *pairs = _paired(ids, names)
            for (number, place), rows in rows_by_values(paired, pairs):
                if (name := names.distinct[place]) and (number, name) not in classes and number != _UNLABELLED:
                    found[Departure(shift, "pair", number, name)].append(rows)
        is_free = np.ones(len(names.counts), bool)
        for departure in sorted(found, key=lambda each: (("name", "id", "pair").index(each.kind), each)):
            rows = union(found[departure])
            yield departure, rows[is_free[rows]]
            is_free[rows] = False
