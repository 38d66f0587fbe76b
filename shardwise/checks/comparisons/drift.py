import itertools
from collections.abc import Iterator, Mapping

from shardwise.checks.comparisons.distribution_check import DistributionCheck
from shardwise.checks.evidence import Group
from shardwise.checks.verdicts import Problem, Skip, Verdict
from shardwise.records.columns import FeatureId
from shardwise.wording import listed


class Drift(DistributionCheck):
    """A feature is distributed differently than on the history's nights, or than in the baseline audit.

    With a history, its shares, percentiles, extremes, lengths, missing rate and per-position means and deviations are
    each compared with a forecast from the nights that passed. That needs no thresholds; see docs/nightly.md.

    Against a baseline, numbers and lengths are compared by Jensen-Shannon divergence over the baseline's deciles, and
    categories and missing rates by L-infinity distance, with TFDV's comparators. A distance must exceed both its
    threshold and the sampling noise at these sample sizes. Exact counts also show a flag's rate that has halved, a
    category that has come or gone, a spike at an extreme, and a position of a vector that has become constant.

    Blobs are not compared, nor are ids, dates and timestamps unless the config gives them a threshold. A
    `drift_comparator` in the given schema replaces the threshold for its feature's values, as in TFDV. The report lists
    each feature that was left out under `not_compared`.
    """

    code = "drift"
    severity = "warning"
    grading = (
        "error against the schema's comparator, for a threshold that can never fire, and if the baseline's statistics"
        " are gone or none of its splits matches; otherwise warning"
    )
    fix = "Look for a change upstream. If it is expected, raise this feature's threshold under `drift.features`."
    needs = ("baseline", "statistics")
    comparator = "drift_comparator"

    def skip(self) -> Skip | None:
        baseline = self.context.baseline
        has_none = (
            baseline and not self.context.history and not any(map(baseline.had_statistics, baseline.report.splits))
        )
        return super().skip() or (
            Skip(self.code, "the baseline has no statistics", unchecked=self.code) if has_none else None
        )

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        changed = self.changed("feature")
        for subject in changed:
            yield from self.against_history(subject, "Look for a change upstream.")
        yield from self.idle_settings()
        yield from self._skips()
        said = {(subject.split, subject.feature) for subject in changed}
        for found in self._against_baseline() if self.context.baseline else ():
            if found.severity == "error" or said.isdisjoint(itertools.product(found.where.splits, found.features)):
                yield found

    def _against_baseline(self) -> Iterator[Problem]:
        for split, comparison in self.context.drift.items():
            opening = "From the baseline" + ("" if comparison.other == split else f"'s {comparison.other}")
            yield from self.report(f"{opening} to now, in {self.context.name_splits([split])}", split, comparison)
        yield from self._lack_of_baseline()
        yield from self.idle_comparators()

    def _skips(self) -> Iterator[Skip]:
        omitted = self.context.tonight.judgement.omitted.items() if self.context.tonight else ()
        for split in {each.split for each, _ in omitted}:
            own = ((each.feature, why) for each, why in omitted if each.feature and each.split == split)
            yield from self.skipping(own, split)
        if not self.context.baseline:
            return
        for split in self.context.statistics:
            if split in self.context.drift:
                yield from self.skipping(self.context.drift[split].omitted, split)
                continue
            reason = "the baseline has no split of that name"
            if self.context.baseline.counterpart(split, self.context.dataset.splits):
                reason = "the baseline's statistics are missing"
            yield from self.skipping(((each, reason) for each in self.context.dataset.splits[split].features), split)

    def has_mixed_kinds(self, feature: FeatureId) -> bool:
        assert self.context.baseline
        report = self.context.baseline.report
        was = (report.feature_lists if feature.is_list else report.features).get(feature.name)
        return super().has_mixed_kinds(feature) or (was is not None and len(was.kinds) > 1)

    def _lack_of_baseline(self) -> Iterator[Problem]:
        """One new split among others is left to volume-change."""
        baseline, splits = self.context.baseline, sorted(self.context.statistics)
        assert baseline
        earlier = {split: name for split in splits if (name := baseline.counterpart(split, splits))}
        lost = [
            split
            for split, name in earlier.items()
            if split not in self.context.drift and baseline.had_statistics(name)
        ]
        if lost:
            where = self.context.name_splits(lost)
            message = f"Nothing in {where} was compared, because the baseline's FeatureStats.pb is gone."
            fix = "Restore the baseline's `statistics` folder, or use another audit as the baseline."
            yield self.problem(message, Group(splits=frozenset(lost)), fix=fix, severity="error")
        elif splits and not earlier:
            had = listed(sorted(baseline.report.splits))
            message = f"Nothing was compared, because the baseline has the splits {had}, and not {listed(splits)}."
            fix = "Name the splits as the baseline does, with `--input NAME=INPUT`, or use another baseline."
            yield self.problem(message, Group(splits=frozenset(splits)), fix=fix, severity="error")
