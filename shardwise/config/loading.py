"""Reads a YAML config, and lays flags over it."""

import json
import os
import posixpath
from collections.abc import Mapping
from typing import Any, ClassVar

import yaml

from shardwise import storage
from shardwise.config.settings import Config
from shardwise.errors import ShardwiseError
from shardwise.wording import listed


class _TextLoader(yaml.SafeLoader):
    """Leaves scalars as text for pydantic to convert, so that `off`, `no` and `007` stay what the user typed."""

    yaml_implicit_resolvers: ClassVar[dict[Any, Any]] = {  # type: ignore[misc]
        first: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value!r} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


def load_config(path: str | os.PathLike[str]) -> Config:
    """The config in a local or remote YAML file, or the one that a rewrite recorded in its manifest.json."""
    return overridden(os.fspath(path), {})


def overridden(path: str | None, overrides: Mapping[str, Any]) -> Config:
    """The config in the file, or the defaults, with `overrides` laid over it.

    An override's key may be dotted, as in `statistics.enabled`. One whose value is None is ignored, and one
    whose value is `...` puts its key back to the default.
    """
    settings = {} if path is None else _read(path)
    for dotted, value in overrides.items():
        if value is not None:
            _set(settings, dotted.split("."), None if value is ... else value)
    try:
        return Config.model_validate(settings)
    except ShardwiseError as error:
        raise ShardwiseError(f"{path}: {error}" if path else str(error)) from None


def _recorded(path: str) -> dict[str, Any]:
    """The config and the inputs that repeat a rewrite."""
    try:
        manifest = json.loads(storage.read_given(path, "manifest"))
        settings, inputs = {**manifest["config"], "inputs": [], "splits": {}}, manifest["inputs"]
        for given in inputs:
            paths = settings["splits"].setdefault(given["split"], []) if given["split"] else settings["inputs"]
            paths.append(given["path"])
    except (ValueError, LookupError, TypeError):
        raise ShardwiseError(f"{path} records no config. A rewrite's manifest does from Shardwise 0.3.0 on.") from None
    if withheld := manifest.get("config_withheld"):
        raise ShardwiseError(
            f"{path} withholds {listed(withheld)}, so it cannot repeat the run by itself."
            " Copy its `config` into a file, add what is withheld, and give that file and the inputs."
        )
    return settings


def _read(path: str) -> dict[str, Any]:
    if posixpath.basename(path) == "manifest.json":
        return _recorded(path)
    try:
        settings = yaml.load(storage.read_given(path, "config"), _TextLoader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise ShardwiseError(f"{path}, line {line}: {error.problem}") from None
    except yaml.YAMLError as error:
        raise ShardwiseError(f"{path} is not UTF-8 text: {str(error).splitlines()[0]}") from None
    if not isinstance(settings, dict | None):
        raise ShardwiseError(f"{path} should hold `key: value` lines, such as `workers: 4`.")
    return settings or {}


def _set(settings: dict[str, Any], keys: list[str], value: object) -> None:
    if len(keys) == 1:
        settings[keys[0]] = value
        return
    if settings.get(keys[0]) is None:
        settings[keys[0]] = {}
    if isinstance(settings[keys[0]], dict):  # Anything else is left for validation to report.
        _set(settings[keys[0]], keys[1:], value)
