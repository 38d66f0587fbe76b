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
    # These names do not say that they form one ragged tensor.
    - {values: words, row_lengths: sentences}
