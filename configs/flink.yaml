# An audit on Flink:
#   shardwise audit --config configs/flink.yaml
# As it stands, this runs an embedded cluster, and needs only Java. docs/runners.md has the rest.
format_version: 1

inputs: data
out: audit

runner: flink
# Flink's parallelism.
workers: 2

flink:
  # For a real cluster: its REST address, and a pool of Python workers beside each task manager.
  # Inputs and out must then be paths that every machine can reach.
  # master: flink-jobmanager:8081
  # worker_pool: localhost:50000
