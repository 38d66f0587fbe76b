"""Keeps Beam's Java servers on loopback. They bind every interface, with no option to change that."""

import importlib.util
import os
import sys

from shardwise.errors import ShardwiseError


def java_prefix() -> list[str]:
    """What to put before a Java command to preload loopback_bind.c. That takes Linux, so elsewhere it warns."""
    if sys.platform != "linux":
        print("warning: Beam's Java servers listen on every interface, with no authentication.", file=sys.stderr)
        return []
    library = importlib.util.find_spec(f"{__package__}.loopback_bind")
    if library is None or library.origin is None:
        raise ShardwiseError("The library that keeps Flink's ports on loopback is not built. Install Shardwise again.")
    folder, name = os.path.split(library.origin)  # LD_PRELOAD cannot hold a path with a space.
    first = {"LD_LIBRARY_PATH": folder, "LD_PRELOAD": name}
    settings = (f"{key}={':'.join(filter(None, (value, os.environ.get(key))))}" for key, value in first.items())
    return ["env", *settings]
