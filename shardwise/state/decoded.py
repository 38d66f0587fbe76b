"""What the content rule's tallies say of a decoded feature: a raw buffer's dtype, shape and range, a mask's values."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from shardwise import thresholds
from shardwise.records.columns import FeatureId
from shardwise.records.tally import Tally
from shardwise.state.content import Contents, describe_contents
from shardwise.state.feature import FeatureProfile
from shardwise.state.media import MEDIA_FORMATS
from shardwise.state.profile import Profile
from shardwise.state.rules import TOO_MANY_LABELS, Label
from shardwise.wording import counted, listed

# The codes of the tallies. These are those of the checks that judge them.
UNDECODABLE, MISMATCH, OUTLIER = "undecodable-content", "content-mismatch", "content-outlier"
CONFLICT = "content-conflict"
# These are never faults. Their labels are (a guessed dtype, or ""), (a declared dtype, is_own), (a declared dtype, a
# rounded least or greatest element, as text) and (an axis, its declared size).
GUESSED_DTYPE, DECLARED_DTYPE, RANGE, DECLARED_AXIS = "raw-dtype", "declared-dtype", "raw-range", "declared-axis"
PACKED = "packed"  # In place of a guessed dtype: compressed data, or a file of another format.

# With UNDECODABLE, the label (topic, the fault's name, the format's name or "").
FAILS, SKIPPED, UNCHECKED = "fails", "skipped", "unchecked"
# With MISMATCH, the label ("bytes", is_own, bytes an element, axes that explain the size). Without a fit, both are 0,
# or the last is -1 if that may be meant.
BYTES = "bytes"
# With OUTLIER, the label ("pixel", value).
PIXEL, MANY_VALUES = "pixel", -1

_CODES = (UNDECODABLE, MISMATCH, OUTLIER, GUESSED_DTYPE, DECLARED_DTYPE, RANGE)
_USUAL_DTYPES = {1: "uint8", 2: "uint16", 4: "float32", 8: "float64", 16: "complex128"}
_MEDIA_NAME = re.compile(r"(^|[/_.])(encoded|images?|img|photos?|frames?|mask|jpe?g|png|audio|wav)($|[/_.])")

Totals = Mapping[Label, Tally]


def count_values(counts: FeatureProfile, *formats: str) -> int:
    return sum(seen.tally.total for form, seen in counts.contents.items() if form.format in formats)


def holds_raw(counts: FeatureProfile) -> bool:
    """Whether most values are raw buffers. Some of those look like text by chance."""
    return count_values(counts, "raw") > thresholds.MAJORITY * count_values(
        counts, "raw", "text", "npy", *MEDIA_FORMATS
    )


def one_size(counts: FeatureProfile, *formats: str) -> int:
    """The size in bytes of all the values of these formats, or 0 if they have several."""
    parts = [seen for form, seen in counts.contents.items() if form.format in formats]
    return (Contents.merge(parts).shape[0] or 0) if parts else 0


def usual_fit(totals: Totals, share: float = thresholds.MAJORITY) -> Label | None:
    """The commonest way in which buffers fit their declared shape, if this share of them do."""
    fits = {label: tally.total for label, tally in totals.items() if label[0] == BYTES}
    usual = max((label for label in fits if label[2]), key=lambda label: (fits[label], label), default=None)
    return usual if usual and fits[usual] >= share * sum(fits.values()) else None


class RawLayout(NamedTuple):
    """A buffer is `item_size` bytes for each element of the shape that `axes` hold, in `records` records."""

    axes: tuple[FeatureId, ...]
    item_size: int
    records: int
    has_misfits: bool

    def describe(self) -> str:
        names = [axis.name for axis in self.axes]
        return " x ".join(
            [*(names if len(names) <= 3 else [names[0], "...", names[-1]]), counted(self.item_size, "byte")]
        )

    def elements(self, likely: str | None) -> tuple[str, int]:
        """A guess at the dtype, and at how many of it make an element, as three channels make a pixel."""
        if likely and self.item_size % np.dtype(likely).itemsize == 0:
            return likely, self.item_size // np.dtype(likely).itemsize
        if self.item_size == 4 and len(self.axes) == 2:  # Of height and width, and not like float32.
            return "uint8", 4
        channels = 1 if self.item_size in _USUAL_DTYPES else 3 if self.item_size in (6, 12, 24) else self.item_size
        return _USUAL_DTYPES[self.item_size // channels], channels


class DeclaredDtype(NamedTuple):
    name: str
    by: FeatureId
    is_in_all: bool  # Whether every record declares it, and holds whole elements of it.


class DecodedContents:
    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._totals: dict[tuple[str, FeatureId], dict[tuple[FeatureId, ...], dict[Label, Tally]]] = {}
        for key, tally in profile.rules.items():
            if key.code in _CODES:
                by_others = self._totals.setdefault((key.code, key.features[0]), defaultdict(dict))
                by_others[key.features[1:]][key.label] = tally

    def totals(self, code: str, feature: FeatureId) -> Totals:
        """Those that concern the feature alone."""
        return self._totals.get((code, feature), {}).get((), {})

    def damage(self, feature: FeatureId) -> list[Tally]:
        """Of the images, sounds and tensors that TensorFlow cannot decode."""
        return [tally for label, tally in self.totals(UNDECODABLE, feature).items() if label[0] == FAILS and label[2]]

    def holds_media(self, feature: FeatureId) -> bool:
        """Whether every value should be an image, a sound or a tensor.

        A few such values show that, however many others are garbage, unless the others are evidently arrays.
        """
        counts = self._profile.feature(feature)
        known, values = count_values(counts, *MEDIA_FORMATS), count_values(counts, "raw", "text", "npy", *MEDIA_FORMATS)
        # The profile has these as raw if it does not know their format, or their header is gone.
        labelled = sum(tally.total for label, tally in self.totals(UNDECODABLE, feature).items() if label[2])
        if known + min(count_values(counts, "raw"), labelled) > thresholds.MAJORITY * values:
            return True
        if not known or not (known > thresholds.VERY_RARE * values or _MEDIA_NAME.search(feature.name.lower())):
            return False
        are_buffers = holds_raw(counts) and (one_size(counts, "raw") or self.layout(feature) or self.dtype(feature))
        return not are_buffers and count_values(counts, "npy") <= known

    def holds_buffers(self, feature: FeatureId) -> bool:
        return holds_raw(self._profile.feature(feature)) and not self.holds_media(feature)

    def is_packed(self, feature: FeatureId) -> bool:
        """Whether most values are compressed data, or files of a format that is not looked into."""
        packed = self.totals(GUESSED_DTYPE, feature).get((PACKED,), Tally())
        return packed.total > thresholds.MAJORITY * self._profile.feature(feature).present

    def dtype(self, feature: FeatureId) -> str | None:
        """Of raw buffers: the declared one, or else the likely one."""
        return declared.name if (declared := self.declared_dtype(feature)) else self.likely_dtype(feature)

    def declared_dtype(self, feature: FeatureId) -> DeclaredDtype | None:
        """The commonest. One that may be about another feature counts only if the bytes bear it out."""
        counts = self._profile.feature(feature)
        found = [
            (tally.total, str(label[0]), label[1], by[0])
            for by, totals in self._totals.get((DECLARED_DTYPE, feature), {}).items()
            for label, tally in totals.items()
        ]
        if not found or not holds_raw(counts):
            return None
        records, name, is_own, by = max(found)
        layout, likely = self.layout(feature), self.likely_dtype(feature)
        if layout and layout.item_size % np.dtype(name).itemsize:
            return None
        is_borne_out = likely == name or (layout and not likely)
        return DeclaredDtype(name, by, records == counts.present) if is_own or is_borne_out else None

    def has_own_dtype(self, feature: FeatureId) -> bool:
        """Whether a dtype is declared that its buffers' sizes must fit."""
        return any(label[1] for totals in self._totals.get((DECLARED_DTYPE, feature), {}).values() for label in totals)

    def _describe_range(self, feature: FeatureId, dtype: str) -> list[str]:
        labels = self.totals(RANGE, feature).keys() - {TOO_MANY_LABELS}
        bounds = sorted((str(label[1]) for label in labels if label[0] == dtype), key=float)
        return [f"with values within {bounds[0]} to {bounds[-1]}"] if bounds else []

    def likely_dtype(self, feature: FeatureId) -> str | None:
        votes = {str(label[0]): tally.total for label, tally in self.totals(GUESSED_DTYPE, feature).items()}
        best = max(sorted(votes), key=votes.__getitem__, default="")
        is_clear = best not in ("", PACKED) and votes[best] >= thresholds.DTYPE_AGREEMENT * sum(votes.values())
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
        if declared := self.declared_dtype(feature):
            parts.append(f"{declared.name} as {declared.by.name} declares")
            parts += self._describe_range(feature, declared.name) if shows_values else []
        elif dtype := layout.elements(dtype)[0] if layout else dtype:
            parts.append(f"likely {dtype} (a guess)")
        if values := self.mask_values(feature):
            parts.append(describe_pixels(values) if shows_values else counted(len(values), "pixel value"))
        return ", ".join(map(str, parts))


def describe_pixels(values: Mapping[int, int]) -> str:
    said = [f"{value} (in {counted(records, 'record')})" for value, records in values.items()]
    return f"pixel value{'s' * (len(said) > 1)} {listed(said, most=8)}"
