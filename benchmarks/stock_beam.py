"""The baseline for rewrites: Beam's own TFRecord source and sink, with a DoFn on tf.train.Example to normalize.

usage: stock_beam.py reshard|normalize|parquet 'GLOB' OUT_DIR WORKERS
"""

import sys

import apache_beam as beam
import pyarrow as pa
from apache_beam.options.pipeline_options import PipelineOptions

TABULAR = pa.schema(
    [("label", pa.int64())]
    + [(f"n{number}", pa.float32() if number % 2 else pa.int64()) for number in range(13)]
    + [(f"c{number}", pa.string()) for number in range(26)]
)


def cast_label(serialized: bytes) -> bytes:
    from tensorflow.core.example import example_pb2

    example = example_pb2.Example.FromString(serialized)
    label = example.features.feature["label"]
    label.float_list.value.extend(list(label.int64_list.value))
    return bytes(example.SerializeToString())


def as_row(serialized: bytes) -> dict[str, object]:
    from tensorflow.core.example import example_pb2

    row = dict.fromkeys(TABULAR.names)
    for name, feature in example_pb2.Example.FromString(serialized).features.feature.items():
        row[name] = getattr(feature, feature.WhichOneof("kind")).value[0]
    return row


def main(command: str, pattern: str, out: str, workers: str) -> None:
    # Named in full because "DirectRunner" first tries to download Prism.
    flags = ["--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"]
    if int(workers) > 1:
        flags += [f"--direct_num_workers={workers}", "--direct_running_mode=multi_processing"]
    with beam.Pipeline(options=PipelineOptions(flags)) as pipeline:
        records = pipeline | beam.io.ReadFromTFRecord(pattern)
        if command == "parquet":
            _ = records | beam.Map(as_row) | beam.io.WriteToParquet(f"{out}/part", TABULAR, codec="snappy")
            return
        if command == "normalize":
            records |= beam.Map(cast_label)
        _ = records | beam.io.WriteToTFRecord(f"{out}/part", num_shards=64)


if __name__ == "__main__":
    main(*sys.argv[1:])
