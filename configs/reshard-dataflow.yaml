# Re-shards a dataset on Dataflow:
#   shardwise reshard --config configs/reshard-dataflow.yaml
# Put in your own project and bucket. docs/runners.md lists the permissions.
format_version: 1

splits:
  train: gs://my-bucket/raw/train
  eval: gs://my-bucket/raw/eval
out: gs://my-bucket/resharded

rewrite:
  shard_size: 200MB
  compression: gzip
  shuffle: true
  seed: 1

runner: dataflow
# The maximum number of machines that Dataflow may scale to.
workers: 20
# Exit once the job is submitted. manifest.json appears in `out` when it has finished.
wait: false

dataflow:
  project: my-project
  region: us-central1
  temp_location: gs://my-bucket/temp
  # An image built from docker/Dockerfile spares each worker an install.
  # image: IMAGE

beam_args:
  - --machine_type=n2-standard-4
