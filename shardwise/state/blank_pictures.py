"""Finds the pictures that are all of one colour."""

import io

import numpy as np

from shardwise import thresholds
from shardwise.records.columns import FeatureId
from shardwise.records.decoder import DecodedRecords
from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.media import FORMATS, Blobs, BoolArray


def blank_pictures(records: DecodedRecords, feature: FeatureId) -> BoolArray:
    """For each row, whether it has pictures and all are blank. One that is damaged or too large is not blank."""
    found = np.zeros(len(records), bool)
    if not (column := records.column(feature)) or len(column.data_offsets) < 2:
        return found
    blobs = Blobs(column)
    is_usable = blobs.are(*IMAGE_FORMATS) & (blobs.damage == 0) & (blobs.decoded_sizes <= records.limits.decoded_size)
    found[blobs.rows] = True
    found[blobs.rows[~is_usable]] = False
    for place, row in enumerate(blobs.rows.tolist()):
        found[row] = found[row] and _is_blank(blobs[place], FORMATS[blobs.formats[place]])
    return found


def _is_blank(value: bytes, format: str) -> bool:
    from PIL import Image

    try:
        image = Image.open(io.BytesIO(value), formats=[format.upper()])
        pixels = image.width * image.height
        metadata = [part for _, part in getattr(image, "applist", ())] or image.info.values()
        size = len(value) - sum(len(part) for part in metadata if isinstance(part, bytes | str))
        # One colour compresses to next to nothing, so most pictures need no decoding. PNG and BMP may be uncompressed.
        is_detailed = size > thresholds.BLANK_HEADER_BYTES + thresholds.BLANK_BYTES_A_PIXEL * pixels
        is_stored = format in ("png", "bmp") and size >= pixels * len(image.getbands())
        if (is_detailed and not is_stored) or getattr(image, "is_animated", False):
            return False
        levels = np.asarray(image.convert("RGBA") if image.mode in ("P", "1") else image).reshape(pixels, -1)
    except Exception:  # Pillow's decoders raise errors of many types on damaged bytes.
        return False
    spread = thresholds.BLANK_LEVELS if format in ("jpeg", "webp") else 0
    return all(np.ptp(band) <= spread for band in levels.T)
