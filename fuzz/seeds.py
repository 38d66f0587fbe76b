"""Writes the fuzzer's first inputs into the folder named on the command line."""

import io
import struct
import sys
import wave
from collections.abc import Iterator
from enum import IntEnum
from pathlib import Path

import google_crc32c
import numpy as np
import pyarrow as pa
from PIL import Image

Mode = IntEnum("Mode", "STREAM RECIPE PAYLOAD VALUE COMPRESSED", start=0)  # As in scanner.cc.
Step = IntEnum("Step", "RECORD LOOSE FORGED_HEADER ZEROS BAD_CHECKSUM", start=0)


def varint(number: int) -> bytes:
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number: int, content: bytes) -> bytes:
    return varint(number << 3 | 2) + varint(len(content)) + content


def entry(name: bytes, value: bytes) -> bytes:
    return field(1, field(1, name) + field(2, value))


def checked(data: bytes) -> bytes:
    crc = google_crc32c.value(data)
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def framed(payload: bytes) -> bytes:
    return checked(struct.pack("<Q", len(payload))) + checked(payload)


def values() -> Iterator[bytes]:
    """One bytes value of each format that the scanner recognises."""
    yield from (b"", "plain text, caf\u00e9 \u20ac \U0001f600".encode(), bytes(range(20)))
    yield from (b"write to a.b@example.org", b"call +44 20 7946 0958", b"4111 1111 1111 1111", bytes(range(256)) * 5)
    for format_name in ("JPEG", "PNG", "GIF", "BMP", "WEBP"):
        for mode, lossless in (("RGB", False), ("RGB", True), ("L" if format_name == "JPEG" else "RGBA", False)):
            image = io.BytesIO()
            Image.new(mode, (3, 2)).save(image, format_name, lossless=lossless)
            yield image.getvalue()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (3, 2)).save(image := io.BytesIO(), "JPEG", progressive=True, exif=exif)
    yield image.getvalue()
    for shape in ((), (2, 3), (1,) * 8):
        array = io.BytesIO()
        np.save(array, np.zeros(shape, np.float32))
        yield array.getvalue()
        dims = b"".join(field(2, b"\x08" + varint(size)) for size in shape)
        yield b"\x08\x01" + field(2, dims) + field(4, np.zeros(shape, np.float32).tobytes())
    yield b"\x08\x07" + field(2, field(2, b"\x08\x02")) + field(8, b"a") + field(8, b"b")
    sound = io.BytesIO()
    with wave.open(sound, "wb") as writer:
        writer.setparams((2, 2, 16_000, 0, "NONE", ""))
        writer.writeframes(bytes(16))
    yield sound.getvalue()


def payloads() -> Iterator[bytes]:
    """Examples, SequenceExamples and ranking lists in the usual encoding, and in the odd ones."""
    ints = field(3, field(1, varint(1) + varint(2**64 - 1) + varint(2**24 + 1) + varint(2**63 - 1)))
    floats = field(2, field(1, struct.pack("<3f", 0.5, float("nan"), float("inf"))))
    unpacked = field(3, b"\x08\x01\x08\x02") + field(2, b"\x0d\0\0\x80\x3f")
    text = field(1, field(1, b"one") + field(1, b""))
    features = [ints, floats, unpacked, text, b"", field(3, b"")]
    for feature in features:
        yield field(1, entry(b"x", feature))
    yield field(1, b"".join(entry(b"%d" % (i % 5), feature) for i, feature in enumerate(features)))
    yield field(1, entry(b"x", ints)) + field(2, entry(b"x", b"".join(field(1, step) for step in features)))
    yield field(1, entry(b"\xff", text) + b"\x1b\x23\x08\x01\x24\x1c") + b"\x19" + bytes(8)
    items = [field(1, field(1, entry(b"%d" % (i % 2), feature))) for i, feature in enumerate(features)]
    yield b"".join(items)
    yield items[0] + field(2, field(1, entry(b"0", text))) + field(1, b"") + field(2, field(1, entry(b"q", ints)))


def seeds() -> Iterator[tuple[Mode, bytes]]:
    for value in values():
        yield Mode.VALUE, value
        yield Mode.PAYLOAD, field(1, entry(b"blob", field(1, field(1, value))))
    yield from ((Mode.PAYLOAD, payload) for payload in payloads())
    yield Mode.STREAM, b"".join(map(framed, payloads()))
    for codec in ("snappy", "lz4_raw"):
        for plain in (b"".join(payloads())[:280], bytes(40_000) + bytes(range(256)) * 3):
            yield Mode.COMPRESSED, pa.Codec(codec).compress(plain, asbytes=True)
    records = b"".join(bytes([Step.RECORD, len(payload)]) + payload for payload in payloads())
    for step in Step:
        yield Mode.RECIPE, records + bytes([step, 40]) + framed(bytes(4)) * 2 + records


def main(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number, (mode, content) in enumerate(seeds()):
        for knobs in (0x10, 0xF5, 0xF7):
            (folder / f"{mode.name.lower()}-{number}-{knobs:x}").write_bytes(bytes([mode, knobs]) + content)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
