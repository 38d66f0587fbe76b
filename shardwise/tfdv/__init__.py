"""What calls TFDV and TensorFlow, by their public interfaces. No other package imports them.

That takes seconds, so import every module but `loading` late.
"""
