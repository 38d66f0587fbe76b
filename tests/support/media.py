"""Small images, sounds and tensors of random content, and damage to them."""

import io
import wave

import numpy as np
from PIL import Image

from tests.support.records import delimited, varint


def image(rng, format="JPEG", size=(20, 14), mode="RGB", **options):
    pixels = rng.integers(0, 256, (size[1], size[0], 3), np.uint8)
    return encoded(Image.fromarray(pixels).convert(mode), format, **options)


def encoded(picture, format="PNG", **options):
    picture.save(out := io.BytesIO(), format, **options)
    return out.getvalue()


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def sound(rng, frames=80, channels=1, rate=16_000, width=2):
    with wave.open(out := io.BytesIO(), "wb") as writer:
        writer.setparams((channels, width, rate, 0, "NONE", ""))
        writer.writeframes(rng.bytes(frames * channels * width))
    return out.getvalue()


def tensor(rng, shape=(3, 4)):
    """As tf.io.serialize_tensor writes float32."""
    dims = b"".join(delimited(2, b"\x08" + varint(size)) for size in shape)
    return b"\x08\x01" + delimited(2, dims) + delimited(4, rng.random(shape, np.float32).tobytes())


def damaged(rng, value):
    """The value cut, extended, or with bytes changed, zeroed, removed or added. Most often at either end."""
    at = int(
        rng.choice([rng.integers(len(value)), rng.integers(min(len(value), 64)), len(value) - rng.integers(1, 14)])
    )
    run = int(rng.choice([1, 2, 4, 30]))
    head, tail = value[:at], value[at:]
    return [
        head,
        head + value[-2:],
        value + rng.bytes(run),
        head + rng.bytes(1) + tail[1:],
        head + bytes([tail[0] ^ 1 << rng.integers(8)]) + tail[1:],
        head + b"\xff" + tail[1:],
        head + bytes(run) + tail[run:],
        head + tail[run:],
        head + rng.bytes(run) + tail,
    ][rng.integers(9)]
