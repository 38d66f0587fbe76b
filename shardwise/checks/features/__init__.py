"""Checks of the features' kinds, lengths, presence and names. One file for each code."""
