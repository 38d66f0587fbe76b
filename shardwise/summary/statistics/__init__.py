"""Statistics in TFDV's protos, from mergeable state of Shardwise's own. Nothing here imports TensorFlow or TFDV.

`collector` turns batches into a `state`, which merges and can be stored. `assembly` turns that into the protos.
`quantiles` and `figures` read what Shardwise adds to them.
"""
