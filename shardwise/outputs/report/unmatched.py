"""Notes on settings that name something which the data lacks. If one could let bad data pass, a check reports it."""

from collections.abc import Collection, Iterable, Iterator

from shardwise.checks.context import Context
from shardwise.config.section import matches
from shardwise.personal import masked
from shardwise.records.columns import FeatureId
from shardwise.state.statistics import slicing
from shardwise.summary.roles import unmatched_roles
from shardwise.summary.schemas.curated import environment_of, features_of
from shardwise.wording import listed, nearest, printable, storable


def unmatched_settings(context: Context) -> Iterator[str]:
    config, whole = context.config, context.dataset.whole
    if whole.is_capped:  # Most names are not known.
        return
    names = {feature.name for feature in whole.features}
    plain = {feature.name for feature in whole.features if not feature.is_list}
    for code, settings in config.checks.items():
        yield from _patterns(f"checks.{code}.ignore", settings.ignore, names | _expected_names(context))
    yield from unmatched_roles(config, whole)
    yield from _patterns("structure.forbid", config.structure.forbid, names)
    if not context.drift and not context.skew:
        yield from _names("drift.features", config.drift.features, names)
    if config.statistics.enabled:
        weight, slicers = config.statistics.weight, config.statistics.slices
        yield from _patterns("statistics.features", config.statistics.features or (), names)
        yield from _names("statistics.weight", [weight] if weight else [], plain)
        if weight and weight in plain and not whole.feature(FeatureId(weight)).kinds.keys() - {"bytes"}:
            yield f"In statistics.weight, {printable(weight)} holds no numbers, so every record weighs 1."
        yield from _names("statistics.slices", dict.fromkeys(name for slicer in slicers for name in slicer), plain)
        yield from _slice_values(context, plain)
    yield from _environments(context)


def _expected_names(context: Context) -> set[str]:
    """Names that the config may mention although the data lacks them, to ignore that they have gone."""
    names = {feature.name for feature in features_of(context.schema)} if context.schema else set()
    if context.baseline:
        names.update(context.baseline.report.features, context.baseline.report.feature_lists)
    if context.history:
        splits = (split for night in context.history.earlier.nights for split in night.splits.values())
        names.update(feature.name for split in splits for feature in split.features)
    return names


def _patterns(key: str, patterns: Iterable[str], names: Collection[str]) -> Iterator[str]:
    for pattern in patterns:
        if not any(matches(name, [pattern]) for name in names):
            yield f"In {key}, {printable(pattern)} matches no feature.{_hint(pattern, names)}"


def _names(key: str, named: Iterable[str], names: Collection[str]) -> Iterator[str]:
    for name in named:
        if name not in names:
            yield f"The config names {printable(name)}, which the data lacks, in {key}.{_hint(name, names)}"


def _hint(name: str, names: Collection[str]) -> str:
    near = nearest(name, sorted(names))
    return f" Did you mean {printable(near)}?" if near else ""


def _slice_values(context: Context, names: Collection[str]) -> Iterator[str]:
    slices = {f"_{name}_" for split in context.summaries.values() for name in split.slices}
    for slicer in context.config.statistics.slices:
        for name, values in slicer.items() if all(name in names for name in slicer) else ():
            for value in values or ():
                shown = masked(value, name)
                labels = [f"_{slicing.label(name, text)}_" for text in {*slicing.spellings(value), shown}]
                if not any(label in each for label in labels for each in slices):
                    yield f"In statistics.slices, the value {printable(shown)} of {printable(name)} gave no slice."


def _environments(context: Context) -> Iterator[str]:
    if not (schema := context.schema):
        return
    named = set(schema.default_environment)
    for described in features_of(schema).values():
        named.update(described.in_environment, described.not_in_environment)
    used = {split: environment_of(schema, split) for split in sorted(context.dataset.splits)}
    if unknown := sorted(named.difference(schema.default_environment)):
        yield f"The schema's features name the environment {listed(unknown)}, which its default_environment lacks."
    if idle := sorted(set(schema.default_environment).difference(used.values())):
        yield f"No split is named after the schema's environment {listed(idle)}."
    if named and (free := [storable(split) for split, environment in used.items() if environment is None]):
        yield f"The schema has no environment for the split {listed(free)}, so every feature was expected there."
