"""Answers to "how do I read these files?": records, feature specs and TFDS features. None needs TensorFlow."""
