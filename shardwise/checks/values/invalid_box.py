import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shardwise.checks.evidence import Group
from shardwise.checks.fixes import Fix, or_reject
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.values.by_row import features_containing, owners, rows_by_values, value_counts
from shardwise.checks.verdicts import Verdict
from shardwise.config import Config
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.rules import Label, RecordRule, Rows, RuleKey
from shardwise.state.sampling import Sample
from shardwise.wording import counted, listed, share

CORNERS = ("ymin", "xmin", "ymax", "xmax")  # In the order of a TFDS box.
_ONE_CORNER = re.compile(r"((?:.*/)?(?:image/object|region)/bbox/)[xy]m(?:in|ax)")
_ALL_CORNERS = re.compile(r"(.*[/_])?bbox(es)?")
_OF_TFDS = re.compile(r"(.*/)?(b?objects|faces)/bbox")

_TOLERANCE = 0.01  # Annotations often pass the edge by a pixel, which readers allow.
_SURELY_PIXELS = 2
_RARE = 0.1

# A record gets the first that is true of any of its boxes.
_STATES = {
    "not finite": "a coordinate is NaN or infinite",
    "pixels": "the boxes are in pixels",
    "y inverted": "ymin is greater than ymax",
    "x inverted": "xmin is greater than xmax",
    "out of range": "a coordinate is outside 0 to 1",
    "empty": "a box has no width or no height",
    "padding": "a box is all 0 or all -1",
    "valid": "",
}


@dataclass(frozen=True)
class Boxes:
    """Labels each record that has boxes. list-mismatch reports records whose lists of corners differ in length."""

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        layouts: dict[Subject, None] = {}
        for feature in features_containing(batch, b"bbox"):
            if found := _ONE_CORNER.fullmatch(feature.name):
                layouts[tuple(feature._replace(name=found[1] + corner) for corner in CORNERS)] = None
            elif _ALL_CORNERS.fullmatch(feature.name):
                layouts[(feature,)] = None
        for features in layouts:
            counts, corners = _boxes(batch, features)
            states = np.full(len(batch), len(_STATES))
            rows = np.flatnonzero(counts)
            if len(rows):
                states[rows] = np.minimum.reduceat(_states(corners), (np.cumsum(counts) - counts)[rows])
            for (state,), alike in rows_by_values(rows, [states[rows]]):
                yield RuleKey(InvalidBox.code, features, (list(_STATES)[state],)), alike


def _boxes(batch: Batch, features: Subject) -> tuple[NDArray[np.int64], NDArray[np.float32]]:
    """The number of boxes in each record, and a row for each corner."""
    columns = [column for feature in features if (column := batch.column(feature))]
    if len(columns) < len(features):
        return np.zeros(len(batch), np.int64), np.empty((4, 0), np.float32)
    counts = np.stack([value_counts(column, len(batch), "float") for column in columns])
    width = 4 // len(columns)
    is_whole = (counts == counts[0]).all(axis=0) & (counts[0] % width == 0)
    values = np.stack([column.floats[is_whole[owners(each)]] for column, each in zip(columns, counts, strict=True)])
    return counts[0] * is_whole // width, values if width == 1 else values.reshape(-1, 4).T


def _states(corners: NDArray[np.float32]) -> NDArray[np.int64]:
    """The place in `_STATES` of each box."""
    ymin, xmin, ymax, xmax = corners
    low, high = corners.min(axis=0), corners.max(axis=0)
    is_padding = (low == high) & ((low == 0) | (low == -1))
    holds = [
        ~np.isfinite(corners).all(axis=0),
        (high > _SURELY_PIXELS) & (np.maximum(ymin, ymax) > 1) & (np.maximum(xmin, xmax) > 1),
        ymin > ymax,
        xmin > xmax,
        ((low < -_TOLERANCE) | (high > 1 + _TOLERANCE)) & ~is_padding,
        ((ymin == ymax) | (xmin == xmax)) & ~is_padding,
        is_padding,
    ]
    return np.select(holds, range(len(holds)), len(holds))


def box_states(corners: NDArray[np.float32]) -> list[str]:
    """The state of each box, given a row for each corner."""
    names = list(_STATES)
    return [names[place] for place in _states(corners).tolist()]


def _faults(totals: Mapping[Label, Tally]) -> set[Label]:
    sound: set[Label] = {("valid",)}
    if totals.get(("padding",), Tally()).total > _RARE * sum(tally.total for tally in totals.values()):
        sound.add(("padding",))
    return totals.keys() - sound


class InvalidBox(RuleCheck):
    """A bounding box is inverted, empty, out of range, not finite or in pixels.

    Detection readers want corners from 0 to 1, with each minimum below its maximum. One box without an area can make
    the loss NaN, often thousands of steps into training. A coordinate may be out of range by 0.01.

    It checks the Object Detection API's `image/object/bbox/*`, MediaSequence's `region/bbox/*`, and
    TFDS's `objects/bbox`, which holds ymin, xmin, ymax and xmax. Other features called `bbox` are checked if nine in
    ten records fit TFDS's layout. Boxes that are all 0 or all -1 are treated as padding, unless they are rare.
    """

    code = "invalid-box"
    severity = "warning"
    fix = "Make the writer order, scale and clip the corners, or drop those records with `--reject invalid-box`."
    topic = "values"
    explains = ("non-finite",)

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        yield Boxes()

    def are_boxes(self, features: Subject, totals: Mapping[Label, Tally]) -> bool:
        """Whether the features hold corners, by their convention or because nearly all records fit."""
        faults = sum(totals[label].total for label in _faults(totals))
        is_convention = len(features) > 1 or _OF_TFDS.fullmatch(features[0].name)
        return bool(is_convention) or faults <= _RARE * sum(tally.total for tally in totals.values())

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        return _faults(totals) if self.are_boxes(features, totals) else ()

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        broken = groups[None]
        found = {state: groups[(state,)].hits for state in _STATES if (state,) in groups}
        where = f"in {share(broken.hits, self.whole.records.total)}, in {self.name(broken)}"
        if len(found) == 1:
            said = _STATES[next(iter(found))]
            message = f"{said if said[1:4] == 'min' else said[0].upper() + said[1:]} {where}."
        else:
            parts = [f"{_STATES[state]} in {counted(records, 'record')}" for state, records in found.items()]
            message = f"A box is invalid {where}: {listed(parts, most=len(parts))}."
        if "pixels" in found:
            message += " Detection readers want 0 to 1."
        yield self.problem(message, self.records(subject, broken), subject, fix=self._fix(subject, found.keys()))

    def _fix(self, features: tuple[FeatureId, ...], states: Collection[str]) -> Fix:
        order = "write ymin, xmin, ymax and xmax in that order" if len(features) == 1 else "put each minimum first"
        steps = {
            "pixels": "divide x by the image's width and y by its height",
            "y inverted": order,
            "x inverted": order,
            "out of range": "clip the corners to the image",
        }
        wanted = dict.fromkeys(steps.get(state, "leave out boxes that have no area") for state in states)
        return or_reject(f"Make the writer {listed(list(wanted), most=len(wanted))}.")
