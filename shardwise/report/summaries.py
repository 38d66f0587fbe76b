"""Profiles as the JSON of report.json and shards.jsonl."""

import json
from collections.abc import Iterable
from functools import lru_cache
from importlib.metadata import version
from typing import Any

from shardwise.checks.check import Context
from shardwise.profiles.decoded import DecodedContents
from shardwise.profiles.feature import FeatureProfile
from shardwise.profiles.feature_map import from_outline
from shardwise.profiles.profile import Profile
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.report.notes import notes_for
from shardwise.schemas.domains import by_feature
from shardwise.schemas.inference import fixed_length
from shardwise.statistics.assembly import covered_kind
from shardwise.statistics.figures import common_statistics
from shardwise.stored.finding import Finding
from shardwise.stored.report import NotCompared, Report
from shardwise.wording import storable


def shard_line(shard: ShardProfile, whole: Profile) -> str:
    """A line of shards.jsonl. It is built from plain dicts because a dataset may have 100,000 of them."""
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
        **_shard_features(shard.profile, whole),
        "damage": damage,
    }
    return json.dumps(line, separators=(",", ":"), check_circular=False) + "\n"


def build_report(
    context: Context,
    findings: list[Finding],
    skipped_checks: dict[str, str],
    not_compared: list[NotCompared],
) -> Report:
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
            **_features(dataset.whole, context.config.samples),
            "splits": {split: _split(context, split) for split in sorted(dataset.splits)},
            "findings": findings,
            "skipped_files": [{"path": storable(path), "reason": storable(reason)} for path, reason in context.skipped],
            "skipped_checks": skipped_checks,
            "notes": notes_for(context),
            "not_compared": not_compared,
            "history": context.tonight and context.tonight.summary(),
        }
    )


def _split(context: Context, split: str) -> dict[str, Any]:
    profile = context.dataset.splits[split]
    summary = _features(profile, context.config.samples)
    for feature, described in by_feature(context.statistics[split]) if split in context.statistics else ():
        summary["feature_lists" if feature.is_list else "features"][feature.name]["statistics"] = {
            "kind": covered_kind(context.dataset, split, feature),
            "records": common_statistics(described).num_non_missing,
        }
    return {"records": profile.records.total, "shard_count": context.dataset.files[split], **summary}


def _features(profile: Profile, shows_values: bool) -> dict[str, dict[str, Any]]:
    contents = DecodedContents(profile)

    def described(feature: FeatureId, counts: FeatureProfile) -> dict[str, Any]:
        summary = _summary(counts, profile.records.total) | {"content": contents.describe(feature, shows_values)}
        has_range = shows_values and counts.low <= counts.high
        return summary | ({"min_value": counts.low, "max_value": counts.high} if has_range else {})

    return _by_name((feature, described(feature, counts)) for feature, counts in profile.features.items())


def _shard_features(profile: Profile, whole: Profile) -> dict[str, dict[str, Any]]:
    return _by_name(
        (feature, _outline_summary(outline, profile.records.total))
        for feature, outline in profile.features.outlines()
        if not whole.is_capped or feature in whole.features
    )


def _by_name(summaries: Iterable[tuple[FeatureId, dict[str, Any]]]) -> dict[str, dict[str, Any]]:
    features: dict[str, Any] = {}
    lists: dict[str, Any] = {}
    for feature, summary in sorted(summaries):
        (lists if feature.is_list else features)[storable(feature.name)] = summary
    return {"features": features, "feature_lists": lists}


@lru_cache(maxsize=1 << 12)
def _outline_summary(outline: bytes, records: int) -> dict[str, Any]:
    return _summary(from_outline(outline), records)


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
