"""Stand-ins for e-mail addresses, phone numbers and card numbers, such as `<e-mail 3fa2>`.

A stand-in replaces a whole value. Its tag is 16 bits of the value's hash: enough to follow a category from one audit to
the next, and too few to find the value by trying them all. Records get theirs from `Batch.masked`. These functions are
for text that comes from elsewhere: stored files, settings, names and paths.
"""

import re
from collections.abc import Iterable, Mapping
from typing import TypeVar
from urllib.parse import unquote

from shardwise.scanner import personal as native

Count = TypeVar("Count", int, float)

CODE = "personal-data"

_STAND_IN = re.compile(r"[<[](?:e-mail|phone|card) [0-9a-f]{4}[]>]")
_ESCAPED_PARTITION = re.compile(r"=([^/=\s%]{0,255}%[0-9A-F]{2}[^/=\s]{0,255})(?=/)")  # As in phone=%2B14155550132/.


def is_stand_in(value: object) -> bool:
    return isinstance(value, str) and _STAND_IN.fullmatch(value) is not None


def is_mentioned(text: str) -> bool:
    """Whether a name, a path or a message has personal data in it, or a stand-in."""
    return _STAND_IN.search(redacted(text)) is not None


def masked(value: str, feature: str = "") -> str:
    """The value, or its stand-in."""
    return masked_values([value], feature)[0]


def masked_values(values: Iterable[str], feature: str = "") -> list[str]:
    """Values of one feature are judged together, since only that tells card numbers from ids."""
    return list(map(_text, native.masked_strings(_raw(feature), list(map(_raw, values)))))


def masked_counts(counts: Mapping[str, Count], feature: str) -> dict[str, Count]:
    """The counts of a feature's strings under their stand-ins, the commonest first."""
    merged: dict[str, Count] = {}
    for value, count in zip(masked_values(counts, feature), counts.values(), strict=True):
        merged[value] = merged.get(value, 0) + count
    return dict(sorted(merged.items(), key=lambda pair: -pair[1]))


def redacted(text: str) -> str:
    """A name, a path or a message, with a stand-in for each address and number in it.

    These are in square brackets, which need no escaping in any output.
    """
    text = _ESCAPED_PARTITION.sub(_redacted_partition, text) if "%" in text else text
    return _text(native.redact(_raw(text)))


def _redacted_partition(found: re.Match[str]) -> str:
    shown = masked(unquote(found[1]))
    return f"=[{shown[1:-1]}]" if is_stand_in(shown) else found[0]


def _raw(text: str) -> bytes:
    return text.encode(errors="surrogateescape")


def _text(raw: bytes) -> str:
    return raw.decode(errors="surrogateescape")
