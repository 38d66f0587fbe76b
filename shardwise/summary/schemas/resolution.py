"""The kind that a feature with several should be given, and the schema that results."""

from collections.abc import Mapping
from dataclasses import replace

from shardwise.records.columns import FeatureId, Kind
from shardwise.state.dataset import DatasetProfile
from shardwise.state.feature import FeatureProfile
from shardwise.state.profile import Profile
from shardwise.summary.schemas.domains import Domain
from shardwise.summary.schemas.inference import infer_schema
from shardwise.summary.schemas.proto import to_proto, to_text


def is_lossless(counts: FeatureProfile, kind: Kind) -> bool:
    """Whether every value is known to survive a cast to this kind. Every number has an exact text."""
    if kind == "bytes":
        return True
    return "bytes" not in counts.kinds and ("inexact" if kind == "float" else "fractional") not in counts.marks


def resolved_kind(counts: FeatureProfile) -> Kind | None:
    """The commonest kind that loses nothing, or if both kinds of number lose something, float."""
    if len(counts.kinds) < 2:
        return counts.commonest_kind
    lossless = {kind: tally for kind, tally in counts.kinds.items() if is_lossless(counts, kind)}
    return counts._replace(kinds=lossless).commonest_kind or "float"


def resolved_profile(profile: Profile, kinds: Mapping[FeatureId, Kind]) -> Profile:
    """The profile as it would be if these features were cast to these kinds."""
    return replace(profile, features=profile.features.cast(kinds)) if kinds else profile


def normalized_schema(dataset: DatasetProfile, domains: Mapping[FeatureId, Domain], as_ragged: bool) -> str:
    """The text of the schema that the data would have once every type conflict is resolved."""
    conflicts = {feature: counts for feature, counts in sorted(dataset.whole.features.items()) if len(counts.kinds) > 1}
    kinds = {feature: resolved_kind(counts) or "bytes" for feature, counts in conflicts.items()}
    resolved = replace(dataset, splits={name: resolved_profile(split, kinds) for name, split in dataset.splits.items()})
    schema = infer_schema(resolved.whole)
    notes = [
        f"# {feature} is cast to {kind}, which {'is exact' if is_lossless(conflicts[feature], kind) else 'rounds'}.\n"
        for feature, kind in kinds.items()
    ]
    return "".join(notes) + to_text(to_proto(schema, resolved, domains, as_ragged), schema.left_out)
