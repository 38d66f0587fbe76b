"""Profiles as the JSON of report.json and shards.jsonl."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from importlib.metadata import version
from typing import Any

from shardwise.checks.context import Context
from shardwise.checks.verdicts import Skip
from shardwise.outputs.report.classes import reported_classes
from shardwise.outputs.report.findings import not_checked, not_compared, skipped_checks
from shardwise.outputs.report.notes import notes_for
from shardwise.outputs.report.sequences import reported_tokens
from shardwise.outputs.stored.finding import Finding
from shardwise.outputs.stored.report import Report, ReportedFeature, ReportedFeatureList
from shardwise.records.columns import FeatureId
from shardwise.state.decoded import DecodedContents
from shardwise.state.feature import FeatureProfile
from shardwise.state.feature_map import from_outline
from shardwise.state.profile import Profile
from shardwise.state.shard import ShardProfile
from shardwise.summary.schemas.inference import fixed_length
from shardwise.withholding import Withheld
from shardwise.wording import storable

_json = json.JSONEncoder(separators=(",", ":")).encode


def shard_line(shard: ShardProfile, whole: Profile) -> str:
    """A line of shards.jsonl. A dataset may have 100,000 of them, so each is joined from cached pieces of JSON."""
    damage = [
        {
            "fault": fault.name.lower(),
            "count": found.tally.total,
            "skipped_bytes": found.skipped,
            "detail": storable(found.detail),
            "examples": [{"record": record, "offset": offset} for _, record, offset in found.tally.first],
        }
        for fault, found in sorted(shard.faults.items(), key=lambda item: item[0].name)
    ]
    line = {
        "format_version": 1,
        "path": storable(shard.shard.path),
        "split": shard.shard.split,
        "bytes": shard.shard.size,
        "compression": shard.compression,
        "record_type": shard.profile.record_type,
        "records": shard.records,
    }
    features, lists = _shard_features(shard.profile, whole)
    return f'{_json(line)[:-1]},"features":{{{features}}},"feature_lists":{{{lists}}},"damage":{_json(damage)}}}\n'


def build_report(context: Context, findings: list[Finding], skips: Sequence[Skip]) -> Report:
    dataset = context.dataset
    return Report.model_validate(
        {
            "shardwise_version": version("shardwise"),
            "record_type": dataset.whole.record_type,
            "records": dataset.whole.records.total,
            "any_message": context.plan.any_message,
            "payload_bytes": dataset.whole.sizes and dataset.whole.sizes._asdict(),
            "other_records": dataset.other_records,
            "shard_count": context.shard_count,
            "bytes": context.size,
            "compressions": dict(sorted(dataset.compressions.items())),
            "shards_read": context.shard_count,
            "root": storable(context.root),
            **_features(dataset.whole, context, {}),
            "splits": {split: _split(context, split) for split in sorted(dataset.splits)},
            "findings": findings,
            "class_tables": reported_classes(context),
            "skipped_files": [{"path": storable(path), "reason": storable(reason)} for path, reason in context.skipped],
            "skipped_checks": skipped_checks(skips),
            "notes": notes_for(context),
            "not_compared": not_compared(skips),
            "not_checked": not_checked(skips),
            "history": context.tonight and context.tonight.summary(),
            "identity": _identity(context),
        }
    )


def _identity(context: Context) -> dict[str, Any] | None:
    identity, present = context.plan.identity, context.dataset.whole.features
    if not identity or not identity.inputs or not context.matches:
        return None
    left_out = [
        each for each in (*identity.left_out, *identity.labels) if each in present and each not in identity.keys
    ]
    return {
        "features": [storable(each.name) for each in identity.inputs if not each.is_personal],
        "left_out": [storable(each.name) for each in left_out if not each.is_personal],
        "sampled": context.matches.share,
    }


def _split(context: Context, split: str) -> dict[str, Any]:
    profile, described = context.dataset.splits[split], context.summaries[split].described
    coverage = {feature: {"kind": each.kind, "records": each.covered} for feature, each in described.items()}
    summary = _features(profile, context, coverage)
    return {"records": profile.records.total, "shard_count": context.dataset.files[split], **summary}


def _features(
    profile: Profile, context: Context, coverage: Mapping[FeatureId, dict[str, Any]]
) -> dict[str, dict[str, ReportedFeature]]:
    contents, withheld = DecodedContents(profile), Withheld.of(context.config)
    found: dict[str, dict[str, ReportedFeature]] = {"features": {}, "feature_lists": {}}
    shared: dict[str, ReportedFeature] = {}  # Names with ids in them come in tens of thousands, and are mostly alike.
    for feature, counts in sorted(profile.features.items()):
        summary, shows_values = _summary(counts, profile.records.total), not withheld.hides(feature)
        summary |= {"content": contents.describe(feature, shows_values), "statistics": coverage.get(feature)}
        summary |= {"role": context.role(feature), "role_is_given": context.is_role_given(feature)}
        if shows_values and counts.low <= counts.high:
            summary |= {"min_value": counts.low, "max_value": counts.high}
        if feature in profile.true_lengths:
            summary["tokens"] = reported_tokens(feature, profile, context)
        if (key := repr(summary)) not in shared:
            shared[key] = (ReportedFeatureList if feature.is_list else ReportedFeature).model_validate(summary)
        found["feature_lists" if feature.is_list else "features"][storable(feature.name)] = shared[key]
    return found


def _shard_features(profile: Profile, whole: Profile) -> tuple[str, str]:
    """The members of two JSON objects: the features, and the feature lists."""
    members: tuple[list[str], list[str]] = ([], [])
    records = profile.records.total
    for feature, outline in sorted(profile.features.outlines()):
        if not whole.is_capped or feature in whole.features:
            members[feature.is_list].append(f"{_json_name(feature.name)}:{_json_summary(outline, records)}")
    return ",".join(members[0]), ",".join(members[1])


@lru_cache(maxsize=1 << 12)
def _json_name(name: str) -> str:
    return _json(storable(name))


@lru_cache(maxsize=1 << 12)
def _json_summary(outline: bytes, records: int) -> str:
    return _json(_summary(from_outline(outline), records))


def _summary(counts: FeatureProfile, records: int) -> dict[str, Any]:
    shortest, longest = counts.length_range
    summary = {
        "kinds": {kind: counts.kinds[kind].total for kind in sorted(counts.kinds)},
        "present": counts.present,
        "min_length": shortest,
        "max_length": longest,
        "fixed_length": fixed_length(counts, records),
        "missing": {
            "no_key": counts.marked("no_key").total,
            "no_kind": counts.marked("no_kind").total,
            "empty": counts.empty.total,
        },
    }
    if counts.steps:
        summary["min_steps"], summary["max_steps"] = counts.step_range
    return summary
