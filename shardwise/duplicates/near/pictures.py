"""Pictures: a perceptual hash proposes pairs, and a fit of their thumbnails decides."""

import io
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.duplicates.near.parts import (
    Hashes,
    Pairs,
    PartSketches,
    as_binary,
    from_binary,
    mixed,
    packed_bits,
    row_offsets,
)
from shardwise.records.columns import FeatureId, offsets_of
from shardwise.records.decoder import DecodedRecords
from shardwise.scanner import near
from shardwise.state.content import IMAGE_FORMATS

Thumbnails = NDArray[np.uint8]

_SIDE = near.THUMBNAIL_SIDE
_FORMATS = [name.upper() for name in IMAGE_FORMATS]
_MAX_PIXELS = 64_000_000  # After a JPEG's own reduction.
_FRAMES = 3  # Of a clip: its first, middle and last.
_KEY_WAVES = 44  # A key's bits are drawn from so many of the longest waves, which a trim moves least.
_KEY_BITS = 24
_EVEN_LEVELS = 4
_INK_LEVELS = 32  # From black or white.
# A trim moves every wave, so each picture is also hashed as if trimmed: at its left, right, top and bottom.
_VIEWS = (
    (0, 0, 0, 0),
    (0.04, 0.04, 0.04, 0.04),
    (0.08, 0.08, 0.08, 0.08),
    *((left, 0.07 - left, top, 0.07 - top) for left in (0, 0.07) for top in (0, 0.07)),
)


@dataclass(frozen=True)
class PicturePart:
    feature: FeatureId
    max_distance: int = thresholds.NEAR_PICTURE_BITS

    def sketch(self, records: DecodedRecords) -> PartSketches:
        """A sketch is a thumbnail of each of a few frames. The middle one is hashed."""
        column = records.column(self.feature)
        starts = row_offsets(column, "bytes", len(records))
        sizes = np.diff(starts)
        counts = np.minimum(sizes, _FRAMES)
        offsets, rows = offsets_of(counts), np.repeat(np.arange(len(counts)), counts)
        steps = np.arange(len(rows)) - offsets[rows]
        places = starts[rows] + steps * (sizes[rows] - 1) // np.maximum(counts[rows] - 1, 1)
        small, is_sound = np.zeros((len(rows) + 1, _SIDE, _SIDE), np.uint8), np.ones(len(counts), bool)
        for frame, place in enumerate(places.tolist()):
            assert column
            value = column.data[column.data_offsets[place] : column.data_offsets[place + 1]].tobytes()
            if (found := thumbnail(value)) is not None:
                small[frame] = found
            elif value:
                is_sound[rows[frame]] = False
        middle = small[np.where(counts > 0, offsets[:-1] + counts // 2, -1)]
        return PartSketches(as_binary(small, offsets), middle.any(axis=(1, 2)), is_sound, *_hashes(middle))

    def matches(self, sketches: pa.Array, pairs: Pairs) -> NDArray[np.bool_]:
        data, offsets = from_binary(sketches)
        small, offsets = data[: offsets[-1]].reshape(-1, _SIDE, _SIDE), offsets // _SIDE**2
        counts, is_plain = np.diff(offsets)[pairs], _are_plain(small)
        found: NDArray[np.bool_] = counts[:, 0] == counts[:, 1]
        for frame in range(_FRAMES):
            rows = np.flatnonzero(found & (counts[:, 0] > frame))
            found[rows] = _are_alike(small, is_plain, offsets[pairs[rows]] + frame)
        return found


def thumbnail(value: bytes) -> Thumbnails | None:
    """Grey, square and at full contrast. It is all zeros if the picture is blank, and None if it cannot be decoded."""
    from PIL import Image

    try:
        image: Image.Image = Image.open(io.BytesIO(value), formats=_FORMATS)
        image.draft("L", (2 * _SIDE, 2 * _SIDE))
        if image.width * image.height > _MAX_PIXELS:
            return None
        if image.has_transparency_data:
            image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
        grey = image.convert("F" if image.mode.startswith("I") else "L")
        levels = np.asarray(grey.resize((_SIDE, _SIDE), Image.Resampling.BILINEAR), np.float32)
    except Exception:  # Pillow's decoders raise errors of many types on damaged bytes.
        return None
    low, spread = levels.min(), np.ptp(levels)
    gain = 255 / spread if spread >= thresholds.NEAR_BLANK_LEVELS else 0
    return np.asarray((levels - low) * gain + 0.5, np.uint8)


def _are_plain(small: Thumbnails) -> NDArray[np.bool_]:
    """Whether each is outlines on an even ground, as a digit or a logo is. A photo on white has shading inside."""
    is_even = _greatest(small, 1) - ~_greatest(~small, 1) <= _EVEN_LEVELS
    is_shaded = ~_greatest(is_even, 4) & (small > _INK_LEVELS) & (~small > _INK_LEVELS)
    has_ground = is_even.mean(axis=(1, 2)) > thresholds.NEAR_PLAIN_GROUND
    is_plain: NDArray[np.bool_] = has_ground & (is_shaded.mean(axis=(1, 2)) < thresholds.NEAR_PLAIN_SHADING)
    return is_plain


def _greatest(values: NDArray[Any], reach: int) -> NDArray[Any]:
    """For each pixel, of those within reach."""
    values = values.copy()
    for lines in (values, values.swapaxes(1, 2)) * reach:
        lines[:, 1:] = np.maximum(lines[:, 1:], lines[:, :-1])
        lines[:, :-1] = np.maximum(lines[:, 1:], lines[:, :-1])
    return values


def _are_alike(small: Thumbnails, is_plain: NDArray[np.bool_], pairs: Pairs) -> NDArray[np.bool_]:
    """Plain shapes are not fitted: a stretch makes one ellipse any other, and a mirror makes a b a d."""
    found, are_plain = np.zeros(len(pairs), bool), is_plain[pairs].any(axis=1)
    for fits, enough in ((True, thresholds.NEAR_LIKENESS), (False, thresholds.NEAR_PLAIN_LIKENESS)):
        some = pairs[are_plain != fits].ravel()
        alike = near.match_pictures(small.ravel(), some, fits, enough, thresholds.NEAR_PATCH_LEVELS)
        found[are_plain != fits] = np.frombuffer(alike, bool)
    found[~small.any(axis=(1, 2))[pairs].any(axis=1)] = True  # Both are blank.
    return found


def _hashes(small: Thumbnails) -> tuple[Hashes, Hashes]:
    """The signs of each view's 64 longest waves, and some of them as each band's key.

    A mirror flips the sign of every odd wave across. Each band takes whichever side has the lower key.
    """
    across, down, (columns, rows), masks = _waves()
    centred = small.astype(np.float32) - small.mean(axis=(1, 2), dtype=np.float32, keepdims=True)
    waves = (down @ centred[:, None] @ across)[..., rows, columns]
    bits = packed_bits(waves > 0)[..., None]
    mirrored = bits ^ packed_bits(columns % 2 == 1)
    bits = np.where(mirrored & masks < bits & masks, mirrored, bits)
    return mixed(bits & masks, masks), bits


@cache
def _waves() -> tuple[NDArray[np.float32], NDArray[np.float32], NDArray[np.int64], Hashes]:
    """Each view's cosines across and down, the 64 longest waves, and for each band the ones that make its key."""
    frequencies, centres = np.arange(10)[:, None], (np.arange(_SIDE) + 0.5) / _SIDE

    def cosines(before: float, after: float) -> NDArray[np.float64]:
        places = np.clip((centres - before) / (1 - before - after), 0, 1)
        weights = np.sqrt(np.sin(np.pi * places).clip(0))  # The edges count for less, since a trim changes them most.
        waves = np.cos(np.pi * frequencies * places) * weights
        waves[1:] -= waves[1:].sum(axis=1, keepdims=True) * weights / weights.sum()
        return np.asarray(waves)

    across = np.stack([cosines(left, right).T for left, right, _, _ in _VIEWS]).astype(np.float32)
    down = np.stack([cosines(top, bottom) for _, _, top, bottom in _VIEWS]).astype(np.float32)
    longest = sorted(np.ndindex(10, 10), key=lambda wave: wave[0] ** 2 + wave[1] ** 2)[1:65]
    draws = mixed(np.arange(thresholds.NEAR_BANDS, dtype=np.uint64)[:, None], np.arange(_KEY_WAVES, dtype=np.uint64))
    is_chosen = np.pad(draws.argsort().argsort() < _KEY_BITS, ((0, 0), (0, 64 - _KEY_WAVES)))
    return across, down, np.array(longest).T, packed_bits(is_chosen)
