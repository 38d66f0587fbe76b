"""What a feature's name hints at. Only roles.py asks, and only where the values allow more than one role."""

import re
from functools import lru_cache
from typing import Literal

Hint = Literal["record", "key", "group", "time", "category", "quantity", "plural", "tokens", "mask"]

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


def _set(words: str) -> frozenset[str]:
    return frozenset(words.split())


_KEYS = _set("id ids uid uuid guid key idx index indices hash sha md filename path filepath url uri")
_RECORDS = _set("example record row sample unique source image img file tfds")
_GROUPS = _set("""user patient speaker customer subject household session basket episode author account visitor
    client member participant person reviewer writer player student driver""")
_TIMES = _set("time timestamp ts date datetime dt ds epoch at created updated")
_CATEGORIES = _set("type code category class label kind status zip zipcode postcode tract area bucket mode group")
_QUANTITIES = _set("""count counts num n number total sum per avg mean length len size height width depth channels age
    amount price cost score rating quantity qty duration delay distance seconds minutes hours days weight rate bytes
    step frame offset position pos""")
_TOKENS = _set("token tokens input inputs target targets word words piece pieces wordpieces")
_MASKS = _set("mask masks padding paddings segment segmentation weights")
_AFTER_LABEL = _set("id ids idx index name names text str synset")

# The values that each part of a date can have, whether it counts from 0 or from 1.
_CALENDAR = {
    **dict.fromkeys(["weekday", "dow", "dayofweek", "wday"], (0, 7)),
    **dict.fromkeys(["day", "doy", "dayofyear"], (0, 366)),
    **dict.fromkeys(["weekend", "holiday"], (0, 1)),
    **dict.fromkeys(["quarter", "season"], (0, 4)),
    "minute": (0, 60),
    "hour": (0, 24),
    "week": (0, 53),
    "month": (0, 12),
    "year": (1900, 2100),
}


@lru_cache(maxsize=1 << 12)
def words_of(name: str) -> tuple[str, ...]:
    """In lower case, from any of `user_id`, `userId` and `user/id`. TFX ends the names that it transforms in `_xf`."""
    return tuple(map(str.lower, _WORD.findall(name.removesuffix("_xf"))))


def hints_of(name: str) -> set[Hint]:
    """A `key` names something, and a `record` key names the record itself."""
    words = words_of(name.rpartition("/")[2]) or words_of(name) or ("",)
    if len(words) == 1 and words[0].endswith("id") and words[0][:-2] in _GROUPS:
        words = (words[0][:-2], "id")
    *before, last = words
    is_key = last in _KEYS or (last == "name" and not _RECORDS.isdisjoint(before))
    found: dict[Hint, bool] = {
        "key": is_key,
        "record": is_key and _RECORDS.issuperset(before),
        "group": (before[-1] if before and (is_key or last == "name") else "_".join(words)) in _GROUPS,
        "time": not _TIMES.isdisjoint(words),
        "category": last in _CATEGORIES,
        "quantity": not is_key and last not in _CATEGORIES and not _QUANTITIES.isdisjoint(words),
        "plural": last.endswith("s") and not last.endswith(("ss", "is", "us", "ies")),
        "tokens": not _TOKENS.isdisjoint(words) and "#" not in name,  # TF-GNN's #target holds node numbers.
        "mask": not _MASKS.isdisjoint(words) or words[-2:] == ("type", "ids"),
    }
    return {hint for hint, holds in found.items() if holds}


def calendar_range(name: str) -> tuple[int, int] | None:
    """The values of the part of a date that the name mentions, unless it is as in `trips_per_day`."""
    words = words_of(name)
    return next((_CALENDAR[word] for word in words if word in _CALENDAR and _QUANTITIES.isdisjoint(words)), None)


def label_rank(name: str) -> int:
    """3 for `label` or `image/class/text`, 2 for `target` or `y`, 1 for `class` or `fine_label`, and otherwise 0."""
    parent, _, leaf = name.rpartition("/")
    words = words_of(leaf)
    if not _QUANTITIES.isdisjoint(words) or words[:1] in (("has",), ("is",)):
        return 0
    if words_of(parent)[-1:] in (("class",), ("label",)) and _AFTER_LABEL.issuperset(words):
        return 3
    if words in (("target",), ("targets",)) or leaf in ("y", "Y"):
        return 2
    stem = words[:-1] if words[-1:] and words[-1] in _AFTER_LABEL else words
    if stem in (("label",), ("labels",)):
        return 3
    return int(stem in (("class",), ("classes",), ("target", "class")) or stem[-1:] in (("label",), ("labels",)))
