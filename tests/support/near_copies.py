"""Made-up photos and prose, and near copies of them."""

import io
import random

import numpy as np
from PIL import Image, ImageEnhance, ImageOps

from tests.support.records import example, write_shard

WORDS = ["".join(random.Random(seed).choices("etaoinshrdlucmfw", k=4 + seed % 5)) for seed in range(2000)]


def photo(seed):
    """Clouds with detail at every scale."""
    rng, size = np.random.default_rng(seed), (120, 90)
    layers = (Image.fromarray(rng.integers(0, 256, (side, side, 3), np.uint8)) for side in (4, 9, 20))
    mean = np.mean([np.asarray(layer.resize(size, Image.Resampling.BICUBIC)) for layer in layers], axis=0)
    return Image.fromarray(mean.astype(np.uint8))


def encoded(image, format="JPEG", **options):
    image.save(out := io.BytesIO(), format, **options)
    return out.getvalue()


PHOTO_EDITS = {
    "re-encoded": lambda image: encoded(image, quality=30),
    "lossless": lambda image: encoded(image, "PNG"),
    "resized": lambda image: encoded(image.resize((64, 64))),
    "brightened": lambda image: encoded(ImageEnhance.Brightness(image).enhance(1.3)),
    "greyed": lambda image: encoded(image.convert("L")),
    "mirrored": lambda image: encoded(ImageOps.mirror(image)),
    "trimmed": lambda image: encoded(image.crop((5, 2, 117, 86))),
}


def prose(rng, words=40):
    return " ".join(rng.choices(WORDS, k=words))


def reworded(rng, text, edits=2):
    words = text.split()
    for _ in range(edits):
        words[rng.randrange(len(words))] = rng.choice(WORDS)
    return " ".join(words)


def write_leaky(folder):
    """Ids 100 to 104 of val are near copies of 0 to 4, 60 to 62 of 10 to 12, and 63 of 13 under another label."""
    rng = random.Random(0)
    texts = {number: prose(rng) for number in [*range(60), *range(105, 130)]}
    originals = {100 + n: n for n in range(5)} | {60 + n: 10 + n for n in range(4)}

    def record(number):
        source = originals.get(number, number)
        image = photo(source)
        return example(
            id=number,
            label=(source + (number == 63)) % 3,
            text=texts[source] if source == number else reworded(rng, texts[source], 1).upper(),
            image=encoded(image) if source == number else list(PHOTO_EDITS.values())[number % 7](image),
        )

    write_shard(folder / "train/part-0", map(record, range(32)))
    write_shard(folder / "train/part-1", map(record, range(32, 64)), "gzip")
    write_shard(folder / "val/part-0", map(record, range(100, 130)))
    return folder
