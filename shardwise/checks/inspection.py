"""Runs all the checks: observes each shard, merges the evidence, and concludes."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from dataclasses import replace
from typing import Any

from shardwise.checks.causes import without_restatements
from shardwise.checks.check import Check, Context
from shardwise.checks.commands import SKIP_DAMAGED, Commands
from shardwise.checks.evidence import Evidence, Group
from shardwise.checks.files.fault_check import FaultCheck
from shardwise.checks.registry import CHECKS, check_for
from shardwise.config import Config
from shardwise.history.store import open_history
from shardwise.inputs import Listing
from shardwise.profiles.plan import ProfilePlan
from shardwise.profiles.shard import ShardProfile
from shardwise.records.tally import merge_by_key
from shardwise.schemas.curated import given_schema
from shardwise.stored.baseline import find_baseline
from shardwise.stored.finding import SEVERITIES, Finding
from shardwise.stored.report import NotCompared


def context_for(listing: Listing, config: Config, plan: ProfilePlan) -> Context:
    """What is known before any shard is read. Raises ShardwiseError for a bad code, schema, baseline or history."""
    for code in config.checks:
        check_for(code)
    return Context(
        config.model_copy(update={"beam_args": ()}),  # The context travels in the graph, and these may hold secrets.
        listing.root,
        len(listing.shards),
        listing.size,
        listing.skipped,
        listing.holes,
        listing.mismatches,
        listing.split_hints,
        Commands.of(listing),
        plan,
        schema=given_schema(config),
        baseline=find_baseline(config.baseline, config.allow_missing_baseline) if config.baseline else None,
        history=open_history(config.history, config.as_of, listing) if config.history else None,
    )


class Inspection:
    def __init__(self, context: Context) -> None:
        compared = context.as_compared()
        checks = [check(compared if {"baseline", "history"} & set(check.needs) else context) for check in CHECKS]
        self._context = context
        self.skipped = {check.code: reason for check in checks if (reason := check.reason_to_skip())}
        self._checks = [check for check in checks if check.code not in self.skipped]

    def observe(self, shard: ShardProfile) -> Evidence:
        pooled = shard
        if self._context.compares_pooled:
            split = self._context.split_hints.pooled_name(shard.shard.split)
            pooled = replace(shard, shard=shard.shard._replace(split=split))
        return {
            (check.code, subject, label): group
            for check in self._checks
            for subject, label, group in check.observe(shard if check.context is self._context else pooled)
        }

    def conclude(self, evidence: Evidence) -> list[Finding]:
        """The findings, worst first, in an order that does not depend on how the evidence was merged."""
        by_code = _by_code(evidence)
        findings = [finding for check in self._checks for finding in check.conclude(dict(by_code[check.code]))]
        codes = [check.code for check in self._checks]
        return sorted(
            without_restatements(findings),
            key=lambda found: (
                SEVERITIES.index(found.severity),
                codes.index(found.code),
                found.features,
                found.feature_lists,
                found.splits,
                found.message,
            ),
        )

    def advises_skipping(self, evidence: Evidence) -> bool:
        """Whether a finding about damage advises leaving it out. One does not where that would lose sound records."""
        by_code = _by_code(evidence)
        checks: list[Check[Any, Any]] = [check for check in self._checks if isinstance(check, FaultCheck)]
        fixes = (finding.fix for check in checks for finding in check.conclude(dict(by_code[check.code])))
        return any(line.startswith("  ") and SKIP_DAMAGED in line for fix in fixes for line in fix.split("\n"))

    def concluded(self, code: str, evidence: Evidence) -> Check[Any, Any]:
        """One check, once it has made its findings and so knows which records they name."""
        check = next(check for check in self._checks if check.code == code)
        list(check.conclude(dict(_by_code(evidence)[code])))
        return check

    def not_compared(self, evidence: Evidence) -> list[NotCompared]:
        """What the checks that ran left out, by check and then by split."""
        by_code = _by_code(evidence)
        return [
            entry
            for check in self._checks
            for entry in sorted(check.not_compared(dict(by_code[check.code])), key=lambda entry: entry.split)
        ]


def _by_code(evidence: Evidence) -> dict[str, dict[Hashable, dict[Hashable, Group]]]:
    by_code: dict[str, dict[Hashable, dict[Hashable, Group]]] = defaultdict(lambda: defaultdict(dict))
    for (code, subject, label), group in evidence.items():
        by_code[code][subject][label] = group
    return by_code


def merge_evidence(parts: Iterable[Evidence]) -> Evidence:
    return merge_by_key(parts, Group.merge)
