"""Keeps the servers that Beam starts in this process on loopback. All reliance on Beam's internals for that is here.

Beam binds them to every interface, with no authentication and no option to change either. One serves any file that the
user can read, and others unpickle what they are sent. Their clients are all told to connect to localhost.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import grpc
from apache_beam.runners.portability import abstract_job_service, local_job_service
from apache_beam.runners.portability.fn_api_runner import worker_handlers
from apache_beam.runners.worker import worker_pool_main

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
    _count_jobs(1)
    try:
        yield
    finally:
        _count_jobs(-1)


def _count_jobs(change: int) -> None:
    global _jobs
    with _lock:
        _jobs += change
        for module in _MODULES_WITH_SERVERS:
            module.grpc = _LoopbackGrpc() if _jobs else grpc
