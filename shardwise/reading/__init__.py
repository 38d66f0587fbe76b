"""Reads records on this machine, without Beam, for `shardwise.read`, `query` and `head`."""
