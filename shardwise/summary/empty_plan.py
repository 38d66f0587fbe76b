"""Decides from the plan's sample which features are a record's inputs, and which of them can be empty."""

from collections.abc import Mapping
from functools import cached_property
from typing import Literal
from weakref import WeakKeyDictionary

import numpy as np

from shardwise import thresholds
from shardwise.config.settings import Config, Role
from shardwise.records.columns import Column, FeatureId, Kind
from shardwise.state.content import IMAGE_FORMATS
from shardwise.state.empty_records import EmptyRecords, Marker
from shardwise.state.media import Blobs
from shardwise.state.row_values import RowValues
from shardwise.state.sampling import Sample
from shardwise.summary import input_names as names
from shardwise.summary.roles import given_role, sampled_roles
from shardwise.summary.sequence_plan import MAX_SEQUENCES, FoundSequence, are_measurements, find_sequences, is_timed

MAX_INPUTS = 32  # Of each sort. Any more count as holding something.
_MAX_VOTERS = 64
_LAST_STEP = 2  # The step_type of TF-Agents and dm_env.

_planned: WeakKeyDictionary[Sample, EmptyRecords] = WeakKeyDictionary()


def plan_empty_records(sample: Sample, config: Config) -> EmptyRecords:
    """The work is done once for each sample."""
    if (sample := sample.original) not in _planned:
        _planned[sample] = _Planner(sample, config).plan()
    return _planned[sample]


def input_sequences(sample: Sample, config: Config) -> list[FoundSequence]:
    """A language model's text may be named `targets`, so targets are the inputs where there are no others."""
    found, roles = find_sequences(sample, config)[:MAX_SEQUENCES], sampled_roles(sample, config)
    inputs = [each for each in found if not each.is_target]
    known = {each.sequence.feature for each in found}
    has_content = inputs or any(
        role in ("vector", "media", "text") and feature not in known and not names.is_about_tokens(feature)
        for feature, role in roles.items()
    )
    return inputs if has_content else [each for each in found if (each.sequence.pad or 0) >= 0]


def unjudged_inputs(sample: Sample, config: Config) -> tuple[FeatureId, ...]:
    """Those that there was no room for."""
    beyond = [each.sequence.feature for each in find_sequences(sample, config)[MAX_SEQUENCES:]]
    return tuple(dict.fromkeys([*beyond, *plan_empty_records(sample, config).unjudged]))


def fillers_of(sample: Sample, config: Config) -> tuple[Marker, ...]:
    """The flags of the records that only fill up a batch."""
    features = sampled_roles(sample, config)
    real = (Marker(feature, 0) for feature in features if names.is_real_flag(feature))
    return (*real, *(Marker(feature, 1) for feature in features if names.is_filler_flag(feature)))


def last_steps_of(sample: Sample, config: Config) -> tuple[Marker, ...]:
    """The flags of an episode's last step."""
    features = sampled_roles(sample, config)
    flags = (Marker(feature, 1) for feature in features if names.is_last_step(feature))
    return (*flags, *(Marker(feature, _LAST_STEP) for feature in features if names.is_step_type(feature)))


class _Planner:
    def __init__(self, sample: Sample, config: Config) -> None:
        self._sample, self._config = sample, config
        self._roles: Mapping[FeatureId, Role] = sampled_roles(sample, config)

    def plan(self) -> EmptyRecords:
        found = input_sequences(self._sample, self._config)
        taken = {each.sequence.feature for each in find_sequences(self._sample, self._config)[:MAX_SEQUENCES]}
        if not found and {"vector", "media", "text"}.isdisjoint(self._roles.values()):
            return EmptyRecords()
        inputs = [feature for feature in self._roles if feature not in taken and self._is_input(feature, bool(found))]
        content = [feature for feature in inputs if self._roles[feature] in ("vector", "media", "text", "tokens")]
        scalars = [feature for feature in inputs if feature not in content and not names.is_description(feature)]
        scalars = [feature for feature in scalars[:MAX_INPUTS] if self._varies(feature)]
        # A list of ids beside other features may be a user's history, and a new user has none.
        is_alone = not scalars and "group" not in self._roles.values()
        sequences = [each.sequence for each in found if each.is_text or is_alone]
        sorts = {feature: self._sort(feature, len(content) + len(found) == 1) for feature in content[:MAX_INPUTS]}

        def of_sort(sort: str) -> tuple[FeatureId, ...]:
            return tuple(feature for feature in sorts if sorts[feature] == sort)

        if not (sequences or of_sort("vector") or of_sort("picture") or of_sort("text")):
            return EmptyRecords()
        most = thresholds.MAX_METADATA_OF_TOKENS if sequences else thresholds.MAX_METADATA
        is_table = len(scalars) > most and not of_sort("picture")
        others = [
            *of_sort("other"),
            *(each.sequence.feature for each in found if each.sequence not in sequences),
            *(scalars if is_table else ()),
        ]
        return EmptyRecords(
            tuple(sequences),
            tuple((feature, _kind(self._column(feature))) for feature in of_sort("vector")),
            of_sort("picture"),
            of_sort("text"),
            tuple((feature, _kind(self._column(feature))) for feature in of_sort("neutral")),
            tuple(others),
            tuple(content[MAX_INPUTS:]),
            has_metadata=bool(scalars),
        )

    def _column(self, feature: FeatureId) -> Column:
        column = self._sample.column(feature)
        assert column, "a feature has a role only if the sample has it"
        return column

    def _is_input(self, feature: FeatureId, has_tokens: bool) -> bool:
        """Beside tokens, a text is what they were made of or a note on them, and a model reads only the tokens."""
        role = self._roles[feature]
        if role in ("label", "id", "group", "time", "calendar", "mask") or (has_tokens and role == "text"):
            return False
        if given_role(feature, self._config):
            return True
        is_aid = names.is_annotation(feature) or (has_tokens and names.is_about_tokens(feature))
        return not (is_aid or names.is_label(feature) or (self._has_episodes and names.is_outcome(feature)))

    @cached_property
    def _has_episodes(self) -> bool:
        return any(map(names.is_of_episodes, self._roles))

    def _varies(self, feature: FeatureId) -> bool:
        column = self._column(feature)
        return len(column.values(_kind(column)).unique()) > 1

    def _sort(self, feature: FeatureId, is_alone: bool) -> Literal["vector", "picture", "text", "neutral", "other"]:
        role, column = self._roles[feature], self._column(feature)
        if role == "text" or (role == "tokens" and _kind(column) == "bytes"):
            return "text" if _kind(column) == "bytes" else "other"
        if _kind(column) == "bytes":
            blobs = Blobs(column)
            if blobs.are(*IMAGE_FORMATS).any():
                return "picture" if self._config.decode and self._is_photo(feature, blobs) else "other"
            if not blobs.are("raw").any():
                return "other"
        return "vector" if self._is_never_zero(feature, _kind(column), is_alone) else "neutral"

    def _is_photo(self, feature: FeatureId, blobs: Blobs) -> bool:
        """A PNG beside another picture may be its mask, and an empty mask is no fault."""
        is_alone = sum(role == "media" for role in self._roles.values()) == 1
        return is_alone or names.is_picture(feature) or bool(blobs.are("jpeg").any())

    def _is_never_zero(self, feature: FeatureId, kind: Kind, is_alone: bool) -> bool:
        """An embedding or a picture is never all zeros. Counts, readings and multi-hot vectors may well be."""
        vectors = RowValues.of(self._sample, feature, kind)
        is_media = names.is_picture(feature) or names.is_sound(feature)
        is_named = is_media or names.is_embedding(feature)
        least = thresholds.MIN_EMBEDDING * (4 if kind == "bytes" else 1)
        if vectors.sizes.max() < least or (self._has_episodes and not is_named):
            return False
        is_series = names.may_be_readings(feature)
        filled = np.flatnonzero((vectors.sizes > 0) & ~vectors.are_all(0))[:_MAX_VOTERS]
        if not len(filled):
            return is_named or (is_alone and kind != "int64" and not is_series and not is_timed(self._roles))
        rows = [vectors.row(row)[:1024] for row in filled.tolist()]
        values = np.concatenate(rows)
        is_whole, density = bool((values == np.trunc(values)).all()), np.mean(values != 0)
        if is_media:
            return bool(values.max() > 1 or not is_whole or density > thresholds.NAMED_VECTOR_DENSITY)
        if kind == "bytes":
            return bool(density > thresholds.VECTOR_DENSITY and (is_named or not (is_series or is_timed(self._roles))))
        if is_named:
            return bool(density > thresholds.NAMED_VECTOR_DENSITY and not (is_whole and values.min() >= 0))
        is_embedding = values.min() < 0 and vectors.sizes.max() >= thresholds.SURE_EMBEDDING
        are_amounts = values.min() >= 0 and values.max() > 1
        may_be_readings = (is_series or are_amounts or is_timed(self._roles)) and not is_embedding
        return bool(density > thresholds.VECTOR_DENSITY and not (is_whole or may_be_readings or are_measurements(rows)))


def _kind(column: Column) -> Kind:
    held: dict[Kind, int] = {"bytes": len(column.data), "float": len(column.floats), "int64": len(column.ints)}
    return max(held, key=held.__getitem__)
