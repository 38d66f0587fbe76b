"""The state that `audit --state` keeps between runs, so that only new and changed shards are read."""
