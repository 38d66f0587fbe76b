"""Exports the measured distances as TFDV's `Anomalies`, for SchemaDiff.pb."""

from collections.abc import Iterable

from tensorflow_metadata.proto.v0 import anomalies_pb2

from shardwise.drift.methods.distances import Distance

# The type of each anomaly and the name of its distance, as TFDV has them.
_ANOMALIES = {
    "L_INFTY": ("COMPARATOR_L_INFTY_HIGH", "Linfty distance"),
    "JENSEN_SHANNON_DIVERGENCE": ("COMPARATOR_JENSEN_SHANNON_DIVERGENCE_HIGH", "approximate Jensen-Shannon divergence"),
}


def add_distances(anomalies: anomalies_pb2.Anomalies, distances: Iterable[Distance]) -> None:
    """Each has a measurement, and an anomaly if it exceeds its threshold. No value of the data is quoted."""
    for distance in distances:
        name = ".".join(distance.feature.path) + ("" if distance.aspect == "values" else f" ({distance.aspect})")
        measurement = {"type": distance.metric, "value": distance.value, "threshold": distance.threshold}
        anomalies.drift_skew_info.add(path={"step": [name]}, drift_measurements=[measurement])
        if not distance.is_exceeded:
            continue
        kind, noun = _ANOMALIES[distance.metric]
        said = {
            "short_description": f"High {noun} between current and previous",
            "description": f"The {noun} between current and previous is {distance.value:.6g},"
            f" above the threshold {distance.threshold:.6g}.",
        }
        anomalies.anomaly_info[f"{name} (drift)" if name in anomalies.anomaly_info else name].CopyFrom(
            anomalies_pb2.AnomalyInfo(path={"step": [name]}, severity="ERROR", reason=[{"type": kind, **said}], **said)
        )
