"""The baseline for reading tables: Beam's own text source and TFRecord sink, with a function that builds each Example.

usage: stock_csv.py 'GLOB' OUT_DIR WORKERS
"""

import csv
import glob
import sys

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

FLOATS = {f"n{number}" for number in range(1, 13, 2)}


def as_example(line: str, names: list[str]) -> bytes:
    from tensorflow.core.example import example_pb2

    example = example_pb2.Example()
    features = example.features.feature
    for name, cell in zip(names, next(csv.reader([line])), strict=True):
        if cell and name in FLOATS:
            features[name].float_list.value.append(float(cell))
        elif cell and name.startswith("c"):
            features[name].bytes_list.value.append(cell.encode())
        elif cell:
            features[name].int64_list.value.append(int(cell))
    return bytes(example.SerializeToString())


def main(pattern: str, out: str, workers: str) -> None:
    # Named in full because "DirectRunner" first tries to download Prism.
    flags = ["--runner=apache_beam.runners.portability.fn_api_runner.FnApiRunner"]
    if int(workers) > 1:
        flags += [f"--direct_num_workers={workers}", "--direct_running_mode=multi_processing"]
    with open(min(glob.glob(pattern)), encoding="utf-8") as file:
        names = next(csv.reader(file))
    with beam.Pipeline(options=PipelineOptions(flags)) as pipeline:
        lines = pipeline | beam.io.ReadFromText(pattern, skip_header_lines=1)
        _ = lines | beam.Map(as_example, names) | beam.io.WriteToTFRecord(f"{out}/part")


if __name__ == "__main__":
    main(*sys.argv[1:])
