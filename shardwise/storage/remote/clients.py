"""One client for each store, made from Beam's options and shared by the threads of a process.

Beam takes seconds to import. Until something else has imported it, it can have no options, and so it is left alone.
"""

import os
import sys
import threading
from typing import TYPE_CHECKING, Any

from shardwise.beam_internals import file_system_options
from shardwise.storage.remote.store import Store

if TYPE_CHECKING:
    from apache_beam.options.pipeline_options import PipelineOptions

_lock = threading.Lock()
_made: dict[str, tuple[object, Store]] = {}


def store_for(scheme: str) -> Store:
    has_beam = "apache_beam" in sys.modules
    given = file_system_options() if has_beam else None
    made_for = (os.getpid(), has_beam, id(given), given)  # A forked process must not share its parent's connections.
    with _lock:
        if scheme not in _made or _made[scheme][0] != made_for:
            _made[scheme] = made_for, _make(scheme, _as_options(given) if has_beam else None)
        return _made[scheme][1]


def _as_options(given: Any) -> "PipelineOptions":
    from apache_beam.options.pipeline_options import PipelineOptions

    return given if isinstance(given, PipelineOptions) else PipelineOptions.from_dictionary(given or {})


def _make(scheme: str, options: "PipelineOptions | None") -> Store:
    if scheme == "gs":
        from shardwise.storage.remote.gcs import CloudStorage

        return CloudStorage(options)
    from shardwise.storage.remote.s3 import S3

    return S3(options)
