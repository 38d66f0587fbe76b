"""Compares a split with a `reference`: the nights of a history, a baseline, or another split.

`engine` makes each feature's `timeline`, decides its role from the reference, and applies the `methods`.
"""
