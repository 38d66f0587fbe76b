# A gate for data that is written every night. docs/nightly.md explains these keys.
#   shardwise audit --config configs/nightly-audit.yaml
# Flags win over this file, so a scheduler can pass the night's own inputs, --out and --baseline.
format_version: 1

splits:
  train: data/train
  eval: data/eval
out: audits/tonight

# An earlier audit's folder. On the first night there is none yet.
baseline: audits/last-good
allow_missing_baseline: true

# Exit 1 on warnings as well as errors.
fail_on: warning

drift:
  # Weekends are this much quieter than weekdays.
  volume: 0.4
  # A feature can have thresholds of its own. Naming one that the data lacks is an error.
  # features:
  #   price: {values: 0.1, missing: 0.2}

# Find repeated records, and records that are in both splits.
duplicates:
  enabled: true

checks:
  # Here NaN always means a broken join.
  non-finite:
    severity: error
  # Debugging features come and go.
  presence-conflict:
    ignore: [debug/*]
  schema-change:
    ignore: [debug/*]
