"""Loads TFDV or TensorFlow before a job has threads, without its notices about IPython and GPUs."""

import contextlib
import importlib
import io
import os
import threading


def load_quietly(module: str = "tensorflow_data_validation") -> None:
    """Does nothing unless the command line has asked for quiet. The module then loads when it is first needed."""
    if os.environ.get("TF_CPP_MIN_LOG_LEVEL") != "3" or threading.current_thread() is not threading.main_thread():
        return
    # TensorFlow 2.21 logs from C++ while it loads, before it has read the variable that tells it not to.
    with open(os.devnull, "wb") as nowhere, open(os.dup(2), "wb") as original:
        os.dup2(nowhere.fileno(), 2)
        try:
            with contextlib.redirect_stderr(io.StringIO()):
                importlib.import_module(module)
        finally:
            os.dup2(original.fileno(), 2)
