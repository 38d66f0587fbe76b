"""Schemas, derived from profiles by pure functions."""
