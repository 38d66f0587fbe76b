"""Decides from the plan's sample whether a label holds classes or a quantity."""

from typing import Literal

import numpy as np

from shardwise import thresholds
from shardwise.records.columns import Column, FeatureId
from shardwise.state.class_counts import ClassFeature
from shardwise.summary.role_clues import Clues
from shardwise.summary.role_names import hints_of, label_rank

Form = Literal["classes", "hot", "quantity", "other"]

_TARGET = label_rank("target")


def is_named_for_classes(feature: FeatureId) -> bool:
    """As `label` and `species_id` are. `target` and `y` may as well be quantities."""
    return label_rank(feature.name) not in (0, _TARGET) or not {"category", "key"}.isdisjoint(hints_of(feature.name))


def form_of(column: Column) -> Form:
    """`hot` stands for one-hot and multi-hot vectors. `other` is text, tokens, pixels or a vector of quantities."""
    if not (clues := Clues.of_column(column)):
        return "classes"
    if clues.kind == "bytes":
        is_prose = clues.size > thresholds.MAX_CATEGORY_BYTES / 2 and clues.variety > thresholds.CATEGORY_VARIETY
        return "other" if clues.is_binary or is_prose else "classes"
    are_few = len(clues.counts) <= thresholds.FEW_CATEGORIES
    if clues.is_scalar or clues.longest == 1:
        if not clues.is_whole or (not are_few and "quantity" in hints_of(column.feature.name)):
            return "quantity"
        is_flat = clues.counts.max(initial=0) <= thresholds.FLAT_CODES * len(clues.values) / max(len(clues.counts), 1)
        are_codes = is_flat and clues.kind == "int64" and 0 <= clues.low < thresholds.FEW_CATEGORIES
        is_named = is_named_for_classes(column.feature) and clues.kind == "int64"
        return "classes" if are_few or is_named or are_codes else "quantity"
    if clues.is_whole and (clues.low, clues.high) == (0, 1) and np.ptp(column.lengths[column.lengths > 0]) == 0:
        return "hot"
    is_long = clues.usual_length >= thresholds.MIN_TOKENS and clues.is_fixed
    are_ids = clues.kind == "int64" and (are_few or is_named_for_classes(column.feature))
    return "classes" if are_ids and not (is_long and clues.high >= thresholds.MIN_VOCABULARY) else "other"


def class_feature(feature: FeatureId, column: Column | None) -> ClassFeature:
    return ClassFeature(feature, is_hot=column is not None and form_of(column) == "hot")
