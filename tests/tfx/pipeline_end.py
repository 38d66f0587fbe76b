"""Runs, in TFX's own environment, after the example in docs/tensorflow.md. It adds Transform and prints the result."""

import glob

from tensorflow_metadata.proto.v0 import anomalies_pb2, statistics_pb2


def run(tfx, schema, statistics, examples, validator):
    transform = tfx.components.Transform(
        examples=examples.outputs["result"],
        schema=schema.outputs["schema"],
        preprocessing_fn="pipeline_end.preprocessing_fn",
    )
    tfx.orchestration.LocalDagRunner().run(
        tfx.dsl.Pipeline(
            pipeline_name="test",
            pipeline_root="tfx",
            components=[schema, statistics, examples, validator, transform],
            metadata_connection_config=tfx.orchestration.metadata.sqlite_metadata_connection_config("metadata.db"),
            beam_pipeline_args=[
                "--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner",
                "--sdk_container_image=unused",
            ],
        )
    )
    for path in sorted(glob.glob("tfx/ExampleValidator/anomalies/*/Split-*/SchemaDiff.pb")):
        print("anomalies", path.split("/")[-2], sorted(_read(anomalies_pb2.Anomalies, path).anomaly_info))
    (path,) = glob.glob("tfx/Transform/post_transform_stats/*/FeatureStats.pb")
    for feature in _read(statistics_pb2.DatasetFeatureStatisticsList, path).datasets[0].features:
        print("mean", feature.path.step[0], round(feature.num_stats.mean, 3))


def _read(message, path):
    with open(path, "rb") as file:
        return message.FromString(file.read())


def preprocessing_fn(inputs):
    import tensorflow as tf
    import tensorflow_transform as tft

    return {
        "size": tft.scale_to_0_1(inputs["size"]),
        "sentences": inputs["words"].row_lengths(),
        "weight": tf.reshape(tf.sparse.reduce_sum(inputs["bag"], axis=1), [-1]),
        "ratings": inputs["rating"].row_lengths(),
    }
