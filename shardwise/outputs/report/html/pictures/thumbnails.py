"""Shrinks encoded images. Each is encoded afresh, so it has none of the original's bytes or metadata."""

import base64
import colorsys
import io
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from shardwise.wording import listed

if TYPE_CHECKING:
    from PIL.Image import Image

MAX_CLASS = 63  # A grey image with no level above this, but for 255, is taken for a mask.

_VOID = 255  # What masks hold where no class applies.
_JPEG_END = b"\xff\xd9"
_HUES = (colorsys.hsv_to_rgb(level * 0.618 % 1, 0.75, 0.95) for level in range(1, _VOID))
_PALETTE = [40, 44, 52, *(round(255 * part) for colour in _HUES for part in colour), 255, 255, 255]


class Thumbnail(NamedTuple):
    uri: str
    note: str = ""  # How its colours differ from the image's.


def thumbnail(value: bytes, format: str, pixels: int, side: int) -> Thumbnail | None:
    """None if it cannot be decoded, or has more `pixels` than its header said. No EXIF orientation is applied."""
    from PIL import Image

    try:
        # With an end marker, a JPEG that is cut short decodes as far as it goes.
        image = Image.open(io.BytesIO(value + _JPEG_END * (format == "jpeg")), formats=[format.upper()])
        if image.width * image.height > pixels:
            return None
        image.draft("RGB", (side, side))
        image.load()
    except Exception:  # Pillow's decoders raise errors of many types on damaged bytes.
        return None
    return (None if format == "jpeg" else _mask(image, side)) or _photo(image, side)


def _mask(image: "Image", side: int) -> Thumbnail | None:
    from PIL import Image

    levels = np.asarray(image if image.mode in ("L", "I", "I;16") else image.convert("RGB"))
    if levels.ndim == 3:
        if (levels != levels[..., :1]).any():
            return None
        levels = levels[..., 0]
    if ((levels > MAX_CLASS) & (levels != _VOID)).any():
        return None
    mask = Image.fromarray(levels.astype(np.uint8))
    classes = [level for level, count in enumerate(mask.histogram()) if count]
    if set(classes) <= {0, _VOID}:
        return None
    mask.putpalette(_PALETTE)
    mask.thumbnail((side, side), Image.Resampling.NEAREST)
    return Thumbnail(_uri(mask, "png"), f"coloured by value: {listed(list(map(str, classes)), most=6)}")


def _photo(image: "Image", side: int) -> Thumbnail:
    from PIL import Image

    note = ""
    if image.mode.startswith("I"):  # Depth maps of 16 bits, stretched so that they can be seen.
        levels = np.asarray(image)
        image = Image.fromarray((levels * np.float32(255 / max(levels.max(), 1))).astype(np.uint8))
        note = f"white is {levels.max():,}" if levels.max() else ""
    image = image.convert("RGBA")
    image.thumbnail((side, side))
    flat = Image.new("RGB", image.size, "#888")
    flat.paste(image, mask=image)
    return Thumbnail(_uri(flat, "jpeg"), note)


def _uri(image: "Image", format: str) -> str:
    out = io.BytesIO()
    image.save(out, format, quality=70)
    return f"data:image/{format};base64,{base64.b64encode(out.getvalue()).decode()}"
