"""Checks of the values in single records. One file a code."""
