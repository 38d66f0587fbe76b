import itertools
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

from shardwise.checks.comparisons.distribution_check import DistributionCheck
from shardwise.checks.evidence import Group
from shardwise.checks.selectors import NO_ROWS
from shardwise.checks.verdicts import Problem, Records, Skip, Verdict
from shardwise.config import CheckSettings
from shardwise.config.section import matches
from shardwise.drift.engine import SplitComparison
from shardwise.drift.history.store import path_hash
from shardwise.drift.suspects import Suspects
from shardwise.records.batch import Batch
from shardwise.records.columns import FeatureId
from shardwise.state.rules import Rows
from shardwise.wording import listed


@dataclass(frozen=True)
class _InSplits:
    splits: frozenset[str]
    suspects: Suspects
    old_paths: frozenset[int]  # Of a growing table, the hashes of the shards that are not the night's.

    def __call__(self, batch: Batch) -> Rows:
        is_judged = batch.shard.split in self.splits and path_hash(batch.shard.path) not in self.old_paths
        return self.suspects(batch) if is_judged else NO_ROWS


class Drift(DistributionCheck):
    """A feature is distributed differently than on the history's nights, or than in the baseline audit.

    With a history, it is a warning if something that had always held has broken by a wide margin: a vocabulary, a
    format, a magnitude, a rate, a timestamp's place in the night, a relation with another feature, or a segment's nulls
    or scale. What has merely moved is a note. That needs no thresholds; see docs/nightly.md.

    Against a baseline, numbers and lengths are compared by Jensen-Shannon divergence over the baseline's deciles, and
    categories and missing rates by L-infinity distance, as TFDV defines them. Class ids are
    compared class by class. A distance must exceed both its threshold and the sampling noise at these sample sizes.
    Exact counts also show a flag's rate that has halved, classes that are missing, a category that has come or gone, a
    spike at an extreme, and a position of a vector that has become constant.

    Blobs are not compared. Ids and times are checked only for jumps and spikes, unless they are given a threshold. A
    `drift_comparator` in the given schema replaces the threshold for its feature's values, as in TFDV. The report lists
    each feature that was left out under `not_compared`.
    """

    code = "drift"
    severity = "warning"
    grading = (
        "error against the schema's comparator, for a threshold that can never fire, and if the baseline's statistics"
        " are gone or none of its splits matches; info if it has merely moved; otherwise warning"
    )
    fix = "Look for a change upstream. If it is expected, raise this feature's threshold under `drift.features`."
    needs = ("baseline", "statistics")
    comparator = "drift_comparator"
    names_records = True
    config_keys = ("history", "as_of")

    def skip(self) -> Skip | None:
        if self.context.is_selecting:
            reason = "only a night in a --history names its records"
            return None if self.context.history else Skip(self.code, reason)
        baseline = self.context.baseline
        has_none = (
            baseline and not self.context.history and not any(map(baseline.had_statistics, baseline.report.splits))
        )
        return super().skip() or (
            Skip(self.code, "the baseline has no statistics", unchecked=self.code) if has_none else None
        )

    def conclude(self, evidence: Mapping[None, Mapping[None, Group]]) -> Iterator[Verdict]:
        if self.context.is_selecting:
            yield from self._recorded()
            return
        changed = list(itertools.chain.from_iterable(self.incidents("feature")))
        yield from (self.against_history(each, "Look for a change upstream.") for each in self.incidents("feature"))
        yield from self.merely_moved("feature")
        yield from self.idle_settings()
        yield from self._skips()
        said = {(subject.split, subject.feature) for subject in changed}
        for found in self._against_baseline() if self.context.baseline else ():
            is_said = (
                isinstance(found, Problem)
                and found.severity != "error"
                and not said.isdisjoint(itertools.product(found.where.splits, found.features))
            )
            if not is_said:
                yield found

    def _recorded(self) -> Iterator[Problem]:
        """The audit stored with the night which records it suspected, since it takes statistics to say."""
        history = self.context.history
        assert history
        if not (night := history.recorded()):
            message = f"The history has no night of {history.date}. Audit it first, or give its date with --as-of."
            yield self.problem(message, Group(), is_usage=True)
            return
        old = history.earlier.nights[-1].paths if night.is_partition and history.earlier.nights else frozenset()
        for split, suspects in night.suspects:
            splits = {
                name
                for name in [*self.context.dataset.splits, *history.split_hints.found]
                if split in (name, history.split_hints.pooled_name(name))
            }
            yield self.problem(
                "", Records(_InSplits(frozenset(splits), suspects, old), Group()), [FeatureId(suspects.name)]
            )

    def _against_baseline(self) -> Iterator[Verdict]:
        for split, comparison in self.context.drift.items():
            opening = f"In {split}: " * (len(self.context.dataset.splits) > 1)
            yield from self.report(split, comparison._replace(found=self._without_absence(comparison.found)), opening)
        yield from self._lack_of_baseline()
        yield from self.idle_comparators()

    def _without_absence(self, found: SplitComparison) -> SplitComparison:
        """If a feature was in every record, schema-change reports the records that lack it."""
        settings = self.context.config.checks.get("schema-change", CheckSettings())
        absent = {
            each.feature: each.deviation
            for each in found.distances
            if each.aspect == "missing" and not each.bins[0, 0] and not matches(each.feature.name, settings.ignore)
        }
        kept = {feature: said for feature, said in found.deviations.items() if said != [absent.get(feature)]}
        return found if settings.severity in ("off", "info") else replace(found, deviations=kept)

    def _skips(self) -> Iterator[Skip]:
        for split, omitted in self.context.tonight.judgement.omitted.items() if self.context.tonight else ():
            yield from self.skipping(omitted, split)
        if not self.context.baseline:
            return
        for split in self.context.statistics:
            if split in self.context.drift:
                continue
            reason = "the baseline has no split of that name"
            if self.context.baseline.counterpart(split, self.context.dataset.splits):
                reason = "the baseline's statistics are missing"
            yield from self.skipping(((each, reason) for each in self.context.dataset.splits[split].features), split)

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
