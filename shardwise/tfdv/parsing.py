"""Asks TensorFlow whether it accepts a user's feature dictionaries at all, whatever the records."""

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from shardwise.records.columns import Kind

_KINDS: dict[Any, Kind] = {tf.int64: "int64", tf.float32: "float", tf.string: "bytes"}


def kind_of(dtype: Any) -> Kind | None:
    try:
        return _KINDS.get(tf.as_dtype(dtype))
    except TypeError:
        return None


def dimensions(shape: Any) -> tuple[int, ...] | None:
    """None unless it is a shape, and all its dimensions are known."""
    try:
        known = tf.TensorShape(shape)
    except (TypeError, ValueError):
        return None
    return tuple(known.as_list()) if known.is_fully_defined() else None


def refusals(entries: Mapping[Any, Any], argument: str) -> dict[Any, str]:
    """TensorFlow's complaint about each entry that it refuses, alone or beside the earlier ones.

    `argument` is the dictionary's name in `parse_example` or in `parse_sequence_example`.
    """
    if not entries or not _complaint(entries, argument):
        return {}
    found = {key: complaint for key, entry in entries.items() if (complaint := _complaint({key: entry}, argument))}
    keys = [key for key in entries if key not in found]
    while keys and (complaint := _complaint({key: entries[key] for key in keys}, argument)):
        # Entries conflict, as when two read one key in different ways. The shortest prefix that fails ends in one of
        # them.
        passing, failing = 1, len(keys)
        while failing - passing > 1:
            middle = (passing + failing) // 2
            if shorter := _complaint({key: entries[key] for key in keys[:middle]}, argument):
                failing, complaint = middle, shorter
            else:
                passing = middle
        found[keys.pop(failing - 1)] = complaint
    return found


def _complaint(entries: Mapping[Any, Any], argument: str) -> str | None:
    parse = tf.io.parse_example if argument == "features" else tf.io.parse_sequence_example
    try:
        parse(tf.constant([], tf.string), **{argument: dict(entries)})
    except Exception as error:  # The entries are the user's objects, on which TensorFlow can fail in any way.
        if argument == "context_features" and isinstance(error, tf.errors.OpError):
            # This kernel misses a required feature even in a batch of no records, so the other one is asked.
            return _complaint(entries, "features")
        return str(getattr(error, "message", error)) or type(error).__name__
    return None
