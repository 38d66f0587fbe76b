# A gate for data that is written every night. docs/nightly.md explains these keys.
#   shardwise audit --config configs/nightly-audit.yaml
# Flags override this file, so a scheduler can pass the night's own inputs, --out and --as-of.
format_version: 1

splits:
  train: data/train
  eval: data/eval
out: audits/tonight

# Each night is judged against the earlier ones here, and then recorded. There are no thresholds to set.
# When a change is intended, run `shardwise accept audits/history`.
history: audits/history

# Exit 1 on warnings as well as errors.
fail_on: warning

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
