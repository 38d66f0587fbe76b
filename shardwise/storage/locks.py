"""Locks that work on any file system, and that expire if their holder dies.

A lock is a uniquely named file that its holder keeps renewing. A process takes one by writing it and then listing the
others: if two try at once, at least one sees the other and withdraws. That needs only listings that show finished
writes, which disks, Cloud Storage and S3 all give. Ages come from the store's timestamps, so clocks need not agree.
Only on a store that gives no timestamps are the holders' clocks used, with a wide margin.
"""

import os
import posixpath
import random
import socket
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal, NamedTuple

from pydantic import BaseModel, ValidationError

from shardwise import storage
from shardwise.errors import StoreOutage
from shardwise.storage import File

RENEWAL_SECONDS = 10.0
EXPIRY_SECONDS = 120.0
DETACHED_EXPIRY_SECONDS = 3600.0  # A cloud job can queue, start its workers and read for long before it writes a file.
UNTIMED_EXPIRY_SECONDS = 3600.0  # By the holder's clock, which may be wrong.

_TRIES = 5
_held: set[str] = set()  # By this process.


class Holder(BaseModel):
    """What a lock file says. A detached lock is a cloud job's, and outlives the process that took it."""

    format_version: Literal[1, 2] = 2
    host: str = ""
    pid: int = 0
    pid_namespace: str = ""  # Where `pid` means this process. Empty if that is unknown, as in version 1.
    written: int | None = None  # By the holder's clock. Version 1 lacks it.
    is_detached: bool = False

    @staticmethod
    def read(path: str) -> "Holder | None":
        try:
            return Holder.model_validate_json(storage.read(path))
        except FileNotFoundError:
            return None
        except ValidationError:
            return Holder()  # Only its age can say that it is dead.


class Rival(NamedTuple):
    path: str
    holder: Holder
    expiry_seconds: float | None  # None if nothing can tell its age.


class Lock:
    """It excludes the other locks at any depth in `folder` whose names have the same extension."""

    def __init__(self, folder: str, name: str, is_detached: bool = False) -> None:
        self.path = f"{folder}/{name}"
        self._folder = folder
        self._files = storage.at(folder)
        self._holder = Holder(
            host=socket.gethostname(), pid=os.getpid(), pid_namespace=_pid_namespace(), is_detached=is_detached
        )
        self._is_over = threading.Event()
        self._renewer = threading.Thread(target=self._renew, daemon=True)

    def take(self) -> Rival | None:
        """Take the lock, or give the live one that is in the way. Call `release` even if this raises."""
        _held.add(self.path)
        for tries_left in reversed(range(_TRIES)):
            try:
                self._write()
            except FileNotFoundError:  # The last holder was clearing the folder.
                if not tries_left:
                    raise
                continue
            if (rival := self._find_rival()) is None:
                self._renewer.start()
                return None
            self._files.delete([self.path])
            time.sleep(random.uniform(0, 0.3))  # The rival may have withdrawn too.
        return rival

    def confirm(self) -> None:
        """Raises FileNotFoundError if the holder stalled for so long that it was taken for dead."""
        storage.read(self.path)

    def leave(self) -> None:
        """Stop keeping the lock fresh."""
        self._is_over.set()
        if self._renewer.is_alive():
            self._renewer.join()
        _held.discard(self.path)

    def release(self) -> None:
        self.leave()
        with suppress(OSError, StoreOutage):  # A lock that stays behind is seen to be dead.
            self._files.delete([self.path])

    def _write(self) -> None:
        holder = self._holder.model_copy(update={"written": int(time.time())})
        storage.write(self.path, holder.model_dump_json(), durable=False)

    def _renew(self) -> None:
        while not self._is_over.wait(RENEWAL_SECONDS):
            with suppress(OSError, StoreOutage):
                if self._files.stat(self.path):
                    self._write()

    def _find_rival(self) -> Rival | None:
        """Dead ones are removed."""
        found = list(self._files.walk(self._folder))
        now = max((file.modified for file in found), default=0.0)
        for file in found:
            is_lock = file.path != self.path and file.path.endswith(posixpath.splitext(self.path)[1])
            if is_lock and (holder := Holder.read(file.path)):
                if _is_alive(file, holder, found, now):
                    return Rival(file.path, holder, _expiry(file, holder))
                self._files.delete([file.path])
        return None


def _expiry(lock: File, holder: Holder) -> float | None:
    if lock.modified:
        return DETACHED_EXPIRY_SECONDS if holder.is_detached else EXPIRY_SECONDS
    return None if holder.is_detached or holder.written is None else UNTIMED_EXPIRY_SECONDS


def _is_alive(lock: File, holder: Holder, neighbours: Sequence[File], now: float) -> bool:
    if not holder.is_detached and _is_here(holder) and not _is_running(holder.pid, lock.path):
        return False
    if (expiry := _expiry(lock, holder)) is None:
        return True
    if holder.is_detached:  # Nothing renews it, so the files that its job writes beside it show that the job goes on.
        beside = f"{posixpath.dirname(lock.path)}/"
        return now - max(file.modified for file in neighbours if file.path.startswith(beside)) < expiry
    return (now - lock.modified if lock.modified else time.time() - (holder.written or 0)) < expiry


def _is_here(holder: Holder) -> bool:
    """Whether this process could see the holder's. Containers and machines can share a host name and no process."""
    return bool(holder.pid_namespace) and (holder.host, holder.pid_namespace) == (
        socket.gethostname(),
        _pid_namespace(),
    )


def _pid_namespace() -> str:
    """This boot of the kernel, and the namespace within it. Only Linux tells."""
    try:
        return f"{Path('/proc/sys/kernel/random/boot_id').read_text().strip()} {os.readlink('/proc/self/ns/pid')}"
    except OSError:
        return ""


def _is_running(pid: int, path: str) -> bool:
    if pid == os.getpid():  # By name, since two threads may reach one folder by different links.
        return any(held.rsplit("/", 2)[1:] == path.rsplit("/", 2)[1:] for held in _held.copy())
    try:
        os.kill(pid, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
