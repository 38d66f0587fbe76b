import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.checks.evidence import Group
from shardwise.checks.fixes import or_reject
from shardwise.checks.guesses import is_believed, risk_of_guess
from shardwise.checks.rule_check import RuleCheck, Subject
from shardwise.checks.values.by_row import features_containing, owners, rows_by_values, value_counts
from shardwise.checks.verdicts import Verdict
from shardwise.config import Config, Severity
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
KEYPOINT = re.compile(r"((?:.*/)?image/object/keypoint/)[xy]")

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
_FAULTS = {
    "integers": "the corners are int64 and not float",
    **_STATES,
    "infinite keypoint": "a keypoint is infinite",
    "keypoints in pixels": "the keypoints are in pixels",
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
            integers = sum(value_counts(batch.column(feature), len(batch), "int64") for feature in features)
            yield RuleKey(InvalidBox.code, features, ("integers",)), np.flatnonzero(integers * (counts == 0))


@dataclass(frozen=True)
class Keypoints:
    """Labels the records whose keypoints are at fault. One may be NaN, if unlabelled, or outside the image."""

    def __call__(self, batch: Batch) -> Iterator[tuple[RuleKey, Rows]]:
        found = ((each, KEYPOINT.fullmatch(each.name)) for each in features_containing(batch, b"keypoint/"))
        for features in {tuple(each._replace(name=stem[1] + axis) for axis in "xy") for each, stem in found if stem}:
            is_infinite, largest = np.zeros(len(batch), bool), np.zeros((2, len(batch)), np.float32)
            for column, axis in zip(map(batch.column, features), largest, strict=True):
                if column:
                    rows = owners(value_counts(column, len(batch), "float"))
                    is_infinite[rows[np.isinf(column.floats)]] = True
                    np.fmax.at(axis, rows, column.floats)
            in_pixels = (largest.max(axis=0) > thresholds.SURELY_PIXELS) & (largest.min(axis=0) > 1) & ~is_infinite
            yield RuleKey(InvalidBox.code, features, ("infinite keypoint",)), np.flatnonzero(is_infinite)
            yield RuleKey(InvalidBox.code, features, ("keypoints in pixels",)), np.flatnonzero(in_pixels)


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
        (high > thresholds.SURELY_PIXELS) & (np.maximum(ymin, ymax) > 1) & (np.maximum(xmin, xmax) > 1),
        ymin > ymax,
        xmin > xmax,
        ((low < -thresholds.BOX_TOLERANCE) | (high > 1 + thresholds.BOX_TOLERANCE)) & ~is_padding,
        ((ymin == ymax) | (xmin == xmax)) & ~is_padding,
        is_padding,
    ]
    return np.select(holds, range(len(holds)), len(holds))


def box_states(corners: NDArray[np.float32]) -> list[str]:
    """The state of each box, given a row for each corner."""
    names = list(_STATES)
    return [names[place] for place in _states(corners).tolist()]


def _records(totals: Mapping[Label, Tally], labels: Iterable[Label]) -> int:
    return sum(totals[label].total for label in labels if label in totals)


def _is_padded(totals: Mapping[Label, Tally]) -> bool:
    return _records(totals, [("padding",)]) > thresholds.BOX_PADDING * _records(totals, totals)


def _is_guess(features: Subject) -> bool:
    return len(features) == 1 and not _OF_TFDS.fullmatch(features[0].name)


class InvalidBox(RuleCheck):
    """A bounding box is inverted, empty, out of range or not finite, or boxes or keypoints are in pixels.

    Detection readers want corners from 0 to 1, with each minimum below its maximum. One box without an area can make
    the loss NaN, often thousands of steps into training. A coordinate may be out of range by 0.01.

    It checks the Object Detection API's `image/object/bbox/*`, MediaSequence's `region/bbox/*`, and
    TFDS's `objects/bbox`, which holds ymin, xmin, ymax and xmax. Their corners must be floats. Other features called
    `bbox` are checked if three in four records fit TFDS's layout. Boxes that are all 0 or all -1 are treated as
    padding, unless they are rare. `image/object/keypoint/x` and `y` are scaled as boxes are, and NaN there marks an
    unlabelled keypoint.
    """

    code = "invalid-box"
    severity = "warning"
    grading = "error for int64 corners, on which readers fail; otherwise warning"
    fix = "Make the writer order, scale and clip the corners, or drop those records with `--reject invalid-box`."
    topic = "values"
    explains = ("non-finite",)

    @classmethod
    def rules(cls, config: Config, sample: Sample) -> Iterator[RecordRule]:
        yield Boxes()
        yield Keypoints()

    def are_boxes(self, features: Subject, totals: Mapping[Label, Tally]) -> bool:
        """Whether the features hold corners, by their convention or because most records fit."""
        return not KEYPOINT.fullmatch(features[0].name) and self._is_judged(features, totals)

    def _is_judged(self, features: Subject, totals: Mapping[Label, Tally]) -> bool:
        faults = _records(totals, self._faults(features, totals))
        return not _is_guess(features) or is_believed(faults, _records(totals, totals))

    def _faults(self, features: Subject, totals: Mapping[Label, Tally]) -> set[Label]:
        # Integers in only some records are type-conflict's to report.
        is_mixed = any(len(self.whole.feature(feature).kinds) > 1 for feature in features)
        return totals.keys() - {("valid",), *[("padding",)] * _is_padded(totals), *[("integers",)] * is_mixed}

    def labels_at_fault(self, features: Subject, totals: Mapping[Label, Tally]) -> Collection[Label]:
        return self._faults(features, totals) if self._is_judged(features, totals) else ()

    def omitted(self) -> Iterator[tuple[FeatureId, str]]:
        yield from super().omitted()
        for features, totals in self.totals.items():
            if not self._is_judged(features, totals):
                yield (
                    features[0],
                    "too few records hold ymin, xmin, ymax and xmax from 0 to 1 for that to be its layout",
                )
            elif _is_padded(totals):
                yield from ((each, "boxes that are all 0 or all -1 are taken for padding") for each in features)

    def judge(self, subject: Subject, groups: Mapping[Label | None, Group]) -> Iterator[Verdict]:
        broken = groups[None]
        found = {state: groups[(state,)].hits for state in _FAULTS if (state,) in groups}
        where = f"in {share(broken.hits, self.whole.records.total)}, in {self.name(broken)}"
        if len(found) == 1:
            said = _FAULTS[next(iter(found))]
            message = f"{said if said[1:4] == 'min' else said[0].upper() + said[1:]} {where}."
        else:
            noun = "keypoint" if KEYPOINT.fullmatch(subject[0].name) else "box"
            parts = [f"{_FAULTS[state]} in {counted(records, 'record')}" for state, records in found.items()]
            message = f"A {noun} is invalid {where}: {listed(parts, most=len(parts))}."
        if found.keys() & {"integers", "pixels", "keypoints in pixels"}:
            message += " Detection readers want 0 to 1."
        judged = _records(self.totals[subject], self.totals[subject])
        risk = risk_of_guess(broken.hits, judged, "it holds ymin, xmin, ymax and xmax") if _is_guess(subject) else ""
        fix = or_reject(self._advice(subject, found.keys()), risk)
        severity: Severity | None = "error" if "integers" in found and not _is_guess(subject) else None
        yield self.problem(message, self.records(subject, broken), subject, fix=fix, severity=severity)

    def _advice(self, features: Subject, states: Collection[str]) -> str:
        scale = "divide x by the image's width and y by its height"
        order = "write ymin, xmin, ymax and xmax in that order" if len(features) == 1 else "put each minimum first"
        steps = {
            "integers": scale,
            "pixels": scale,
            "keypoints in pixels": scale,
            "infinite keypoint": "use NaN for a keypoint that has no label",
            "y inverted": order,
            "x inverted": order,
            "out of range": "clip the corners to the image",
        }
        wanted = dict.fromkeys(steps.get(state, "leave out boxes that have no area") for state in states)
        return f"Make the writer {listed(list(wanted), most=len(wanted))}."
