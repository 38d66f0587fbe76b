"""Keeps the servers that Beam starts on this machine on loopback. All reliance on Beam's internals for that is here.

Beam binds them to every interface, with no authentication and no option to change either. One serves any file that the
user can read, and others unpickle what they are sent. Their clients are all told to connect to localhost.
"""

import importlib.util
import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from apache_beam.runners.portability import abstract_job_service, local_job_service
from apache_beam.runners.portability.fn_api_runner import worker_handlers
from apache_beam.runners.worker import worker_pool_main

from shardwise.errors import ShardwiseError

_MODULES_WITH_SERVERS = (abstract_job_service, local_job_service, worker_handlers, worker_pool_main)

_lock = threading.Lock()
_jobs = 0  # That are running, perhaps in several threads.


class _LoopbackGrpc:
    """The grpc module, as those modules of Beam see it during a job. The program's own servers are left alone."""

    def __getattr__(self, name: str) -> Any:
        return getattr(grpc, name)

    def server(self, *arguments: Any, **options: Any) -> Any:
        server = grpc.server(*arguments, **options)
        add_port = server.add_insecure_port
        server.add_insecure_port = lambda address: add_port(f"localhost:{address.rpartition(':')[2]}")
        return server


@contextmanager
def servers_on_loopback() -> Iterator[None]:
    """For the servers in this process."""
    _count_jobs(1)
    try:
        yield
    finally:
        _count_jobs(-1)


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


def _count_jobs(change: int) -> None:
    global _jobs
    with _lock:
        _jobs += change
        for module in _MODULES_WITH_SERVERS:
            module.grpc = _LoopbackGrpc() if _jobs else grpc
