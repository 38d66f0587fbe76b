"""The default number of workers, and how their threads share one interpreter."""

import threading

# Held for work that is nearly all Python. Two threads that do such work at once hand the GIL to and fro at every small
# call into NumPy or zlib, and together take twice as long as they would in turn. Do not wait for a store under it.
PYTHON_TURN = threading.RLock()


def available_cores() -> int:
    """The cores that this process may use, which a container's quota or taskset makes fewer than the machine's."""
    import joblib

    return int(joblib.cpu_count())
