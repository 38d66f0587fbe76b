"""The generated decode() and TFDS features, run in TensorFlow on every kind of image, with Pillow as the oracle."""

import io
import itertools
import struct
import zlib

import numpy as np
import pytest
import tensorflow as tf
from PIL import Image

from tests.support.records import example, write_shards
from tests.support.running import shardwise
from tests.support.specs import run_module, spec_module

PIXELS = np.random.default_rng(0).integers(0, 256, (4, 6, 4), np.uint8)


def encoded(format, mode, **options):
    out = io.BytesIO()
    Image.fromarray(PIXELS).convert("RGBA" if "A" in mode else "RGB").convert(mode).save(out, format, **options)
    return out.getvalue()


def deep_png(colour_type, channels):
    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    header = b"IHDR" + struct.pack(">IIBBBBB", 6, 4, 16, colour_type, 0, 0, 0)
    rows = b"IDAT" + zlib.compress(bytes(1 + 12 * channels) * 4)
    return b"\x89PNG\r\n\x1a\n" + chunk(header) + chunk(rows) + chunk(b"IEND")


def bmp(bits, compression=0, masks=()):
    rest = struct.pack(f"<{len(masks)}I", *masks)
    rows = PIXELS.tobytes()[: (6 * bits + 31) // 32 * 16]
    start = 54 + len(rest)
    header = struct.pack("<IIIIiiHHI20x", start + len(rows), 0, start, 40, 6, 4, 1, bits, compression)
    return b"BM" + header + rest + rows


def jpeg_with_frame(marker, precision):
    plain = encoded("JPEG", "L")
    at = plain.index(b"\xff\xc0")
    return plain[: at + 1] + bytes([marker]) + plain[at + 2 : at + 4] + bytes([precision]) + plain[at + 5 :]


DECODABLE = {
    **{f"png-{mode}": encoded("PNG", mode) for mode in ("1", "L", "LA", "P", "RGB", "RGBA")},
    **{f"png-{mode}-keyed": encoded("PNG", mode, transparency=0) for mode in ("L", "P")},
    **{f"bmp-{mode}": encoded("BMP", mode) for mode in ("L", "RGB", "RGBA")},
    "bmp-usual-masks": bmp(32, 3, (0xFF0000, 0xFF00, 0xFF)),
    **{f"gif-{mode}": encoded("GIF", mode) for mode in ("1", "L", "P")},
    **{f"jpeg-{mode}": encoded("JPEG", mode) for mode in ("L", "RGB", "CMYK")},
}
DEEP = {f"png-16-bit-{channels}": deep_png(kind, channels) for kind, channels in [(0, 1), (4, 2), (2, 3), (6, 4)]}
UNDECODABLE = {
    "bmp-1-bit": encoded("BMP", "1"),
    "bmp-4-bit": bmp(4),
    "bmp-16-bit": bmp(16),
    "bmp-colour-palette": encoded("BMP", "P"),
    "bmp-run-lengths": bmp(8, 1),
    "bmp-other-masks": bmp(32, 3, (0xFF, 0xFF00, 0xFF0000)),
    "bmp-trailing-bytes": encoded("BMP", "RGB") + bytes(2),
    "jpeg-12-bit": jpeg_with_frame(0xC1, 12),
    "jpeg-lossless": jpeg_with_frame(0xC3, 8),
}


def decoded_by_both(folder, features):
    """What decode() gives for each record. The TFDS features must decode each too."""
    records = [example(dict(zip(features, row, strict=True))) for row in zip(*features.values(), strict=True)]
    module = spec_module(write_shards(folder, records))
    connector = run_module(shardwise("spec", folder, "--format", "tfds").out)["FEATURES"]
    for record in records:
        assert connector.deserialize_example(record).keys() == features.keys()
    return list(module["dataset"]().unbatch().map(module["decode"]).as_numpy_iterator())


def test_each_kind_decodes_to_what_pillow_sees(tmp_path):
    [row] = decoded_by_both(tmp_path, {name: [value] for name, value in (DECODABLE | DEEP).items()})
    for name, value in DECODABLE.items():
        pixels = row[name].reshape(4, 6, -1)[..., :3]
        if not name.startswith("jpeg"):
            assert (pixels == np.asarray(Image.open(io.BytesIO(value)).convert("RGB"))).all(), name
    assert (row["png-LA"][..., 3] == PIXELS[..., 3]).all()
    assert [(row[name].dtype, row[name].shape[2]) for name in DEEP] == [(np.uint16, depth) for depth in (1, 4, 3, 4)]


def test_every_pair_of_kinds_decodes_to_one_shape(tmp_path):
    pairs = [pair for kinds in (DECODABLE, DEEP) for pair in itertools.combinations(kinds.items(), 2)]
    first, second = decoded_by_both(tmp_path, {f"{a}+{b}": [x, y] for (a, x), (b, y) in pairs})
    assert {name: value.shape for name, value in first.items()} == {name: value.shape for name, value in second.items()}


@pytest.mark.parametrize("beside", [None, "bmp-RGB", "jpeg-RGB"])
def test_what_tensorflow_cannot_decode_is_only_a_hint(tmp_path, beside):
    features = {name: [value, DECODABLE.get(beside, value)] for name, value in UNDECODABLE.items()}
    row, _ = decoded_by_both(tmp_path, features | {"sound": [DECODABLE["png-L"]] * 2})
    assert {name: row[name] for name in UNDECODABLE} == UNDECODABLE
    assert shardwise("spec", tmp_path).out.count("Try: PIL.Image.open") == len(UNDECODABLE)


@pytest.mark.parametrize("name", UNDECODABLE)
def test_tensorflow_does_refuse_or_misread_each_of_those(name):
    try:
        pixels = tf.io.decode_image(UNDECODABLE[name], channels=3).numpy()
    except tf.errors.InvalidArgumentError:
        return
    if name == "bmp-run-lengths":  # Its codes are taken for pixels.
        assert pixels[::-1, :, 0].tobytes() == b"".join(PIXELS.tobytes()[at : at + 6] for at in range(0, 32, 8))
    elif name == "bmp-other-masks":  # Red and blue are swapped.
        assert (pixels[::-1, :, ::-1] == PIXELS[..., :3]).all()
    else:
        assert (pixels != np.asarray(Image.open(io.BytesIO(UNDECODABLE[name])).convert("RGB"))).any()
