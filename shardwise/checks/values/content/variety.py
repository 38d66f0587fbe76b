"""Labels values by their form, size, channels and pixel values, so that the odd ones can be found."""

import io
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from shardwise import thresholds
from shardwise.records.columns import Column, FeatureId
from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.decoded import MANY_VALUES, PIXEL
from shardwise.state.media import FORMATS, MEDIA_FORMATS, Blobs, BoolArray, Guess, Numbers
from shardwise.state.rules import Label

# The topics. A size's label goes on with "image", "tensor" or "raw" and the dims, or with OTHER and a hash of
# them. A form's goes on with the fields of a Form.
SIZE, CHANNELS, RATE, FORM = "size", "channels", "sample rate", "form"
OTHER = "other"

_KINDS = ("raw", "image", "tensor")
_VALUES_SAMPLED = 256
_COMMON_SIZES = 4
_OTHER_SIZES = 7  # Labels, which is enough to tell one other size from many.
_MASKS_SAMPLED = 8
_MAX_SAMPLED_MASK_SIZE = 64 << 20
_MASK_NAME = re.compile(r"mask|segment|annotation|trimap|ground_?truth|(?<![a-z])(labels?|seg|gt)(?![a-z])")


class ExpectedContent(NamedTuple):
    """What the sample suggests of a feature that holds blobs."""

    sizes: tuple[tuple[int, ...], ...] = ()  # The common ones, as rows of `_sizes`, unless they vary freely.
    is_mask: bool = False
    has_images: bool = False


def expect(column: Column) -> ExpectedContent | None:
    """None if the sample has no images, sounds, tensors or raw buffers in this column."""
    values = len(column.data_offsets) - 1
    if values < 1:
        return None
    if values > _VALUES_SAMPLED and not _starts_with_blobs(column):
        return None
    blobs = Blobs(column)
    if not blobs.are("raw", "npy", *MEDIA_FORMATS).any():
        return None
    has_size = blobs.are("raw", "text", "npy", "tensor", *IMAGE_FORMATS) & (blobs.damage == 0)
    sizes = Counter(map(tuple, _sizes(blobs)[has_size][:: 1 + values // 4096].tolist()))
    least = thresholds.COMMON_SIZE * sizes.total()
    common = sorted(size for size, count in sizes.most_common(_COMMON_SIZES) if count >= least)
    return ExpectedContent(tuple(common), _is_mask(blobs), bool(blobs.are(*IMAGE_FORMATS).any()))


def is_named_as_mask(feature: FeatureId) -> bool:
    return bool(_MASK_NAME.search(feature.name.lower()))


def _starts_with_blobs(column: Column) -> bool:
    """Avoids inspecting every value of a text column. Empty values are skipped."""
    offsets = column.data_offsets
    offsets = offsets[np.append(True, offsets[1:] != offsets[:-1])][: _VALUES_SAMPLED + 1]
    return bool(not Blobs(replace(column, data_offsets=offsets)).are("text").all())


def _sizes(blobs: Blobs) -> NDArray[np.int64]:
    """For each value, its place in _KINDS, its rank and its dims."""
    is_image = blobs.are(*IMAGE_FORMATS)
    sizes = np.column_stack([is_image + 2 * blobs.are("tensor", "npy"), blobs.ranks - is_image, blobs.dims])
    sizes[is_image, 4] = 0  # Channels are a topic of their own.
    return sizes


def sizes(blobs: Blobs, expected: ExpectedContent, chosen: BoolArray) -> Iterator[tuple[Label, Numbers]]:
    if not expected.sizes or not (chosen := chosen & ~blobs.are("wav") & (blobs.guesses < Guess.LOOSE_TENSOR)).any():
        return
    held = _sizes(blobs)
    for size in expected.sizes:
        has_size = chosen & (held == size).all(1)
        kind, rank, *dims = size
        yield (SIZE, _KINDS[kind], *dims[:rank]), blobs.rows_where(has_size)
        chosen &= ~has_size
    hashes = (held * np.arange(1, held.shape[1] + 1)).sum(1) % _OTHER_SIZES
    for code, rows in blobs.rows_by(held[:, 0] << 8 | hashes, chosen):
        yield (SIZE, _KINDS[code >> 8], OTHER, code & 0xFF), rows


def forms(blobs: Blobs, chosen: BoolArray) -> Iterator[tuple[Label, Numbers]]:
    """Text and raw buffers are one form, since short buffers look like text by chance."""
    formats = np.where(blobs.are("text"), FORMATS.index("raw"), blobs.formats)
    codes = blobs.dtype_codes.astype(np.int64) << 16 | blobs.ranks.astype(np.int64) << 8 | formats
    for code, rows in blobs.rows_by(codes, chosen):
        yield (FORM, FORMATS[code & 0xFF], code >> 16, code >> 8 & 0xFF), rows


def channels(blobs: Blobs, is_sound: BoolArray) -> Iterator[tuple[Label, Numbers]]:
    is_image, is_wav = is_sound & blobs.are(*IMAGE_FORMATS) & (blobs.dims[:, 2] > 0), is_sound & blobs.are("wav")
    counts = np.where(is_wav, np.minimum(blobs.dims[:, 1], 256), blobs.dims[:, 2])
    for count, rows in blobs.rows_by(np.where(blobs.are("jpeg") & (counts == 4), -1, counts), is_image | is_wav):
        yield (CHANNELS, "CMYK" if count < 0 else count), rows
    yield from (((RATE, rate), rows) for rate, rows in blobs.rows_by(blobs.dims[:, 2], is_wav))


def pixels(blobs: Blobs, is_sound: BoolArray) -> Iterator[tuple[Label, Numbers]]:
    rows = defaultdict(set)
    for place in np.flatnonzero(is_sound & blobs.are("png") & ~blobs.has_colours).tolist():
        for value in _pixel_values(blobs[place]):
            rows[value].add(int(blobs.rows[place]))
    return (((PIXEL, value), np.array(sorted(found))) for value, found in rows.items())


def _is_mask(blobs: Blobs) -> bool:
    is_usable = blobs.are("png") & (blobs.damage == 0) & (blobs.decoded_sizes <= _MAX_SAMPLED_MASK_SIZE)
    if blobs.are("png").any() and is_named_as_mask(blobs.feature):
        return True
    found = [_pixel_values(blobs[place]) for place in np.flatnonzero(is_usable)[:_MASKS_SAMPLED].tolist()]
    values = set().union(*found)
    return bool(values) and MANY_VALUES not in values and len(values) <= thresholds.MAX_MASK_VALUES


def _pixel_values(png: bytes) -> list[int]:
    """Those of a grey image, or the indexes of one with a palette."""
    from PIL.PngImagePlugin import PngImageFile

    try:
        image = PngImageFile(io.BytesIO(png))
        if len(image.getbands()) > 1:
            return []
        found = (image.convert("I") if image.mode == "I;16" else image).getcolors(thresholds.MAX_MASK_VALUES)
    except (OSError, SyntaxError, ValueError):  # All that Pillow raises for a bad file.
        return []
    return [MANY_VALUES] if found is None else [value for _, value in found if isinstance(value, int)]
