# A schema and statistics for TFX, in place of SchemaGen and StatisticsGen:
#   shardwise audit --config configs/tfx-schema.yaml
# Then give ImportSchemaGen tfx-inputs/schema/schema.pbtxt.
format_version: 1

# Split-train/ and Split-eval/ inside it name the splits.
inputs: examples
out: tfx-inputs

# SparseTensors, which a preprocessing_fn written for SchemaGen's schema expects.
variable_length: varlen

structure:
  pairs:
    # An example of a ragged tensor that its features' names do not reveal. Put in your own pairs, or remove this.
    - {values: words, row_lengths: sentences}
