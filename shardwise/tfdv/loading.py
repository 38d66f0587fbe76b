"""Loads TFDV or TensorFlow before a job has threads, without its notices about IPython and GPUs."""

import contextlib
import importlib
import io
import logging
import os
import sys
import threading
from collections.abc import Iterator

from shardwise.config import Config

_LEVEL, _QUIET = "TF_CPP_MIN_LOG_LEVEL", "3"


def load_for_statistics(config: Config, has_local_workers: bool = True) -> None:
    """Load TFDV if an audit's statistics will need it in this process."""
    validates = config.statistics.enabled and config.has_schema
    if config.statistics.stock_tfdv or (validates and has_local_workers):
        load_quietly()


def load_quietly(module: str = "tensorflow_data_validation") -> None:
    """Does nothing if the user has asked for logs, by TF_CPP_MIN_LOG_LEVEL or by logging at the level INFO."""
    wants_logs = os.environ.get(_LEVEL, _QUIET) != _QUIET or logging.getLogger().isEnabledFor(logging.INFO)
    if wants_logs or module in sys.modules:
        return
    is_main = threading.current_thread() is threading.main_thread()  # Another thread would hide the main one's output.
    with contextlib.ExitStack() as stack:
        if _LEVEL not in os.environ:
            os.environ[_LEVEL] = _QUIET  # TensorFlow reads it once, and the user's own programs should not inherit it.
            stack.callback(os.environ.pop, _LEVEL, None)
        if is_main:
            stack.enter_context(_without_stderr())
        importlib.import_module(module)


@contextlib.contextmanager
def _without_stderr() -> Iterator[None]:
    """TensorFlow logs from C++ while it loads, before it has read the variable that tells it not to."""
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as original:
        os.dup2(nowhere.fileno(), 2)
        try:
            with contextlib.redirect_stderr(io.StringIO()):
                yield
        finally:
            os.dup2(original.fileno(), 2)
