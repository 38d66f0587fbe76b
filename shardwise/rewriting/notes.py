"""The notes in a rewrite's manifest: settings that had no effect, and effects that a user would not expect."""

from collections.abc import Iterator

from shardwise.config import Config
from shardwise.config.rewriting import NormalizeSettings, RewriteSettings
from shardwise.inputs import Listing
from shardwise.inputs.splits import DEFAULT_SPLIT, pooling_warning
from shardwise.records.columns import FeatureId
from shardwise.rewriting.counts import AppliedChange, RewriteCounts
from shardwise.rewriting.damage import missing_shards
from shardwise.rewriting.normalizing.plan import NormalizePlan
from shardwise.wording import counted, listed, printable, share


def listing_notes(listing: Listing) -> tuple[str, ...]:
    """What the user should know of the files that were, and were not, read."""
    notes = [f"{missing_shards(listing)}."] if listing.holes else []
    notes += [f"{sentence.format(listed(paths))}." for sentence, paths in listing.mismatches.described()]
    if any(shard.table and _may_round(shard.table.rules) for shard in listing.shards):
        notes.append("Columns with a `lossy` or `fill_nulls` rule were changed as they were read, and not counted.")
    if tables := [path.removeprefix(listing.root) for path, reason in listing.skipped if reason == "table"]:
        notes.append(f"Tables beside the shards were not read: {listed(tables)}.")
    hints = listing.split_hints
    if hints.pooled:
        notes.append(pooling_warning(hints.pooled))
    elif hints.were_taken and (unnamed := sum(shard.split == DEFAULT_SPLIT for shard in listing.shards)):
        notes.append(f"Found no split in the names of {counted(unnamed, 'file')}, read as the split {DEFAULT_SPLIT}.")
    return tuple(notes)


def unused_checks(config: Config) -> Iterator[str]:
    """A rewrite applies only the checks that --reject names."""
    given: dict[str, tuple[str, ...]] = {
        f"The rule {printable(name)}": (name, "rule-violation") for name in config.rules
    }
    given |= {"--spec": ("spec-mismatch",)} if config.spec else {}
    given |= {"--label-map": ("label-mismatch",)} if config.label_map else {}
    given |= {"--decode": ("undecodable-content", "content-outlier")} if config.decode else {}
    for what, names in given.items():
        if not any(name in names or name.partition(":")[0] in names for name in config.normalize.reject):
            yield f"{what} was not applied. To drop the records that fail it, add --reject {printable(names[0])}."


def _may_round(settings: NormalizeSettings) -> bool:
    return any(
        rule.lossy or rule.fill_nulls is not None for rule in [*settings.rules.values(), *settings.list_rules.values()]
    )


def result_notes(
    settings: RewriteSettings, counts: RewriteCounts, plan: NormalizePlan, empty_splits: list[str]
) -> Iterator[str]:
    yield from plan.notes
    if empty_splits:
        which = "it" if len(empty_splits) == 1 else "them"
        yield f"No record went to {listed(empty_splits)}, so the output lacks {which}."
    yield from _dedupe_notes(settings, counts, plan)
    if settings.dataset_name and settings.layout != "tfds":
        yield "rewrite.dataset_name was not used, since only the tfds layout has a name."
    feature = None if settings.split_key is None else plan.of(FeatureId(settings.split_key))
    if feature and (filled := counts.changes.get(AppliedChange(feature.feature, "filled"))):
        yield f"The split key {feature.feature} was filled in {counted(filled, 'record')}, which all share a split."
    if counts.rejected and settings.rejects:
        yield f"The rejects are in {printable(settings.rejects)}."
    if counts.redacted:
        yield f"Dropped features were also taken out of {counted(counts.redacted, 'rejected record')}."
    if counts.emptied:
        yield (
            f"The rejects have an empty record in place of {counted(counts.emptied, 'payload')} that could not be"
            " decoded, and so might hold a dropped feature. The reasons say where each is in the input."
        )


def _dedupe_notes(settings: RewriteSettings, counts: RewriteCounts, plan: NormalizePlan) -> Iterator[str]:
    features = {key: plan.of(FeatureId(key)) for key in sorted(counts.keyed)}
    if counts.relabelled:
        fate = "kept only the first" if counts.keyed else "kept both"
        yield (
            f"{counted(counts.relabelled, 'repeat')} had another label than the first record, and --dedupe {fate}."
            " To drop them all, use `shardwise normalize --reject conflicting-labels`."
        )
    if counts.keyless:
        lacking = [key for key, each in features.items() if counts.keyed[key] < counts.read or (each and each.fill)]
        names = " or ".join(map(printable, lacking))
        yield f"--dedupe could not compare {share(counts.keyless, counts.read)}, for lack of {names}."
    for feature in filter(None, features.values()):
        actions = [action for name, action in counts.changes if name == feature.feature]
        if any(action.startswith(("padded", "truncated", "rounded")) for action in actions):
            yield (
                f"--dedupe compared {feature.feature} before its rule changed it. Distinct records may now share"
                " a value, so do not dedupe the output by it."
            )
    if features and len(settings.split) > 1 and settings.split_key not in (None, *features):
        yield (
            "--dedupe compares records within a split, so records with equal keys may be left in different splits."
            " Give one of duplicates.keys as --split-key to keep them together."
        )
