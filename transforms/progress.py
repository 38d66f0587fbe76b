"""Lets workers in the launcher's own process report progress, and lets the launcher stop them."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass

_listeners: dict[str, Callable[[int], None] | None] = {}
_token = ContextVar("token", default="")


class Stopped(Exception):
    """The launcher has abandoned the job."""


@dataclass(frozen=True)
class Progress:
    """A handle that survives pickling. In another process than its listener's, it does nothing."""

    token: str

    @staticmethod
    def current() -> "Progress":
        """For a transform that is being made: the handle of the `listening` block around it, if any."""
        return Progress(_token.get())

    def advance(self, size: int) -> None:
        if self.token in _listeners:
            listener = _listeners[self.token]
            if listener is None:
                raise Stopped
            listener(size)


@contextmanager
def listening(listener: Callable[[int], None]) -> Iterator[None]:
    """If the block is left by an exception, workers that still run stop at their next report."""
    token = uuid.uuid4().hex
    _listeners[token] = listener
    earlier = _token.set(token)
    try:
        yield
    except BaseException:
        _listeners[token] = None
        raise
    finally:
        _token.reset(earlier)
    del _listeners[token]
