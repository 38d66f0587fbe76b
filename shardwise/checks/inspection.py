"""Runs all the checks: observes each shard, merges the evidence, and concludes."""

from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable
from dataclasses import replace

from shardwise.checks.causes import by_cause
from shardwise.checks.check import Check
from shardwise.checks.commands import Commands
from shardwise.checks.context import Context
from shardwise.checks.evidence import Evidence, Group
from shardwise.checks.fix_safety import with_risks
from shardwise.checks.registry import CHECKS, check_for
from shardwise.checks.verdicts import Problem, Skip, Verdict, problems_in, skips_in
from shardwise.config import Config
from shardwise.drift.history.store import open_history
from shardwise.inputs import Listing
from shardwise.outputs.stored.baseline import find_baseline
from shardwise.outputs.stored.finding import SEVERITIES
from shardwise.records.columns import FeatureId
from shardwise.records.tally import merge_by_key
from shardwise.state.plan import ProfilePlan
from shardwise.state.shard import ShardProfile
from shardwise.summary.schemas.curated import given_schema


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
        history=open_history(config.history, config.as_of, listing, bool(config.state)) if config.history else None,
    )


class Inspection:
    def __init__(self, context: Context) -> None:
        compared = context.as_compared()
        checks = [check(compared if {"baseline", "history"} & set(check.needs) else context) for check in CHECKS]
        self._context = context
        self.skipped = {check.code: skip for check in checks if (skip := check.skip())}
        self._checks = [check for check in checks if check.code not in self.skipped]
        self._observers = [check for check in self._checks if type(check).observe is not Check.observe]

    def observe(self, shard: ShardProfile) -> Evidence:
        pooled = shard
        if self._context.compares_pooled:
            split = self._context.split_hints.pooled_name(shard.shard.split)
            pooled = replace(shard, shard=shard.shard._replace(split=split))
        history, is_partition = self._context.history, self._context.partition and not self._context.baseline
        is_old = is_partition and history and shard.shard.number not in (history.partition or ())
        return {
            (check.code, subject, label): group
            for check in self._observers
            if check.context is self._context or not is_old
            for subject, label, group in check.observe(shard if check.context is self._context else pooled)
        }

    def verdicts(self, evidence: Evidence, codes: Collection[str] | None = None) -> list[Verdict]:
        """Those of every check that ran, or of these, in an order that does not depend on how evidence was merged."""
        by_code: dict[str, dict[Hashable, dict[Hashable, Group]]] = defaultdict(lambda: defaultdict(dict))
        for (code, subject, label), group in evidence.items():
            by_code[code][subject][label] = group
        wanted = [check for check in self._checks if codes is None or check.code in codes]
        return [each for check in wanted for each in sorted(check.conclude(dict(by_code[check.code])), key=_order)]

    def conclude(self, evidence: Evidence) -> tuple[list[Problem], list[Skip]]:
        """One problem for each cause, the worst first, and all that was not judged."""
        verdicts = self.verdicts(evidence)
        problems = by_cause(with_risks(problems_in(verdicts), self._context))
        problems.sort(key=lambda problem: SEVERITIES.index(problem.severity))
        return problems, [*self.skipped.values(), *skips_in(verdicts)]


def _order(verdict: Verdict) -> tuple[list[list[FeatureId]], list[str], str]:
    features = [[each for each in verdict.features if each.is_list == is_list] for is_list in (False, True)]
    if isinstance(verdict, Skip):
        return [], [verdict.split or ""], f"{verdict.reason} {features}"
    return features, sorted(verdict.where.splits), verdict.message


def merge_evidence(parts: Iterable[Evidence]) -> Evidence:
    return merge_by_key(parts, Group.merge)
