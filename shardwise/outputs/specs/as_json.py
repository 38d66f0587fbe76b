"""The inferred schema as JSON, for programs."""

import json

from shardwise.state.decoded import DecodedContents
from shardwise.state.profiling import ProfiledDataset
from shardwise.summary.schemas.inference import FeatureSchema, infer_schema
from shardwise.wording import storable


def json_spec(profiled: ProfiledDataset) -> str:
    whole = profiled.dataset.whole
    schema = infer_schema(whole)
    contents = DecodedContents(whole)
    described = {feature: _describe(inferred, contents) for feature, inferred in schema.features.items()}
    spec = {
        "format_version": 1,
        "record_type": whole.record_type,
        "records": whole.records.total,
        "is_sample": profiled.is_sample,
        "compression": profiled.dataset.commonest_compression,
        "features": {feature.name: entry for feature, entry in described.items() if not feature.is_list},
        "feature_lists": {feature.name: entry for feature, entry in described.items() if feature.is_list},
        "structures": {
            structure.name: {
                "values": structure.values,
                "guides": [{"feature": pair.positions, "role": pair.kind} for pair in structure.pairs],
                "dense_shape": structure.dense_shape or None,
            }
            for structure in schema.structures
        },
        "left_out": [
            {"name": storable(feature.name), "is_list": feature.is_list, "reason": reason}
            for feature, reason in schema.left_out.items()
        ],
    }
    return json.dumps(spec, indent=1) + "\n"


def _describe(inferred: FeatureSchema, contents: DecodedContents) -> dict[str, object]:
    counts = inferred.counts
    described = {
        "kind": inferred.kind,
        "is_guess": inferred.is_guess,
        "is_required": inferred.is_required,
        "present": counts.present,
        "fixed_length": inferred.fixed_length,
        "min_length": counts.length_range[0],
        "max_length": counts.length_range[1],
        "content": contents.describe(inferred.feature),
    }
    steps = {"min_steps": counts.step_range[0], "max_steps": counts.step_range[1]}
    return {**described, **steps} if inferred.feature.is_list else dict(described)
