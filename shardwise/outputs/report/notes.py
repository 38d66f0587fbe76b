"""The report's notes: what was left out or capped, and the settings that had no effect."""

import shlex
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from shardwise.checks.context import Context
from shardwise.checks.values.label_maps import may_be_label_map
from shardwise.inputs.listing import Shard
from shardwise.outputs.report.sequences import notes_on_tokens
from shardwise.outputs.report.unmatched import unmatched_settings
from shardwise.outputs.stored.report import NotCompared, Report
from shardwise.state.statistics.slicing import MAX_SLICES
from shardwise.summary.schemas.curated import comparators
from shardwise.summary.schemas.inference import infer_schema
from shardwise.wording import counted, listed, printable


def notes_for(context: Context) -> list[str]:
    """The report's notes. The kinds of note that can number thousands come last."""
    notes = list(context.tonight.notes()) if context.tonight else []
    if context.config.baseline and not context.baseline:
        notes.append(
            f"There is no baseline yet in {printable(context.config.baseline)}, so nothing was compared with one."
        )
    if context.baseline and context.compares_pooled:
        splits = listed(sorted(context.split_hints.found))
        notes.append(f"The baseline holds {splits} as one split, so they were compared with it as one.")
    left_out = infer_schema(context.dataset.whole).left_out
    return [
        *notes,
        *_on_label_maps(context),
        *notes_on_tokens(context),
        *_on_statistics(context),
        *_on_comparators(context),
        *_on_raised_thresholds(context),
        *unmatched_settings(context),
        *(f"The schema leaves out {feature}, because {reason}." for feature, reason in left_out.items()),
    ]


def describe_not_compared(report: Report, only: str | None = None) -> list[str]:
    """A sentence for each reason of each check, or of the check with the code `only`."""
    alike: dict[tuple[str, str], list[NotCompared]] = defaultdict(list)
    for entry in report.not_compared:
        if only in (None, entry.code):
            alike[entry.code, entry.reason].append(entry)
    said = []
    for (code, reason), entries in alike.items():
        names = {name for entry in entries for name in (*entry.features, *entry.feature_lists)}
        names |= {path.removeprefix(report.root) for entry in entries for path in entry.shards}
        what = listed([name[:80] for name in sorted(names)], most=5) or "the shards"
        where = f" in {listed([entry.split for entry in entries])}" if len(report.splits) > 1 else ""
        said.append(f"{code} did not compare {what}{where}: {reason}.")
    return said


def _on_label_maps(context: Context) -> Iterator[str]:
    beside = [file.path for file in context.skipped if may_be_label_map(file.path)]
    if beside and not context.config.label_map:
        names = listed([path.removeprefix(context.root) for path in beside])
        said = "look like label maps. To use one" if beside[1:] else "looks like a label map. To use it"
        yield f"Beside the shards, {names} {said}, add --label-map {printable(shlex.quote(beside[0]))}"


def _on_statistics(context: Context) -> Iterator[str]:
    whole, settings = context.dataset.whole, context.config.statistics
    allowed = sum(map(settings.allows, whole.features))
    if context.plan.any_message:
        yield "With --any-message no record was decoded, so there is no schema, statistics or check of features."
    elif not settings.enabled:
        yield "Statistics were not computed, so the schema has no value domains."
    elif whole.is_capped:
        yield "No feature has statistics, because there are more names than limits.feature_names."
    else:
        if (over := allowed - settings.max_features) > 0:
            yield f"There are no statistics for {counted(over, 'feature')} beyond statistics.max_features."
    if settings.slices and any(len(split.slices) >= MAX_SLICES for split in context.summaries.values()):
        yield f"Only the first {MAX_SLICES} slices by name have statistics."


def _on_comparators(context: Context) -> Iterator[str]:
    if not (schema := context.schema):
        return
    drifting = [feature.name for feature in comparators(schema, "drift_comparator")]
    if schema.dataset_constraints.HasField("num_examples_drift_comparator"):
        drifting.append("the number of records")
    if drifting and not context.drift:
        yield (
            f"The schema's drift_comparator for {listed(drifting)} was not applied."
            " It needs the drift check, a baseline, and statistics on both sides."
        )
    if (skewing := [feature.name for feature in comparators(schema, "skew_comparator")]) and not context.skew:
        yield (
            f"The schema's skew_comparator for {listed(skewing)} was not applied."
            " It needs the split-skew check, two splits, and statistics."
        )
    if schema.dataset_constraints.HasField("num_examples_version_comparator"):
        yield "The schema's num_examples_version_comparator was not applied, since an audit has no previous version."


def _on_raised_thresholds(context: Context) -> Iterator[str]:
    for code, comparisons in {"drift": context.drift, "split-skew": context.skew}.items():
        for split, comparison in sorted(comparisons.items()):
            if raised := [f"{feature} to {used:.2g}" for feature, used in sorted(comparison.raised.items())]:
                yield (
                    f"In {context.name_splits([split])}, {code} raised the threshold of {listed(raised, most=10)},"
                    " since sampling noise and percentile error could exceed the configured one."
                )


def with_reuse(report: Report, indexed: int, rebuilt: Iterable[Shard], notes: Sequence[str]) -> Report:
    """`indexed` counts the shards that were to be reused, and `rebuilt` are those of them whose state did not load."""
    lost = sum(1 for _ in rebuilt)
    said = [f"The stored state of {counted(lost, 'shard')} was damaged or missing, and was rebuilt."] * bool(lost)
    reused = indexed - lost
    return report.model_copy(
        update={
            "shards_read": report.shard_count - reused,
            "shards_reused": reused,
            "notes": [*notes, *said, *report.notes],
        }
    )
