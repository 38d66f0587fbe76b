"""Names under which TensorFlow's own datasets and libraries store a setting, a size or a placeholder."""

import re

from shardwise.records.columns import FeatureId
from shardwise.summary.role_names import words_of

_SETTING = re.compile(
    r"(.*_)?(format|encoding|codec|colorspace|dtype|shape|channels|fps|hz|version|units?|(sample|sampling|frame)_rate)"
    r"|(data_?)?(split|set|source)|dataset(_name)?|is_real_example|(.*_)?(step_type|is_terminal|steps?_discount)"
    r"|(image_object|objects)_(?!bbox).*|image_(height|width|depth)"
)
_SIZE = re.compile(
    r"(.*_)?(height|width|depth|length|len|size|dims?|ndim|rank|rows|cols|stride|resolution)|(.*_)?num_.*"
)
_WEIGHT = re.compile(r"(.*_)?(weights?|discount)")
_PLACEHOLDERS = ("image/source_id", "image/filename", "image/key/sha256", "image/object/view")


def _is(pattern: re.Pattern[str], feature: FeatureId) -> bool:
    return bool(pattern.fullmatch("_".join(words_of(feature.name))))


def is_setting(feature: FeatureId) -> bool:
    """Whether it says how the data was written, as `image/format` does, or annotates a detector's objects."""
    return _is(_SETTING, feature)


def is_size(feature: FeatureId) -> bool:
    return _is(_SIZE, feature)


def is_weight(feature: FeatureId) -> bool:
    return _is(_WEIGHT, feature)


def is_placeholder(feature: FeatureId) -> bool:
    """Whether the Object Detection API reads it, so that writers with nothing to put there leave it blank."""
    return feature.name in _PLACEHOLDERS
