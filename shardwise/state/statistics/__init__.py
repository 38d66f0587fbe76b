"""The mergeable state of the statistics. `collector` turns batches into a `state`, which can be stored."""
