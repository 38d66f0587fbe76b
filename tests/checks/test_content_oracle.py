"""`undecodable-content` against TensorFlow's own decoders, on damaged files."""

import numpy as np
import pytest
import tensorflow as tf

from tests.support.datasets import written
from tests.support.media import damaged, image, sound, tensor
from tests.support.running import selected

MAKERS = {
    "jpeg": lambda rng: image(rng, mode=rng.choice(["RGB", "L", "CMYK"]), progressive=bool(rng.integers(2))),
    "png": lambda rng: image(rng, "PNG", mode=rng.choice(["RGB", "L", "P", "RGBA"])),
    "gif": lambda rng: image(rng, "GIF", mode="P"),
    "bmp": lambda rng: image(rng, "BMP", mode=rng.choice(["RGB", "L"])),
    "wav": lambda rng: sound(rng, channels=int(rng.integers(1, 3))),
    "tensor": tensor,
}
DECODERS = {"wav": tf.audio.decode_wav, "tensor": lambda value: tf.io.parse_tensor(value, tf.float32)}
DAMAGED, SOUND = 250, 300


def tensorflow_fails(format, value):
    try:
        DECODERS.get(format, tf.io.decode_image)(value)
    except (tf.errors.OpError, UnicodeDecodeError):
        return True
    return False


@pytest.mark.parametrize("format", MAKERS)
def test_only_what_tensorflow_refuses_is_condemned_and_decoding_finds_all_of_it(tmp_path, format):
    rng = np.random.default_rng(0)
    whole = [MAKERS[format](rng) for _ in range(20)]
    values = [damaged(rng, whole[row % 20]) for row in range(DAMAGED)] + whole * (SOUND // 20)
    data = written(tmp_path, [{"clip": value} for value in values])

    def named(**settings):
        return {row for _, row in selected(data, "undecodable-content", **settings)}

    refused = {row for row in range(DAMAGED) if tensorflow_fails(format, values[row])}
    assert len(refused) / 4 < len(named())
    assert named() <= refused
    if format != "tensor":
        assert named(decode=True) == refused
