"""Runs all the checks: observes each shard, merges the evidence, and concludes."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace

from tensorflow_metadata.proto.v0 import anomalies_pb2

from shardwise.checks.check import Context
from shardwise.checks.evidence import Evidence, Group
from shardwise.checks.registry import CHECKS, check_for
from shardwise.comparing.differences import compare
from shardwise.config import Config
from shardwise.inputs import Listing
from shardwise.profiles.profile import Profile
from shardwise.profiles.shard import ShardProfile
from shardwise.records.columns import FeatureId
from shardwise.records.tally import merge_by_key
from shardwise.schemas.curated import load_schema
from shardwise.schemas.domains import Statistics
from shardwise.stored.baseline import find_baseline
from shardwise.stored.finding import SEVERITIES, Finding


def context_for(listing: Listing, config: Config) -> Context:
    """What is known before any shard is read. Raises ShardwiseError for a bad code, schema or baseline."""
    for code in config.checks:
        check_for(code)
    return Context(
        config.model_copy(update={"beam_args": ()}),  # The context travels in the graph, and these may hold secrets.
        listing.root,
        listing.holes,
        listing.mismatches,
        listing.split_hints,
        schema=load_schema(config.schema_file) if config.schema_file else None,
        baseline=find_baseline(config.baseline, config.allow_missing_baseline) if config.baseline else None,
    )


def with_statistics(context: Context, statistics: Statistics) -> Context:
    """The context with what TFDV makes of the statistics, under the given schema and against the baseline."""
    earlier = context.baseline.statistics if context.baseline and statistics else {}
    drift = {
        split: compare(earlier[split], found, context.config) for split, found in statistics.items() if split in earlier
    }
    anomalies = {split: anomalies_pb2.Anomalies() for split in statistics if context.schema or context.baseline}
    for split, verdict in anomalies.items():
        if context.schema:
            from shardwise.tfdv.validation import validate

            verdict.CopyFrom(validate(split, statistics[split], context.schema))
            _forgive_lack_of_statistics(verdict, context.dataset.splits[split])
        if split in drift:
            verdict.drift_skew_info.extend(drift[split].anomalies.drift_skew_info)
            for name, info in drift[split].anomalies.anomaly_info.items():
                verdict.anomaly_info[f"{name} (drift)" if name in verdict.anomaly_info else name].CopyFrom(info)
    return replace(context, statistics=statistics, anomalies=anomalies, drift=drift)


def _forgive_lack_of_statistics(verdict: anomalies_pb2.Anomalies, profile: Profile) -> None:
    """TFDV takes a feature that an allow-list or a cap kept from it for one that the data lacks."""
    for name, info in list(verdict.anomaly_info.items()):
        is_missed = any(reason.type == info.SCHEMA_MISSING_COLUMN for reason in info.reason)
        if is_missed and profile.feature(FeatureId(info.path.step[-1], len(info.path.step) > 1)).present:
            del verdict.anomaly_info[name]


class Inspection:
    def __init__(self, context: Context) -> None:
        checks = [check(context) for check in CHECKS]
        self.skipped = {check.code: reason for check in checks if (reason := check.reason_to_skip())}
        self._checks = [check for check in checks if check.code not in self.skipped]

    def observe(self, shard: ShardProfile) -> Evidence:
        return {
            (check.code, subject, label): group
            for check in self._checks
            for subject, label, group in check.observe(shard)
        }

    def conclude(self, evidence: Evidence) -> list[Finding]:
        """The findings, worst first, in an order that does not depend on how the evidence was merged."""
        by_code: dict[str, dict[Hashable, dict[Hashable, Group]]] = defaultdict(lambda: defaultdict(dict))
        for (code, subject, label), group in evidence.items():
            by_code[code][subject][label] = group
        findings = [finding for check in self._checks for finding in check.conclude(dict(by_code[check.code]))]
        codes = [check.code for check in self._checks]
        return sorted(
            findings,
            key=lambda found: (
                SEVERITIES.index(found.severity),
                codes.index(found.code),
                found.features,
                found.feature_lists,
                found.splits,
                found.message,
            ),
        )


def merge_evidence(parts: Iterable[Evidence]) -> Evidence:
    return merge_by_key(parts, Group.merge)
