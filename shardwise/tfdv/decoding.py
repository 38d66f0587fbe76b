"""Decodes images and sounds with TensorFlow's own decoders, to learn which of them it refuses."""

import threading
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, Literal, TypeAlias

import tensorflow as tf

Decoder: TypeAlias = Literal["image", "jpeg", "wav"]

_LARGE = 32 << 20  # Larger values are decoded one at a time, so that memory does not grow with the number of cores.
# TensorFlow quotes bad bytes in its messages, and then fails to make the exception.
_REFUSALS = (tf.errors.InvalidArgumentError, UnicodeDecodeError)
_large_value = threading.Lock()
_tracing = threading.Lock()

_DECODERS: dict[Decoder, Callable[[Any], Any]] = {
    "image": lambda value: tf.raw_ops.DecodeImage(contents=value),
    # This reads every coefficient, and so fails where a full decode does, but computes only a small grey image.
    "jpeg": lambda value: tf.raw_ops.DecodeJpeg(contents=value, channels=1, ratio=8),
    "wav": lambda value: tf.raw_ops.DecodeWav(contents=value).audio,
}


def refused(decoder: Decoder, values: Sequence[bytes], decoded_sizes: Sequence[float]) -> list[int]:
    """The places of the values that fail. `jpeg` is a quicker `image` for JPEGs that are not CMYK."""
    small = [place for place, size in enumerate(decoded_sizes) if size <= _LARGE]
    failed = []
    with tf.device("/CPU:0"):
        if small and not _all_decode(decoder, [values[place] for place in small]):
            failed += [place for place in small if not _decodes(decoder, values[place])]
        for place in sorted(set(range(len(values))).difference(small)):
            with _large_value:
                failed += [] if _decodes(decoder, values[place]) else [place]
    return sorted(failed)


def _decodes(decoder: Decoder, value: bytes) -> bool:
    try:
        _DECODERS["image" if decoder == "jpeg" else decoder](value)
    except _REFUSALS:
        return False
    return True


def _all_decode(decoder: Decoder, values: list[bytes]) -> bool:
    with _tracing:
        loop = _loop(decoder)
    try:
        loop(tf.constant(values))
    except _REFUSALS:
        return False
    return True


@cache
def _loop(decoder: Decoder) -> Any:
    """A graph that decodes many values on TensorFlow's threads, without the GIL, and keeps only their sizes."""

    def decode_all(values: Any) -> Any:
        def size(value: Any) -> Any:
            return tf.size(_DECODERS[decoder](value), tf.int64)

        return tf.map_fn(size, values, fn_output_signature=tf.int64, parallel_iterations=32)

    return tf.function(decode_all, autograph=False).get_concrete_function(tf.TensorSpec([None], tf.string))
