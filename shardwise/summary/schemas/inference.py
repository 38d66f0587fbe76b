"""Decides what each feature is, from its counts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from shardwise.records.columns import FeatureId, Kind
from shardwise.state.feature import FeatureProfile
from shardwise.state.profile import Profile
from shardwise.summary.schemas.structure import Structure, infer_structures
from shardwise.wording import listed


@dataclass(frozen=True)
class FeatureSchema:
    feature: FeatureId
    kind: Kind
    counts: FeatureProfile
    records: int  # In the data that it was inferred from.

    @property
    def is_guess(self) -> bool:
        """A key that never has a kind is taken for optional bytes, as TFDV takes it."""
        return not self.counts.kinds

    @property
    def is_required(self) -> bool:
        return self.counts.present == self.records

    @property
    def fixed_length(self) -> int | None:
        return fixed_length(self.counts, self.records)


@dataclass(frozen=True)
class Schema:
    """The features that a reader can parse, in name order, and why it cannot parse the others."""

    features: Mapping[FeatureId, FeatureSchema]
    left_out: Mapping[FeatureId, str]
    structures: Sequence[Structure]

    @property
    def has_lists(self) -> bool:
        return any(feature.is_list for feature in self.features)

    def outside(self, structures: Sequence[Structure]) -> list[FeatureSchema]:
        """The features that are no part of these tensors, with the feature lists last."""
        parts = {
            FeatureId(name) for each in structures for pair in each.pairs for name in (pair.values, pair.positions)
        }
        rest = [inferred for feature, inferred in self.features.items() if feature not in parts]
        return sorted(rest, key=lambda inferred: inferred.feature.is_list)


def fixed_length(counts: FeatureProfile, records: int) -> int | None:
    """The number of values in every record, or for a feature list in every step, if a dense reader can rely on it."""
    if len(counts.lengths) != 1 or "no_kind" in counts.marks or (not counts.steps and counts.present != records):
        return None
    return next(iter(counts.lengths)) or None


def infer_schema(profile: Profile) -> Schema:
    """The schema that parses the profiled records as they are."""
    features, left_out = {}, {}
    for feature, counts in sorted(profile.features.items()):
        if not feature.is_utf8:
            left_out[feature] = "its name is not UTF-8"
        elif feature.is_personal:
            left_out[feature] = "its name is personal data"
        elif len(counts.kinds) > 1:
            left_out[feature] = f"it is {listed(sorted(counts.kinds))} in different records"
        else:
            features[feature] = FeatureSchema(feature, counts.commonest_kind or "bytes", counts, profile.records.total)
    return Schema(features, left_out, infer_structures(profile, features.keys()))
