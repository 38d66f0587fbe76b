"""What calls TFDV and TensorFlow, by their public interfaces. No other package imports them.

Importing them takes seconds, so import every module but `loading` only when it is needed.
"""
