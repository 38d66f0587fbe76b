"""A few small pictures of each image feature, from the start of the shards that first hold it."""

import base64
import io
import itertools
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from shardwise import storage
from shardwise.config import Limits
from shardwise.inputs import Shard
from shardwise.profiles.content import IMAGE_FORMATS, Form, describe_contents
from shardwise.profiles.profile import Profile
from shardwise.records.batch import Batch
from shardwise.records.columns import KIND_CODES, FeatureId
from shardwise.records.source import read_chunks
from shardwise.report.html.text import shown
from shardwise.scanner import native

MAX_FEATURES = 6
MAX_THUMBNAILS = 6  # Of one feature.
MAX_SHARDS = 2  # For one feature.
MAX_READ = 16 << 20  # Of one shard, uncompressed.
MAX_PIXELS = 25_000_000  # Of one image, and decoded from one shard for one feature.
SIDE = 160

_CHUNK_SIZE = 1 << 20
_MAX_TRIES = 24  # In one shard.


class Thumbnail(NamedTuple):
    uri: str
    shard: str
    record: int
    form: str


class Gallery(NamedTuple):
    feature: str
    content: str | None
    thumbnails: list[Thumbnail]


def image_features(whole: Profile) -> list[FeatureId]:
    return sorted(
        feature
        for feature, counts in whole.features.items()
        if any(form.format in IMAGE_FORMATS for form in counts.contents)
    )


def galleries(whole: Profile, features: Sequence[FeatureId], root: str, limits: Limits) -> list[Gallery]:
    """A gallery is short or empty, and never an error, if its images cannot be read or decoded."""
    limits = limits.model_copy(update={"record_size": min(limits.record_size, MAX_READ)})
    found = []
    for feature in features[:MAX_FEATURES]:
        contents = whole.features[feature].contents
        firsts = [at for form, seen in contents.items() if form.format in IMAGE_FORMATS for at in seen.tally.first]
        paths = sorted({at.shard for at in firsts if at.offset < MAX_READ})[:MAX_SHARDS]
        thumbnails = [
            thumbnail
            for path in paths
            for thumbnail in itertools.islice(_thumbnails(path, feature, root, limits), MAX_THUMBNAILS // len(paths))
        ]
        found.append(Gallery(shown(feature.name), describe_contents(contents), thumbnails))
    return found


def _thumbnails(path: str, feature: FeatureId, root: str, limits: Limits) -> Iterator[Thumbnail]:
    decoded = 0
    for record, value in itertools.islice(_first_values(path, feature, limits), _MAX_TRIES):
        name, dtype, dims = native.identify(value)
        if name not in IMAGE_FORMATS or (pixels := dims[0] * dims[1]) > MAX_PIXELS:
            continue
        # A JPEG is scaled down as it is decoded, which makes it cheaper than its size says.
        decoded += pixels // 4 if name == "jpeg" else pixels
        if decoded > MAX_PIXELS:
            return
        if uri := _shrunk(value, name, pixels):
            form = Form(name, dtype, len(dims)).describe(dims, dims)
            yield Thumbnail(uri, shown(path.removeprefix(root)), record, form)


def _first_values(path: str, feature: FeatureId, limits: Limits) -> Iterator[tuple[int, memoryview]]:
    """Each record's index and its first value that is not empty."""
    file = None
    with suppress(OSError):
        file = storage.at(path).stat(path)
    if file is None:
        return
    for chunk in read_chunks(Shard(path, "", file.size, file.modified, 0, version=file.version), limits, _CHUNK_SIZE):
        if chunk.offset >= MAX_READ:
            return
        batch = Batch(chunk, limits)
        if column := batch.column(feature):
            cell_rows = column.rows.repeat(column.steps) if feature.is_list else column.rows
            value_rows = cell_rows.repeat(column.lengths * (column.kinds == KIND_CODES["bytes"]))
            last = -1
            for row, (start, end) in zip(value_rows, itertools.pairwise(column.data_offsets), strict=True):
                if row != last and end > start:
                    last = row
                    yield batch.location(row).record, column.data[start:end].data


def _shrunk(value: memoryview, name: str, pixels: int) -> str | None:
    """A data URI of a picture that is encoded afresh, so it has none of the original's bytes or metadata."""
    from PIL import Image

    out = io.BytesIO()
    try:
        image: Image.Image = Image.open(io.BytesIO(value), formats=[name.upper()])
        if image.width * image.height > pixels:  # A frame may be larger than the header said.
            return None
        image.draft("RGB", (SIDE, SIDE))
        if image.mode.startswith("I"):  # Depth maps and masks of 16 bits, stretched so that they can be seen.
            levels = np.asarray(image)
            image = Image.fromarray((levels * np.float32(255 / max(levels.max(), 1))).astype(np.uint8))
        image = image.convert("RGBA")
        image.thumbnail((SIDE, SIDE))
        flat = Image.new("RGB", image.size, "#888")
        flat.paste(image, mask=image)
        flat.save(out, "JPEG", quality=85)
    except Exception:  # Pillow's decoders raise errors of many types on damaged bytes.
        return None
    return f"data:image/jpeg;base64,{base64.b64encode(out.getvalue()).decode()}"
