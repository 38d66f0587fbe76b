"""What the content rule's tallies say of a decoded feature: a raw buffer's dtype and shape, a mask's values."""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.content import describe_contents
from shardwise.state.feature import FeatureProfile
from shardwise.state.profile import Profile
from shardwise.state.rules import Label
from shardwise.wording import counted, listed

# The codes of the tallies. They are those of the checks that judge them, but for the last, which is never a fault.
UNDECODABLE, MISMATCH, OUTLIER, DTYPE = "undecodable-content", "content-mismatch", "content-outlier", "raw-dtype"

# With UNDECODABLE, the label (topic, the fault's name, the format's name or "").
FAILS, SKIPPED = "fails", "skipped"
# With MISMATCH, the label ("bytes", is_own, bytes an element, axes that explain the size). Without a fit, both are 0,
# or the last is -1 if that may be meant.
BYTES = "bytes"
# With OUTLIER, the label ("pixel", value).
PIXEL, MANY_VALUES = "pixel", -1
MAX_MASK_VALUES = 64

_USUAL_DTYPES = {1: "uint8", 2: "uint16", 4: "float32", 8: "float64", 16: "complex128"}
_AGREEMENT = 0.8

Totals = Mapping[Label, Tally]


def holds_raw(counts: FeatureProfile) -> bool:
    """Whether most values are raw buffers. Some of those look like text by chance."""
    totals = {form.format: 0 for form in counts.contents}
    for form, seen in counts.contents.items():
        totals[form.format] += seen.tally.total
    return 2 * totals.get("raw", 0) > sum(totals.values()) - totals.get("empty", 0)


def usual_fit(totals: Totals) -> Label | None:
    """The way in which most buffers fit their declared shape, if most do."""
    fits = {label: tally.total for label, tally in totals.items() if label[0] == BYTES}
    usual = max((label for label in fits if label[2]), key=lambda label: (fits[label], label), default=None)
    return usual if usual and 2 * fits[usual] >= sum(fits.values()) else None


class RawLayout(NamedTuple):
    """A buffer is `item_size` bytes for each element of the shape that `axes` hold, in `records` records."""

    axes: tuple[FeatureId, ...]
    item_size: int
    records: int
    has_misfits: bool

    def describe(self) -> str:
        return " x ".join([*(axis.name for axis in self.axes), counted(self.item_size, "byte")])

    def elements(self, likely: str | None) -> tuple[str, int]:
        """A guess at the dtype, and at how many of it make an element, as three channels make a pixel."""
        if likely and self.item_size % np.dtype(likely).itemsize == 0:
            return likely, self.item_size // np.dtype(likely).itemsize
        if self.item_size == 4 and len(self.axes) == 2:  # Of height and width, and not like float32.
            return "uint8", 4
        channels = 1 if self.item_size in _USUAL_DTYPES else 3 if self.item_size in (6, 12, 24) else self.item_size
        return _USUAL_DTYPES[self.item_size // channels], channels


class DecodedContents:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._totals: dict[tuple[str, FeatureId], dict[tuple[FeatureId, ...], dict[Label, Tally]]] = {}
        for key, tally in profile.rules.items():
            if key.code in (UNDECODABLE, MISMATCH, OUTLIER, DTYPE):
                by_others = self._totals.setdefault((key.code, key.features[0]), defaultdict(dict))
                by_others[key.features[1:]][key.label] = tally

    def totals(self, code: str, feature: FeatureId) -> Totals:
        """Those that concern the feature alone."""
        return self._totals.get((code, feature), {}).get((), {})

    def damage(self, feature: FeatureId) -> list[Tally]:
        """Of the images, sounds and tensors that TensorFlow cannot decode."""
        return [tally for label, tally in self.totals(UNDECODABLE, feature).items() if label[0] == FAILS and label[2]]

    def likely_dtype(self, feature: FeatureId) -> str | None:
        votes = {str(label[0]): tally.total for label, tally in self.totals(DTYPE, feature).items()}
        best = max(sorted(votes), key=votes.__getitem__, default="")
        is_clear = best and votes[best] >= _AGREEMENT * sum(votes.values())
        return best if is_clear and holds_raw(self._profile.features[feature]) else None

    def layout(self, feature: FeatureId) -> RawLayout | None:
        found = []
        for axes, totals in self._totals.get((MISMATCH, feature), {}).items():
            if (usual := usual_fit(totals)) and holds_raw(self._profile.features[feature]):
                has_misfits = any(label[0] == BYTES and label != usual for label in totals)
                found.append(RawLayout(axes[: int(usual[3])], int(usual[2]), totals[usual].total, has_misfits))
        return max(found, key=lambda layout: (layout.records, layout), default=None)

    def mask_values(self, feature: FeatureId) -> dict[int, int]:
        """The records that hold each pixel value, if it was decoded and is a mask."""
        totals = self.totals(OUTLIER, feature)
        found = {int(label[1]): tally.total for label, tally in totals.items() if label[0] == PIXEL}
        return {} if MANY_VALUES in found else dict(sorted(found.items()))

    def describe(self, feature: FeatureId, shows_values: bool = True) -> str | None:
        """What a bytes feature holds."""
        parts = [describe_contents(self._profile.features[feature].contents)]
        if parts[0] is None:
            return None
        layout, dtype = self.layout(feature), self.likely_dtype(feature)
        if layout:
            parts.append(f"which is {layout.describe()}")
        if dtype := layout.elements(dtype)[0] if layout else dtype:
            parts.append(f"likely {dtype} (a guess)")
        if values := self.mask_values(feature):
            parts.append(describe_pixels(values) if shows_values else counted(len(values), "pixel value"))
        return ", ".join(map(str, parts))


def describe_pixels(values: Mapping[int, int]) -> str:
    said = [f"{value} (in {counted(records, 'record')})" for value, records in values.items()]
    return f"pixel value{'s' * (len(said) > 1)} {listed(said, most=8)}"
