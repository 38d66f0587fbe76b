"""Describes the public interface. At a release: python -m tests.release.surface > tests/release/surface.json"""

import inspect
import json
import typing

import click
from pydantic import BaseModel

import shardwise
from shardwise import pipelines, transforms
from shardwise.checks.registry import CHECKS
from shardwise.pipelines import cli


def surface():
    modules = (shardwise, pipelines, transforms)
    public = {f"{module.__name__}.{name}": getattr(module, name) for module in modules for name in module.__all__}
    models = {name: each for name, each in public.items() if inspect.isclass(each) and issubclass(each, BaseModel)}
    # Users are given a Batch or a Listing, and make neither.
    called = public.keys() - models.keys() - {"shardwise.Batch", "shardwise.Listing", "shardwise.ShardwiseError"}
    return {
        "names": sorted(public),
        "signatures": {name: _parameters(public[name]) for name in sorted(called)},
        "keys": sorted(key for name, model in models.items() for key in _keys(model, name)),
        "defaults": dict(_flattened(shardwise.Config().model_dump(mode="json", by_alias=True))),
        "flags": sorted(
            f"{name} {flag}" for name, command in cli.shardwise.commands.items() for flag in _flags(command)
        ),
        "severities": {check.code: check.severity for check in CHECKS},
    }


def _parameters(function):
    return [
        str(each.replace(annotation=each.empty)) + (" (by keyword)" if each.kind is each.KEYWORD_ONLY else "")
        for each in inspect.signature(function).parameters.values()
    ]


def _keys(model, prefix):
    for name, field in model.model_fields.items():
        yield f"{prefix}.{field.alias or name}"
        for inner in _models_in(field.annotation):
            yield from _keys(inner, f"{prefix}.{field.alias or name}")


def _models_in(annotation):
    if inspect.isclass(annotation) and not typing.get_args(annotation) and issubclass(annotation, BaseModel):
        yield annotation
    for argument in typing.get_args(annotation):
        yield from _models_in(argument)


def _flattened(settings, prefix=""):
    for key, value in settings.items():
        yield from (
            _flattened(value, f"{prefix}{key}.") if value and isinstance(value, dict) else [(prefix + key, value)]
        )


def _flags(command):
    for option in command.params:
        for flag in option.opts + option.secondary_opts if isinstance(option, click.Option) else ():
            yield flag if option.is_flag else f"{flag} VALUE"
            yield from (f"{flag} {choice}" for choice in getattr(option.type, "choices", ()))


if __name__ == "__main__":
    print(json.dumps(surface(), indent=1))
