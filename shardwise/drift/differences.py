"""How the features of two sets of records differ, beyond their thresholds and beyond chance."""

import math
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from statistics import NormalDist
from typing import Literal, NamedTuple

from tensorflow_metadata.proto.v0 import anomalies_pb2

from shardwise.config import Config
from shardwise.config.comparing import DriftSettings, FeatureThresholds
from shardwise.drift import binning, rising
from shardwise.drift.binning import Bins, Described
from shardwise.drift.exact import exact_change
from shardwise.drift.withheld import coarsened
from shardwise.records.columns import FeatureId
from shardwise.summary.statistics.figures import common_statistics
from shardwise.summary.statistics.quantiles import Measure, Quantiles
from shardwise.summary.statistics.withholding import is_withheld
from shardwise.withholding import Withheld
from shardwise.wording import number, printable

Aspect = Literal["values", "missing", "lengths", "steps"]

MIN_RECORDS = 20

_TOO_FEW = f"one side has it in fewer than {MIN_RECORDS} records"
_NO_NUMBERS = "the schema's comparator needs numbers that the baseline withholds, so the default threshold applied"
_FALSE_ALARMS = 0.0005
_SKETCH_ERROR = 0.003  # The divergence that can arise just from estimating both sides' bins from percentiles.


class Difference(NamedTuple):
    feature: FeatureId
    aspect: Aspect
    distance: float
    threshold: float  # The greater of the configured threshold and the sampling noise.
    words: str  # What changed, from the first side to the second.


class Remark(NamedTuple):
    feature: FeatureId
    words: str


@dataclass(frozen=True)
class Comparison:
    """One split against another, or against the baseline's."""

    other: str  # The name of that split.
    differences: list[Difference] = field(default_factory=list)
    anomalies: anomalies_pb2.Anomalies = field(default_factory=anomalies_pb2.Anomalies)
    omitted: list[Remark] = field(default_factory=list)  # What was not compared, wholly or in part, and why.
    # The thresholds that were used where the config's were too low.
    raised: Mapping[FeatureId, float] = field(default_factory=dict)
    breaches: list[Remark] = field(default_factory=list)  # Of the given schema's comparators.
    # Changes that exact counts show, although no distance exceeds its threshold.
    exact: list[Remark] = field(default_factory=list)


class _Candidate(NamedTuple):
    feature: FeatureId
    aspect: Aspect
    is_categorical: bool
    bins: Bins
    threshold: float
    sizes: tuple[int, int]  # Records, since the values of one record are not independent.
    words: str


def compare(
    other: str,
    before: Mapping[FeatureId, Described],
    after: Mapping[FeatureId, Described],
    config: Config,
    curated: Collection[FeatureId] = (),
) -> Comparison:
    """Both sides have the same features, of the same kinds. The schema's comparators judge the values of `curated`."""
    from shardwise.tfdv.comparators import Question, measure

    candidates, omitted, withheld = {}, [], Withheld.of(config)
    shown = {feature for feature in after if not withheld.hides(feature) and not is_withheld(before[feature])}
    before, after, curated = dict(before), dict(after), set(curated)
    for feature in [feature for feature in after if is_withheld(before[feature])]:
        is_forced = config.drift.features.get(feature.name, FeatureThresholds()).values is not None
        before[feature], after[feature], why = coarsened(feature.name, before[feature], after[feature], is_forced)
        if feature in curated and after[feature].type != after[feature].STRING:
            curated.remove(feature)
            omitted.append(Remark(feature, why or _NO_NUMBERS))
        elif why and feature not in curated:
            omitted.append(Remark(feature, why))
    for feature, described in after.items():
        for each in _candidates(feature, before[feature], described, config, feature in curated, feature in shown):
            if isinstance(each, str):
                omitted.append(Remark(feature, each))
            elif min(each.sizes) < MIN_RECORDS:
                omitted.append(Remark(feature, _TOO_FEW))
            else:
                candidates[_name(each)] = each
    questions = {
        name: Question(each.is_categorical, max(each.threshold, _by_chance(each, len(candidates))), *each.bins[1:])
        for name, each in candidates.items()
    }
    distances, anomalies = measure(questions)
    differences = [
        Difference(each.feature, each.aspect, distances[name], questions[name].threshold, each.words)
        for name, each in candidates.items()
        if distances.get(name, 0) > questions[name].threshold
    ]
    raised = {
        each.feature: questions[name].threshold
        for name, each in candidates.items()
        if questions[name].threshold > each.threshold and _is_configured(each, config.drift)
    }
    decided = {*curated, *(each.feature for each in differences if each.aspect == "values")}
    exact = [
        Remark(feature, words)
        for feature, described in after.items()
        if feature not in decided
        and (words := _exact_change(feature, before[feature], described, config, feature in shown))
    ]
    return Comparison(other, differences, anomalies, omitted, raised, exact=exact)


def _exact_change(
    feature: FeatureId, before: Described, after: Described, config: Config, shows_values: bool
) -> str | None:
    """A feature's own threshold turns the exact checks off. A raised global threshold turns off only the rate check."""
    settings, defaults = config.drift, DriftSettings()
    has_own = settings.features.get(feature.name, FeatureThresholds()).values is not None
    if has_own or min(common_statistics(side).num_non_missing for side in (before, after)) < MIN_RECORDS:
        return None
    is_raised = (
        settings.categories > defaults.categories if after.type == after.STRING else settings.numbers > defaults.numbers
    )
    return exact_change(before, after, shows_values, with_rates=not is_raised)


def _is_configured(candidate: _Candidate, settings: DriftSettings) -> bool:
    """Whether the user set the threshold. Only then is it worth a note that sampling noise raised it."""
    values = "categories" if candidate.is_categorical else "numbers"
    key = {"values": values, "steps": "lengths"}.get(candidate.aspect, candidate.aspect)
    own = settings.features.get(candidate.feature.name, FeatureThresholds())
    is_own = candidate.threshold in (own.values, own.missing, own.lengths)
    return is_own or candidate.threshold != DriftSettings.model_fields[key].default


def _name(candidate: _Candidate) -> str:
    """As the measurement is known in SchemaDiff.pb."""
    return ".".join(candidate.feature.path) + ("" if candidate.aspect == "values" else f" ({candidate.aspect})")


def _candidates(
    feature: FeatureId, before: Described, after: Described, config: Config, is_curated: bool, shows_values: bool
) -> Iterator[_Candidate | str]:
    """What can be measured of the feature, and the reason for each thing that cannot."""
    settings, own = config.drift, config.drift.features.get(feature.name, FeatureThresholds())
    commons = [common_statistics(before), common_statistics(after)]
    present = (commons[0].num_non_missing, commons[1].num_non_missing)
    if not all(present):
        yield _TOO_FEW
        return
    totals = (present[0] + commons[0].num_missing, present[1] + commons[1].num_missing)
    missing = [common.num_missing / total for common, total in zip(commons, totals, strict=True)]
    if any(missing):
        bins = Bins(["missing", "present"], *([rate, 1 - rate] for rate in missing))
        words = f"it is missing from {missing[0]:.1%} of records, then {missing[1]:.1%}"
        yield _Candidate(feature, "missing", True, bins, _first(own.missing, settings.missing), totals, words)

    thresholds: Mapping[Measure, float] = {
        "values": _first(own.values, settings.numbers),
        "lengths": _first(own.lengths, settings.lengths),
        "steps": _first(own.lengths, settings.lengths),
    }
    is_forced = own.values is not None
    for measure, threshold in thresholds.items():
        first, second = Quantiles.read(before, measure), Quantiles.read(after, measure)
        is_optional = measure == "values" and not is_forced
        if not (first or second) or (is_optional and is_curated):  # A fixed size has no percentiles.
            continue
        if not first or not second:
            yield "one side has no numbers" if measure == "values" else f"its {measure} vary on one side only"
        elif is_optional and rising.are_timestamps(feature.name, first, second):
            yield "its values look like timestamps"
        elif is_optional and after.type == after.INT and rising.are_ids(feature.name, first, second):
            yield "its values look like ids"
        else:
            words = _describe_numbers(measure, first, second, shows_values)
            yield _Candidate(feature, measure, False, binning.bin_numbers(first, second), threshold, present, words)

    has_strings = [side.type == side.STRING and bool(side.string_stats.top_values) for side in (before, after)]
    if not any(has_strings) or (is_curated and not is_forced):
        return
    if not all(has_strings):
        yield "one side has no strings"
    elif binning.is_blob(before) or binning.is_blob(after):
        yield "its values are blobs"
    elif not is_forced and binning.is_dated(before) and binning.is_dated(after):
        yield "its values look like timestamps"
    else:
        bins = binning.bin_categories(before, after)
        label, was, now = max(zip(*bins, strict=True), key=lambda row: abs(row[1] - row[2]))
        words = f"{printable(repr(label[:60])) if shows_values else 'one value'} is {was:.1%} of values, then {now:.1%}"
        yield _Candidate(feature, "values", True, bins, _first(own.values, settings.categories), present, words)


def _describe_numbers(measure: Measure, before: Quantiles, after: Quantiles, shows_values: bool) -> str:
    if measure == "values" and not shows_values:
        return "its values are distributed differently"
    points = [[side.value_at(share) for share in (0.5, 0.1, 0.9)] for side in (before, after)]
    # Values such as latitudes differ only in their last digits.
    digits = 4 if len({tuple(map(number, side)) for side in points}) > 1 else 8
    sides = ["{} (80% from {} to {})".format(*(number(value, digits) for value in side)) for side in points]
    return f"the median of its {measure} is {sides[0]}, then {sides[1]}"


def _by_chance(candidate: _Candidate, tests: int) -> float:
    """The distance that two samples of one distribution, of these sizes, would almost never reach."""
    _, before, after = candidate.bins
    first, second = candidate.sizes
    spread = 1 / first + 1 / second
    if candidate.is_categorical:
        pooled = [(first * one + second * other) / (first + second) for one, other in zip(before, after, strict=True)]
        deviations = NormalDist().inv_cdf(1 - _FALSE_ALARMS / (2 * tests * len(pooled)))
        return deviations * math.sqrt(max(share * (1 - share) for share in pooled) * spread) + spread
    # The divergence is a chi-squared statistic divided by 8 ln 2. Its tail is by the Wilson-Hilferty approximation.
    freedom = max(sum(one + other > 0 for one, other in zip(before, after, strict=True)) - 1, 1)
    deviations = NormalDist().inv_cdf(1 - _FALSE_ALARMS / tests)
    chi_squared = freedom * (1 - 2 / (9 * freedom) + deviations * math.sqrt(2 / (9 * freedom))) ** 3
    sparse_bins = 1.4 if min(candidate.sizes) < 200 else 1  # An empty bin adds more than chi-squared says.
    return sparse_bins * chi_squared * spread / (8 * math.log(2)) + _SKETCH_ERROR


def _first(own: float | None, default: float) -> float:
    return default if own is None else own
