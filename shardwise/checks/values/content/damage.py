"""Labels the values that TensorFlow would fail to decode."""

from collections.abc import Iterator
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.decoded import FAILS, SKIPPED, Totals
from shardwise.state.feature import FeatureProfile
from shardwise.state.media import FOREIGN_IMAGES, FORMATS, MEDIA_FORMATS, Blobs, Damage, Guess, Numbers
from shardwise.state.rules import Label

FORMAT_NAMES = {**IMAGE_FORMATS, "wav": "WAV", "tensor": "tensor"}
_NAMES = [*(FORMAT_NAMES.get(format, "") for format in FORMATS), *FOREIGN_IMAGES.values()]


class Fault(IntEnum):
    """A record is labelled with the highest of its values' faults."""

    NONE = 0
    OVER_LIMIT = 1  # Not decoded, because of limits.decoded_size.
    EMPTY = 2
    TEXT = 3
    RAW = 4
    FOREIGN = 5  # Of a format that TensorFlow lacks.
    VARIANT = 6
    OVERSIZED = 7
    REFUSED = 8  # Whole in structure, but TensorFlow failed on it.
    MALFORMED = 9
    CUT_SHORT = 10


_OF_DAMAGE = np.array([Fault[damage.name] for damage in Damage], np.uint8)


def find_faults(blobs: Blobs, is_covered: bool, reads_webp: bool, decode_up_to: int | None) -> NDArray[np.uint8]:
    """Each value's Fault. If not `is_covered`, only images, sounds and tensors get one."""
    faults: NDArray[np.uint8] = _OF_DAMAGE[blobs.damage]
    if is_covered:
        faults[blobs.are("empty")] = Fault.EMPTY
        faults[blobs.are("text")] = Fault.TEXT
        faults[blobs.are("raw", "npy") & (blobs.guesses != Guess.LOOSE_TENSOR)] = Fault.RAW
    faults[(blobs.guesses >= Guess.TIFF) | (blobs.are("webp") & (not reads_webp))] = Fault.FOREIGN
    if decode_up_to is not None:
        faults[(faults == Fault.NONE) & (blobs.decoded_sizes > decode_up_to)] = Fault.OVER_LIMIT
        faults[_refused(blobs, faults == Fault.NONE)] = Fault.REFUSED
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
    names[np.isin(faults, (Fault.EMPTY, Fault.TEXT, Fault.RAW))] = 0
    for code, rows in blobs.rows_by_highest(faults.astype(np.int64) << 8 | names, faults != Fault.NONE):
        fault = Fault(code >> 8)
        yield (SKIPPED if fault == Fault.OVER_LIMIT else FAILS, fault.name, _NAMES[code & 0xFF]), rows


def holds_media(counts: FeatureProfile, totals: Totals) -> bool:
    """Whether most of the values that are not empty are images, sounds or tensors, whole or not."""
    held = [(form.format, seen.tally.total) for form, seen in counts.contents.items()]
    raw = sum(total for format, total in held if format == "raw")
    # The profile has these as raw if it does not know their format, or their header is gone.
    damaged = sum(tally.total for label, tally in totals.items() if label[2])
    media = sum(total for format, total in held if format in MEDIA_FORMATS) + min(raw, damaged)
    return 2 * media > sum(total for format, total in held if format != "empty")
