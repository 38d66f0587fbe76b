"""TFDV's drift comparators, run on shares that are already in common bins."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from tensorflow_data_validation import validate_statistics
from tensorflow_metadata.proto.v0 import anomalies_pb2, schema_pb2, statistics_pb2

_TOTAL = 1_000_000


class Question(NamedTuple):
    is_categorical: bool  # For the L-infinity distance, and otherwise the Jensen-Shannon divergence.
    threshold: float
    before: Sequence[float]
    after: Sequence[float]


def measure(questions: Mapping[str, Question]) -> tuple[dict[str, float], anomalies_pb2.Anomalies]:
    """Each distance, and TFDV's anomalies for those above their thresholds, under the same names."""
    schema = schema_pb2.Schema()
    sides = [statistics_pb2.DatasetFeatureStatisticsList(datasets=[{"num_examples": _TOTAL}]) for _ in range(2)]
    for name, question in questions.items():
        feature = schema.feature.add(name=name, type=schema_pb2.BYTES if question.is_categorical else schema_pb2.FLOAT)
        comparator = feature.drift_comparator
        (
            comparator.infinity_norm if question.is_categorical else comparator.jensen_shannon_divergence
        ).threshold = question.threshold
        for side, shares in zip(sides, (question.before, question.after), strict=True):
            _describe(side.datasets[0].features.add(path={"step": [name]}), question.is_categorical, shares)
    anomalies = validate_statistics(sides[1], schema, previous_statistics=sides[0])
    return {info.path.step[0]: info.drift_measurements[0].value for info in anomalies.drift_skew_info}, anomalies


def _describe(described: statistics_pb2.FeatureNameStatistics, is_categorical: bool, shares: Sequence[float]) -> None:
    described.type = described.STRING if is_categorical else described.FLOAT
    common = (described.string_stats if is_categorical else described.num_stats).common_stats
    common.num_non_missing, common.min_num_values, common.max_num_values = _TOTAL, 1, 1
    buckets = (
        described.string_stats.rank_histogram.buckets
        if is_categorical
        else described.num_stats.histograms.add().buckets
    )
    for place, share in enumerate(shares):
        where = {"label": str(place)} if is_categorical else {"low_value": place, "high_value": place + 1}
        buckets.add(sample_count=share * _TOTAL, **where)
