"""All that Shardwise needs of Beam and has no public name. Look here first when Beam is upgraded.

Each function imports what it uses, since commands such as `head` run without Beam.
"""

import json
import logging
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from types import ModuleType
from typing import Any
from weakref import WeakKeyDictionary

from shardwise.errors import ShardwiseError

_lock = threading.Lock()
_jobs_on_loopback = 0  # They may run in several threads.

# Beam imports these if it can, for its connectors and runners, and does without them if they are not installed.
_EXTRAS = {"apache_beam.io.aws", "apache_beam.io.azure", "apache_beam.io.gcp", "apitools", "bson", "dill", "hdfs"}
_EXTRAS |= {"google.api_core", "google.auth", "google.cloud"}


def import_core_only() -> None:
    """Import Beam as if none of its extras were installed, in a third of the time. Does nothing once it is imported.

    That suits only a process that runs one local job. It also goes without pandas, which pyarrow too would import.
    """
    if "apache_beam" in sys.modules:
        return
    extras = _NotInstalled(_EXTRAS)
    sys.meta_path[:0] = [extras, _NotInstalled({"pandas"})]
    logging.getLogger("apache_beam.io.mongodbio").disabled = True  # It would warn that bson is missing.
    try:
        import apache_beam  # noqa: F401
    finally:
        sys.meta_path.remove(extras)


class _NotInstalled:
    def __init__(self, modules: set[str]) -> None:
        self._modules = modules

    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name in self._modules:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)


def skip_repeated_work() -> None:
    """Saves a third of the time of a small local job. It changes Beam for the whole process, so call it once.

    For every step, several times over, Beam inspects each method that its DoFn inherits, and parses its options.
    """
    from apache_beam.options.pipeline_options import PipelineOptions
    from apache_beam.runners.portability.fn_api_runner import worker_handlers
    from apache_beam.transforms import core

    inspect_anew, view_anew = core.get_function_args_defaults, PipelineOptions.view_as
    signatures: dict[object, tuple[list[str], list[Any]]] = {}
    views: WeakKeyDictionary[object, dict[type, object]] = WeakKeyDictionary()

    def signature(method: Any) -> tuple[list[Any], ...]:
        function = getattr(method, "__func__", None)
        if function is None or not function.__module__.startswith("apache_beam"):
            return tuple(inspect_anew(method))
        if function not in signatures:
            signatures[function] = inspect_anew(method)
        return tuple(map(list, signatures[function]))

    def view_as(options: object, kind: type) -> object:
        """A view shares its values with the options, so it never goes stale."""
        if kind not in (known := views.setdefault(options, {})):
            known[kind] = view_anew(options, kind)
        return known[kind]

    core.get_function_args_defaults, PipelineOptions.view_as = signature, view_as
    # This cache would walk every object of a side input to weigh it, though no step reads one twice.
    worker_handlers.STATE_CACHE_SIZE_MB = 0


def file_system_options() -> Any:
    """What Beam's own file systems take for their options, in the launcher and on a worker. It has only a setter."""
    from apache_beam.io.filesystems import FileSystems
    from apache_beam.options.value_provider import RuntimeValueProvider

    return FileSystems._pipeline_options or RuntimeValueProvider.runtime_options


def skip_search_for_credentials() -> None:
    """Even with --no_auth, Beam would look for Google's credentials for half a minute."""
    from apache_beam.internal.gcp import auth

    auth._Credentials._credentials_init = True


@contextmanager
def dataflow_refusals_as_errors() -> Iterator[None]:
    """Beam passes on its Dataflow client's exceptions, and has changed clients between the releases that work here."""
    from apache_beam.runners.dataflow.internal.apiclient import DataflowJobAlreadyExistsError
    from apitools.base.py.exceptions import HttpError
    from google.api_core.exceptions import GoogleAPICallError

    try:
        yield
    except HttpError as error:
        raise ShardwiseError(f"Dataflow refused the job ({error.status_code}): {_reason(error.content)}") from None
    except GoogleAPICallError as error:
        raise ShardwiseError(f"Dataflow refused the job ({error.code}): {error.message}") from None
    except DataflowJobAlreadyExistsError as error:
        raise ShardwiseError(str(error)) from None


def _reason(reply: str) -> str:
    try:
        return str(json.loads(reply)["error"]["message"])
    except (ValueError, KeyError, TypeError):
        return str(reply)


@contextmanager
def servers_on_loopback() -> Iterator[None]:
    """Keeps the servers that Beam starts in this process off the network.

    Beam binds them to every interface, with no authentication and no option to change either. One serves any file that
    the user can read, and others unpickle what they are sent. Their clients are all told to connect to localhost.
    """
    _count_jobs(1)
    try:
        yield
    finally:
        _count_jobs(-1)


class _LoopbackGrpc:
    """The grpc module, as Beam's modules with servers see it during a job. The program's own servers are left alone."""

    def __init__(self, grpc: ModuleType) -> None:
        self._grpc = grpc

    def __getattr__(self, name: str) -> Any:
        return getattr(self._grpc, name)

    def server(self, *arguments: Any, **options: Any) -> Any:
        server = self._grpc.server(*arguments, **options)
        add_port = server.add_insecure_port
        server.add_insecure_port = lambda address: add_port(f"localhost:{address.rpartition(':')[2]}")
        return server


def _count_jobs(change: int) -> None:
    import grpc
    from apache_beam.runners.portability import abstract_job_service, local_job_service
    from apache_beam.runners.portability.fn_api_runner import worker_handlers
    from apache_beam.runners.worker import worker_pool_main

    global _jobs_on_loopback
    with _lock:
        _jobs_on_loopback += change
        for module in (abstract_job_service, local_job_service, worker_handlers, worker_pool_main):
            module.grpc = _LoopbackGrpc(grpc) if _jobs_on_loopback else grpc
