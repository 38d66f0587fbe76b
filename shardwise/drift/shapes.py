"""What a reader of the reference may rely on: each feature's kinds, presence and fixed sizes."""

from collections.abc import Sequence
from typing import NamedTuple

from shardwise import thresholds
from shardwise.drift.reference import DriftReference
from shardwise.records.columns import FeatureId, Kind
from shardwise.summary.feature import FeatureSummary
from shardwise.summary.quantiles import Quantiles


class UsualShape(NamedTuple):
    """Over the runs on which the feature passed or was accepted."""

    kinds: frozenset[Kind]
    present: int
    records: int
    length: int | None  # If there was only one, as for the next.
    steps: int | None
    is_dense: bool  # Whether a FixedLenFeature could read every run.
    comes_and_goes: bool  # Whether some run had few or none of it.
    latest: FeatureSummary
    runs: int


def usual_shapes(reference: DriftReference) -> dict[FeatureId, UsualShape]:
    found = {}
    for feature in {feature for run in reference.runs for feature in run.summary.features}:
        runs = [run.summary for run in reference.runs_for(feature) if run.summary.features]
        own = [run.features.get(feature, FeatureSummary()) for run in runs]
        if not (had := [each for each in own if each.present]):
            continue
        present, records = sum(each.present for each in had), sum(run.records for run in runs)
        length = _only_size([each.lengths for each in had if each.kinds])
        found[feature] = UsualShape(
            frozenset(kind for each in had for kind in each.kinds),
            present,
            records,
            length,
            _only_size([each.steps for each in had]),
            present == records and bool(length) and all(each.is_fixed for each in had),
            any(each.present < min(thresholds.MIN_RECORDS, run.records) for each, run in zip(own, runs, strict=True)),
            had[-1],
            len(runs),
        )
    return found


def _only_size(runs: Sequence[Quantiles | None]) -> int | None:
    """A baseline without statistics has no quantiles for a size that varies."""
    sizes = {int(size) for run in runs if run for size in run.values}
    return sizes.pop() if len(sizes) == 1 and all(runs) else None
