"""The user's own conditions on records. docs/auditing.md describes them."""

import uuid
from collections.abc import Callable
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator


class UserFunction:
    """A function from a batch to its failing rows. It reaches workers even if it is a lambda, or is in `__main__`."""

    def __init__(self, function: Callable[[Any], Any], token: str = "") -> None:
        self.function = function
        self._token = token or uuid.uuid4().hex  # Nothing can tell whether its code has changed since another run.

    def __repr__(self) -> str:
        return f"<function {self._token}>"

    def __reduce__(self) -> tuple[Callable[[bytes, str], "UserFunction"], tuple[bytes, str]]:
        import cloudpickle

        return _received, (cloudpickle.dumps(self.function), self._token)


def _received(sent: bytes, token: str) -> UserFunction:
    import cloudpickle

    return UserFunction(cloudpickle.loads(sent), token)


def _as_rule(given: object) -> str | UserFunction:
    if isinstance(given, str | UserFunction):
        return given
    if callable(given):
        return UserFunction(given)
    raise ValueError("a rule is a condition in SQL, such as `price >= 0`, or in Python a function of a batch")


UserRule = Annotated[
    str | Callable[[Any], Any] | UserFunction, PlainValidator(_as_rule), PlainSerializer(str, when_used="json")
]
