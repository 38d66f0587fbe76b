"""How Beam encodes batches."""

import pickle

import apache_beam as beam

from shardwise.records.batch import Batch


class BatchCoder(beam.coders.Coder):
    """Beam samples the sizes of elements even between fused steps, and by default copies a whole batch to learn one."""

    def encode(self, value: Batch) -> bytes:
        return pickle.dumps(value)

    def decode(self, encoded: bytes) -> Batch:
        batch: Batch = pickle.loads(encoded)
        return batch

    def estimate_size(self, value: Batch) -> int:
        return len(value.chunk.window)

    def to_type_hint(self) -> type[Batch]:
        return Batch
