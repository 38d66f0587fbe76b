"""The tests that `engine` applies to a feature's timeline. Each yields changes, and knows nothing of findings."""
