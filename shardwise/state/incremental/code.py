"""Identifies the code that counts, since a rule or the scanner can change within one version number."""

import os
from functools import cache
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import xxhash

_LIBRARIES = ("duckdb", "numpy", "protobuf", "pyarrow", "tensorflow", "xxhash")  # Those that rules compute with.


@cache
def code_digest() -> str:
    """A hash of Shardwise's modules, the compiled ones included, and of the versions of its libraries."""
    root = Path(__file__).parents[2]
    paths = (Path(folder, name) for folder, _, names in os.walk(root, followlinks=True) for name in names)
    digest = xxhash.xxh3_128(ascii(list(map(_version, _LIBRARIES))).encode())
    for path in sorted(path for path in paths if path.suffix in (".py", ".so")):
        digest.update(os.fsencode(path.relative_to(root)) + xxhash.xxh3_128_digest(path.read_bytes()))
    return digest.hexdigest()


def _version(library: str) -> str | None:
    try:
        return version(library)
    except PackageNotFoundError:
        return None
