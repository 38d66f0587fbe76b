"""What calls TFDV, by its public interface. No other package imports TensorFlow or TFDV.

That takes seconds, so import every module but `loading` late.
"""
