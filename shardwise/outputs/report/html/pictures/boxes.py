"""A record's bounding boxes with their labels, as invalid-box reads and judges them."""

import os
import re
from collections.abc import Iterator, Sequence
from itertools import islice, zip_longest
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray

from shardwise.checks.context import Context
from shardwise.checks.values.classes import Departure
from shardwise.checks.values.invalid_box import CORNERS, InvalidBox, box_states
from shardwise.checks.values.label_mismatch import LabelMismatch
from shardwise.outputs.report.html.pictures.reading import Record
from shardwise.outputs.report.html.text import shown
from shardwise.records.columns import FeatureId
from shardwise.state.class_counts import MAX_NAME_SIZE
from shardwise.state.profile import Profile
from shardwise.state.rules import RuleKey
from shardwise.wording import counted, number

T = TypeVar("T")

MAX_BOXES = 40  # On one image, those at fault first.

_MARGIN = 0.04  # How far beyond the image a box is drawn.
_MAX_LABEL = 24
_NO_PHOTO = re.compile(r"mask|seg|depth|label")
_BBOX = re.compile(r"(.*?)bbox(es)?(/[xy]m(in|ax))?")
_NAMED_AS_BOXES = re.compile(r"(^|[/_])(b?box(es)?|[xy]_?m(in|ax)s?)($|/)")
_LABELS = (("class/label", "class/text"), ("label/index", "label/string"), ("label", "label_name"))


class _Class(NamedTuple):
    id: int | None
    name: str | None

    def __str__(self) -> str:
        return " ".join(shown(str(part), _MAX_LABEL) for part in self if part is not None)


class Box(NamedTuple):
    """Its place is in shares of the image's width and height."""

    left: float
    top: float
    right: float
    bottom: float
    label: str
    fault: str  # If it is invalid: how, and its corners as they are stored.
    is_mislabelled: bool = False

    @property
    def faults(self) -> list[str]:
        return [self.fault] * bool(self.fault) + [f"wrong label: {self.label}"] * self.is_mislabelled


class BoxLayout(NamedTuple):
    """The features that hold one set of boxes, their image, and the states and classes that are faults."""

    corners: tuple[FeatureId, ...]
    image: FeatureId
    faults: frozenset[str]
    wrong_classes: frozenset[_Class] = frozenset()

    @property
    def stem(self) -> str:
        """How the names of the boxes' own features start, such as `image/object/`."""
        return _BBOX.sub(r"\1", self.corners[0].name)

    def has(self, feature: FeatureId) -> bool:
        return feature in self.corners or (bool(self.stem) and feature.name.startswith(self.stem))

    def steps(self, record: Record) -> int:
        return len(record.steps(self.corners[0], "float"))

    def steps_at_fault(self, record: Record) -> set[int]:
        return {
            step
            for step, corners in enumerate(self._corners(record))
            if corners is None
            or self.faults.intersection(box_states(corners))
            or (self.wrong_classes and any(map(self._is_wrong, self._labels(record, step, corners.shape[1])[0])))
        }

    def boxes(self, record: Record, step: int, width: int, height: int) -> tuple[list[Box], list[str]]:
        """The boxes of one step, and what a caption should say of them."""
        if (corners := next(islice(self._corners(record), step, None), None)) is None:
            return [], ["its corners do not make whole boxes"]
        labels, notes = self._labels(record, step, corners.shape[1])
        boxes = []
        for values, state, label in zip(corners.T.tolist(), box_states(corners), labels, strict=True):
            if state != "padding" or state in self.faults:
                scale = (height, width) * 2 if state == "pixels" else (1,) * 4
                box = _box(values, scale, str(label), state if state in self.faults else "")
                boxes.append(box._replace(is_mislabelled=self._is_wrong(label)))
        if len(boxes) > MAX_BOXES:
            notes.append(f"{MAX_BOXES} of {len(boxes):,} boxes are drawn")
        return sorted(boxes, key=lambda box: not box.faults)[:MAX_BOXES], notes

    def _is_wrong(self, label: _Class) -> bool:
        return not self.wrong_classes.isdisjoint([label, _Class(label.id, None), _Class(None, label.name)])

    def _corners(self, record: Record) -> Iterator[NDArray[np.float32] | None]:
        """For each step, a row for each corner, or None if they do not make whole boxes."""
        for lists in zip_longest(*(record.numbers(feature, "float") for feature in self.corners), fillvalue=()):
            if len(set(map(len, lists))) > 1 or len(lists[0]) * len(lists) % 4:
                yield None
            else:
                yield np.array(lists, np.float32) if len(lists) > 1 else np.array(lists, np.float32).reshape(-1, 4).T

    def _labels(self, record: Record, step: int, count: int) -> tuple[list[_Class], list[str]]:
        for endings in _LABELS:
            of_ids, of_names = (self.corners[0]._replace(name=self.stem + ending) for ending in endings)
            ids = list(map(int, _at(record.numbers(of_ids, "int64"), step)))
            names = [bytes(name[: 4 * MAX_NAME_SIZE]) for name in _at(record.blobs(of_names), step)]
            if ids or names:
                texts = (name.decode(errors="surrogateescape")[:MAX_NAME_SIZE] for name in names)
                labels = [_Class(id, name) for _, id, name in islice(zip_longest(range(count), ids, texts), count)]
                sizes = {"id": len(ids), "name": len(names)}
                odd = [counted(size, f"class {noun}") for noun, size in sizes.items() if size not in (0, count)]
                return labels, [f"{count:,} {'box' if count == 1 else 'boxes'}, but {' and '.join(odd)}"] * bool(odd)
        return [_Class(None, None)] * count, []


def layouts(context: Context, images: Sequence[FeatureId]) -> Iterator[BoxLayout]:
    """Boxes belong to the photo whose name starts most like theirs."""
    check = InvalidBox(context)
    for corners, totals in sorted(check.totals.items()) if images else ():
        if check.are_boxes(corners, totals):
            image = min(images, key=lambda image: _distance(image, corners[0]))
            faults = frozenset(str(label[0]) for label in check.labels_at_fault(corners, totals))
            layout = BoxLayout(corners, image, faults)
            wrong = (key for key in LabelMismatch(context).at_fault if layout.has(key.features[0]))
            yield layout._replace(wrong_classes=frozenset(map(_wrong_class, wrong)))


def undrawn(whole: Profile, drawn: Sequence[BoxLayout]) -> list[FeatureId]:
    """The features that are named as boxes, but are in no known layout."""
    named = (feature for feature in whole.features if _NAMED_AS_BOXES.search(feature.name))
    return sorted(
        each
        for each in named
        if whole.features[each].kinds.keys() - {"bytes"} and not any(layout.has(each) for layout in drawn)
    )


def _wrong_class(key: RuleKey) -> _Class:
    """What label-mismatch blames: a pair, or against a label map perhaps an id or a name alone."""
    if len(key.features) == 2:
        return _Class(int(key.label[0]), str(key.label[1]))
    _, kind, number, name = Departure.of(key.label)
    return _Class(None if kind == "name" else number, None if kind == "id" else name)


def text_of(value: memoryview, most: int) -> str:
    return shown(bytes(value[: 8 * most]).decode(errors="surrogateescape"), most)


def _distance(image: FeatureId, corner: FeatureId) -> tuple[bool, int, int]:
    shared = os.path.commonprefix([image.name, corner.name])  # noqa: RUF071
    return bool(_NO_PHOTO.search(image.name)), -len(shared), len(image.name)


def _at(steps: list[list[T]], step: int) -> list[T]:
    return steps[step] if step < len(steps) else []


def _box(values: Sequence[float], scale: Sequence[int], label: str, fault: str) -> Box:
    ymin, xmin, ymax, xmax = np.clip(np.nan_to_num(values) / np.maximum(scale, 1), -_MARGIN, 1 + _MARGIN).tolist()
    stored = ", ".join(
        f"{name}\N{NO-BREAK SPACE}{number(value, 3)}" for name, value in zip(CORNERS, values, strict=True)
    )
    return Box(
        min(xmin, xmax), min(ymin, ymax), max(xmin, xmax), max(ymin, ymax), label, fault and f"{fault}: {stored}"
    )
