"""Makes a request of an object store: waits out an outage, and turns the client's errors into Shardwise's."""

import errno
import math
import time
from collections.abc import Callable
from typing import TypeVar
from weakref import WeakKeyDictionary

from shardwise.errors import StoreOutage
from shardwise.storage.remote.clients import store_for
from shardwise.storage.remote.store import Address, Store

T = TypeVar("T")

# Long enough for a restart or a failover. It is under the locks' expiry, so a job that goes on still has its folder.
PATIENCE_SECONDS = 60.0
PAUSE_SECONDS = 2.0

# Until when each store's present outage is waited out, or None while it answers. One that has never answered is
# absent and is not waited for, since its address is more likely wrong.
_deadlines: WeakKeyDictionary[Store, float | None] = WeakKeyDictionary()


def ask(path: str, request: Callable[[Store, Address], T]) -> T:
    """The result of a request that is safe to repeat. Raises an OSError about the path, or StoreOutage."""
    address, deadline = Address.of(path), None
    store = store_for(address.scheme)
    while True:
        try:
            result = request(store, address)
        except store.failures as error:
            status, detail = store.describe(error)
            if not _is_outage(store, error, status):
                _deadlines[store] = None
                raise _file_error(path, status, detail) from error
            # Requests share a deadline, so that those that clear up after a failure do not each wait again.
            deadline = deadline or _deadlines.get(store, -math.inf) or time.monotonic() + PATIENCE_SECONDS
            _deadlines[store] = deadline
            if time.monotonic() >= deadline:
                raise StoreOutage(
                    f"The store is unavailable for {path} ({detail}). Check its address and the network, and run again."
                ) from None
            time.sleep(PAUSE_SECONDS)
        else:
            _deadlines[store] = None
            return result


def missing(path: str) -> OSError:
    return OSError(errno.ENOENT, "No such object or bucket", path)


def _is_outage(store: Store, error: Exception, status: int | None) -> bool:
    return status in (408, 429, 500, 502, 503, 504) if status else store.is_unanswered(error)


def _file_error(path: str, status: int | None, detail: str) -> OSError:
    if status == 404:
        return missing(path)
    if status in (401, 403):
        return OSError(errno.EACCES, f"Permission denied ({detail})", path)
    return OSError(errno.EIO, detail, path)
