"""Decides which of a record's inputs may differ a little between copies. All the others must be equal."""

import io
import math
from dataclasses import dataclass, replace

import numpy as np

from shardwise import thresholds
from shardwise.config import Config
from shardwise.duplicates.near.parts import Part
from shardwise.duplicates.near.pictures import PicturePart
from shardwise.duplicates.near.templates import distinct_texts, template_of
from shardwise.duplicates.near.words import Words, WordsPart
from shardwise.inputs import Listing
from shardwise.records.columns import Column, FeatureId
from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.identity import Identity
from shardwise.state.media import Blobs
from shardwise.state.sampling import Sample
from shardwise.summary.input_names import is_about_picture, is_about_words
from shardwise.summary.roles import sampled_roles

MAX_PARTS = 8

_BYTES_A_BUCKET = 16 << 20  # A compressed input fills it a few times over.
_BYTES_A_RECORD = {True: 4000, False: 400}  # Of band entries and thumbnails, by whether it has a picture.
_MAX_BUCKETS = 1024
_SAMPLED_WORDS = 400_000
_MAX_ALPHABET = 260  # Every byte, and a few special tokens.


@dataclass(frozen=True, eq=False)
class NearPlan:
    """The first part gives the keys. Without parts, nothing can be a near copy."""

    identity: Identity
    parts: tuple[Part, ...] = ()
    derived: tuple[FeatureId, ...] = ()  # Those that change with a part: a width, a length, a mask.
    buckets: int = 1


def plan_near(listing: Listing, identity: Identity | None, config: Config) -> NearPlan:
    """Reads the start of a few shards."""
    if identity is None:
        return NearPlan(Identity())
    sample, input_size = Sample(listing.shards, config.limits), listing.size
    roles = sampled_roles(sample, config)
    compared = [each for each in identity.inputs if each not in identity.context]
    inputs = [column for each in compared if each in roles and (column := sample.column(each))]
    images = [column for column in inputs if roles[column.feature] == "media" and _holds_images(column)]
    masks = [column.feature for column in images if _holds_masks(column)] if len(images) > 1 else []
    masks = masks if len(masks) < len(images) else []
    pictures = [PicturePart(column.feature) for column in images if column.feature not in masks]
    worded = [column for column in inputs if roles[column.feature] in ("text", "tokens") and _holds_words(column)]
    ranked = sorted((_words_part(column, len(sample)) for column in worded[:MAX_PARTS]), key=lambda each: -each[0])
    # Beside a picture or a longer text, one word makes another question.
    texts = [
        replace(part, min_words=thresholds.NEAR_EDITED_SIDE_WORDS) if place or pictures else part
        for place, (_, part) in enumerate(ranked)
    ]
    hints = [is_about_picture] * bool(pictures) + [is_about_words] * bool(texts)
    parts: list[Part] = [*pictures, *texts]
    derived = [
        each
        for each in compared
        if each in masks
        or (texts and roles.get(each) == "mask")
        or (roles.get(each) not in ("media", "text", "tokens") and any(hint(each) for hint in hints))
    ]
    records = input_size * len(sample) / max(sample.size, 1)
    size = records * _BYTES_A_RECORD[bool(pictures)] + (0 if pictures else input_size / 2)
    buckets = min(4 + int(size / _BYTES_A_BUCKET), _MAX_BUCKETS)
    return NearPlan(identity, tuple(parts[:MAX_PARTS]), tuple(derived), buckets)


def _holds_images(column: Column) -> bool:
    blobs = Blobs(column)
    return bool(blobs.are(*IMAGE_FORMATS).sum() > thresholds.MAJORITY * np.count_nonzero(blobs.sizes))


def _holds_masks(column: Column) -> bool:
    from PIL import Image

    blobs = Blobs(column)
    try:
        images = [Image.open(io.BytesIO(blobs[place])) for place in np.flatnonzero(blobs.sizes)[:4].tolist()]
        return all(image.format != "JPEG" and image.getcolors(thresholds.NEAR_MASK_COLOURS) for image in images)
    except Exception:  # Pillow's decoders raise errors of many types on damaged bytes.
        return False


def _holds_words(column: Column) -> bool:
    """A URL or a code that differs in one piece names something else, so a lone string must have spaces or script."""
    if len(column.ints) or len(column.data_offsets) - 1 > len(column.rows):
        return True
    return np.count_nonzero((column.data == ord(" ")) | (column.data > 127)) > len(column.rows)


def _words_part(column: Column, rows: int) -> tuple[int, WordsPart]:
    """With the number of words in its distinct texts."""
    are_numbers = len(column.ints) > len(column.data_offsets) - 1
    words = Words.of(column, rows, are_numbers)
    size = len(distinct_texts(words, len(words.hashes) + 1).hashes)
    words = distinct_texts(words, _SAMPLED_WORDS)
    counts = np.unique(words.hashes, return_counts=True)[1]
    part = WordsPart(column.feature, are_numbers)
    is_few = 0 < len(counts) <= _MAX_ALPHABET
    if is_few and np.median(np.repeat(counts, counts)) > thresholds.NEAR_ALPHABET_USES * (len(words.offsets) - 1):
        shares = counts / counts.sum()
        bits = max(float(-shares @ np.log2(shares)), 2)
        part = replace(part, shingle=max(part.shingle, math.ceil(thresholds.NEAR_SHINGLE_BITS / bits)))
    return size, replace(part, template=template_of(words, part.phrase))
