"""TFDV's statistics protos, written and read. Nothing here imports TensorFlow or TFDV.

`assembly` and `exports` make them from the sketches. `reading` opens those of a baseline or of stock TFDV as summaries.
"""
