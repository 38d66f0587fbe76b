"""Checks against what the user says the data must be. One file a code."""
