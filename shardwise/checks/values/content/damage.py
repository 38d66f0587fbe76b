"""Labels the values that TensorFlow would fail to decode."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.decoded import FAILS, SKIPPED, UNCHECKED
from shardwise.state.media import FOREIGN_IMAGES, FORMATS, Blobs, Guess, MediaDamage, Numbers
from shardwise.state.rules import Label

FORMAT_NAMES = {**IMAGE_FORMATS, "wav": "WAV", "tensor": "tensor"}
_NAMES = [*(FORMAT_NAMES.get(format, "") for format in FORMATS), *FOREIGN_IMAGES.values()]


class DecodingFault(IntEnum):
    """A record is labelled with the highest of its values' faults."""

    NONE = 0
    UNCHECKED = 1  # Of a format that TensorFlow reads, but whose structure is not known here.
    OVER_LIMIT = 2  # Not decoded, because of limits.decoded_size.
    EMPTY = 3
    TEXT = 4
    RAW = 5
    FOREIGN = 6  # Of a format that TensorFlow lacks.
    VARIANT = 7
    OVERSIZED = 8
    REFUSED = 9  # Whole in structure, but TensorFlow failed on it.
    MALFORMED = 10
    CUT_SHORT = 11


_TOPICS = {DecodingFault.UNCHECKED: UNCHECKED, DecodingFault.OVER_LIMIT: SKIPPED}
_OF_DAMAGE = np.array([DecodingFault[damage.name] for damage in MediaDamage], np.uint8)


def find_faults(
    blobs: Blobs, is_covered: bool, newer_formats: tuple[str, ...], decode_up_to: int | None
) -> NDArray[np.uint8]:
    """Each value's DecodingFault. If not `is_covered`, only images, sounds and tensors get one.

    `newer_formats` are those that only some versions of TensorFlow read, and this one does.
    """
    faults: NDArray[np.uint8] = _OF_DAMAGE[blobs.damage]
    if is_covered:
        faults[blobs.are("empty")] = DecodingFault.EMPTY
        faults[blobs.are("text")] = DecodingFault.TEXT
        faults[blobs.are("raw", "npy") & (blobs.guesses != Guess.LOOSE_TENSOR)] = DecodingFault.RAW
    faults[(blobs.guesses >= Guess.TIFF) | (blobs.are("webp") & ("WebP" not in newer_formats))] = DecodingFault.FOREIGN
    if "JPEG XL" in newer_formats:
        faults[blobs.guesses == Guess.JPEG_XL] = DecodingFault.UNCHECKED
    if decode_up_to is not None:
        faults[(faults == DecodingFault.NONE) & (blobs.decoded_sizes > decode_up_to)] = DecodingFault.OVER_LIMIT
        faults[_refused(blobs, faults == DecodingFault.NONE)] = DecodingFault.REFUSED
    return faults


def _refused(blobs: Blobs, chosen: NDArray[np.bool_]) -> list[int]:
    is_plain_jpeg = blobs.are("jpeg") & (blobs.dims[:, 2] < 4)
    if not (chosen & blobs.are("wav", *IMAGE_FORMATS)).any():
        return []
    from shardwise.tfdv import decoding  # It takes seconds, and imports TensorFlow.

    kinds: dict[decoding.Decoder, NDArray[np.bool_]] = {
        "jpeg": is_plain_jpeg,
        "image": blobs.are(*IMAGE_FORMATS) & ~is_plain_jpeg,
        "wav": blobs.are("wav"),
    }
    failed = []
    for decoder, is_kind in kinds.items():
        places = np.flatnonzero(chosen & is_kind)
        values = [blobs[place] for place in places.tolist()]
        failed += places[decoding.refused(decoder, values, blobs.decoded_sizes[places].tolist())].tolist()
    return failed


def label_faults(blobs: Blobs, faults: NDArray[np.uint8]) -> Iterator[tuple[Label, Numbers]]:
    if not faults.any():
        return
    names = np.where(blobs.guesses >= Guess.TIFF, blobs.guesses + (len(FORMATS) - Guess.TIFF), blobs.formats)
    names[np.isin(faults, (DecodingFault.EMPTY, DecodingFault.TEXT, DecodingFault.RAW))] = 0
    for code, rows in blobs.rows_by_highest(faults.astype(np.int64) << 8 | names, faults != DecodingFault.NONE):
        fault = DecodingFault(code >> 8)
        yield (_TOPICS.get(fault, FAILS), fault.name, _NAMES[code & 0xFF]), rows
