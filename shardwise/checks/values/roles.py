"""What a feature's name says that it is for."""

import re

from shardwise.records.columns import FeatureId

_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")

_OF_FORM = """format encoding codec colorspace dtype shape height width depth channel dim dimension rank
    ndim size length len row col num count number rate fps hz resolution stride unit version split"""
_OF_ORIGIN = "source dataset filename path key sha"
_OF_TRAINING = "mask weight discount segment type mode terminal crowd difficult truncated occluded view"
_OF_ORDER = """id idx index key date day weekday hour minute time timestamp week month year epoch step frame episode
    shard part partition fold file filename"""
_OF_LABELS = "label class target category y synset"


def _has_any(name: str, vocabulary: str) -> bool:
    known = vocabulary.split()
    return any(word in known or word.removesuffix("s") in known for word in map(str.lower, _WORD.findall(name)))


def may_be_constant(feature: FeatureId) -> bool:
    """Whether a short value that never changes is as expected: a format, a shape, a weight, a detector's one class."""
    is_annotation = "image/object/" in feature.name or "objects/" in feature.name
    return (is_annotation and "bbox" not in feature.name) or _has_any(
        feature.name, f"{_OF_FORM} {_OF_ORIGIN} {_OF_TRAINING}"
    )


def is_label(feature: FeatureId) -> bool:
    return _has_any(feature.name, _OF_LABELS) and not _has_any(feature.name, "weight mask length len num count")


def may_be_sorted(feature: FeatureId) -> bool:
    """Whether records are commonly in its order, as with a date or an id, or it only describes their form."""
    return _has_any(feature.name, f"{_OF_ORDER} {_OF_ORIGIN} {_OF_FORM}")
