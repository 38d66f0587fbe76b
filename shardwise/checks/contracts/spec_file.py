"""Runs the user's Python file, and finds the feature dictionaries in it."""

import ast
import inspect
import os
import re
import sys
import traceback
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any, NamedTuple, TypeAlias, get_args

from shardwise import storage
from shardwise.checks.contracts.spec_entries import EntryType, form_of
from shardwise.errors import ShardwiseError
from shardwise.tfdv.loading import load_quietly
from shardwise.wording import listed, printable, suggestion

Dictionary: TypeAlias = Mapping[Any, Any]

_WITH_NAMES = re.compile(r"(.+):([\w.]+(?:, *[\w.]+)?)", re.DOTALL)
_OF_CONTEXT = re.compile(r"context|ctx", re.IGNORECASE)
_OF_SEQUENCE = re.compile(r"seq|list|item", re.IGNORECASE)


class SpecLocation(NamedTuple):
    path: str
    names: tuple[str, ...]

    @staticmethod
    def parse(given: str) -> "SpecLocation":
        """From FILE, FILE:NAME or FILE:CONTEXT,SEQUENCE."""
        match = _WITH_NAMES.fullmatch(given)
        if not match or match[2].endswith(".py"):
            return SpecLocation(given, ())
        return SpecLocation(match[1], tuple(name.strip() for name in match[2].split(",")))


def load_dictionaries(given: str) -> tuple[Dictionary, ...]:
    """One dictionary, or the context's and the feature lists'. Raises ShardwiseError if the file does not give that."""
    path, names = SpecLocation.parse(given)
    source, absolute = storage.read_given(path, "spec"), storage.absolute(path)
    load_quietly("tensorflow")  # Before the file does.
    with _as_script(absolute) as module:
        tree = _guarded(path, lambda: ast.parse(source, absolute))
        _guarded(path, lambda: exec(compile(tree, absolute, "exec", dont_inherit=True), vars(module)))
        if not names:
            return _the_only_spec(path, _candidates(path, module, tree))
        found = [each for name in names for each in _named(path, module, name)]
    if len(found) > 2:
        raise ShardwiseError(f"{printable(given)} gives {len(found)} feature dictionaries, where a parser takes two.")
    return tuple(found)


@contextmanager
def _as_script(path: str) -> Iterator[ModuleType]:
    """A module that can import its neighbours, and its package's. It is not `__main__`, so it starts no training."""
    module, roots = ModuleType(f"_shardwise_spec_{os.getpid()}"), []
    module.__file__ = path
    if not storage.is_remote(path):
        folder = top = Path(path).parent
        while (top / "__init__.py").is_file() and top != top.parent:
            top = top.parent
        module.__package__ = ".".join(folder.relative_to(top).parts)
        roots = [str(top), str(folder)]
    earlier_path, earlier_arguments, earlier_modules = sys.path[:], sys.argv, set(sys.modules)
    # Within a package a neighbour may have the name of a library, such as `types` or `random`, so the folder goes last.
    sys.path[:], sys.argv = [*roots[:1], *sys.path, *roots[1:], os.getcwd()], [path]
    sys.modules[module.__name__] = module
    try:
        with redirect_stdout(sys.stderr):
            yield module
    finally:
        # The user's modules are forgotten, so that a later job in this process sees their edits.
        own = {*roots, os.getcwd()}.difference(earlier_path) | set(roots)
        new = sys.modules.keys() - earlier_modules
        tops = {name for name in new if "." not in name and _folders_of(sys.modules[name]) & own} | {module.__name__}
        for name in new:
            if name.partition(".")[0] in tops:
                del sys.modules[name]
        sys.path[:], sys.argv = earlier_path, earlier_arguments


def _folders_of(module: ModuleType) -> set[str]:
    """The entries of sys.path under which a top-level module was found."""
    spec = getattr(module, "__spec__", None)
    places = (spec.submodule_search_locations or [spec.origin or ""]) if spec else []
    return {os.path.dirname(place) for place in places}


def _guarded(path: str, run: Callable[[], Any]) -> Any:
    try:
        return run()
    except (Exception, SystemExit) as error:
        lines = [
            frame.lineno
            for frame in traceback.extract_tb(error.__traceback__)
            if frame.filename == storage.absolute(path)
        ]
        where = f" at line {lines[-1]}" if lines else ""
        raise ShardwiseError(printable(f"The spec {path} failed{where}: {type(error).__name__}: {error}")) from error


def _named(path: str, module: ModuleType, name: str) -> tuple[Dictionary, ...]:
    """A dotted name goes into classes and dictionaries."""
    value: Any = module
    for step in name.split("."):
        members = [str(key) for key in value] if isinstance(value, Mapping) else dir(value)
        if step not in members:
            known = [each for each in members if not each.startswith("_")]
            raise ShardwiseError(printable(f"The spec {path} has no {name}. {suggestion(step, known)}"))
        value = value[step] if isinstance(value, Mapping) else getattr(value, step)
    if callable(value):
        if not _takes_nothing(value):
            raise ShardwiseError(
                f"In the spec {printable(path)}, {name} needs arguments. Add a line such as `FEATURES = {name}(...)`."
            )
        value = _guarded(path, value)
    if isinstance(value, Mapping) and not value:
        return (value,)
    if found := _dictionaries_in(value):
        return found
    raise ShardwiseError(
        f"In the spec {printable(path)}, {name} gives a {type(value).__name__}, and not a dictionary of tf.io features."
    )


def _dictionaries_in(value: Any) -> tuple[Dictionary, ...]:
    if _is_dictionary(value):
        return (value,)
    is_pair = isinstance(value, tuple | list) and len(value) == 2 and any(map(_is_dictionary, value))
    return (
        tuple(each or {} for each in value)
        if is_pair and all(isinstance(each, Mapping | None) for each in value)
        else ()
    )


def _is_dictionary(value: Any) -> bool:
    return isinstance(value, dict) and any(map(form_of, value.values()))


def _takes_nothing(function: Callable[..., Any]) -> bool:
    try:
        inspect.signature(function).bind()
    except (TypeError, ValueError):
        return False
    return True


def _candidates(path: str, module: ModuleType, tree: ast.Module) -> dict[str, tuple[Dictionary, ...]]:
    """The dictionaries that the file assigns; or else those that it imports; or else those that its functions make."""
    values = {name: value for name, value in vars(module).items() if not name.startswith("__")}
    for name, value in list(values.items()):
        is_own_class = isinstance(value, type) and value.__module__ == module.__name__
        members = vars(value) if is_own_class else value if isinstance(value, dict) else {}
        values |= {f"{name}.{key}": member for key, member in members.items() if _is_dictionary(member)}
    assigned = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}
    found = {name: each for name, value in values.items() if (each := _dictionaries_in(value))}
    found = {name: each for name, each in found.items() if name.partition(".")[0] in assigned} or found
    makers = {} if found else {name: value for name, value in values.items() if _makes_features(value, module)}
    found |= {name: each for name, maker in makers.items() if (each := _dictionaries_in(_guarded(path, maker)))}
    # One dictionary may have two names, or be half of a pair.
    parts = {name: frozenset(map(id, each)) for name, each in found.items()}
    first = {ids: name for name, ids in reversed(parts.items())}
    return {
        name: found[name]
        for name, ids in parts.items()
        if first[ids] == name and not any(ids < other for other in first)
    }


def _makes_features(value: Any, module: ModuleType) -> bool:
    """Whether a function is safe to call automatically: it takes no arguments, mentions a tf.io feature class, and
    reads no data.
    """
    if not inspect.isfunction(value) or value.__module__ != module.__name__ or value.__name__ == "main":
        return False
    names = set(_names_in(value.__code__))
    reads = any(name.startswith("parse_") or "dataset" in name.casefold() for name in names)
    return _takes_nothing(value) and not reads and not names.isdisjoint(get_args(EntryType))


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _names_in(inner)


def _the_only_spec(path: str, candidates: Mapping[str, tuple[Dictionary, ...]]) -> tuple[Dictionary, ...]:
    shown, names = printable(path), list(candidates)
    if not names:
        raise ShardwiseError(
            f"The spec {shown} has no dictionary of tf.io features at its top level. If one is inside a function that"
            f" parses, move it out. If a function returns one, name that: --spec {shown}:NAME."
        )
    if len(names) == 1:
        return candidates[names[0]]
    if len(names) == 2 and all(len(each) == 1 for each in candidates.values()):
        context, sequence = sorted(names, key=_sequence_rank)
        if _sequence_rank(context) < _sequence_rank(sequence):
            return (*candidates[context], *candidates[sequence])
    raise ShardwiseError(
        f"The spec {shown} has several feature dictionaries: {listed(names, most=20)}. Name one, as in --spec"
        f" {shown}:{printable(names[0])}, or for SequenceExamples two, as :CONTEXT,SEQUENCE."
    )


def _sequence_rank(name: str) -> int:
    return -1 if _OF_CONTEXT.search(name) else int(bool(_OF_SEQUENCE.search(name)))
